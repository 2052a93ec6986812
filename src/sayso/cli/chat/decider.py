"""Asking the person in the chat about the calls that hold their run up."""

from sayso.cli import approval_text
from sayso.cli.chat.link import Link
from sayso.cli.chat.screen import Screen
from sayso.cli.client import ApiError
from sayso.cli.output import Json
from sayso.client.paths import path_of

_OVERTAKEN = ("stale_input", "already_decided", "approval_expired", "approval_revoked")


class Decider:
    def __init__(self, link: Link, screen: Screen, user: str) -> None:
        self._link = link
        self._screen = screen
        self._user = user
        self._shown: set[tuple[str, str]] = set()
        """Each record with the hash that it had. An edit makes it a new question."""
        self._announced: set[tuple[str, str]] = set()

    def consider(self, event: Json) -> None:
        """An event only says when to look. What is shown and decided on is the server's record."""
        is_short = event["type"] == "tool_approval_resolved" and event["status"] == "pending"
        if not (is_short or event["type"] == "run_paused"):
            return
        run_id = event["runId"]
        while record := next(
            filter(self._is_new, pending := self._list("/approvals", "pending", run_id)), None
        ):
            self._put_to_person(record)
        for record in pending:
            self._announce(
                record["id"],
                f"Waiting for somebody else: {record['tool']} has {approval_text.unmet_terms(record)}.",
                f"sayso approvals approve {record['id']}",
            )
        if event.get("reason") == "outcome_unknown":
            for call in self._list("/calls", "outcome_unknown", run_id):
                self._announce(
                    call["id"],
                    f"Waiting for an approver to find out whether {call['tool']} took effect.",
                    f"sayso calls resolve {call['id']} happened|did_not_happen",
                )

    def _list(self, path: str, status: str, run_id: str) -> list[Json]:
        return self._link.insist(lambda client: list(client.items(path, status=status, runId=run_id)))[::-1]

    def _is_new(self, record: Json) -> bool:
        return (record["id"], record["inputHash"]) not in self._shown

    def _put_to_person(self, record: Json) -> None:
        self._shown.add((record["id"], record["inputHash"]))
        self._screen.show_approval(record)
        if not self._may_count(record):
            return
        approves, reason = self._screen.ask_decision()
        decision = "approve" if approves else "deny"
        vote = {"decision": decision, "reason": reason or None, "inputHash": record["inputHash"]}
        try:
            self._link.insist(
                lambda client: client.post(path_of("approvals", record["id"], "decision"), vote)
            )
        except ApiError as error:
            if error.code == "invalid_request":
                self._shown.remove((record["id"], record["inputHash"]))
            elif error.code not in (*_OVERTAKEN, "not_entitled"):
                raise
            cause = "Somebody has edited the arguments." if error.code == "stale_input" else error.detail
            self._screen.warn(f"  Your answer did not count. {cause}")

    def _may_count(self, record: Json) -> bool:
        """False only where a yes surely would not. The server judges the rest."""
        terms = record["terms"]
        is_barred = record["requestedBy"] == self._user and not all(term["selfApproval"] for term in terms)
        return not (is_barred or any(self._user in term["approvedBy"] for term in terms))

    def _announce(self, subject: str, news: str, command: str) -> None:
        if (subject, news) not in self._announced:
            self._announced.add((subject, news))
            self._screen.warn(f"  {news}")
            self._screen.note(f"  They can run: {command}")
