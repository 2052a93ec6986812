"""Taking the end of a conversation back. Files stay as they are. All of it runs inside a transaction."""

from sayso import events
from sayso.config.settings import Settings
from sayso.config.workspace_settings import CheckpointSettings
from sayso.engine.chats import turns
from sayso.engine.checkpoints import idleness, ledger
from sayso.engine.durable import standing
from sayso.gate.caller import Caller
from sayso.store import events as journal
from sayso.store.activity import Record
from sayso.store.file_reads import forget_reads
from sayso.store.runs import RunRow, Thread
from sayso.store.store import Transaction

_SAID = events.ModelReplied | events.UserSpoke | events.RepairRequested | events.ToolFinished


def drop_last_answer(transaction: Transaction, caller: Caller, thread: Thread, settings: Settings) -> None:
    """The calls that led to it stay, with their results, so the model has no cause to make them again."""
    for event, _ in turns.living_backwards(transaction.connection, thread, thread.last_seq):
        if event.parent_run_id is None and isinstance(event.fact, _SAID):
            if isinstance(event.fact, events.ModelReplied):
                _rewind(transaction, caller, thread.id, event.seq - 1, settings)
            return


def drop_from(transaction: Transaction, caller: Caller, row: RunRow, settings: Settings) -> None:
    """That run and all that came after it."""
    connection = transaction.connection
    first = next(
        one for one in journal.replay(connection, row.thread_id, row.after_seq) if one.run_id == row.id
    )
    checkpoint_id = first.fact.checkpoint_id if isinstance(first.fact, events.CheckpointCreated) else ""
    thread = _rewind(transaction, caller, row.thread_id, first.seq - 1, settings, checkpoint_id)
    standing.restore(transaction, thread, settings, thread, first.seq - 1)
    forget_reads(connection, thread.id)


def _rewind(
    transaction: Transaction,
    caller: Caller,
    thread_id: str,
    to_seq: int,
    settings: Settings,
    checkpoint_id: str = "",
) -> Thread:
    thread = idleness.require_idle(transaction.connection, thread_id)
    undo = ledger.add(transaction, thread.ref, "rewind", None)
    rewound = events.ThreadRewound(checkpoint_id, "conversation", to_seq, (), caller.user, undo.id)
    transaction.append(thread.ref, rewound)
    ledger.prune(transaction.connection, thread.id, (settings.checkpoints or CheckpointSettings()).keep)
    about = {"threadId": thread.id, "undoCheckpointId": undo.id, "what": rewound.what}
    reason = f"Thread {thread.id} was rewound from a front end: conversation."
    transaction.activity.append(
        Record("thread", "rewound", thread.tenant, caller.user, source="api", args=about, reason=reason)
    )
    return thread
