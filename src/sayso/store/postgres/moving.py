"""Moving a SQLite file into an empty PostgreSQL database, all or nothing."""

from contextlib import ExitStack
from dataclasses import dataclass

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from sayso.errors import SaysoError
from sayso.store import audit_key, backup, marks
from sayso.store.activity import Chain, chains
from sayso.store.activity_verification import Verdict, verify
from sayso.store.copying import Progress, copy_all, lasting_tables
from sayso.store.database import cause_of
from sayso.store.direct import alone_on_file, connected_to, require_schema
from sayso.store.location import Location
from sayso.store.migrations import migrate
from sayso.store.postgres.connecting import begin_migrated
from sayso.store.postgres.occupancy import refuse_if_in_use
from sayso.store.prepared import run_sql
from sayso.store.tables import metadata, secrets


@dataclass(frozen=True)
class Move:
    source: Location
    target: Location
    chain: Chain | None
    """None if no audit key is known."""
    is_own_file: bool
    """The source is the file that the agent's server would open."""
    allows_broken_log: bool


@dataclass(frozen=True)
class Moved:
    rows: dict[str, int]
    verdicts: list[Verdict]
    is_distrusted: bool
    has_retired_source: bool


def carry_out(move: Move, progress: Progress) -> Moved:
    try:
        with ExitStack() as stack:
            source, retires = _open_source(move, stack)
            target = stack.enter_context(connected_to(move.target))
            _begin_on_empty(target, move.target)
            rows = copy_into(source, target, progress)
            moved = Moved(
                rows, _check_log(move, source, target), bool(marks.find(target, marks.BACKUP)), retires
            )
            if retires:
                # First, so that no crash can leave two databases that trust the same approvals.
                backup.put_mark(source)
                marks.put(source, marks.MOVED, str(move.target))
                run_sql(source, "COMMIT")
            _commit(target, move.target)
            return moved
    except (DBAPIError, OSError) as error:
        raise SaysoError(
            f"cannot move {move.source} to {move.target}: {cause_of(error)}. Neither was changed. Check that "
            "the file is Sayso's and can be written, and that the URL's user may create tables."
        ) from None


def _open_source(move: Move, stack: ExitStack) -> tuple[Connection, bool]:
    """True if it is to be retired. A backup stays as it is, and is upgraded only while it is read."""
    with connected_to(move.source) as connection:
        require_schema(connection, move.source)
        retires = move.is_own_file or not marks.find(connection, marks.BACKUP)
    source = stack.enter_context(alone_on_file(move.source) if retires else connected_to(move.source))
    if not retires:
        run_sql(source, "BEGIN")
    migrate(source)
    return source, retires


def _begin_on_empty(target: Connection, place: Location) -> None:
    begin_migrated(target)
    refuse_if_in_use(target, place)
    # Any command that has merely opened it has left a secret.
    for table in set(lasting_tables(target)) & set(metadata.tables) - {secrets.name}:
        if run_sql(target, f'SELECT 1 FROM "{table}" LIMIT 1')[0]:
            raise SaysoError(f"{place} holds Sayso's data already. Create an empty database, and name that.")
    target.execute(secrets.delete())


def copy_into(source: Connection, target: Connection, progress: Progress = lambda *_: None) -> dict[str, int]:
    """`copy_all`, and what PostgreSQL needs to go on from there: its counters and its statistics."""
    rows = copy_all(source, target, progress)
    marks.take(target, marks.MOVED)
    for table in rows:
        counted = metadata.tables[table].autoincrement_column
        if counted is not None:
            sequence = f"pg_get_serial_sequence('{table}', '{counted.name}')"
            run_sql(target, f"SELECT setval({sequence}, max({counted.name})) FROM {table}")
    run_sql(target, f"ANALYZE {', '.join([*rows, 'search_words', 'knowledge_words'])}")
    return rows


def _check_log(move: Move, source: Connection, target: Connection) -> list[Verdict]:
    if move.chain is None:
        if chains.where(target, limit=1):
            raise SaysoError(
                "the activity log cannot be verified without its key, so nothing was moved. Set "
                "SAYSO_AUDIT_KEY to the value in audit.key, or name the server's file with --config."
            )
        return []
    verdicts = list(verify(target, move.chain))
    if broken := next((one for one in verdicts if one.fault), None):
        finding = f"tenant {broken.tenant}: {broken.finding}"
        if verdicts != list(verify(source, move.chain)):
            raise SaysoError(
                f"the activity log did not arrive as it was ({finding}), so nothing was moved. Check the "
                "target for triggers that are not Sayso's."
            )
        if not move.allows_broken_log:
            raise SaysoError(
                f"the activity log of {move.source} does not verify ({finding}), so nothing was moved. Check "
                "SAYSO_AUDIT_KEY. To move it as it is, add --allow-broken-log."
            )
    audit_key.record(target, move.chain)
    return verdicts


def _commit(target: Connection, place: Location) -> None:
    try:
        run_sql(target, "COMMIT")
    except DBAPIError as error:
        raise SaysoError(
            f"{place} did not confirm the move: {cause_of(error)}. Run the command again. If it says that "
            "the data is there already, the move has succeeded."
        ) from None
