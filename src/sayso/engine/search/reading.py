"""Reading hits back from the journal, which says whose they are and whether they still stand."""

from functools import cache
from itertools import islice

from sqlalchemy import Connection

from sayso.engine.durable.folding import Span, is_within, living_spans, spans_after, spans_before
from sayso.store.runs import Thread, threads
from sayso.store.search_messages import Hit, message_at, messages_in


class Reader:
    """For one owner, on one snapshot."""

    def __init__(self, connection: Connection, tenant: str, owner: str) -> None:
        self._connection = connection
        self._owner = tenant, owner
        self._opened = cache(self._open)

    def _open(self, thread_id: str) -> tuple[Thread | None, list[Span]]:
        thread = threads.find(self._connection, thread_id)
        if thread is None or (thread.tenant, thread.owner) != self._owner:
            return None, []
        return thread, living_spans(self._connection, thread, thread.last_seq)

    def thread(self, thread_id: str) -> Thread | None:
        return self._opened(thread_id)[0]

    def message(self, thread_id: str, seq: int) -> Hit | None:
        thread, spans = self._opened(thread_id)
        if thread is None or not is_within(spans, seq):
            return None
        return message_at(self._connection, thread, seq)

    def around(self, thread_id: str, seq: int, neighbours: int) -> list[Hit]:
        thread, spans = self._opened(thread_id)
        if thread is None or not is_within(spans, seq):
            return []
        earlier, later = spans_before(spans, seq), spans_after(spans, seq)
        before = list(islice(messages_in(self._connection, thread, earlier, backwards=True), neighbours))
        following = list(islice(messages_in(self._connection, thread, later), neighbours))
        return [*reversed(before), *filter(None, [self.message(thread_id, seq)]), *following]
