"""Adding a tenant's own documents to a collection."""

import unicodedata

from sayso.engine.knowledge.reading.formats import NO_PDF_READER, UNKNOWN_FORMAT, format_of, reads_pdf
from sayso.errors import RefusedError
from sayso.ids import new_id
from sayso.store import knowledge_documents
from sayso.store.knowledge_documents import Document, Shelf, documents
from sayso.store.store import Transaction

MAX_UPLOADS = 5000


def checked_name(filename: str) -> str:
    """It is only ever a label, never a path. Looks for pypdf on the disk."""
    # macOS writes accents apart, and the same name must replace the same document.
    name = unicodedata.normalize("NFC", filename).strip()
    if any(unicodedata.category(char) in ("Cc", "Cs") for char in name):
        raise RefusedError("invalid", "invalid_request", "The name has a control character. Rename the file.")
    if (kind := format_of(name)) is None:
        raise RefusedError("invalid", "unsupported_type", UNKNOWN_FORMAT)
    if kind == "pdf" and not reads_pdf():
        raise RefusedError("invalid", "unsupported_type", NO_PDF_READER)
    return name


def put(
    transaction: Transaction, shelf: Shelf, name: str, data: bytes, content_hash: str, user: str, room: int
) -> Document:
    """One of the same name is replaced, and keeps its old passages until the new bytes have been read."""
    connection, now = transaction.connection, transaction.now
    before = knowledge_documents.named(connection, shelf, name)
    tally = knowledge_documents.tally(connection, shelf)
    is_crowded = not before and sum(tally.documents.values()) >= MAX_UPLOADS
    if is_crowded or tally.size - (before.size if before else 0) + len(data) > room:
        raise RefusedError(
            "conflict",
            "collection_full",
            f"A tenant's uploads to a collection are at most {MAX_UPLOADS:,} documents and {room:,} bytes "
            "(knowledge.maxUploadBytes). Delete some first.",
        )
    if before:
        news = {"size": len(data), "updated_at": now, "content_hash": content_hash, "uploaded_by": user}
        document = documents.change(connection, before, status="pending", fault=None, **news)
    else:
        place = new_id("document"), shelf.collection, shelf.tenant, name
        document = Document(*place, "pending", len(data), now, content_hash, uploaded_by=user)
        documents.add(connection, document)
    knowledge_documents.put_upload(connection, document.id, data)
    return document
