"""The key `mcpTools`."""

from typing import Annotated, Literal

from pydantic import Discriminator, Field, Tag

from sayso.config.caller_fields import Bind, CallHeaders
from sayso.config.fields import Name, Section, Url
from sayso.config.validation_settings import ValidationOverride


class _McpServer(Section):
    name: Name
    """The server's name in rules, records and logs."""
    prefix: str = ""
    """Goes before each of its tools' names."""
    optional: bool = False
    """Whether Sayso starts without it, and adds its tools when it comes up."""
    output_validation: ValidationOverride | None = None
    """Its own checks on results, over the general ones."""
    bind: Bind = Field(default_factory=dict)
    """Arguments that Sayso fills in, each by a CEL expression over `user`, `tenant`, `source` and
    `context`."""


class StdioServer(_McpServer):
    transport: Literal["stdio"]
    """With `stdio`, Sayso starts the server as a child process."""
    command: Name
    """The program of a `stdio` server, which is started without a shell."""
    args: list[str] = Field(default_factory=list)
    """That program's arguments."""
    cwd: str | None = None
    """The folder in which it starts. Default: Sayso's working folder."""
    env: dict[str, str] = Field(default_factory=dict)
    """Its variables, over `HOME`, `LOGNAME`, `PATH`, `SHELL`, `TERM` and `USER`, which alone are
    inherited."""


class ClientCredentials(Section):
    issuer: Url
    """The authorization server that gives the tokens."""
    client_id: Name
    """Sayso's client there."""
    client_secret: Name
    """That client's secret."""
    scopes: list[Name] = Field(default_factory=list)
    """What it asks for."""


class HttpServer(_McpServer):
    transport: Literal["http"]
    """With `http`, Sayso connects to a server that is already running."""
    url: Url
    """The Streamable HTTP endpoint of an `http` server."""
    headers: CallHeaders = Field(default_factory=dict)
    """Sent to that endpoint, and may name the caller, as in `{{user}}`."""
    oauth: ClientCredentials | None = None
    """Client credentials, with which Sayso gets tokens for that endpoint."""


McpServerSettings = StdioServer | HttpServer
ByTransport = Annotated[
    Annotated[StdioServer, Tag("stdio")] | Annotated[HttpServer, Tag("http")],
    Discriminator(lambda server: server.get("transport") if isinstance(server, dict) else None),
]
