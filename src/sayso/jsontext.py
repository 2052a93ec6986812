"""JSON in and out with every digit kept: a number with a fraction or an exponent is a `Decimal`."""

import hashlib
import json
import re
from decimal import Decimal
from typing import Any
from urllib.parse import unquote

import msgspec

MAX_DEPTH = 128
# Python's limit for an integer. A longer `Decimal` could be written as one, and then never be read again.
_MAX_NUMBER_CHARS = 4300


def _exact_number(text: str) -> Decimal:
    if len(text) > _MAX_NUMBER_CHARS:
        raise ValueError(f"a number is longer than {_MAX_NUMBER_CHARS} characters")
    return Decimal(text)


_decoder = msgspec.json.Decoder(float_hook=_exact_number)
_encoder = msgspec.json.Encoder(decimal_format="number")
_SURROGATE_ESCAPES = re.compile(
    rb"\\\\|\\ud[89ab][0-9a-f]{2}\\ud[c-f][0-9a-f]{2}|(\\ud[89a-f][0-9a-f]{2})", re.IGNORECASE
)

_NOT_ASCII = re.compile(r"[^\x00-\x7e]")

encode = _encoder.encode


class InvalidJsonError(ValueError):
    """The text is not JSON, or is past a limit."""


def dumps(value: Any) -> str:
    return encode(value).decode()


def loads(text: bytes | str, max_depth: int = MAX_DEPTH) -> Any:
    data = text if isinstance(text, bytes) else mend_text(text).encode()
    try:
        try:
            value = _decoder.decode(data)
        except (msgspec.DecodeError, UnicodeDecodeError):
            value = _decoder.decode(mend(data))
    except RecursionError:
        raise InvalidJsonError(f"nested more than {max_depth} levels deep") from None
    except (msgspec.DecodeError, ArithmeticError) as error:
        raise InvalidJsonError(str(error)) from None
    if data.count(b"{") + data.count(b"[") > max_depth and _is_deeper(value, max_depth):
        raise InvalidJsonError(f"nested more than {max_depth} levels deep")
    return value


def to_utf8(data: bytes) -> bytes:
    """JSON from a file or a pipe, which Windows tools often write as UTF-16."""
    encoding = json.detect_encoding(data)
    return data if encoding == "utf-8" else data.decode(encoding, "replace").encode()


def mend(data: bytes) -> bytes:
    """Put U+FFFD in place of invalid UTF-8 and of escaped lone surrogates, which no database can hold."""
    valid = data.decode("utf-8-sig", "replace").encode()
    return _SURROGATE_ESCAPES.sub(lambda match: rb"\ufffd" if match[1] else match[0], valid)


def mend_text(text: str) -> str:
    """Join surrogate pairs, and put U+FFFD in place of a lone surrogate."""
    if text.isascii():
        return text
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")


def with_floats(value: Any) -> Any:
    """The value as libraries that know no `Decimal` expect it. This may round."""
    return json.loads(encode(value))


def at_pointer(document: Any, pointer: str) -> Any:
    """What a JSON pointer names, as it is written after the `#` of a `$ref`. None if nothing."""
    for escaped in pointer.split("/")[1:]:
        step = unquote(escaped).replace("~1", "/").replace("~0", "~")
        if isinstance(document, list) and step.isdecimal() and int(step) < len(document):
            document = document[int(step)]
        elif isinstance(document, dict):
            document = document.get(step)
        else:
            return None
    return document


def fingerprint(value: Any) -> str:
    """SHA-256 of the canonical form, in hex. Values that are equal as JSON share it, and no others."""
    return hashlib.sha256(canonical(value).encode()).hexdigest()


def canonical(value: Any) -> str:
    """Sorted keys, no spaces, and one exact spelling for each number."""
    if isinstance(value, dict):
        return "{" + ",".join(f"{dumps(key)}:{canonical(value[key])}" for key in sorted(value)) + "}"
    if isinstance(value, list | tuple):
        return "[" + ",".join(map(canonical, value)) + "]"
    if isinstance(value, int | float | Decimal) and not isinstance(value, bool):
        return spell_number(value)
    return dumps(value)


def spell_number(number: int | float | Decimal) -> str:
    """Lay a number out as JavaScript does (`7.0` is `7`, `1e21` is `1e+21`), but never round it."""
    if isinstance(number, int) and abs(number) < 10**21:
        return str(number)
    negative, digit_values, exponent = Decimal(str(number)).as_tuple()
    if not isinstance(exponent, int):
        return str(Decimal(number))
    digits = "".join(map(str, digit_values))
    point = len(digits) + exponent
    digits = digits.rstrip("0")
    if not digits:
        return "0"
    if len(digits) <= point <= 21:
        text = digits.ljust(point, "0")
    elif 0 < point <= 21:
        text = f"{digits[:point]}.{digits[point:]}"
    elif -6 < point <= 0:
        text = f"0.{'0' * -point}{digits}"
    else:
        text = f"{digits[0]}.{digits[1:]}".rstrip(".") + f"e{point - 1:+}"
    return f"-{text}" if negative else text


def _is_deeper(value: Any, limit: int) -> bool:
    level = [value] if isinstance(value, dict | list) else []
    for _ in range(limit):
        level = [
            child
            for parent in level
            for child in (parent.values() if isinstance(parent, dict) else parent)
            if isinstance(child, dict | list)
        ]
        if not level:
            return False
    return True


def in_ascii(json_text: str) -> str:
    """The same JSON, with nothing in it that a terminal could hide or act on."""
    return _NOT_ASCII.sub(lambda match: json.dumps(match[0])[1:-1], json_text)
