"""Paths with ids in them. The command line's client shares this, so it imports nothing heavy."""

from urllib.parse import quote

from sayso.errors import SaysoError


class NoIdError(SaysoError, ValueError):
    """A server or a proxy would take the path for that of another route."""


def path_of(*segments: str) -> str:
    for segment in segments:
        if segment in ("", ".", ".."):
            raise NoIdError(f"{segment!r} is no id. Give one as a list shows it.")
    return "".join(f"/{quote(segment, safe='', errors='replace')}" for segment in segments)
