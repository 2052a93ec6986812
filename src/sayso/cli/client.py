"""A client of `/api/v1`. It uses no proxy and follows no redirect, so its key goes to one address only."""

import http.client
import sys
from collections.abc import Generator, Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from pathlib import Path
from urllib.parse import urlencode, urlsplit

from sayso import jsontext, sse
from sayso.cli.output import Json
from sayso.cli.target import Target, find_target
from sayso.errors import SaysoError

_ANSWER_SECONDS = 30
# The server sends a heartbeat far more often than this, and a stream that is dropped too early only resumes.
_SILENCE_SECONDS = 60
# The server may check millions of records before it comes to one that is wanted.
_DOWNLOAD_SILENCE_SECONDS = 3600
_MAX_PAGE = 200
_PASSING_STATUSES = (429, 502, 503, 504)
_DECIDED = "`sayso approvals show` tells who decided."
_FIXES = {
    "missing_role": "Set SAYSO_KEY to a key that has it; `sayso keys create --role` makes one.",
    "not_entitled": "Pass the id on to them, or set SAYSO_KEY to a key that may decide.",
    "not_found": "Check the id, and that the key is of the same tenant and may see it.",
    "stale_input": "`sayso approvals show` prints both; pass the hash as --input-hash.",
    "already_decided": _DECIDED,
    "already_consumed": _DECIDED,
    "approval_expired": "Ask the agent for the call again.",
    "approval_revoked": "Ask the agent for the call again.",
    "stale_definition": "`sayso tools show` prints it, with its hash.",
    "outcome_known": "`sayso calls list` shows the calls that can be resolved.",
    "store_unavailable": "Nothing was changed. Try again; if it lasts, check the server's disk and log.",
}


class UnavailableError(SaysoError):
    """The server cannot be reached, or cannot answer now. The same request may work later."""


class ApiError(SaysoError):
    """The server refused."""

    def __init__(self, message: str, code: str = "", detail: str = "") -> None:
        super().__init__(message)
        self.code = code
        self.detail = detail


def connect(url: str | None, config: Path | None) -> "Client":
    return Client(find_target(url, config))


class Client:
    def __init__(self, target: Target) -> None:
        self.target = target

    def get(self, path: str) -> Json:
        with self._open("GET", path, None, {}, _ANSWER_SECONDS) as response:
            return self._document(response.read())

    def post(self, path: str, fields: Json, headers: Mapping[str, str] | None = None) -> Json:
        return self.send("POST", path, fields, headers)

    def send(self, method: str, path: str, fields: Json, headers: Mapping[str, str] | None = None) -> Json:
        """A field that is None is left out."""
        given = {
            name: jsontext.mend_text(value) if isinstance(value, str) else value
            for name, value in fields.items()
            if value is not None
        }
        headers = {"Content-Type": "application/json", **(headers or {})}
        with self._open(method, path, jsontext.encode(given), headers, _ANSWER_SECONDS) as response:
            return self._document(response.read())

    def items(self, path: str, page_size: int = _MAX_PAGE, **filters: str | None) -> Iterator[Json]:
        """All of a list, newest first. Each page is fetched when it is needed."""
        query = {name: value for name, value in filters.items() if value} | {"limit": str(page_size)}
        while True:
            page = self.get(f"{path}?{urlencode(query, errors='replace')}")
            yield from page["items"]
            if page["next"] is None:
                return
            query["cursor"] = page["next"]

    def newest(self, path: str, limit: int, **filters: str | None) -> list[Json]:
        found: list[Json] = []
        for item in self.items(path, min(limit + 1, _MAX_PAGE), **filters):
            if len(found) == limit:
                print(f"There are more than these {limit}. Raise --limit to see them.", file=sys.stderr)
                break
            found.append(item)
        return found

    def lines(self, path: str) -> Iterator[bytes]:
        """A download, which fails if it is cut short."""
        with self._open("GET", path, None, {}, _DOWNLOAD_SILENCE_SECONDS) as response:
            rest = b""
            while received := response.read1():
                *whole, rest = (rest + received).split(b"\n")
                yield from (line + b"\n" for line in whole)
            # Behind a proxy that sends no chunks, the library takes an early end for the end.
            if rest or response.length:
                raise http.client.HTTPException("the download was cut short")

    def events(self, path: str, after: int) -> Generator[Json]:
        """One connection's events, after an empty one that says it is open. Its end is always an error."""
        splitter = sse.EventSplitter()
        with self._open("GET", path, None, {"Last-Event-ID": str(after)}, _SILENCE_SECONDS) as response:
            yield {}
            while received := response.read1():
                for event in splitter.feed(received):
                    if data := sse.field(event):
                        yield self._document(data)
        raise UnavailableError(f"{self.target.url} closed the stream.")

    @contextmanager
    def _open(
        self, method: str, path: str, body: bytes | None, headers: Mapping[str, str], timeout: float
    ) -> Iterator[http.client.HTTPResponse]:
        self.target.relocate()
        url = urlsplit(self.target.url)
        kind = http.client.HTTPSConnection if url.scheme == "https" else http.client.HTTPConnection
        headers = {"Authorization": f"Bearer {self.target.key}", **headers}
        try:
            with closing(kind(url.hostname or "", url.port or kind.default_port, timeout=timeout)) as link:
                link.request(method, f"{url.path}/api/v1{path}", body, headers)
                with link.getresponse() as response:
                    if response.status >= 300:
                        raise self._refusal(response)
                    yield response
        except (OSError, UnicodeError, http.client.HTTPException) as error:
            raise UnavailableError(
                f"no answer from {self.target.url} ({getattr(error, 'strerror', None) or error}). "
                "Start `sayso serve`, or give its address with --url."
            ) from None

    def _document(self, data: bytes) -> Json:
        with suppress(jsontext.InvalidJsonError):
            if isinstance(document := jsontext.loads(data, 2 * jsontext.MAX_DEPTH), dict):
                return document
        raise ApiError(f"{self.target.url} does not answer as Sayso does. Check the address.")

    def _refusal(self, response: http.client.HTTPResponse) -> SaysoError:
        url, status = self.target.url, response.status
        code = detail = ""
        if response.headers.get_content_type() == "application/problem+json":
            problem = self._document(response.read())
            code, detail = str(problem.get("code", "")), str(problem.get("detail", ""))
        if not code:
            message = f"{url} answered HTTP {status}, and not as Sayso does. Check the address and any proxy."
        elif status == 401:
            message = (
                f"{url} does not accept {self.target.key_origin} (HTTP 401). "
                "Set SAYSO_KEY to a key of that server; `sayso keys create` makes one."
            )
        else:
            message = f"{detail.rstrip('.')} (HTTP {status}). {_FIXES.get(code, '')}".rstrip()
        return UnavailableError(message) if status in _PASSING_STATUSES else ApiError(message, code, detail)
