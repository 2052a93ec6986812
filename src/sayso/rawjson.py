"""Looking into JSON text without building it, at any depth and in linear time."""

import re

import msgspec

_members = msgspec.json.Decoder(dict[str, msgspec.Raw]).decode
_STRING = re.compile(rb'"[^"]*"')
_TOKEN = re.compile(rb'"[^"]*"|[\[{]+|[\]}]+|[,:]')
_NOT_STRUCTURE = bytes(set(range(256)) - set(b'"[]{}'))
_ALL_SQUARE = bytes.maketrans(b"{}", b"[]")


def members(data: bytes) -> dict[str, msgspec.Raw]:
    """The members of an object, each as it was written. Raises `ValueError` if it is none."""
    try:
        return _members(data)
    except RecursionError:
        return _scan_members(data.strip())


def is_deeper(data: bytes, limit: int) -> bool:
    """Whether arrays and objects nest more than `limit` levels. A scalar has none."""
    skeleton = _without_escapes(data).translate(_ALL_SQUARE, _NOT_STRUCTURE).replace(b'""', b"")
    if b'"' in skeleton:
        skeleton = _STRING.sub(b"", skeleton)
    if b"[" * (limit + 1) in skeleton:
        return True
    # Each round takes the innermost level off every branch.
    for _ in range(limit):
        if not (skeleton := skeleton.replace(b"[]", b"")):
            return False
    return bool(skeleton)


def _without_escapes(data: bytes) -> bytes:
    """The same length, but every quote that is left begins or ends a string."""
    return data.replace(b"\\\\", b"__").replace(b'\\"', b"__") if b"\\" in data else data


def _scan_members(data: bytes) -> dict[str, msgspec.Raw]:
    """Follows only brackets and strings, so it does not vouch for the values that it finds."""
    if not (data.startswith(b"{") and data.endswith(b"}")):
        raise ValueError("not a JSON object")
    found: dict[str, msgspec.Raw] = {}
    depth, start, key = 0, 1, None
    for token in _TOKEN.finditer(_without_escapes(data)[:-1] + b",", 1):
        mark = token[0][:1]
        if mark in b"[{":
            depth += len(token[0])
        elif mark in b"]}":
            depth -= len(token[0])
        elif depth == 0 and mark == b":" and key is None:
            key, start = msgspec.json.decode(data[start : token.start()], type=str), token.end()
        elif depth == 0 and mark == b"," and key is not None:
            found[key] = msgspec.Raw(data[start : token.start()].strip())
            key, start = None, token.end()
        if depth < 0:
            break
    if start != len(data):
        raise ValueError("its brackets do not match")
    return found
