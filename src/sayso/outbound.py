"""What Sayso's HTTP clients have in common."""

import urllib.request

from yarl import URL


def proxy_for(url: URL) -> str | None:
    """Looked up once, because aiohttp's own lookup takes a trip to a thread for every request."""
    if url.host in ("localhost", "127.0.0.1", "::1") or urllib.request.proxy_bypass(url.host or ""):
        return None
    return urllib.request.getproxies().get(url.scheme)
