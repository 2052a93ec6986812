"""Telling open consoles that a collection has changed, a few times a second at most."""

import asyncio

from sayso.config.knowledge_settings import KnowledgeSettings
from sayso.store.knowledge_documents import SHARED, Shelf
from sayso.store.news import ResourceChange
from sayso.store.store import Store

_GATHERING_SECONDS = 0.3


class Announcer:
    def __init__(self, settings: KnowledgeSettings, store: Store) -> None:
        self._collections = settings.collections
        self._store = store
        self._changed: set[Shelf] = set()

    def tell(self, shelf: Shelf) -> None:
        if not self._changed:
            asyncio.get_running_loop().call_later(_GATHERING_SECONDS, self._send)
        self._changed.add(shelf)

    def _send(self) -> None:
        changes = [
            ResourceChange(tenant, None, None, "index", shelf.collection, "changed")
            for shelf in self._changed
            for tenant in self._audience_of(shelf)
        ]
        self._changed.clear()
        self._store.transact(lambda transaction: transaction.resource_changes.extend(changes)).cancel()

    def _audience_of(self, shelf: Shelf) -> list[str | None]:
        if (settings := self._collections.get(shelf.collection)) is None:
            return []
        if shelf.tenant != SHARED:
            return [shelf.tenant]
        return [*settings.tenants] if settings.tenants else [None]
