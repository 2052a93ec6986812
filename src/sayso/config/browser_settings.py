"""The key `browser`."""

import re
from dataclasses import dataclass
from ipaddress import IPv4Network, IPv6Network, ip_network
from typing import Annotated

from pydantic import AfterValidator, Field

from sayso.config.fields import Name, PositiveCount, Seconds, Section

_WITH_PORT = re.compile(r"(?:\[(?P<bracketed>[^]]+)\]|(?P<plain>[^:]+))(?::(?P<port>[0-9]{1,5}))?")
_NAME = re.compile(r"(\*\.)?([a-z0-9_-]+\.)*[a-z_][a-z0-9_-]*")


@dataclass(frozen=True, slots=True)
class AllowedHost:
    host: str | IPv4Network | IPv6Network
    """A name, which may start with `*.`, or addresses."""
    port: int | None

    @classmethod
    def parse(cls, entry: str) -> "AllowedHost":
        parts = _WITH_PORT.fullmatch(entry := entry.lower())
        host = (parts["bracketed"] or parts["plain"]) if parts else entry
        port = int(parts["port"]) if parts and parts["port"] else None
        if port is not None and not 0 < port < 65536:
            raise ValueError("must have a port from 1 to 65535")
        try:
            return cls(host if _NAME.fullmatch(host) else ip_network(host), port)
        except ValueError:
            raise ValueError(
                "must be a host name in ASCII, an address or a range, with or without a port, "
                "such as localhost:8080, *.corp.example or 10.1.0.0/16"
            ) from None


def _allowed_host(entry: str) -> str:
    AllowedHost.parse(entry)
    return entry


class BrowserSettings(Section):
    allow_hosts: list[Annotated[str, AfterValidator(_allowed_host)]] = Field(default_factory=list)
    """Private hosts that may be reached too, each a name, `*.name`, an address or a range, with or
    without a port."""
    executable: Name | None = None
    """Chromium's name or path. Default: `CHROMIUM`, else Chromium or Chrome on `PATH`."""
    idle_timeout: Seconds = 600
    """How long a session lasts without a call."""
    timeout: Seconds = 30
    """How long one call may take."""
    max_sessions: PositiveCount = 8
    """The most sessions at a time."""
    max_sessions_per_user: PositiveCount = 3
    """The most sessions of one user, beyond which their least recently used one ends."""
    max_tabs: PositiveCount = 8
    """The most tabs in a session."""
