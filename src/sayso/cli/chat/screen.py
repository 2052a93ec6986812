"""The terminal of `sayso chat`."""

import sys
import termios
from contextlib import suppress

from rich.console import Console
from rich.text import Text

from sayso import jsontext
from sayso.cli import approval_text
from sayso.cli.output import Json
from sayso.cli.terminal import inert
from sayso.visible import revealed

_PROMPT = "you> "


class Screen:
    def __init__(self) -> None:
        self._console = Console(soft_wrap=True, highlight=False)
        self._open_style: str | None = None
        """The style of the text whose line is not yet ended."""

    def stream(self, text: str, style: str) -> None:
        if self._open_style != style:
            self.end_line()
        self._open_style = style
        self._console.print(Text(inert(text), style), end="")

    def line(self, harmless_text: str, style: str = "") -> None:
        self.end_line()
        self._console.print(Text(harmless_text, style))

    def note(self, text: str) -> None:
        self.line(inert(text), "dim")

    def warn(self, text: str) -> None:
        self.line(revealed(text), "yellow")

    def fault(self, text: str) -> None:
        self.line(inert(f"Error: {text}"), "red")

    def show_input(self, text: str) -> None:
        self.line(inert(f"\n{_PROMPT}{text}"))

    def ask_message(self) -> str:
        self.line("")
        return self._input(_PROMPT)

    def show_approval(self, record: Json) -> None:
        """Every argument is shown whole."""
        self.line(f"\n  Approval needed: {revealed(record['tool'])}", "bold yellow")
        for argument in approval_text.argument_lines(record["args"]):
            self.line(f"    {argument}")
        if record["originalArgs"] is not None:
            self.warn("  An approver has edited these arguments.")
        facts = {"rule": record["rule"], "resource": record["resource"]}
        about = "".join(f"{label} {value}; " for label, value in facts.items() if value)
        self.note(revealed(f"  {about}expires {approval_text.expiry(record)}"))

    def ask_decision(self) -> tuple[bool, str]:
        """Whether to run the call, and the reason for a refusal."""
        # A key pressed before the question was on the screen must not answer it.
        with suppress(termios.error):
            termios.tcflush(sys.stdin, termios.TCIFLUSH)
        if self._input("  Run it? [y/N] ").lower() in ("y", "yes"):
            return True, ""
        try:
            return False, self._input("  Why not? (optional) ")
        except EOFError:
            # The no has been given, and must reach the record.
            return False, ""

    def interrupted(self) -> None:
        """The terminal has echoed ^C."""
        self._open_style = ""
        self.end_line()

    def end_line(self) -> None:
        if self._open_style is not None:
            self._open_style = None
            self._console.line()

    def _input(self, prompt: str) -> str:
        self._open_style = ""
        answer = jsontext.mend_text(input(prompt)).strip()
        # A terminal has echoed the line's end.
        if sys.stdin.isatty():
            self._open_style = None
        self.end_line()
        return answer
