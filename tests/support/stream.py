"""What a client of /invoke sends and receives."""

import json
from dataclasses import dataclass

ENDINGS = ("final", "run_paused", "error")


def user(content):
    return {"role": "user", "content": content}


def decision(approval_id, approved=True, **fields):
    return {"type": "tool-approval-response", "approvalId": approval_id, "approved": approved, **fields}


def decisions(*parts):
    return {"role": "tool", "content": list(parts)}


def parse_events(raw):
    """Strict: an event is one `event:` line and one `data:` line, and anything else is a comment."""
    events = []
    *blocks, rest = raw.split("\n\n")
    assert rest == ""
    for block in blocks:
        if not block.startswith(":"):
            name, data = block.split("\n")
            assert name.startswith("event: ") and data.startswith("data: ")
            events.append((name.removeprefix("event: "), json.loads(data.removeprefix("data: "))))
    return events


@dataclass
class Invocation:
    sent: list
    headers: dict
    raw: str

    def __post_init__(self):
        self.events = parse_events(self.raw)
        self.names = [name for name, _ in self.events]
        assert [name for name in self.names if name in ENDINGS] == self.names[-1:], self.raw

    def all(self, wanted):
        return [data for name, data in self.events if name == wanted]

    def one(self, wanted):
        found = self.all(wanted)
        assert len(found) == 1, f"expected one {wanted} in:\n{self.raw[-3000:]}"
        return found[0]

    @property
    def final(self):
        return self.one("final")

    @property
    def error(self):
        return self.one("error")

    @property
    def text(self):
        return "".join(data["text"] for data in self.all("content_delta"))

    @property
    def outputs(self):
        return [data["output"] for data in self.all("tool_result")]

    @property
    def approval_ids(self):
        return [data["approvalId"] for data in self.all("tool_approval_requested")]

    @property
    def history(self):
        """A fresh copy of what a client holds after a pause."""
        return json.loads(json.dumps([*self.sent, *self.one("run_paused")["messages"]]))

    def approved(self):
        return [*self.history, decisions(*map(decision, self.approval_ids))]

    def denied(self, **fields):
        return [*self.history, decisions(*(decision(one, False, **fields) for one in self.approval_ids))]
