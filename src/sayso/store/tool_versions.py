"""Each tool's definition as it was first seen or last accepted, and any change that waits."""

from typing import Any

from msgspec import Struct

from sayso.store import tables
from sayso.store.rows import Rows


class ToolVersion(Struct, frozen=True):
    id: str
    """A digest of the server's name and the tool's own."""
    accepted: dict[str, Any]
    pending: dict[str, Any] | None = None


tool_versions = Rows(tables.tool_versions, ToolVersion)
