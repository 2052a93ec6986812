"""One connection for a command that works on a database as a whole. It creates and migrates nothing."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import Literal

from sqlalchemy import URL, Connection, Engine, NullPool, create_engine
from sqlalchemy.exc import DBAPIError

from sayso.errors import SaysoError, StartupError
from sayso.store.location import Location, require_driver
from sayso.store.migrations import schema_of
from sayso.store.prepared import run_sql
from sayso.store.process_locks import ProcessLocks
from sayso.store.server_lock import ServerLock


def engine_of(database: Location, file_mode: Literal["ro", "rw"]) -> Engine:
    if database.url:
        require_driver()
        from sayso.store.postgres.connecting import engine_for

        return engine_for(database)
    name = database.path.absolute().as_uri()
    url = URL.create("sqlite", database=name, query={"mode": file_mode, "uri": "true"})
    return create_engine(
        url, connect_args={"isolation_level": None}, poolclass=NullPool, hide_parameters=True
    )


@contextmanager
def connected_to(database: Location) -> Iterator[Connection]:
    """Transactions are begun and committed by hand. One that is left open is rolled back."""
    try:
        connection = engine_of(database, "rw").connect()
    except DBAPIError as error:
        if not database.url:
            raise
        from sayso.store.postgres.connecting import cannot_open

        raise cannot_open(database, error) from None
    try:
        yield connection
    finally:
        connection.invalidate()
        connection.close()


def require_schema(connection: Connection, database: Location) -> str:
    if (schema := schema_of(connection)) is None:
        raise SaysoError(f"{database} holds no data of Sayso's. Check that it is the database you mean.")
    return schema


@contextmanager
def alone_on_file(database: Location) -> Iterator[Connection]:
    """With the turn to write, while no server can start and nothing else has the SQLite file open."""
    try:
        lock = ServerLock(database, "")
    except StartupError:
        raise SaysoError(f"a server is using {database}. Stop it first.") from None
    with closing(lock), closing(ProcessLocks(database.path)) as locks, connected_to(database) as connection:
        run_sql(connection, "BEGIN IMMEDIATE")
        if locks.others_alive():
            raise SaysoError(
                f"a command such as `sayso mcp` or `sayso run` is using {database}. Stop it first."
            )
        yield connection
