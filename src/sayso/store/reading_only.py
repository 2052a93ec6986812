"""Looking into a database that a server may be using, or that is kept as evidence."""

from collections.abc import Iterator
from contextlib import contextmanager

from sqlalchemy import Connection
from sqlalchemy.exc import DBAPIError

from sayso.errors import SaysoError
from sayso.store.database import cause_of
from sayso.store.direct import engine_of
from sayso.store.location import Location


@contextmanager
def snapshot_of(database: Location) -> Iterator[Connection]:
    try:
        with engine_of(database, "ro").connect() as connection:
            connection.exec_driver_sql(
                "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY" if database.url else "BEGIN"
            )
            yield connection
    except DBAPIError as error:
        raise SaysoError(
            f"cannot read {database}: {cause_of(error)}. Check that it is Sayso's database, and that this "
            "version has been started on it."
        ) from None
