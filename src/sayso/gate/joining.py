"""A gateway call that is made again joins its record, so that it neither asks nor runs twice."""

from sqlalchemy import bindparam

from sayso import jsontext
from sayso.gate.ticket import Held, Origin
from sayso.messages import ToolCall
from sayso.store.approvals import OPEN, approvals
from sayso.store.calls import calls
from sayso.store.prepared import Prepared
from sayso.store.store import Transaction

_UNDELIVERED_MS = 10 * 60 * 1000
_LATEST_UNDELIVERED = Prepared(
    approvals.all.where(
        *(approvals.c[name] == bindparam(name) for name in ("join_hash", "tenant", "requested_by", "tool")),
        approvals.c.delivered.is_(False),
    )
    .order_by(approvals.c.id.desc())
    .limit(1)
)


def earlier_record(transaction: Transaction, origin: Origin, call: ToolCall) -> Held | None:
    """The same call's record, if it is open, is being carried out, or ended lately and unheard of."""
    if not origin.is_gateway:
        return None
    connection, now, run = transaction.connection, transaction.now, origin.run
    same = {"tenant": run.tenant, "requested_by": run.user, "tool": call.name}
    join_hash = jsontext.fingerprint(call.input)
    for approval in approvals.fetch(connection, _LATEST_UNDELIVERED, join_hash=join_hash, **same):
        if approval.status_at(now) in OPEN:
            return Held(joins=approval)
        if intent := calls.find(connection, approval.call_id):
            ended_at = intent.finished_at or now
        else:
            ended_at = approval.decisions[-1].at if approval.status == "denied" else 0
        if now - ended_at < _UNDELIVERED_MS:
            return Held(joins=approval)
    return None
