"""Who is asking."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Caller:
    source: str
    """The surface that the request came through."""
    tenant: str = "default"
    user: str = "anonymous"
    authenticated: bool = False
