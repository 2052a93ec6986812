"""A failed model call: whether to try again, and what a client may be told."""

import errno
import math
import os
import re
import ssl
import time
from collections.abc import Mapping
from email.utils import parsedate_to_datetime
from typing import Any

from sayso.errors import SaysoError
from sayso.jsontext import InvalidJsonError, loads, mend_text

API_CALL_ERROR = "AI_APICallError"
NO_CREDENTIALS = "AI_LoadAPIKeyError"
UNSUPPORTED = "AI_UnsupportedFunctionalityError"
MAX_ERROR_BYTES = 64 * 1024
_RETRIED_STATUSES = (408, 409, 429)
_SHOWN_HEADERS = ("retry-after", "x-ratelimit-", "anthropic-ratelimit-")
_OVERFLOW = re.compile(
    r"context[_ ]length[_ ]exceeded|exceed_context_size|maximum context length|prompt is too long"
    r"|context size has been exceeded|exceeds? the (available )?context|exceed context limit"
    r"|input is too long|exceeds the maximum number of tokens|reduce the length of the messages",
    re.IGNORECASE,
)


class ModelError(SaysoError):
    """Its message may quote the prompt until `ModelClient` has cleaned it."""

    def __init__(
        self,
        message: str,
        *,
        name: str | None = API_CALL_ERROR,
        status_code: int | None = None,
        retryable: bool = False,
        interrupted: bool = False,
        overflow: bool = False,
        headers: Mapping[str, str] | None = None,
    ) -> None:
        super().__init__(mend_text(message))
        self.name = name
        self.status_code = status_code
        self.retryable = retryable
        self.interrupted = interrupted
        """The stream had begun, so another try suits only an audience that can discard text."""
        self.overflow = overflow
        lowered = {key.lower(): mend_text(value) for key, value in (headers or {}).items()}
        self.retry_after = _retry_after(lowered)
        self.rate_limit_headers = {
            key: value
            for key, value in lowered.items()
            if key.startswith(_SHOWN_HEADERS) and key != "retry-after-ms"
        }


def http_error(status: int, body: Any, headers: Mapping[str, str] | None) -> ModelError:
    """`body` is the decoded JSON, if it was JSON. Only its message is ever passed on."""
    said = message_in(body)
    return ModelError(
        f"The model provider answered HTTP {status}" + (f": {said}" if said else "."),
        status_code=status,
        retryable=status in _RETRIED_STATUSES or status >= 500,
        overflow=status in (400, 413, 422, 500) and bool(_OVERFLOW.search(str(body))),
        headers=headers,
    )


def in_stream_error(body: Any) -> ModelError:
    """An error object inside a stream that began with HTTP 200."""
    said = message_in(body) or "The model provider reported an error without a message."
    return ModelError(said, name=None, interrupted=True, overflow=bool(_OVERFLOW.search(str(body))))


def unreachable(cause: str) -> ModelError:
    is_out_of_files = os.strerror(errno.EMFILE) in cause
    fix = "Raise the hard limit on open files" if is_out_of_files else "Check model.baseUrl and the network"
    return ModelError(f"Cannot reach the model provider: {cause}. {fix}.", retryable=True)


def cut_off() -> ModelError:
    return ModelError("The model provider's stream ended before the reply was complete.", interrupted=True)


def unsupported(what: str) -> ModelError:
    return ModelError(what, name=UNSUPPORTED)


def too_long(limit: int, unit: str) -> ModelError:
    return ModelError(f"The model's reply passed {limit} {unit}, and was stopped.")


def network_fault(cause: BaseException) -> str | None:
    """In the words of TLS or the system, which hold nothing of the request."""
    if isinstance(cause, ssl.SSLError):
        return f"TLS: {getattr(cause, 'verify_message', None) or cause.reason}"
    if isinstance(cause, OSError) and cause.errno:
        return os.strerror(cause.errno) if cause.errno > 0 else str(cause.strerror)
    return None


def decoded(body: bytes) -> object:
    try:
        return loads(body)
    except InvalidJsonError:
        return body


def message_in(body: Any) -> str:
    match body:
        case {"error": str(message)} | {"error": {"message": str(message)}}:
            return message
        case {"message": str(message)} | {"Message": str(message)} | {"detail": str(message)}:
            return message
        case [dict(first), *_]:
            return message_in(first)
    return ""


def _retry_after(headers: Mapping[str, str]) -> float | None:
    for name, unit in (("retry-after-ms", 0.001), ("retry-after", 1)):
        try:
            seconds = float(headers.get(name, "")) * unit
        except ValueError:
            continue
        if math.isfinite(seconds) and seconds >= 0:
            return seconds
    try:
        return max(parsedate_to_datetime(headers.get("retry-after", "")).timestamp() - time.time(), 0)
    except (ValueError, OverflowError):
        return None
