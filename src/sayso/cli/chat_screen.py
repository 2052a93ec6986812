"""What `sayso chat` shows and asks."""

import sys
import termios
from contextlib import suppress
from typing import Any

from rich.console import Console
from rich.text import Text

from sayso import jsontext
from sayso.cli.terminal import inert, revealed

_PREVIEW_CHARS = 300
_RESULT_MARKS = {"succeeded": ("✓", "green"), "error": ("✗", "red"), "denied": ("denied:", "yellow")}


class Screen:
    def __init__(self) -> None:
        self._console = Console(soft_wrap=True, highlight=False)
        self._open_style: str | None = None
        """The style of the streamed text whose line is not yet ended."""

    def show(self, name: str, data: dict[str, Any]) -> None:
        if name in ("content_delta", "reasoning"):
            self._stream(data["text"], "dim italic" if name == "reasoning" else "")
        elif name == "tool_call":
            self._line(f"  → {_preview(data['name'] + ' ' + jsontext.dumps(data['args']))}", "dim")
        elif name == "tool_result" and (mark := _RESULT_MARKS.get(data["output"]["status"])):
            self._line(f"  {mark[0]} {_preview(data['output']['content'])}", mark[1])
        elif name == "compaction_start":
            self.note("  Condensing earlier messages")
        elif name == "final" and "structured" in data:
            self._line(inert(jsontext.dumps(data["structured"])))
        elif name == "error":
            self.fault(data["message"])

    def note(self, text: str) -> None:
        self._line(inert(text), "dim")

    def fault(self, text: str) -> None:
        self._line(inert(f"Error: {text}"), "red")

    def ask_message(self) -> str:
        self.end_line()
        self._console.line()
        return self._input("you> ")

    def ask_approval(self, tool: str, arguments: dict[str, Any]) -> tuple[bool, str]:
        """The decision, and the reason for a refusal. Every argument is shown whole."""
        self.end_line()
        self._console.line()
        self._line(f"  Approval needed: {revealed(tool)}", "bold yellow")
        for key, value in arguments.items():
            self._line(revealed(f"    {key}: {jsontext.dumps(value)}"))
        if self.confirm("  Run it?"):
            return True, ""
        return False, self._input("  Why not? (optional) ")

    def confirm(self, question: str) -> bool:
        # A key pressed before the question was on the screen must not answer it.
        with suppress(termios.error):
            termios.tcflush(sys.stdin, termios.TCIFLUSH)
        return self._input(f"{question} [y/N] ").lower() in ("y", "yes")

    def end_line(self) -> None:
        if self._open_style is not None:
            self._open_style = None
            self._console.line()

    def _input(self, prompt: str) -> str:
        answer = jsontext.mend_text(input(prompt)).strip()
        if not sys.stdin.isatty():
            self._console.line()
        return answer

    def _stream(self, text: str, style: str) -> None:
        if self._open_style != style:
            self.end_line()
        self._open_style = style
        self._console.print(Text(inert(text), style), end="")

    def _line(self, text: str, style: str = "") -> None:
        self.end_line()
        self._console.print(Text(text, style))


def _preview(text: str) -> str:
    return revealed(text[:_PREVIEW_CHARS].replace("\n", " ")) + ("…" if len(text) > _PREVIEW_CHARS else "")
