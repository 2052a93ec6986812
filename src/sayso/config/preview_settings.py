"""The key `preview`."""

import re
from dataclasses import dataclass
from typing import Annotated, Self

from pydantic import AfterValidator, Field, model_validator

from sayso.config.fields import KeyProblemError, Name, PositiveCount, Seconds, Section

_NAMES = r"(?:[a-z0-9](?:[a-z0-9-]*[a-z0-9])?\.)*[a-z](?:[a-z0-9-]*[a-z0-9])?"
_ORIGIN = re.compile(rf"(https?)://(\*\.)?({_NAMES})(?::([1-9][0-9]{{0,4}}))?/?")
_OUTSIDE_ORIGIN = re.compile(r"https?://[a-z0-9-]+(\.[a-z0-9-]+)*(:[0-9]{1,5})?")
_DEFAULT_PORTS = {"http": 80, "https": 443}
_PORT_BEHIND_A_PROXY = 3001


@dataclass(frozen=True, slots=True)
class Wildcard:
    """The origins one name below a domain."""

    scheme: str
    domain: str
    port: int | None

    def origin(self, name: str) -> str:
        is_usual = self.port in (None, _DEFAULT_PORTS[self.scheme])
        return f"{self.scheme}://{name}.{self.domain}{'' if is_usual else f':{self.port}'}"


def _wildcard_of(origin: str) -> Wildcard:
    match = _ORIGIN.fullmatch(origin.lower())
    is_local = match is not None and f".{match[3]}".endswith(".localhost")
    if match is None or not (match[2] or is_local) or int(match[4] or 0) > 65535:
        raise ValueError(
            "must be a wildcard name without a path, since each preview gets a name of its own. "
            "Write http://*.localhost:3001, or https://*.example.net"
        )
    # Browsers say what a request is for only to origins that they trust.
    if match[1] == "http" and not is_local:
        raise ValueError("must be https unless it is under localhost. Put a proxy with TLS in front")
    return Wildcard(match[1], match[3], int(match[4]) if match[4] else None)


def _origin(value: str) -> str:
    _wildcard_of(value)
    return value


def _outside_origin(value: str) -> str:
    if not _OUTSIDE_ORIGIN.fullmatch(origin := value.lower().removesuffix("/")):
        raise ValueError("must be an origin without a path or a wildcard, such as https://cdn.example.com")
    return origin


class PreviewSettings(Section):
    origin: Annotated[str, AfterValidator(_origin)] | None = None
    """A wildcard origin such as `http://*.localhost:3001`, under which each preview gets a name of its own.
    Default: only files are shown."""
    host: Name = "127.0.0.1"
    """Where Sayso listens for that origin."""
    port: Annotated[PositiveCount, Field(le=65535)] | None = None
    """The port on which it listens. Default: that of an `http` origin, else `3001`."""
    token_lifetime: Annotated[Seconds, Field(ge=2, le=7 * 86400)] = 4 * 3600
    """The longest that a preview's address works, from `2s` to `7d`."""
    allow_origins: list[Annotated[str, AfterValidator(_outside_origin)]] = Field(default_factory=list)
    """Outside origins that a page may load from, and so send to."""

    @model_validator(mode="after")
    def _check_there_is_something_to_listen_for(self) -> Self:
        for key in ("host", "port"):
            if key in self.model_fields_set and self.origin is None:
                raise KeyProblemError(key, "is only for an origin. Set preview.origin, or remove it")
        return self

    @property
    def wildcard(self) -> Wildcard | None:
        return _wildcard_of(self.origin) if self.origin else None

    @property
    def listening_port(self) -> int:
        wildcard = self.wildcard
        is_direct = wildcard is not None and wildcard.scheme == "http"
        return self.port or (wildcard and is_direct and wildcard.port) or _PORT_BEHIND_A_PROXY
