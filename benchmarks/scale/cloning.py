"""Multiplying what a server has stored, while it is stopped."""

import itertools
import re
import sqlite3
from contextlib import closing
from pathlib import Path

from msgspec import structs

from sayso.ids import new_id, now_ms
from sayso.store.activity import Chain, Record, activity
from sayso.store.folder import AUDIT_KEY_FILE, kept_key
from sayso.store.sqlite import connect

_THREAD_COLUMNS = {"threads": "id"} | dict.fromkeys(("runs", "events", "approvals", "calls"), "thread_id")
# An id starts with 13 hex digits of microseconds. A copy's first 8 are its age, and the other 5 keep order.
_ID = re.compile(r"(?<=_)([0-9a-f]{13})([0-9a-f]{24})\b")
_AGE = "<age>"
_MS_BETWEEN_COPIES = 16**5 / 1000


def clone_threads(database: Path, thread_ids: list[str], copies: int) -> None:
    """With their runs, events, approvals and calls. Each copy has ids of its own, and is a second older."""
    with closing(sqlite3.connect(database)) as connection, connection:
        wanted = ", ".join("?" * len(thread_ids))
        originals = {
            table: connection.execute(
                f"SELECT * FROM {table} WHERE {key} IN ({wanted})", thread_ids
            ).fetchall()
            for table, key in _THREAD_COLUMNS.items()
        }
        times = sorted({time for time, _ in _ID.findall(repr(originals))})
        ranks = {time: rank for rank, time in enumerate(times)}

        def without_age(value: object) -> object:
            if not isinstance(value, str):
                return value
            return _ID.sub(lambda found: f"{_AGE}{ranks[found[1]]:05x}{found[2]}", value)

        ages = [
            {"age": f"{int(times[0][:8], 16) - number:08x}", "ms": round(number * _MS_BETWEEN_COPIES)}
            for number in range(copies, 0, -1)
        ]
        for table, rows in originals.items():
            _insert_copies(connection, table, [tuple(map(without_age, row)) for row in rows], ages)


def _insert_copies(connection: sqlite3.Connection, table: str, rows: list[tuple], ages: list[dict]) -> None:
    columns = connection.execute("SELECT name, type FROM pragma_table_info(?)", [table]).fetchall()
    connection.execute(f"CREATE TEMP TABLE mould AS SELECT * FROM {table} LIMIT 0")
    connection.executemany(f"INSERT INTO mould VALUES ({', '.join('?' * len(columns))})", rows)
    aged = ", ".join(itertools.starmap(_aged, columns))
    connection.executemany(f"INSERT INTO {table} SELECT {aged} FROM mould", ages)
    connection.execute("DROP TABLE mould")


def _aged(column: str, kind: str) -> str:
    if column == "at" or column.endswith("_at"):
        return f'"{column}" - :ms'
    return f"replace(\"{column}\", '{_AGE}', :age)" if kind == "TEXT" else f'"{column}"'


def extend_activity(database: Path, tenant: str, total: int) -> None:
    """Repeats the tenant's records under new ids. The store's own code chains them, so the log verifies."""
    chain = Chain(kept_key(database.parent, AUDIT_KEY_FILE).encode())
    with closing(connect(database)) as connection:
        originals = activity.where(connection, activity.c.tenant == tenant)
        connection.exec_driver_sql("BEGIN IMMEDIATE")
        for count in range(len(originals), total, len(originals)):
            records = _under_new_ids(originals[: total - count])
            chain.append(connection, records, now_ms(), originals[0].config_hash)
        connection.commit()


def _under_new_ids(records: list[Record]) -> list[Record]:
    fields = ("run_id", "call_id", "approval_id")
    old_ids = {getattr(record, name) for record in records for name in fields} - {None}
    new_ids = {one: new_id(one.partition("_")[0]) for one in sorted(old_ids)}
    return [
        structs.replace(record, **{name: new_ids.get(getattr(record, name)) for name in fields})
        for record in records
    ]
