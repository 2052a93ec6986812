"""When a refund may run, written from the manual. It shares no code with the gate."""

from dataclasses import dataclass, field

REQUESTER = "rita"
PEOPLE = {
    "ana": ("acme", {"approver", "finance"}),
    "ben": ("acme", {"approver", "finance"}),
    "cy": ("acme", {"approver"}),
    REQUESTER: ("acme", {"user", "finance"}),
    "olga": ("other", {"user", "approver", "finance"}),
}
RULES = [
    {
        "tool": "refund",
        "when": "args.cents > 500",
        "action": "ask",
        "approvers": ["role:finance"],
        "quorum": 2,
        "expiresIn": "15m",
    },
    {"tool": "refund", "when": "args.cents > 5000", "action": "deny"},
]
DEFAULT_EXPIRY = "60m"


@dataclass(eq=False)
class Refund:
    asked_cents: int
    minutes_left: int = field(init=False)
    cents: int = field(init=False)
    status: str = "pending"
    is_edited: bool = False
    votes: set[str] = field(default_factory=set)

    def __post_init__(self):
        self.cents = self.asked_cents
        self.minutes_left = self._lifetime

    @property
    def _is_large(self):
        return self.cents > 500

    @property
    def _lifetime(self):
        return 15 if self._is_large else 60

    @property
    def _approvers(self):
        return {"ana", "ben"} if self._is_large else {"ana", "ben", "cy", REQUESTER}

    def may_refuse(self, person):
        return person in self._approvers or person == REQUESTER

    def _is_current(self, seen_cents):
        return not self.is_edited if seen_cents is None else seen_cents == self.cents

    def approve(self, person, seen_cents=None, new_cents=None):
        """`seen_cents` is the amount whose hash the person sent, if any."""
        if self.status != "pending" or person not in self._approvers or not self._is_current(seen_cents):
            return
        if new_cents not in (None, self.cents):
            if new_cents > 5000:
                return
            self.cents, self.is_edited, self.votes = new_cents, True, set()
            self.minutes_left = min(self.minutes_left, self._lifetime)
        self.votes |= {person} & self._approvers
        if len(self.votes) >= (2 if self._is_large else 1):
            self.status = "approved"

    def deny(self, person, seen_cents=None):
        if self.status == "pending" and self.may_refuse(person) and self._is_current(seen_cents):
            self.status = "denied"

    def answer_in_history(self, person, approves):
        """A history shows the original input: its no always counts, and its yes only for that input."""
        if approves:
            self.approve(person)
        else:
            self.deny(person, self.cents)

    def revoke(self, person):
        if self.may_refuse(person):
            self._close("revoked")

    def age(self, minutes):
        self.minutes_left -= minutes
        if self.minutes_left <= 0:
            self._close("expired")

    def _close(self, status):
        if self.status in ("pending", "approved"):
            self.status = status
