"""The sources that a thread may cite, and the knowledge collections."""

from functools import partial
from typing import TYPE_CHECKING, Annotated, Literal

import msgspec
from fastapi import APIRouter, Query
from sqlalchemy import Connection
from starlette.responses import Response

from sayso.engine.durable import access
from sayso.engine.knowledge.reading.formats import FORMATS
from sayso.errors import RefusedError
from sayso.ids import timestamp
from sayso.server.api.exchange import Exchange, Page
from sayso.server.api.openapi import documented, publish
from sayso.server.api.parameters import Asking, Paged
from sayso.server.body import read_or_refuse
from sayso.server.responses import json_response
from sayso.store import knowledge_documents, sources
from sayso.store.knowledge_documents import Document, DocumentStatus, Shelf
from sayso.tools.builtin.search_knowledge import FoundPassages

if TYPE_CHECKING:
    from sayso.engine.knowledge.service import Knowledge

router = APIRouter(tags=["knowledge"])
publish(FoundPassages)


class Source(msgspec.Struct, rename="camel"):
    id: str
    title: str
    uri: str
    location: str | None
    passage: str
    """As it was when a tool gave it."""
    noted_at: str


class DocumentCounts(msgspec.Struct):
    indexed: int
    partial: int
    failed: int
    pending: int
    skipped: int


class KnowledgeCollection(msgspec.Struct, rename="camel"):
    name: str
    kind: Literal["folder", "uploads"]
    description: str
    status: Literal["indexing", "ready"]
    fault: str | None
    documents: DocumentCounts
    passages: int
    embedded: int | None
    """How many of the passages can be found by meaning. Null without `embeddings`."""
    editors: list[str]
    may_edit: bool
    extensions: list[str]
    max_file_bytes: int


class KnowledgeDocument(msgspec.Struct, rename="camel"):
    id: str
    name: str
    title: str | None
    status: DocumentStatus
    fault: str | None
    size: int
    passages: int
    uploaded_by: str | None
    updated_at: str


@router.get("/threads/{thread_id}/sources", **documented(Page[Source]))
async def list_sources(
    exchange: Asking,
    thread_id: str,
    ids: Annotated[str, Query(max_length=4000, description="Source ids, with commas between them.")] = "",
) -> Response:
    """Those of the ids that a tool returned in this thread. A citation of any other is unverified."""

    def find(connection: Connection) -> list[sources.StoredSource]:
        access.thread_for(connection, exchange.caller, thread_id)
        return sources.among(connection, thread_id, set(ids.split(",")))

    shown = [
        Source(one.id, one.title, one.uri, one.location, one.passage, timestamp(one.noted_at))
        for one in await exchange.read(find)
    ]
    return json_response(Page(shown, None))


@router.get("/knowledge", **documented(Page[KnowledgeCollection]))
async def list_collections(exchange: Asking) -> Response:
    """Those that are open to the caller's tenant, with the state of their index."""
    knowledge, caller = _knowledge_of(exchange), exchange.caller

    def show(connection: Connection, name: str) -> KnowledgeCollection:
        settings = knowledge.settings.collections[name]
        standing = knowledge.standing_of(connection, knowledge.shelf_for(caller.tenant, name))
        counts = dict.fromkeys(DocumentCounts.__struct_fields__, 0) | standing.tally.documents
        return KnowledgeCollection(
            name=name,
            kind="uploads" if settings.uploads else "folder",
            description=settings.description,
            status="indexing" if standing.is_indexing else "ready",
            fault=standing.fault,
            documents=msgspec.convert(counts, DocumentCounts),
            passages=standing.tally.passages,
            embedded=standing.embedded,
            editors=settings.editors,
            may_edit=caller.has("admin", *settings.editors),
            extensions=list(FORMATS),
            max_file_bytes=knowledge.settings.max_file_bytes,
        )

    names = knowledge.names_for(caller.tenant)
    return json_response(Page(await exchange.read(lambda c: [show(c, name) for name in names]), None))


@router.get("/knowledge/{collection}/documents", **documented(Page[KnowledgeDocument]))
async def list_documents(
    exchange: Asking, paging: Paged, collection: str, status: DocumentStatus | None = None
) -> Response:
    """By name. One that cannot be read has the reason in `fault`."""
    shelf = _knowledge_of(exchange).shelf_for(exchange.caller.tenant, collection)
    rows = await exchange.read(
        partial(
            knowledge_documents.by_name,
            shelf=shelf,
            status=status,
            after=paging.cursor,
            limit=paging.limit + 1,
        )
    )
    return paging.respond(rows, _shown, place_of=lambda row: row.name)


@router.post("/knowledge/{collection}/documents", **documented(KnowledgeDocument, status=202))
async def upload_document(
    exchange: Asking, collection: str, filename: Annotated[str, Query(min_length=1, max_length=255)]
) -> Response:
    """The body is the file itself. It replaces one of the same name, and is read in the background."""
    knowledge, shelf = _to_edit(exchange, collection, needs_uploads=True)
    limit = knowledge.settings.max_file_bytes
    too_large = f"The file is over {limit} bytes (knowledge.maxFileBytes)."
    data = await read_or_refuse(exchange.request, limit, too_large)
    return json_response(_shown(await knowledge.upload(shelf, filename, data, exchange.caller.user)), 202)


@router.delete("/knowledge/{collection}/documents/{document_id}", **documented(status=204))
async def delete_document(exchange: Asking, collection: str, document_id: str) -> Response:
    """An upload. Threads keep the passages that they were given."""
    knowledge, shelf = _to_edit(exchange, collection, needs_uploads=True)
    await knowledge.delete(shelf, document_id)
    return Response(status_code=204)


@router.post("/knowledge/{collection}/reindex", **documented(status=202))
async def reindex_collection(exchange: Asking, collection: str) -> Response:
    """Look at the folder now, and read every document again. Searches go on meanwhile."""
    knowledge, shelf = _to_edit(exchange, collection, needs_uploads=False)
    await knowledge.reindex(shelf)
    return Response(status_code=202)


def _knowledge_of(exchange: Exchange) -> "Knowledge":
    exchange.require_a_person()
    exchange.require_capability("knowledge")
    knowledge = exchange.services.agent.capabilities.knowledge
    assert knowledge
    return knowledge


def _to_edit(exchange: Exchange, collection: str, *, needs_uploads: bool) -> "tuple[Knowledge, Shelf]":
    knowledge = _knowledge_of(exchange)
    shelf, settings = (
        knowledge.shelf_for(exchange.caller.tenant, collection),
        knowledge.settings.collections[collection],
    )
    exchange.require(*dict.fromkeys([*settings.editors, "admin"]))
    if needs_uploads and not settings.uploads:
        raise RefusedError(
            "conflict", "folder_collection", "This collection is a folder. Change the files in it instead."
        )
    return knowledge, shelf


def _shown(one: Document) -> KnowledgeDocument:
    return KnowledgeDocument(
        one.id,
        one.name,
        one.title,
        one.status,
        one.fault,
        one.size,
        one.passages,
        one.uploaded_by,
        timestamp(one.updated_at),
    )
