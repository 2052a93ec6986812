"""A consistent copy of the database, marked so that a start from it knows to distrust it."""

import os
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

from sqlalchemy import Connection, delete

from sayso.errors import SaysoError
from sayso.ids import now_ms, timestamp
from sayso.store.tables import secrets

_MARK = "backup"


def write_backup(database_path: Path, destination: Path) -> None:
    """Safe while a server runs. The file appears only when it is whole and marked, and replaces nothing."""
    try:
        with tempfile.NamedTemporaryFile(dir=destination.parent, prefix=f".{destination.name}") as draft:
            with (
                closing(sqlite3.connect(f"{database_path.as_uri()}?mode=rw", uri=True, timeout=30)) as source,
                closing(sqlite3.connect(draft.name)) as copy,
            ):
                source.backup(copy)
                copy.execute("PRAGMA journal_mode=DELETE")
                with copy:
                    copy.execute("INSERT OR REPLACE INTO secrets VALUES (?, ?)", (_MARK, timestamp(now_ms())))
            os.link(draft.name, destination)
    except FileExistsError:
        raise SaysoError(f"{destination} exists already. Give the backup another name.") from None
    except (OSError, sqlite3.Error) as error:
        cause = getattr(error, "strerror", error)
        raise SaysoError(f"cannot back {database_path} up to {destination}: {cause}.") from None


def take_mark(connection: Connection) -> bool:
    """Whether this database is a backup that has not been started from yet."""
    return connection.execute(delete(secrets).where(secrets.c.name == _MARK)).rowcount > 0
