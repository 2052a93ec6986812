"""Cutting long texts down to their ends."""

_MIN_SHARE = 200


def excerpt(text: str, limit: int) -> str:
    """At most about `limit` characters: both ends of the text, and a note on what is missing between."""
    if len(text) <= limit:
        return text
    half = limit // 2
    return f"{text[:half]}\n[… {len(text) - 2 * half} characters left out …]\n{text[len(text) - half :]}"


def fair_share(lengths: list[int], limit: int) -> int:
    """The length to cut texts to so that all fit, which spares the short ones."""
    for done, length in enumerate(sorted(lengths)):
        share = limit // (len(lengths) - done)
        if length > share:
            return max(share, _MIN_SHARE)
        limit -= length
    return max(lengths)
