"""Time output validation against json.loads, and pages of a long activity log against a short one."""

import argparse
import json
import statistics
import sys
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from sqlalchemy import Connection, create_engine

from benchmarks.report import machine
from benchmarks.scratch import scratch_folder
from sayso.gate.output_validation import guard, violation
from sayso.store.activity_search import Search
from sayso.store.migrations import migrate

TARGET_RATIO = 2
SHORT_LOG, PAGE = 10_000, 50
ORDER = {
    "type": "object",
    "required": ["id", "customer", "cents", "paid", "tags"],
    "properties": {
        "id": {"type": "integer", "minimum": 0},
        "customer": {"type": "string", "pattern": "^[a-z]+-[0-9]+$"},
        "cents": {"type": "number"},
        "paid": {"type": "boolean"},
        "tags": {"type": "array", "items": {"type": "string"}},
    },
    "additionalProperties": False,
}
SCHEMA = json.dumps({"type": "object", "properties": {"orders": {"type": "array", "items": ORDER}}})
FILTERS = {
    "type": {"type": "policy_decision"},
    "tool": {"tool": "tool-7"},
    "user and status": {"actor": "user-3", "status": "succeeded"},
    "tool and type": {"tool": "tool-1", "type": "tool_call"},
    "run": {"run_id": "run-500"},
}
# Reading does not look at hashes, so these rows need no chain.
FILL = """
INSERT INTO activity (id, seq, at, tenant, type, status, config_hash, hash, actor, run_id, server, tool, args)
WITH RECURSIVE numbers(n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM numbers WHERE n < ?)
SELECT printf('act_%026d', n), n, n * 1000, 'acme', iif(n % 97, 'tool_call', 'policy_decision'),
    iif(n % 97, 'succeeded', 'blocked'), hex(zeroblob(32)), hex(randomblob(32)), 'user-' || (n % 41),
    'run-' || (n / 10), 'shop', 'tool-' || (n % 29), json_object('order', n)
FROM numbers
"""

Work = Callable[[], object]


def compare(name: str, ours: Work, reference: Work, rounds: int) -> bool:
    pairs = [(_milliseconds(ours), _milliseconds(reference)) for _ in range(rounds + 5)][5:]
    measured, base = map(statistics.median, zip(*pairs, strict=True))
    print(f"| {name} | {measured:.2f} | {base:.2f} | {measured / base:.2f} |", flush=True)
    return measured / base <= TARGET_RATIO


def compare_validation(rounds: int) -> bool:
    orders = [
        {"id": n, "customer": f"customer-{n}", "cents": n * 1.25, "paid": n % 2 == 0, "tags": ["web", "eu"]}
        for n in range(10_500)
    ]
    content = json.dumps({"orders": orders}).encode()
    if not violation(content.replace(b'"id": 10499', b'"id": -1'), SCHEMA):
        raise SystemExit("a fault in the last order was not found")

    def validate() -> None:
        if fault := guard(content, 2**22, 64) or violation(content, SCHEMA):
            raise SystemExit(fault)

    name = f"Guards and schema on {len(content) / 1e6:.2f} MB, against `json.loads`"
    return compare(name, validate, partial(json.loads, content), rounds)


def compare_pages(folder: Path, records: int, rounds: int) -> list[bool]:
    searches = {name: Search("acme", dict(equal)) for name, equal in FILTERS.items()}
    searches["an early hour"] = Search("acme", since=1_000_000, until=4_600_000)
    with _filled(folder / "long.db", records) as long, _filled(folder / "short.db", SHORT_LOG) as short:
        return [
            compare(
                f"A page by {name}, {records:,} records against {SHORT_LOG:,}",
                partial(_read_page, long, search),
                partial(_read_page, short, search),
                rounds,
            )
            for name, search in searches.items()
        ]


def _filled(path: Path, records: int) -> Connection:
    connection = create_engine(f"sqlite:///{path}").connect()
    migrate(connection)
    connection.exec_driver_sql(FILL, (records,))
    connection.commit()
    return connection


def _read_page(connection: Connection, search: Search) -> None:
    if len(search.page(connection, None, PAGE, oldest_first=False)) != (
        10 if "run_id" in search.equal else PAGE
    ):
        raise SystemExit(f"{search} did not give a whole page")


def _milliseconds(work: Work) -> float:
    started = time.perf_counter()
    work()
    return (time.perf_counter() - started) * 1000


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m benchmarks.audit", description=__doc__)
    parser.add_argument("--records", type=int, default=1_000_000, help="in the long log (default 1000000)")
    parser.add_argument("--rounds", type=int, default=100, help="default 100")
    options = parser.parse_args()
    if options.records < SHORT_LOG or options.rounds < 1:
        parser.error(f"--records must be at least {SHORT_LOG}, and --rounds at least 1")
    print("| Work | ms | Reference, ms | Ratio |\n| --- | --- | --- | --- |")
    with scratch_folder() as folder:
        met = [compare_validation(options.rounds), *compare_pages(folder, options.records, options.rounds)]
    print(f"\n{machine()}")
    return 0 if all(met) else 1


if __name__ == "__main__":
    sys.exit(main())
