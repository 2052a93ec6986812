"""The routes that a customer may use. Any other is closed to them, so a new one cannot leak by default."""

import re

_OPEN = {
    "GET": (
        *("me", "events", "event-types", "questions(/ID)?", "(files|images)/ID"),
        *("runs(/ID(/events)?)?", "threads(/(?!search$)ID(/events|/history)?)?", "chat/.+/(stream|messages)"),
    ),
    "POST": (
        *("files", "runs(/ID/(cancel|steer|retry|promote|withdraw|answer))?", "threads/ID/stop"),
        *("chat(/.+/stop)?", "agui"),
    ),
    "PATCH": ("runs/ID", "threads/ID(/queue)?"),
    "DELETE": ("session", "threads/ID"),
}
_PATTERNS = {method: re.compile("|".join(paths).replace("ID", r"\w+")) for method, paths in _OPEN.items()}


def is_open_to_outsiders(method: str, path: str) -> bool:
    """`path` is what follows `/api/v1/`."""
    return method in _PATTERNS and _PATTERNS[method].fullmatch(path) is not None
