"""An approval record as a Slack message."""

import asyncio
import hashlib
import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import islice
from typing import Any

import msgspec

from sayso import jsontext
from sayso.engine import views
from sayso.engine.run import Agent
from sayso.engine.slack.channels import Channel
from sayso.engine.slack.masking import masked
from sayso.engine.slack.wording import MAX_TEXT, field, fits, line, plain, section, shortened
from sayso.gate import entitlement
from sayso.ids import timestamp
from sayso.store.approvals import Approval
from sayso.tools.base import ToolSpec

APPROVE, DENY = "approve", "deny"
_HEADINGS = {
    "pending": "Approval needed",
    "approved": "Approved",
    "consumed": "Approved and used",
    "denied": "Denied",
    "expired": "Expired",
    "revoked": "Revoked",
}
_VERBS = {"approve": "Approved", "deny": "Denied", "revoke": "Revoked"}
_INERT_NAME = re.compile(r"[A-Za-z0-9]+([_-][A-Za-z0-9]+)*")
# These repeat the arguments, or hold what is in the requester's files.
_LEFT_OUT_OF_PREVIEWS = ("kind", "diff", "truncated", "beforeHash", "entries", "command", "prompt", "text")
_LATEST_DECISIONS = 6


@dataclass(frozen=True)
class Card:
    text: str
    """For notifications. Slack parses it for mentions and markup, so it holds nothing of the call's input."""
    blocks: list[dict[str, Any]]
    withheld: str | None
    """Why the arguments are not there in full. Nobody can then approve in Slack."""
    lacks_tool: bool = False

    @property
    def digest(self) -> str:
        return hashlib.sha256(jsontext.encode([self.text, self.blocks])).hexdigest()


async def card_of(agent: Agent, channel: Channel, approval: Approval, base_url: str | None) -> Card:
    tool = (await agent.tools_of(approval.run)).get(approval.tool)
    spec = tool.spec if tool and tool.spec.definition_hash == approval.definition_hash else None
    return await asyncio.to_thread(_draw, channel, approval, spec, base_url)


def _draw(channel: Channel, approval: Approval, spec: ToolSpec | None, base_url: str | None) -> Card:
    link = [_button("open", "Open in the console", url=views.link_to(approval, base_url))] if base_url else []
    if not channel.is_for(approval):
        gone = "This approval is no longer one for this channel."
        return Card(gone, [section([gone]), *_actions(link)], gone)
    call, withheld = _call(approval, spec)
    heading, is_pending = _HEADINGS[approval.status], approval.status == "pending"
    value = f"{channel.target} {approval.id} {approval.input_hash}"
    buttons = (
        [_button(APPROVE, "Approve", value=value, style="primary")] if is_pending and not withheld else []
    )
    buttons += [_button(DENY, "Deny", value=value, style="danger")] if is_pending else []
    blocks = [
        {"type": "header", "text": plain(shortened(line(f"{heading}: {approval.tool}"), 150))},
        section(map(shortened, map(line, _origin(approval)))),
        {"type": "divider"},
        *call,
        {"type": "divider"},
        section([*filter(None, [withheld]), *map(shortened, map(line, _progress(approval)))]),
        *_actions([*buttons, *link]),
    ]
    is_inert = len(approval.tool) <= 128 and _INERT_NAME.fullmatch(approval.tool)
    return Card(f"{heading}: {approval.tool}" if is_inert else heading, blocks, withheld, spec is None)


def _call(approval: Approval, spec: ToolSpec | None) -> tuple[list[dict[str, Any]], str | None]:
    if spec is None:
        return [section(["(arguments not shown)"])], (
            "The tool is away or has changed, so Sayso cannot tell which arguments are secret."
        )
    shown = masked(approval.args, spec.whole_schema.document)
    lines = [field(name, value) for name, value in islice(shown.items(), MAX_TEXT)] or ["(no arguments)"]
    if not fits("\n".join(lines)):
        return [section(map(shortened, lines))], "The arguments are too long to show here in full."
    # A resource or a preview may be made of a masked value.
    effects = list(_effects(approval)) if shown == approval.args else []
    return [section(lines), *([section(["What it would affect:", *effects])] if effects else [])], None


def _effects(approval: Approval) -> Iterator[str]:
    facts = {"resource": approval.resource, **(msgspec.to_builtins(approval.preview) or {})}
    for name, value in facts.items():
        if value is not None and name not in _LEFT_OUT_OF_PREVIEWS:
            yield shortened(field(name, value))


def _origin(approval: Approval) -> Iterator[str]:
    via = f" through {approval.via}" if approval.via else ""
    yield f"Asked for {approval.requested_by}{via}, in the tenant {approval.tenant}"
    if approval.schedule:
        yield f"From the schedule {jsontext.dumps(approval.schedule.name)}"
    if agents := views.agents_in(approval.ancestry):
        yield f"By the subagent {' > '.join(agents)}"
    if approval.rule:
        yield f"Held by {approval.rule}"


def _progress(approval: Approval) -> Iterator[str]:
    if approval.original_args is not None:
        yield "An approver has edited the arguments."
    for decision in approval.decisions[-_LATEST_DECISIONS:]:
        # Reasons stay out: they were written for the requester, and may quote a masked value.
        if decision.decision != "approve" or decision.counts_for:
            yield f"{_VERBS[decision.decision]} by {decision.approver} at {_time(decision.at)}"
    if approval.status == "pending":
        for index, term in enumerate(approval.terms):
            votes, named = entitlement.votes_for(index, approval.decisions), " or ".join(term.approvers)
            but = "" if term.self_approval else ", but not the requester"
            yield f"{len(votes)} of {term.quorum} from {named or 'any approver'}{but}"
        yield f"Expires at {_time(approval.expires_at)}"
    yield approval.id


def _time(moment: int) -> str:
    return f"{timestamp(moment)[:16].replace('T', ' ')} UTC"


def _button(action: str, label: str, **more: str) -> dict[str, Any]:
    return {"type": "button", "action_id": action, "text": plain(label), **more}


def _actions(buttons: list[dict[str, Any]]) -> list[dict[str, Any]]:
    return [{"type": "actions", "elements": buttons}] if buttons else []
