"""Statements of the hot path, compiled once and run on the driver's own cursor.

SQLAlchemy's work around one execution takes several times as long as SQLite needs for the statement.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager
from dataclasses import dataclass
from itertools import chain
from typing import Any, cast

from sqlalchemy import Boolean, Connection, Delete, Dialect, Float, Insert, Select, Table, Update, insert
from sqlalchemy.engine.interfaces import DBAPIConnection
from sqlalchemy.exc import DBAPIError
from sqlalchemy.types import TypeEngine

from sayso.store.tables.base import JsonText, read_json, write_json

Convert = Callable[[Any], Any]
Statement = Select[Any] | Insert | Update | Delete

_ROWS_AT_ONCE = 8


@dataclass(frozen=True, slots=True)
class _Compiled:
    sql: str
    parameters: list[str]
    fixed: list[Any]
    """Each parameter's value where the statement itself gives one."""
    writers: list[tuple[int, Convert]]
    columns: list[str]
    readers: list[tuple[str, Convert]]


class Prepared:
    """For an insert or an update, the parameters that name columns say which are written."""

    def __init__(self, statement: Statement) -> None:
        self._statement = statement
        # Bounded by the code, which spells out each set of names.
        self._compiled: dict[tuple[str, ...], _Compiled] = {}

    def rows(self, connection: Connection, parameters: Mapping[str, Any]) -> list[dict[str, Any]]:
        compiled, values = self._bind(connection, parameters)
        rows = []
        for found in run_sql(connection, compiled.sql, values)[0]:
            rows.append(row := dict(zip(compiled.columns, found, strict=True)))
            for name, read in compiled.readers:
                if (value := row[name]) is not None:
                    row[name] = read(value)
        return rows

    def run(self, connection: Connection, parameters: Mapping[str, Any]) -> int:
        """The number of rows that it changed."""
        compiled, values = self._bind(connection, parameters)
        return run_sql(connection, compiled.sql, values)[1]

    @contextmanager
    def cursor(self, connection: Connection, parameters: Mapping[str, Any]) -> Iterator[Iterable[Any]]:
        """Rows as the driver gives them, for a reader who may not want them all."""
        compiled, values = self._bind(connection, parameters)
        try:
            with closing(_cursor_of(connection)) as cursor:
                yield cursor.execute(compiled.sql, values)
        except connection.dialect.loaded_dbapi.Error as error:
            raise wrapped(connection, error, compiled.sql) from error

    def _bind(self, connection: Connection, given: Mapping[str, Any]) -> tuple[_Compiled, list[Any]]:
        dialect = connection.dialect
        if (compiled := self._compiled.get(key := (dialect.name, *given))) is None:
            compiled = self._compiled[key] = _compile(self._statement, dialect, list(given))
        values = list(map(given.get, compiled.parameters, compiled.fixed))
        for index, write in compiled.writers:
            if (value := values[index]) is not None:
                values[index] = write(value)
        return compiled, values


class PlainInsert:
    """Several rows in one statement. Each has all the table's columns, in order, as the driver takes them."""

    def __init__(self, table: Table) -> None:
        self._table = table
        self._sql: dict[tuple[str, int], str] = {}

    def run(self, connection: Connection, rows: Sequence[tuple[Any, ...]]) -> None:
        dialect = connection.dialect
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            some = rows[start : start + _ROWS_AT_ONCE]
            if (sql := self._sql.get(key := (dialect.name, len(some)))) is None:
                blanks = [dict.fromkeys(self._table.c.keys(), "")] * len(some)
                sql = self._sql[key] = insert(self._table).values(blanks).compile(dialect=dialect).string
            run_sql(connection, sql, [*chain.from_iterable(some)])


def run_sql(connection: Connection, sql: str, values: Sequence[Any] = ()) -> tuple[list[Any], int]:
    """Fails with the same errors as `Connection.execute`."""
    try:
        cursor = _cursor_of(connection)
        if connection.dialect.name == "sqlite":
            return cursor.execute(sql, values).fetchall(), cursor.rowcount
        # Only what has values is likely to come again, and psycopg's description is slow to build.
        cursor.execute(sql, values or None, prepare=None if values else False)
        return [] if cursor.rownumber is None else cursor.fetchall(), cursor.rowcount
    except connection.dialect.loaded_dbapi.Error as error:
        raise wrapped(connection, error, sql) from error


def wrapped(connection: Connection, error: Exception, sql: str) -> Exception:
    """The driver's error as SQLAlchemy's."""
    driver = connection.dialect.loaded_dbapi
    is_lost = getattr(connection.connection.dbapi_connection, "closed", False)
    return DBAPIError.instance(sql, None, error, driver.Error, connection_invalidated=is_lost)


def _cursor_of(connection: Connection) -> Any:
    return cast(DBAPIConnection, connection.connection.dbapi_connection).cursor()


def _compile(statement: Statement, dialect: Dialect, names: list[str]) -> _Compiled:
    compiled = statement.compile(dialect=dialect, column_keys=names)
    parameters = list(compiled.positiontup or ())
    binds = [compiled.binds[name] for name in parameters]
    for name, bound in zip(parameters, binds, strict=True):
        if bound.expanding or (bound.required and name not in names):
            raise TypeError(f"parameter {name} is a list, or is missing")
    columns = {str(column.key): column.type for column in statement.exported_columns}
    return _Compiled(
        compiled.string,
        parameters,
        [bound.value for bound in binds],
        [(index, write) for index, bound in enumerate(binds) if (write := _writer_of(bound.type, dialect))],
        list(columns),
        [(name, read) for name, kind in columns.items() if (read := _reader_of(kind, dialect))],
    )


def _writer_of(kind: TypeEngine[Any], dialect: Dialect) -> Convert | None:
    if isinstance(kind, Boolean):
        return bool
    return write_json if isinstance(kind, JsonText) else kind.dialect_impl(dialect).bind_processor(dialect)


def _reader_of(kind: TypeEngine[Any], dialect: Dialect) -> Convert | None:
    # A float needs none, and PostgreSQL's dialect cannot tell that before it has seen a result.
    if isinstance(kind, Float):
        return None
    return (
        read_json
        if isinstance(kind, JsonText)
        else kind.dialect_impl(dialect).result_processor(dialect, None)
    )
