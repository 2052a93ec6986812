"""Which parts of a server's entry may be secrets. A doubt costs only a line in `.env`."""

import re
from collections.abc import Iterator

Span = tuple[int, int]

_SECRET_NAME = re.compile(
    r"key|token|secret|pass|pwd|cred|auth|cookie|session|private|signature|webhook|bearer|jwt"
    r"|(?<![a-z])(?:pat|pw|pin|sig|dsn)(?![a-z])",
    re.IGNORECASE,
)
_HARMLESS = re.compile(
    r"|[0-9]{1,5}|[A-Za-z]{1,12}|[a-z]{2}(-[a-z]+)+-[0-9]|[0-9]{1,3}(\.[0-9]{1,3}){1,3}"
    r"|(application|text)/[a-z-]+|(~|\.\.?|\0\w+\0)?/[\w ./-]*"
)
"""A number, a word, a cloud's region, a version or an address, a media type, or a path."""
_SCHEME = re.compile(r"(Bearer|Basic|Token) +", re.IGNORECASE)
_URL = re.compile(
    r"[^/]*://((?P<user>[^/?#]*|[^/?#:]*:(?![0-9]+/).*)@)?[^/?#]*(?P<path>[^?#]*)(?P<query>.*)", re.DOTALL
)
_NAME_IN_ARGUMENT = re.compile(r"""(?<![\w-])([\w-]++)["']?\s*+[=:]\s*+|(?<!\S)(--?[\w-]++)\s++""")
_LOGIN = re.compile(r"(?:[\w-]+=)?(?!npm:)[^:/@\s]+:(.+)@(?!sha256:)")
"""As in user:password@host."""
_LONG_RUN = re.compile(r"[A-Za-z0-9]{12,}")
_WORDS = re.compile(r"[a-z]{0,24}([A-Z][a-z]{2,24})*")


def in_named_value(name: str, value: str) -> list[Span]:
    """Of a variable or a header."""
    if not _SECRET_NAME.search(name):
        if _HARMLESS.fullmatch(value) and not _looks_random(value):
            return []
        if re.fullmatch(r"[a-z][a-z0-9+.-]*://\S+", value):
            return in_url(value)
    scheme = _SCHEME.match(value)
    return [(scheme.end() if scheme else 0, len(value))]


def in_url(url: str) -> list[Span]:
    """What is left still tells which server it is."""
    found = _URL.fullmatch(url)
    if found is None:
        return [(0, len(url))] if "\0" not in url or "?" in url else []
    return list(_url_spans(found))


def _url_spans(found: re.Match[str]) -> Iterator[Span]:
    if user := found["user"]:
        yield found.start("user") + user.find(":") + 1, found.end("user")
    for segment in re.compile(r"[^/]+").finditer(found.string, *found.span("path")):
        if _looks_random(segment[0]) or re.search(r"[;=]|.{24}", segment[0]):
            yield segment.span()
    for pair in re.compile(r"(?:([^?#&=]*)=)?([^#&]*)").finditer(found.string, found.start("query") + 1):
        if _SECRET_NAME.search(pair[1] or "") or not _HARMLESS.fullmatch(pair[2]) or _looks_random(pair[2]):
            yield pair.span(2)


def in_argument(previous: str, argument: str) -> list[Span]:
    if (
        re.fullmatch(r"--?[\w-]+", previous)
        and _SECRET_NAME.search(previous)
        and not argument.startswith("--")
    ):
        return [(0, len(argument))]
    url_at = argument.find("://")
    for name in _NAME_IN_ARGUMENT.finditer(argument, 0, len(argument) if url_at < 0 else url_at):
        if _SECRET_NAME.search(name[1] or name[2]):
            scheme = _SCHEME.match(argument, name.end())
            return [((scheme or name).end(), len(argument))]
    if url_at >= 0:
        return in_url(argument)
    if login := _LOGIN.match(argument):
        return [login.span(1)]
    start = argument.find("=") + 1 if re.match(r"[\w-]+=[^=]", argument) else 0
    is_random = _looks_random(argument[start:]) and not argument.startswith(("/", "./", "~/"), start)
    return [(start, len(argument))] if is_random else []


def _looks_random(text: str) -> bool:
    return any(not _WORDS.fullmatch(run) for run in _LONG_RUN.findall(re.sub(r"\0\w+\0", " ", text)))
