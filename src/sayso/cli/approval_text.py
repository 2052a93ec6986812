"""An approval record in words, the same for `approvals` and for `chat`."""

from datetime import UTC, datetime
from typing import Any

from sayso import jsontext
from sayso.cli.output import Json, to_the_second
from sayso.visible import revealed


def argument_lines(arguments: dict[str, Any]) -> list[str]:
    """Each argument whole. An odd name is quoted, so that it cannot pass for a name and a value."""
    return [
        revealed(f"{name if name.isascii() and name.isidentifier() else jsontext.dumps(name)}: {written}")
        for name, written in zip(arguments, map(jsontext.dumps, arguments.values()), strict=True)
    ] or ["(no arguments)"]


def who_may_approve(term: Json) -> str:
    if term["approvers"]:
        named = " or ".join(term["approvers"])
    else:
        named = "any approver or the requester" if term["selfApproval"] else "any approver"
    return named if term["selfApproval"] else f"{named}, but not the requester"


def progress(term: Json) -> str:
    voters = f" ({', '.join(term['approvedBy'])})" if term["approvedBy"] else ""
    return f"{len(term['approvedBy'])} of {term['quorum']}{voters} from {who_may_approve(term)}"


def unmet_terms(record: Json) -> str:
    return "; ".join(progress(term) for term in record["terms"] if len(term["approvedBy"]) < term["quorum"])


def expiry(record: Json) -> str:
    moment = to_the_second(record["expiresAt"])
    seconds = (datetime.fromisoformat(record["expiresAt"]) - datetime.now(UTC)).total_seconds()
    if seconds <= 0 or record["status"] not in ("pending", "approved"):
        return moment
    hours, minutes = divmod(int(seconds // 60), 60)
    left = f"{hours}h {minutes}m" if hours else f"{minutes}m {int(seconds % 60)}s"
    return f"{moment} (in {left})"
