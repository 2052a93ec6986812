"""An API's reply, as a tool's result."""

from http import HTTPStatus

import msgspec

from sayso import jsontext
from sayso.messages import ToolResult
from sayso.telemetry.redaction import redacted_start
from sayso.tools import as_mcp
from sayso.tools.base import NoReplyError
from sayso.tools.http.client import MAX_BODY_BYTES, Reply

_MAX_ERROR_CHARS = 2000
# A gateway gave up on the service behind it, or the service points to what it has just made.
# 520 and 524 are Cloudflare's 502 and 504.
_LEAVE_A_WRITE_OPEN = (302, 303, 502, 504, 520, 524)
_PHRASES = {status.value: status.phrase for status in HTTPStatus}


def result_of(reply: Reply, *, only_reads: bool, has_schema: bool) -> ToolResult:
    status = f"HTTP {reply.status} {_PHRASES.get(reply.status, '')}".rstrip()
    if not only_reads and reply.status in _LEAVE_A_WRITE_OPEN:
        raise NoReplyError(f"the answer was {status}, which does not say whether it was carried out")
    text = _text_of(reply)
    if not 200 <= reply.status < 300:
        said = "Redirects are not followed." if reply.status < 400 else _bounded(text or "")
        return ToolResult("error", f"{status}: {said}" if said else status, code="http_error")
    if not reply.is_whole:
        text, note = None, f"a body of over {MAX_BODY_BYTES // 1024 // 1024} MiB"
    else:
        note = f"{reply.media_type} of {len(reply.body)} bytes"
    content = f"{status} [{note}, left out]" if text is None else text.strip() or status
    structured = _as_json(text) if text and text.strip() else None
    if has_schema and structured is None and reply.body.strip():
        # A page of HTML in place of the promised JSON breaks the schema, and must not pass as no result.
        structured = jsontext.encode(content)
    return as_mcp.success(content, structured)


def _text_of(reply: Reply) -> str | None:
    """None for what is not text."""
    is_text = reply.media_type.startswith("text/") or reply.media_type.endswith(("json", "xml", "yaml"))
    errors = "replace" if is_text else "strict"
    try:
        try:
            text = reply.body.decode(reply.charset or "utf-8", errors)
        except LookupError:
            text = reply.body.decode("utf-8", errors)
    except UnicodeError:
        return None
    return None if "\0" in text and not is_text else jsontext.mend_text(text).lstrip("\ufeff")


def _bounded(text: str) -> str:
    # More than is kept, as a page may begin with much white space.
    safe = redacted_start(text, 10 * _MAX_ERROR_CHARS).strip()
    return safe if len(safe) <= _MAX_ERROR_CHARS else f"{safe[:_MAX_ERROR_CHARS]}… [cut]"


def _as_json(text: str) -> bytes | None:
    """On one line, with every number as it was written."""
    written = jsontext.mend(text.strip().encode())
    try:
        msgspec.json.decode(written, type=msgspec.Raw)
    except (msgspec.DecodeError, RecursionError):
        return None
    return written.replace(b"\r", b" ").replace(b"\n", b" ")
