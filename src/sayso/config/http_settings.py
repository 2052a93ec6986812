"""The key `httpTools`."""

import re
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import AfterValidator, BeforeValidator, Discriminator, Field, Tag, model_validator

from sayso.config.caller_fields import Bind, CallHeaders
from sayso.config.fields import BRANCH, AnyMap, KeyProblemError, Name, Section, Url, in_capitals
from sayso.config.validation_settings import ValidationOverride
from sayso.json_schema import InvalidSchemaError, Schema

Method = Literal["GET", "HEAD", "POST", "PUT", "PATCH", "DELETE"]
PLACEHOLDER = re.compile(r"\{([^{}]+)\}")
TOOL_NAME = re.compile(r"[A-Za-z0-9_-]{1,64}")
OWN_HEADERS = ("host", "content-length", "transfer-encoding", "connection", "idempotency-key")
"""Sayso sets these."""


def _tool_name(name: str) -> str:
    if not TOOL_NAME.fullmatch(name):
        raise ValueError("must be up to 64 letters, digits, - and _")
    return name


def _address(url: str) -> str:
    parts = urlsplit(url)
    if re.search(r"[{}]", parts.netloc):
        raise ValueError("may have {arguments} only in its path and query, so that none can change the host")
    if "@" in parts.netloc:
        raise ValueError("must not hold a user or a password. Send them in the header Authorization")
    if "#" in url or re.search(r"[{}]", PLACEHOLDER.sub("", url)):
        raise ValueError("must have no #, and braces only around an argument, as in /orders/{orderId}")
    if any("{" in pair.partition("=")[0] for pair in parts.query.split("&")):
        raise ValueError("may have {arguments} in its query only as values, as in ?order={orderId}")
    return url


def _schema(schema: dict[str, Any]) -> dict[str, Any]:
    try:
        Schema(schema)
    except InvalidSchemaError as error:
        raise ValueError(f"is not a valid JSON Schema: {error}") from None
    return schema


JsonSchema = Annotated[AnyMap, AfterValidator(_schema)]
ToolName = Annotated[str, AfterValidator(_tool_name)]
Address = Annotated[Url, AfterValidator(_address)]


class _HttpSource(Section):
    headers: CallHeaders = Field(default_factory=dict)
    """Sent with each call, and may name the caller, as in `{{user}}`."""
    bind: Bind = Field(default_factory=dict)
    """Arguments that Sayso fills in, each by a CEL expression over `user`, `tenant`, `source` and
    `context`."""
    output_validation: ValidationOverride | None = None
    """Its own checks on results, over the general ones."""

    @model_validator(mode="after")
    def _check_headers(self) -> Self:
        if own := next((name for name in self.headers if name.lower() in OWN_HEADERS), None):
            raise KeyProblemError("headers", f"must not have {own}, which Sayso sets")
        return self


class HttpToolSettings(_HttpSource):
    name: ToolName
    """The name of a tool that is written out, of up to 64 letters, digits, `-` and `_`."""
    description: Name
    """Tells the model what that tool does."""
    method: Annotated[Method, BeforeValidator(in_capitals)] = "GET"
    """Its HTTP method, of which all but GET and HEAD ask where no rule matches."""
    url: Address
    """Its address, where `{name}` in the path or as a value in the query takes that argument."""
    input_schema: JsonSchema | None = None
    """The JSON Schema of its arguments. Default: no arguments."""
    output_schema: JsonSchema | None = None
    """The JSON Schema against which the body of its reply is checked."""

    @property
    def sensitive_values(self) -> list[tuple[str, str]]:
        return [("url", self.url), *self.headers.items()]

    @model_validator(mode="after")
    def _check_arguments(self) -> Self:
        schema = self.input_schema or {}
        if schema.get("type", "object") != "object":
            raise KeyProblemError("inputSchema", "must have type: object")
        for name in PLACEHOLDER.findall(self.url):
            if name not in schema.get("properties", ()) and name not in self.bind:
                raise KeyProblemError("url", f"takes {name}, which is neither in inputSchema nor in bind")
        return self


class OpenApiSettings(_HttpSource):
    openapi: Name
    """An OpenAPI 3.0 or 3.1 document to import, as a path relative to this file."""
    base_url: Address
    """Where the imported operations are sent, since the document's `servers` are ignored."""
    operations: Annotated[list[Name], Field(min_length=1)] = Field(default_factory=lambda: ["*"])
    """Patterns of the `operationId`s to import."""
    prefix: ToolName | None = None
    """Goes before each imported name."""

    @property
    def sensitive_values(self) -> list[tuple[str, str]]:
        return [("url", self.base_url), *self.headers.items()]

    @model_validator(mode="after")
    def _check_places(self) -> Self:
        if "://" in self.openapi:
            raise KeyProblemError(
                "openapi", "must be a file. Download the document, and keep it with this one"
            )
        if "{" in self.base_url:
            raise KeyProblemError("baseUrl", "must have no {arguments}")
        return self


def _kind_of(entry: Any) -> str:
    is_imported = isinstance(entry, dict) and "openapi" in entry
    return BRANCH + (OpenApiSettings if is_imported else HttpToolSettings).__name__


HttpEntry = Annotated[
    Annotated[HttpToolSettings, Tag(f"{BRANCH}HttpToolSettings")]
    | Annotated[OpenApiSettings, Tag(f"{BRANCH}OpenApiSettings")],
    Discriminator(_kind_of),
]
