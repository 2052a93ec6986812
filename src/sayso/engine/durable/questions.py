"""Opening and closing what a run asks its user. All of it runs inside a transaction."""

from sqlalchemy import Connection

from sayso.asks import Answer, Ask, QuestionStatus
from sayso.ids import new_id
from sayso.store.news import ResourceChange
from sayso.store.questions import Question, questions
from sayso.store.runs import RunRow, runs
from sayso.store.store import Transaction

_EXPIRY_BATCH = 200


def pose(transaction: Transaction, row: RunRow, call_id: str, ask: Ask, lifetime: float) -> Question:
    now = transaction.now
    place = (row.tenant, row.requested_by, row.thread_id, row.id, call_id, row.ancestry)
    expires_at = now + round(lifetime * 1000)
    question = Question(new_id("question"), *place, ask, now, expires_at, schedule=row.schedule)
    questions.add(transaction.connection, question)
    _tell(transaction, question)
    return question


def of_thread(connection: Connection, thread_id: str, status: QuestionStatus | None = None) -> list[Question]:
    """Oldest first."""
    wanted = (questions.c.thread_id == thread_id, *([questions.c.status == status] if status else []))
    return sorted(questions.where(connection, *wanted), key=lambda question: question.id)


def settle(
    transaction: Transaction,
    question: Question,
    status: QuestionStatus,
    answer: Answer | None = None,
    by: str | None = None,
) -> Question:
    outcome = {"status": status, "answer": answer, "answered_by": by, "answered_at": transaction.now}
    question = questions.change(transaction.connection, question, **outcome)
    transaction.wake(runs.get(transaction.connection, question.run_id).ref)
    _tell(transaction, question)
    return question


def close_all(transaction: Transaction, row: RunRow, kind: type[Ask] | None = None) -> None:
    for question in of_thread(transaction.connection, row.thread_id, "pending"):
        if question.run_id == row.id and (kind is None or isinstance(question.ask, kind)):
            settle(transaction, question, "closed")


def expire_due(transaction: Transaction) -> None:
    is_due = (questions.c.status == "pending", questions.c.expires_at <= transaction.now)
    for question in questions.where(transaction.connection, *is_due, limit=_EXPIRY_BATCH):
        settle(transaction, question, "expired")


def _tell(transaction: Transaction, question: Question) -> None:
    whose = (question.tenant, question.owner, question.thread_id)
    transaction.resource_changes.append(
        ResourceChange(*whose, "question", question.id, question.status, question.call_id)
    )
