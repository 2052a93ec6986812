"""Reading past calls out of the database or an export, a few at a time."""

import codecs
import io
import json
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from datetime import datetime
from functools import partial
from itertools import product
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Protocol

import msgspec
from sqlalchemy import Connection

from sayso import jsontext
from sayso.cli.filters import Filters
from sayso.cli.options import opened
from sayso.cli.replay.history import PastCall, calls_in
from sayso.cli.replay.shares import no_scratch_space
from sayso.engine import views
from sayso.errors import SaysoError
from sayso.ids import ms_of
from sayso.store.activity import Record, chains
from sayso.store.activity_search import Search
from sayso.store.approvals import approvals
from sayso.store.calls import OUTCOME_UNKNOWN, WAITING, Intent, calls
from sayso.store.location import Location
from sayso.store.reading_only import snapshot_of
from sayso.tools.base import BUILT_IN

_PAGE = 500
# Several times the largest record.
_MAX_LINE_CHARS = 2**20
_COLUMNS = {"tool": "tool", "server": "server", "runId": "run_id", "user": "actor"}


class Log(Protocol):
    def calls(self, filters: Filters) -> Iterator[PastCall]: ...

    def records(self) -> Iterator[Record]:
        """All of them, with each tenant's in order. To be read before `calls`, if at all."""

    def intent(self, call_id: str) -> Intent | None: ...

    def unsettled(self) -> Iterator[Intent]:
        """Calls that are under way, or of unknown outcome. The log may have no record of them."""


@contextmanager
def database_log(database: Location, tenant: str | None) -> Iterator[Log]:
    with snapshot_of(database) as connection:
        yield _Database(connection, tenant)


@contextmanager
def export_log(export: Path, tenant: str | None) -> Iterator[Log]:
    with ExitStack() as files:
        yield _Export(export, tenant, files)


class _Database:
    def __init__(self, connection: Connection, tenant: str | None) -> None:
        self._connection = connection
        self._tenants = sorted(ends.id for ends in chains.where(connection) if tenant in (None, ends.id))

    def calls(self, filters: Filters) -> Iterator[PastCall]:
        for tenant in self._tenants:
            for call in calls_in(_records_of(self._connection, _search(tenant, filters))):
                yield _completed(self._connection, call)

    def records(self) -> Iterator[Record]:
        for tenant in self._tenants:
            yield from _records_of(self._connection, Search(tenant))

    def intent(self, call_id: str) -> Intent | None:
        return calls.find(self._connection, call_id)

    def unsettled(self) -> Iterator[Intent]:
        for tenant, status in product(self._tenants, ("running", WAITING, OUTCOME_UNKNOWN)):
            wanted, last = (calls.c.tenant == tenant, calls.c.status == status), None
            while page := calls.newest(self._connection, *wanted, before=last, limit=_PAGE):
                yield from page
                last = page[-1].id


class _Export:
    def __init__(self, path: Path, tenant: str | None, files: ExitStack) -> None:
        self._path = path
        self._tenant = tenant
        self._files = files
        self._lines: Iterable[str] = _lines_of(path)

    def calls(self, filters: Filters) -> Iterator[PastCall]:
        return calls_in(filter(_search("", filters).matches, self._read(self._lines)))

    def records(self) -> Iterator[Record]:
        # A pipe can be read only once.
        try:
            copy = self._files.enter_context(TemporaryFile("w+", encoding="utf-8"))  # noqa: SIM115
            yield from self._read(_copied(self._lines, copy))
            copy.seek(0)
        except OSError as error:
            raise no_scratch_space(error) from None
        self._lines = copy

    def intent(self, call_id: str) -> None:
        return None

    def unsettled(self) -> Iterator[Intent]:
        return iter(())

    def _read(self, lines: Iterable[str]) -> Iterator[Record]:
        return (one for one in _records_in(self._path, lines) if self._tenant in (None, one.tenant))


def _copied(lines: Iterable[str], copy: IO[str]) -> Iterator[str]:
    for line in lines:
        copy.write(line)
        yield line


def _search(tenant: str, filters: Filters) -> Search:
    since, until = (_ms_of(filters[name]) if name in filters else None for name in ("since", "until"))
    equal = {
        column: jsontext.mend_text(filters[name]) for name, column in _COLUMNS.items() if name in filters
    }
    return Search(tenant, dict(equal), since, until)


def _ms_of(text: str) -> int:
    return ms_of(datetime.fromisoformat(text))


def _records_of(connection: Connection, search: Search) -> Iterator[Record]:
    seq = None
    while page := search.page(connection, seq, _PAGE, oldest_first=True):
        yield from page
        seq = page[-1].seq


def _completed(connection: Connection, call: PastCall) -> PastCall:
    """With what the log lacks, from the call's approval or intent, as long as retention has left that."""
    record, ruling = call.record, call.ruling
    if ruling is None or ruling.action == "deny":
        return call
    if not record.approval_id:
        is_needed = record.server == BUILT_IN or not call.is_whole
        return call.sent_as(calls.find(connection, record.call_id or "")) if is_needed else call
    if (approval := approvals.find(connection, record.approval_id)) is None:
        return call
    # An edit overwrites the terms and the resource with its own.
    if approval.original_args is not None:
        return replace(call, arguments=approval.original_args, is_whole=True)
    resource, lifetime_ms = approval.resource, approval.expires_at - approval.created_at
    ruling = replace(ruling, terms=approval.terms, lifetime_ms=lifetime_ms, has_resource=resource is not None)
    return replace(
        call, ruling=ruling, arguments=approval.args, is_whole=True, has_resource=True, resource=resource
    )


def _records_in(export: Path, lines: Iterable[str]) -> Iterator[Record]:
    last_seq: dict[str, int] = {}
    for number, line in enumerate(lines, 1):
        if not line.strip():
            continue
        try:
            record = _record_of(line)
        except ValueError as error:
            raise SaysoError(
                f"{export}:{number} is not an activity record ({error}). "
                "Give the JSON Lines that `sayso activity export` writes."
            ) from None
        if record.seq <= last_seq.get(record.tenant, 0):
            raise SaysoError(
                f"{export}:{number} is out of order or repeated, so calls could count twice. "
                "Give the records oldest first, as `sayso activity export` writes them."
            )
        last_seq[record.tenant] = record.seq
        yield record


def _record_of(line: str) -> Record:
    shown = msgspec.convert(jsontext.loads(line, 2 * jsontext.MAX_DEPTH), views.Activity)
    fields = msgspec.structs.asdict(shown)
    return Record(actor=fields.pop("user"), at=_ms_of(fields.pop("at")), **fields)


def _lines_of(export: Path) -> Iterator[str]:
    with opened(export) as data:
        text = io.TextIOWrapper(data, json.detect_encoding(data.peek(len(codecs.BOM_UTF32))))
        try:
            yield from iter(partial(text.readline, _MAX_LINE_CHARS), "")
        except UnicodeDecodeError:
            raise SaysoError(f"{export} is not UTF-8 or UTF-16. Export it again.") from None
