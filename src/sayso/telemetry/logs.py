"""JSON lines on stderr, written by a thread so that a slow reader never stalls the server."""

import atexit
import json
import logging
import queue
import sys
import threading
import traceback
from contextlib import suppress
from functools import partial
from typing import Any

from opentelemetry import trace

from sayso.errors import SaysoError
from sayso.ids import now_ms, timestamp
from sayso.telemetry.redaction import redact

LEVELS = {"trace": 10, "debug": 10, "info": 20, "warn": 30, "error": 40, "fatal": 50, "silent": 60}
_LEVEL_WORDS = {10: "debug", 20: "info", 30: "warn", 40: "error", 50: "fatal"}
_MAX_WAITING_LINES = 2000
_FLUSH_SECONDS = 2


class _Log:
    def __init__(self) -> None:
        self.threshold = logging.INFO
        self.service: dict[str, str] = {}
        self.logger: logging.Logger | None = None
        """Set where Sayso is part of another program, which has its own idea of logs."""
        self.debug = partial(self.at, logging.DEBUG)
        self.info = partial(self.at, logging.INFO)
        self.warning = partial(self.at, logging.WARNING)
        self.error = partial(self.at, logging.ERROR)

    def at(self, level: int, message: str, /, **fields: object) -> None:
        if self.logger:
            if self.logger.isEnabledFor(level):
                self.logger.log(
                    level, "%s", redact(f"{message} {_encoder.encode(fields)}" if fields else message)
                )
        elif level >= self.threshold:
            head = {"level": _LEVEL_WORDS[level], "time": timestamp(now_ms()), **self.service}
            _writer.write(redact(_encoder.encode({**head, **_trace_fields(), "msg": message, **fields})))


log = _Log()


def configure_logs(level: str, service_name: str, service_version: str) -> None:
    log.threshold = LEVELS[level]
    log.service = {"service.name": service_name, "service.version": service_version}
    # Libraries quote prompts and tool results below this level, and say little of use there.
    logging.basicConfig(level=logging.WARNING, handlers=[_LibraryHandler()], force=True)
    logging.captureWarnings(True)


def flush_logs() -> None:
    _writer.flush()


def _trace_fields() -> dict[str, str]:
    span = trace.get_current_span().get_span_context()
    if not span.is_valid:
        return {}
    return {
        "trace_id": f"{span.trace_id:032x}",
        "span_id": f"{span.span_id:016x}",
        "trace_flags": "01" if span.trace_flags.sampled else "00",
    }


def _describe(value: object) -> Any:
    """An exception gives only these few fields, because its attributes can hold a prompt."""
    if not isinstance(value, BaseException):
        return str(value)
    described: dict[str, Any] = {"type": type(value).__name__, "message": str(value)}
    # Sayso's own errors explain themselves. A stack helps only with a bug.
    if not isinstance(value, SaysoError):
        described["stack"] = "".join(traceback.format_tb(value.__traceback__))
        if cause := value.__cause__:
            described["cause"] = {"type": type(cause).__name__, "message": str(cause)}
    if status := getattr(value, "status_code", None):
        described["statusCode"] = status
    return described


class _LibraryHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        fields = {"err": record.exc_info[1]} if record.exc_info else {}
        level = min(record.levelno // 10 * 10, logging.CRITICAL)
        log.at(level, record.getMessage(), logger=record.name, **fields)


class _StderrWriter:
    def __init__(self) -> None:
        self._lines: queue.SimpleQueue[str | threading.Event] = queue.SimpleQueue()
        self._dropped = 0
        self._started = threading.Lock()

    def write(self, line: str) -> None:
        # Not on import, since a process that forks after importing Sayso would lose the thread.
        if self._started.acquire(blocking=False):
            threading.Thread(target=self._drain, name="logs", daemon=True).start()
            atexit.register(self.flush)
        if self._lines.qsize() < _MAX_WAITING_LINES:
            self._lines.put(line)
        else:
            self._dropped += 1

    def flush(self) -> None:
        if not self._started.locked():
            return
        self._lines.put(written := threading.Event())
        written.wait(_FLUSH_SECONDS)

    def _drain(self) -> None:
        while True:
            item = self._lines.get()
            if isinstance(item, threading.Event):
                item.set()
                continue
            with suppress(OSError, ValueError):
                sys.stderr.write(item + "\n")
                sys.stderr.flush()
            if self._dropped and self._lines.empty():
                dropped, self._dropped = self._dropped, 0
                log.warning("log lines were dropped because stderr is read too slowly", dropped=dropped)


_writer = _StderrWriter()
_encoder = json.JSONEncoder(default=_describe, separators=(",", ":"))
