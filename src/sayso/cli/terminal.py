"""Showing text that somebody else wrote, so that it cannot steer the terminal or hide from the reader."""

import sys
import unicodedata

from sayso.telemetry.redaction import redact
from sayso.visible import escaped, revealed

_JOINERS = "\u200c\u200d"


def inert(text: str) -> str:
    """For prose: line breaks stay, and so do the joiners that scripts and emoji need."""
    return "".join(
        escaped(char)
        if unicodedata.category(char) in ("Cc", "Cf", "Cs") and char not in f"\n\t{_JOINERS}"
        else char
        for char in text
    )


def preview(text: str, chars: int) -> str:
    return revealed(text[:chars].replace("\n", " ")) + ("…" if len(text) > chars else "")


def complain(message: str) -> None:
    print(inert(redact(message)), file=sys.stderr)
