"""Showing text that somebody else wrote, so that it cannot steer the terminal or hide from the reader."""

import sys
import unicodedata

from sayso.telemetry.redaction import redact

# They print as nothing or as a blank, though Unicode files them under letters, marks and symbols.
_BLANKS = set("\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\uffa0")
_JOINERS = "\u200c\u200d"


def inert(text: str) -> str:
    """For prose: line breaks stay, and so do the joiners that scripts and emoji need."""
    return "".join(
        _escaped(char)
        if unicodedata.category(char) in ("Cc", "Cf", "Cs") and char not in f"\n\t{_JOINERS}"
        else char
        for char in text
    )


def revealed(text: str) -> str:
    """For what a person decides on: one line, in which every character can be seen."""
    return "".join(char if _is_visible(char) else _escaped(char) for char in text)


def preview(text: str, chars: int) -> str:
    return revealed(text[:chars].replace("\n", " ")) + ("…" if len(text) > chars else "")


def complain(message: str) -> None:
    print(inert(redact(message)), file=sys.stderr)


def _is_visible(char: str) -> bool:
    return (
        char.isprintable() and char not in _BLANKS and "VARIATION SELECTOR" not in unicodedata.name(char, "")
    )


def _escaped(char: str) -> str:
    return f"\\u{ord(char):04x}" if ord(char) <= 0xFFFF else f"\\U{ord(char):08x}"
