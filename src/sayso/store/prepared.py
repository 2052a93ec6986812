"""Statements of the hot path, compiled once and run on the driver's own cursor.

SQLAlchemy's work around one execution takes several times as long as SQLite needs for the statement.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any, cast

from sqlalchemy import Connection, Delete, Dialect, Insert, Select, Update
from sqlalchemy.engine.interfaces import DBAPIConnection
from sqlalchemy.exc import DBAPIError

Convert = Callable[[Any], Any] | None
Statement = Select[Any] | Insert | Update | Delete


@dataclass(frozen=True, slots=True)
class _Compiled:
    sql: str
    inputs: list[tuple[str, Any, Convert]]
    """Each parameter's name, its value where the statement itself gives one, and how it is stored."""
    outputs: list[tuple[str, Convert]]


class Prepared:
    """For an insert or an update, the parameters that name columns say which are written."""

    def __init__(self, statement: Statement) -> None:
        self._statement = statement
        # Bounded by the code, which spells out each set of names.
        self._compiled: dict[tuple[str, ...], _Compiled] = {}

    def rows(self, connection: Connection, parameters: Mapping[str, Any]) -> list[dict[str, Any]]:
        return self._execute(connection, parameters)[0]

    def run(self, connection: Connection, parameters: Mapping[str, Any]) -> int:
        """The number of rows that it changed."""
        return self._execute(connection, parameters)[1]

    def _execute(self, connection: Connection, given: Mapping[str, Any]) -> tuple[list[dict[str, Any]], int]:
        dialect = connection.dialect
        if (compiled := self._compiled.get(key := (dialect.name, *given))) is None:
            compiled = self._compiled[key] = _compile(self._statement, dialect, list(given))
        values = [
            convert(given.get(name, fixed)) if convert else given.get(name, fixed)
            for name, fixed, convert in compiled.inputs
        ]
        found, count = run_sql(connection, compiled.sql, values)
        rows = [
            {
                name: convert(value) if convert else value
                for (name, convert), value in zip(compiled.outputs, row, strict=True)
            }
            for row in found
        ]
        return rows, count


def run_sql(connection: Connection, sql: str, values: list[Any]) -> tuple[list[Any], int]:
    """Fails with the same errors as `Connection.execute`."""
    driver_error = connection.dialect.loaded_dbapi.Error
    try:
        cursor = cast(DBAPIConnection, connection.connection.dbapi_connection).cursor()
        cursor.execute(sql, values)
        return list(cursor.fetchall()) if cursor.description else [], cursor.rowcount
    except driver_error as error:
        raise DBAPIError.instance(sql, None, error, driver_error) from error


def _compile(statement: Statement, dialect: Dialect, names: list[str]) -> _Compiled:
    compiled = statement.compile(dialect=dialect, column_keys=names)
    inputs: list[tuple[str, Any, Convert]] = []
    for name in compiled.positiontup or ():
        bound = compiled.binds[name]
        if bound.expanding or (bound.required and name not in names):
            raise TypeError(f"parameter {name} is a list, or is missing")
        inputs.append((name, bound.value, bound.type.dialect_impl(dialect).bind_processor(dialect)))
    outputs: list[tuple[str, Convert]] = [
        (str(column.key), column.type.dialect_impl(dialect).result_processor(dialect, None))
        for column in statement.exported_columns
    ]
    return _Compiled(compiled.string, inputs, outputs)
