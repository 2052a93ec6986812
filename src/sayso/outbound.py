"""What Sayso's HTTP clients have in common."""

import urllib.request

from sayso import __version__

USER_AGENT = f"sayso/{__version__}"
own_ports: set[int] = set()
"""Those that this process listens on. No page, and no address from a model, may lead back to them."""


def proxy_for(scheme: str, host: str, port: int | None) -> str | None:
    """Decided once. Each client library reads the variables differently, and aiohttp for every request."""
    if host in ("localhost", "127.0.0.1", "::1") or urllib.request.proxy_bypass(
        f"{host}:{port}" if port else host
    ):
        return None
    proxies = urllib.request.getproxies()
    proxy = proxies.get(scheme) or proxies.get("all")
    return f"http://{proxy}" if proxy and "://" not in proxy else proxy
