"""Reading past calls out of the database or an export, a few at a time."""

import codecs
import io
import json
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path

import msgspec
from sqlalchemy import Connection

from sayso import jsontext
from sayso.cli.filters import Filters
from sayso.cli.options import opened
from sayso.cli.replay.history import PastCall, calls_in
from sayso.engine import views
from sayso.errors import SaysoError
from sayso.ids import ms_of
from sayso.store.activity import Record, chains
from sayso.store.activity_search import Search
from sayso.store.approvals import approvals
from sayso.store.calls import calls
from sayso.store.location import Location
from sayso.store.reading_only import snapshot_of
from sayso.tools.base import BUILT_IN

_PAGE = 500
# Several times the largest record.
_MAX_LINE_CHARS = 2**20
_COLUMNS = {"tool": "tool", "server": "server", "runId": "run_id", "user": "actor"}


def calls_in_database(database: Location, filters: Filters, tenant: str | None) -> Iterator[PastCall]:
    with snapshot_of(database) as connection:
        tenants = sorted(ends.id for ends in chains.where(connection))
        for name in (one for one in tenants if tenant in (None, one)):
            for call in calls_in(_records_of(connection, _search(name, filters))):
                yield _completed(connection, call)


def calls_in_export(export: Path, filters: Filters, tenant: str | None) -> Iterator[PastCall]:
    search = _search("", filters)
    return calls_in(
        one for one in _records_in(export) if tenant in (None, one.tenant) and search.matches(one)
    )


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
    if record.approval_id:
        if (approval := approvals.find(connection, record.approval_id)) is None:
            return call
        # An edit overwrites the terms and the resource with its own.
        if approval.original_args is not None:
            return replace(call, arguments=approval.original_args, is_whole=True)
        arguments, resource = approval.args, approval.resource
        lifetime_ms = approval.expires_at - approval.created_at
        ruling = replace(
            ruling, terms=approval.terms, lifetime_ms=lifetime_ms, has_resource=resource is not None
        )
    else:
        is_needed = record.server == BUILT_IN or not call.is_whole
        intent = calls.find(connection, record.call_id or "") if is_needed else None
        if intent is None or intent.args is None:
            return call
        arguments, resource = intent.args, intent.resource
    return replace(
        call, ruling=ruling, arguments=arguments, is_whole=True, has_resource=True, resource=resource
    )


def _records_in(export: Path) -> Iterator[Record]:
    last_seq: dict[str, int] = {}
    for number, line in enumerate(_lines_of(export), 1):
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
