"""Spelling text so that none of its characters can hide from a reader."""

import unicodedata

# They print as nothing or as a blank, though Unicode files them under letters, marks and symbols.
_BLANKS = set("\u034f\u115f\u1160\u17b4\u17b5\u2800\u3164\uffa0")


def revealed(text: str) -> str:
    """For what a person decides on: one line, in which every character can be seen."""
    return "".join(char if _is_visible(char) else escaped(char) for char in text)


def escaped(char: str) -> str:
    return f"\\u{ord(char):04x}" if ord(char) <= 0xFFFF else f"\\U{ord(char):08x}"


def _is_visible(char: str) -> bool:
    return (
        char.isprintable() and char not in _BLANKS and "VARIATION SELECTOR" not in unicodedata.name(char, "")
    )
