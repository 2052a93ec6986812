"""Where a durable run's live events go."""

import asyncio

from sayso import events
from sayso.engine.durable.channel import Delta, LiveItem, kind_of
from sayso.engine.durable.feed import Feed
from sayso.engine.durable.journal import ThreadJournal
from sayso.store.runs import RunRow

_TURN_AFTER = 32


class RunAudience:
    can_discard = True

    def __init__(self, row: RunRow, feed: Feed, journal: ThreadJournal) -> None:
        self._feed = feed
        self._row = row
        self._journal = journal
        self._notices: list[events.Noticed | events.ModelChanged] = []
        self._step = self._shown_unbroken = 0
        self._lengths: dict[object, int] = {}

    def show(self, event: events.Event) -> None:
        row = self._row
        if isinstance(event, events.TextStreamed):
            self._publish(event, events.TextStreamed, len(event.text))
        elif isinstance(event, events.Noticed | events.ModelChanged):
            self._notices.append(event)
        elif isinstance(event, events.ToolProgressed) and event.offset is not None:
            # A background process prints on after its run, when the thread may have another channel.
            self._feed.show(LiveItem(row.thread_id, row.id, 0, event.offset, event, row.parent_id))
        elif isinstance(event, events.ReplyDiscarded):
            self._lengths = {}
            self._publish(event, events.ReplyDiscarded, 0)
        elif isinstance(event, Delta):
            self._publish(event, kind_of(event), len(event.text))

    async def flush(self) -> None:
        if self._notices:
            notices, self._notices = self._notices, []
            await self._journal.append(*notices)
        elif self._shown_unbroken > _TURN_AFTER:
            # A model that is far ahead never makes this task wait, and watchers need their turn.
            self._shown_unbroken = 0
            await asyncio.sleep(0)

    def _publish(self, event: Delta, kind: object, length: int) -> None:
        row, step = self._row, self._journal.state.steps + 1
        if step != self._step:
            self._step, self._lengths = step, {}
        offset = self._lengths.get(kind, 0)
        self._lengths[kind] = offset + length
        self._shown_unbroken += 1
        self._feed.show(LiveItem(row.thread_id, row.id, step, offset, event, row.parent_id))
