"""The only place where the parts are wired together."""

from sayso.app.agent import open_agent, open_candidate
from sayso.app.data import find_data
from sayso.app.server import Server, open_channels, open_identities, open_server
from sayso.app.tools import inspect_file, inspect_tools, mcp_servers, own_sources

__all__ = [
    "Server",
    "find_data",
    "inspect_file",
    "inspect_tools",
    "mcp_servers",
    "open_agent",
    "open_candidate",
    "open_channels",
    "open_identities",
    "open_server",
    "own_sources",
]
