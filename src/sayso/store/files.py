"""Uploaded files. Messages hold only their ids, and a file goes when its last thread does."""

from collections.abc import Iterable

from msgspec import Struct
from sqlalchemy import ColumnElement, Connection, delete, exists, func, insert, select

from sayso.store import tables
from sayso.store.rows import Rows
from sayso.store.tables import file_contents, file_uses


class StoredFile(Struct, frozen=True):
    id: str
    tenant: str
    owner: str
    filename: str
    media_type: str
    size: int
    created_at: int
    width: int | None = None
    height: int | None = None


files = Rows(tables.files, StoredFile)
_IS_UNUSED = ~exists().where(file_uses.c.file_id == files.c.id)


def add(connection: Connection, file: StoredFile, data: bytes, for_model: bytes | None) -> None:
    files.add(connection, file)
    connection.execute(insert(file_contents), {"id": file.id, "data": data, "for_model": for_model})


def content_of(connection: Connection, file_id: str, *, for_model: bool = False) -> bytes | None:
    """For a model, the smaller copy if there is one."""
    data = file_contents.c.data
    wanted = func.coalesce(file_contents.c.for_model, data) if for_model else data
    content: bytes | None = connection.scalar(select(wanted).where(file_contents.c.id == file_id))
    return content


def threads_using(connection: Connection, file_id: str) -> list[str]:
    return list(connection.scalars(select(file_uses.c.thread_id).where(file_uses.c.file_id == file_id)))


def use(connection: Connection, file_ids: Iterable[str], thread_id: str) -> None:
    for file_id in file_ids:
        if thread_id not in threads_using(connection, file_id):
            connection.execute(insert(file_uses), {"file_id": file_id, "thread_id": thread_id})


def unsent(connection: Connection, tenant: str, owner: str) -> list[StoredFile]:
    return files.where(connection, files.c.tenant == tenant, files.c.owner == owner, _IS_UNUSED)


def release(connection: Connection, thread_id: str) -> None:
    gone = delete(file_uses).where(file_uses.c.thread_id == thread_id).returning(file_uses.c.file_id)
    for file_id in connection.scalars(gone).all():
        remove_unused(connection, files.c.id == file_id)


def remove_unused(connection: Connection, which: ColumnElement[bool]) -> None:
    unused = select(files.c.id).where(which, _IS_UNUSED)
    connection.execute(delete(file_contents).where(file_contents.c.id.in_(unused)))
    files.remove(connection, files.c.id.in_(unused))
