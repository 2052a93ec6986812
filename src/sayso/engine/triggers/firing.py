"""From a proven request to a run. The body is data: it chooses neither the user nor anything they may do."""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import Any

from sayso import jsontext
from sayso.conditions import MAX_REQUEST_VALUES, has_more_values
from sayso.config.template import TemplateError
from sayso.config.trigger_settings import TriggerSettings
from sayso.engine.durable import commands
from sayso.engine.excerpts import excerpt
from sayso.engine.slots import BusyError
from sayso.engine.triggers.proofs import PROOF_HEADERS, Proof
from sayso.errors import RefusedError
from sayso.gate.caller import Caller
from sayso.messages import user_says
from sayso.store.activity import Record
from sayso.store.runs import TRIGGERED, UNFINISHED, RunRow, runs
from sayso.store.store import Transaction
from sayso.store.trigger_marks import Mark, marks

_MAX_DEPTH = 64
_MAX_INPUT_CHARS = 100_000
_NUL_OR_BACKSLASH = re.compile(rb"(\\u0000)|\\\\")


@dataclass(frozen=True, slots=True)
class Firing:
    trigger: TriggerSettings
    input: str
    key: str | None
    proof: Proof


def firing_of(
    trigger: TriggerSettings, proof: Proof, headers: Mapping[str, str], body: bytes
) -> Firing | None:
    """None where `when` is false. It may take a while over a large body."""
    document = jsontext.loads(_without_nul(jsontext.to_utf8(body)) or b"{}", _MAX_DEPTH)
    variables = {"body": document, "headers": {k: v for k, v in headers.items() if k not in PROOF_HEADERS}}
    holds = trigger.condition.holds(variables) if trigger.condition else True
    if holds is None:
        raise _cannot("when", trigger.when, variables)
    if not holds:
        return None
    key = trigger.key.text(variables) if trigger.key else None
    if trigger.key and key is None:
        raise _cannot("dedupeKey", trigger.dedupe_key, variables)
    try:
        text = trigger.template.render({**variables, "json": jsontext.dumps(document)}, strict_roots=())
    except TemplateError as error:
        raise RefusedError(
            "invalid", "invalid_request", f"The trigger's input cannot be made: {error}."
        ) from None
    if not text.strip():
        raise RefusedError("invalid", "invalid_request", "With this body, the trigger's input is empty.")
    return Firing(trigger, excerpt(text, _MAX_INPUT_CHARS), key, proof)


def fire(transaction: Transaction, firing: Firing, models: Sequence[str]) -> RunRow | None:
    """The new run, or the one that this repeats. None if that has been deleted. Raises `BusyError`."""
    connection, now, trigger = transaction.connection, transaction.now, firing.trigger
    marks.remove(connection, marks.c.until <= now)
    lifetimes = _marks_of(firing)
    known = [mark for mark_id in lifetimes if (mark := marks.find(connection, mark_id))]
    run_id = known[0].run_id if known else _start(transaction, firing, models).id
    # A new message under a known key is marked too, or it could be replayed once the key has lapsed.
    for mark_id in takewhile(lambda one: not known or one != known[0].id, lifetimes):
        marks.add(connection, Mark(mark_id, run_id, now + lifetimes[mark_id]))
    row = runs.find(connection, run_id)
    return row if row and row.tenant == trigger.run_as.tenant else None


def _marks_of(firing: Firing) -> dict[str, int]:
    trigger, proof = firing.trigger, firing.proof
    both = (
        ("message", proof.message_id, proof.remembered_ms),
        ("key", firing.key, round(trigger.dedupe_for * 1000)),
    )
    return {
        jsontext.fingerprint([trigger.name, kind, value]): lifetime
        for kind, value, lifetime in both
        if value is not None
    }


def _start(transaction: Transaction, firing: Firing, models: Sequence[str]) -> RunRow:
    trigger, via = firing.trigger, f"trigger:{firing.trigger.name}"
    caller = Caller(trigger.run_as.tenant, trigger.run_as.user, frozenset({"user"}), via=via)
    going = (
        runs.c.tenant == caller.tenant,
        runs.c.status.in_(UNFINISHED),
        runs.c.via == via,
        runs.c.parent_id.is_(None),
    )
    if (
        len(runs.where(transaction.connection, *going, limit=trigger.max_unfinished))
        >= trigger.max_unfinished
    ):
        raise BusyError(f"{trigger.max_unfinished} runs of this trigger are unfinished (maxUnfinished).")
    request = commands.Start(user_says(firing.input), None, models, trigger.context, is_triggered=True)
    row = commands.start(transaction, caller, request)
    transaction.activity.append(
        Record("trigger", "fired", caller.tenant, caller.user, row.id, TRIGGERED, reason=firing.key, via=via)
    )
    return row


def _without_nul(body: bytes) -> bytes:
    """CEL takes no text with one, and a log line quoted anywhere in an alert may have it."""
    return _NUL_OR_BACKSLASH.sub(lambda match: rb"\ufffd" if match[1] else match[0], body)


def _cannot(key: str, source: str | None, variables: dict[str, Any]) -> RefusedError:
    """Its sender is told, since an alert that is dropped in silence is the worst outcome."""
    is_too_large = has_more_values(variables, MAX_REQUEST_VALUES)
    fix = f"It has over {MAX_REQUEST_VALUES} values." if is_too_large else "Guard a field with has()."
    message = f"The trigger's {key} ({source}) cannot be evaluated for this body. {fix}"
    return RefusedError("invalid", "invalid_request", message)
