"""A table whose rows are frozen structs with an `id`."""

from collections.abc import Iterator
from typing import Any, Generic, TypeVar

import msgspec
from sqlalchemy import ColumnElement, Connection, Select, Table, bindparam, delete, insert, select, update

from sayso.store.prepared import Prepared

Row = TypeVar("Row", bound=msgspec.Struct)


class Rows(Generic[Row]):
    def __init__(self, table: Table, row_type: type[Row]) -> None:
        self.c = table.c
        self.all = select(table)
        self._table = table
        self._row_type = row_type
        self._insert = Prepared(insert(table))
        self._by_id = Prepared(self.all.where(table.c.id == bindparam("id")))
        self._update = Prepared(change := update(table).where(table.c.id == bindparam("row_id")))
        self._update_and_read = Prepared(change.returning(table))

    def add(self, connection: Connection, row: Row) -> None:
        self._insert.run(connection, msgspec.structs.asdict(row))

    def find(self, connection: Connection, row_id: str) -> Row | None:
        return next(self.fetch(connection, self._by_id, id=row_id), None)

    def get(self, connection: Connection, row_id: str) -> Row:
        """For a row that another row vouches for."""
        if (row := self.find(connection, row_id)) is None:
            raise LookupError(f"{self._table.name} has no row {row_id}")
        return row

    def fetch(
        self, connection: Connection, query: Select[Any] | Prepared, **parameters: Any
    ) -> Iterator[Row]:
        found = (
            query.rows(connection, parameters)
            if isinstance(query, Prepared)
            else connection.execute(query, parameters).all()
        )
        return (msgspec.convert(row, self._row_type, from_attributes=True) for row in found)

    def where(
        self, connection: Connection, *conditions: ColumnElement[bool], limit: int | None = None
    ) -> list[Row]:
        return list(self.fetch(connection, self.all.where(*conditions).limit(limit)))

    def newest(
        self, connection: Connection, *conditions: ColumnElement[bool], before: str | None, limit: int
    ) -> list[Row]:
        query = self.all.where(*conditions, *([self.c.id < before] if before else []))
        return list(self.fetch(connection, query.order_by(self.c.id.desc()).limit(limit)))

    def set(self, connection: Connection, row_id: str, **changes: Any) -> None:
        self._update.run(connection, {"row_id": row_id, **changes})

    def set_and_get(self, connection: Connection, row_id: str, **changes: Any) -> Row:
        found = self.fetch(connection, self._update_and_read, row_id=row_id, **changes)
        return next(found, None) or self.get(connection, row_id)

    def change(self, connection: Connection, row: Row, **changes: Any) -> Row:
        self.set(connection, row.id, **changes)  # type: ignore[attr-defined]
        return msgspec.structs.replace(row, **changes)

    def remove(self, connection: Connection, *conditions: ColumnElement[bool]) -> None:
        connection.execute(delete(self._table).where(*conditions))
