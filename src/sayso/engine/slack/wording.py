"""Text that Slack shows as it is: no mention, link, emoji or markup comes of it."""

import html
from collections.abc import Iterable
from typing import Any

from sayso import jsontext
from sayso.telemetry.redaction import redacted_start
from sayso.visible import revealed

MAX_TEXT = 3000
"""Slack's limit for one text."""
_SHORT = 300


def line(text: str) -> str:
    """Of a text that is over the limit anyway, only enough is spelt out to be over it still."""
    spelt = html.escape(revealed(redacted_start(text, MAX_TEXT + 1)), quote=False)
    # Slack's clients make a link of a bare address even in plain text. In JSON, this spelling means the same.
    return spelt.replace("://", ":\\/\\/")


def field(name: str, value: Any) -> str:
    """An odd name is quoted, so that it cannot pass for a name and a value."""
    label = name if name.isascii() and name.isidentifier() else jsontext.dumps(name)
    return line(f"{label}: {jsontext.dumps(value)}")


def fits(text: str, limit: int = MAX_TEXT) -> bool:
    """Counted in UTF-16 units, which are never fewer than characters."""
    return len(text.encode("utf-16-le")) <= 2 * limit


def shortened(text: str, limit: int = _SHORT) -> str:
    if fits(text, limit):
        return text
    start = text.encode("utf-16-le")[: 2 * (limit - 1)].decode("utf-16-le", "ignore")
    whole, ampersand, rest = start.rpartition("&")
    return f"{whole if ampersand and ';' not in rest else start}…"


def plain(text: str) -> dict[str, Any]:
    return {"type": "plain_text", "text": shortened(text, MAX_TEXT), "emoji": False}


def section(lines: Iterable[str]) -> dict[str, Any]:
    """Without `expand`, Slack folds a long text away, and a person would approve its first lines."""
    return {"type": "section", "text": plain("\n".join(lines)), "expand": True}
