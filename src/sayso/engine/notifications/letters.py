"""Putting notifications into the outbox, in the transaction of what they are about."""

import hashlib
from collections.abc import Sequence

from sayso.conditions import Expression
from sayso.config.settings import NotificationSettings
from sayso.engine import views
from sayso.ids import new_id, timestamp
from sayso.store.approvals import Approval
from sayso.store.calls import Intent
from sayso.store.outbox import Letter, outbox
from sayso.store.runs import RunRow
from sayso.store.store import Transaction


def target_of(settings: NotificationSettings) -> str:
    """The same after a restart, wherever in the list the entry has moved."""
    return hashlib.sha256(f"{settings.webhook or settings.apprise}".encode()).hexdigest()[:32]


class Addresser:
    def __init__(self, entries: Sequence[NotificationSettings], base_url: str | None) -> None:
        self._entries = entries
        self._base_url = base_url

    def __call__(self, transaction: Transaction) -> None:
        for subject in transaction.noteworthy:
            event, view = _describe(subject)
            payload = {
                "type": event,
                "timestamp": timestamp(transaction.now),
                "tenant": subject.tenant,
                "data": view,
            }
            if self._base_url and isinstance(subject, Approval):
                payload["url"] = views.link_to(subject, self._base_url)
            for target in {target_of(entry) for entry in self._entries if _wants(entry, event, subject)}:
                outbox.add(transaction.connection, Letter(new_id("msg"), target, payload, transaction.now))


def _describe(subject: Approval | Intent | RunRow) -> tuple[str, views.View]:
    if isinstance(subject, Approval):
        return "approval_requested", views.of_approval(subject)
    if isinstance(subject, Intent):
        return "outcome_unknown", views.of_call(subject)
    return "run_failed", views.of_run(subject)


def _wants(entry: NotificationSettings, event: str, subject: Approval | Intent | RunRow) -> bool:
    return event in entry.events and passes(entry.condition, subject)


def passes(condition: Expression | None, subject: Approval | Intent | RunRow) -> bool:
    if condition is None:
        return True
    variables = {"user": subject.requested_by, "tenant": subject.tenant, "source": subject.source}
    call = {name: getattr(subject, name, None) or "" for name in ("tool", "server", "resource")}
    # A filter often keeps tenants apart, so in doubt nothing is sent.
    return condition.holds({**variables, **call, "args": getattr(subject, "args", None) or {}}) is True
