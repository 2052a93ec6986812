"""Putting a run's questions, plans and forms to the person in the chat."""

import difflib
from collections.abc import Iterator

from sayso.cli import approval_text
from sayso.cli.chat import form_filling, keyboard
from sayso.cli.chat.link import Link
from sayso.cli.chat.screen import Screen
from sayso.cli.client import ApiError
from sayso.cli.output import Json
from sayso.client.paths import path_of
from sayso.errors import SaysoError
from sayso.visible import revealed

_TO_BE_MENDED = ("invalid_answer", "invalid_request", "payload_too_large")


class Answerer:
    def __init__(self, link: Link, screen: Screen, user: str) -> None:
        self._link = link
        self._screen = screen
        self._user = user
        self._shown: set[str] = set()

    def consider(self, event: Json) -> None:
        """An event only says when to look. What is shown and answered is the server's record."""
        while event["type"] == "run_paused" and (question := self._oldest_new(event)):
            self._shown.add(question["id"])
            if question["owner"] == self._user:
                self._put_to_person(question)
            else:
                self._screen.warn(f"  Waiting for {question['owner']} to answer a {question['ask']['kind']}.")

    def _oldest_new(self, event: Json) -> Json | None:
        wanted = {"status": "pending", "threadId": event["threadId"], "runId": event["runId"]}
        pending = self._link.insist(lambda client: list(client.items("/questions", **wanted)))
        return next((one for one in reversed(pending) if one["id"] not in self._shown), None)

    def _put_to_person(self, question: Json) -> None:
        answers = {"question": self._answers, "plan": self._reviews, "form": self._fillings}
        for answer in answers[question["ask"]["kind"]](question):
            if self._send(question, answer):
                return

    def _send(self, question: Json, answer: Json) -> bool:
        """False if the person is to try again."""
        path, body = path_of("runs", question["runId"], "answer"), {"questionId": question["id"], **answer}
        try:
            self._link.insist(lambda client: client.post(path, body))
        except ApiError as error:
            if error.code not in (*_TO_BE_MENDED, "already_resolved"):
                raise
            self._screen.warn(f"  Your answer did not count. {error.detail}")
            return error.code not in _TO_BE_MENDED
        return True

    def _introduce(self, question: Json, heading: str, text: str) -> None:
        self._screen.line(f"\n  {revealed(heading)}", "bold cyan")
        self._screen.quote(text)
        asker = f"asked by {chain}; " if (chain := approval_text.chain(question)) else ""
        self._screen.note(revealed(f"  {asker}expires {approval_text.expiry(question)}"))

    def _answers(self, question: Json) -> Iterator[Json]:
        screen, ask = self._screen, question["ask"]
        options = ask["options"]
        self._introduce(question, "Question", ask["question"])
        for number, option in enumerate(options, 1):
            about = f": {option['description']}" if option["description"] else ""
            screen.line(revealed(f"    {number}. {option['label']}{about}"))
        choice = "Numbers, or your" if ask["multiSelect"] else "A number, or your" if options else "Your"
        keyboard.forget_typed()
        while True:
            typed = screen.ask(f"  {choice} own words (Enter skips): ")
            if places := form_filling.numbers_in(typed, len(options)):
                yield {"selected": [options[place]["label"] for place in places]}
            else:
                yield {"text": typed} if typed else {"skip": True}

    def _reviews(self, question: Json) -> Iterator[Json]:
        screen, ask = self._screen, question["ask"]
        plan = ask["plan"]
        version = f" (version {ask['version']})" if ask["version"] > 1 else ""
        self._introduce(question, f"Plan{version}: {ask['title']}", plan)
        if ask["previousPlan"] is not None:
            self._show_changes("Changes since the last version", ask["previousPlan"], plan)
        screen.note("  Approving a plan approves none of its tool calls.")
        keyboard.forget_typed()
        while True:
            match screen.ask("  [a]pprove, [e]dit, request [c]hanges or [r]eject? ").lower():
                case "a" | "approve":
                    yield {"decision": "approve", "plan": None if plan == ask["plan"] else plan}
                case "e" | "edit":
                    try:
                        plan = keyboard.edited(plan)
                    except SaysoError as error:
                        screen.fault(str(error))
                    self._show_changes("Your edits, which count if you approve", ask["plan"], plan)
                case "c" | "changes":
                    yield {"decision": "request_changes", "feedback": screen.ask("  What should change? ")}
                case "r" | "reject":
                    yield {"decision": "reject", "feedback": screen.ask_reason()}

    def _show_changes(self, heading: str, before: str, after: str) -> None:
        changes = list(difflib.unified_diff(before.split("\n"), after.split("\n"), n=1, lineterm=""))[2:]
        self._screen.note(f"  {heading}:{'' if changes else ' none'}")
        self._screen.show_diff([revealed(line) for line in changes])

    def _fillings(self, question: Json) -> Iterator[Json]:
        screen, ask = self._screen, question["ask"]
        heading = f"Form from MCP server {ask['server']}, for {ask['tool']}. These are its own words:"
        self._introduce(question, heading, ask["message"])
        values = form_filling.defaults_of(ask["schema"])
        keyboard.forget_typed()
        while True:
            if ask["schema"]["properties"] and not screen.ask_yes("  Fill it in? [y/N] "):
                yield {"skip": True}
                continue
            if ask["schema"]["properties"]:
                values = form_filling.fill_in(screen, ask["schema"], values)
            yield {"content": values} if screen.ask_yes("  Send it? [y/N] ") else {"skip": True}
