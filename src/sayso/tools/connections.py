"""What the HTTP clients of REST tools and of MCP servers agree on. It imports aiohttp, which takes long."""

import aiohttp

CONNECT_SECONDS = 10
# Node and uvicorn close a quiet connection after 5 s. A call that is sent just then has no known outcome.
KEEP_ALIVE_SECONDS = 4
# aiohttp's own limit is less than some cookies and policies need.
MAX_HEADER_BYTES = 100 * 1024
NEVER_CONNECTED = (aiohttp.ClientConnectorError, aiohttp.ConnectionTimeoutError, aiohttp.ClientHttpProxyError)
"""After one of these, a request cannot have arrived."""
