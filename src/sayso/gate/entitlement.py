"""Who may see an approval record, whose vote counts, and when there are enough."""

from collections.abc import Sequence

from sayso.gate.caller import CHATTING, Caller
from sayso.store.approvals import Approval, Decision, Term


def terms_of(approval: Approval) -> Sequence[Term]:
    return approval.terms or (Term(),)


def may_see(caller: Caller, approval: Approval) -> bool:
    if caller.tenant != approval.tenant:
        return False
    return _is_requester(caller, approval) or caller.has("approver", "auditor") or is_named(caller, approval)


def may_refuse(caller: Caller, approval: Approval) -> bool:
    """Whoever asked may always withdraw."""
    return _is_requester(caller, approval) or _is_approver(caller, approval)


def terms_met_by(caller: Caller, approval: Approval) -> tuple[int, ...]:
    """The terms, by position, towards which this caller's yes would count. Empty if it may not say yes."""
    terms = terms_of(approval)
    if caller.is_outsider or (approval.credential and approval.credential == caller.credential):
        return ()
    is_requester = _is_requester(caller, approval)
    has_asked_for_another = approval.via is not None and approval.via == caller.as_service
    if (is_requester or has_asked_for_another) and not all(term.self_approval for term in terms):
        return ()
    names_nobody = not any(term.approvers for term in terms)
    if not (_is_approver(caller, approval) or (is_requester and names_nobody)):
        return ()
    return tuple(
        index
        for index, term in enumerate(terms)
        if not term.approvers or any(map(caller.is_named, term.approvers))
    )


def votes_for(term_index: int, decisions: Sequence[Decision]) -> list[str]:
    return list(dict.fromkeys(one.approver for one in decisions if term_index in one.counts_for))


def has_enough(approval: Approval, decisions: Sequence[Decision]) -> bool:
    return all(
        len(votes_for(index, decisions)) >= term.quorum for index, term in enumerate(terms_of(approval))
    )


def is_named(caller: Caller, approval: Approval) -> bool:
    return any(caller.is_named(approver) for term in approval.terms for approver in term.approvers)


def _is_requester(caller: Caller, approval: Approval) -> bool:
    is_same = (caller.tenant, caller.user) == (approval.tenant, approval.requested_by)
    return is_same and (caller.has(*CHATTING, "approver") or not caller.authenticated)


def _is_approver(caller: Caller, approval: Approval) -> bool:
    has_open_term = any(not term.approvers for term in terms_of(approval))
    return is_named(caller, approval) or (has_open_term and caller.has("approver"))
