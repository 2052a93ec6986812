"""A thread's events as lines on the screen. Text that comes twice is shown once."""

from contextlib import suppress

from sayso import jsontext
from sayso.cli.chat.screen import Screen
from sayso.cli.output import Json
from sayso.cli.terminal import inert, preview
from sayso.visible import revealed

_PREVIEW_CHARS = 300
_RESULT_MARKS = {"succeeded": ("✓", "green"), "error": ("✗", "red"), "denied": ("denied:", "yellow")}
_STYLES = {"reasoning": "dim italic", "text": ""}


class Transcript:
    def __init__(self, screen: Screen, user: str) -> None:
        self.has_reply = False
        self._screen = screen
        self._user = user
        self._message_id: str | None = None
        self._shown = dict.fromkeys(_STYLES, "")
        """What is on the screen of that message."""
        self._is_settled = True

    def show(self, event: Json, with_input: bool) -> None:
        """`with_input` is for messages that were not just typed here."""
        screen = self._screen
        match event:
            case {"type": "content_delta" | "reasoning" as name}:
                kind = "text" if name == "content_delta" else "reasoning"
                self._extend(event["messageId"], kind, event["offset"], event["text"])
            case {"type": "message_discarded"} | {"type": "run_resumed", "reason": "restart"}:
                self._discard()
            case {"type": "message", "role": "assistant"}:
                self._settle(event)
            case {"type": "message", "origin": origin} if origin == "steer" or (
                with_input and origin == "user"
            ):
                screen.show_input(_joined(event, "text"))
            case {"type": "tool_call"}:
                written = f"{event['name']} {jsontext.dumps(event['args'])}"
                screen.line(f"  → {preview(written, _PREVIEW_CHARS)}", "dim")
            case {"type": "tool_result", "output": output} if output["status"] in _RESULT_MARKS:
                mark, style = _RESULT_MARKS[output["status"]]
                screen.line(f"  {mark} {preview(output['content'], _PREVIEW_CHARS)}", style)
            case {"type": "tool_approval_resolved", "by": str(by)} if by != self._user:
                verb = "approved" if event["status"] == "pending" else event["status"]
                edited = event["editedArguments"]
                edit = "" if edited is None else f", with the arguments {jsontext.dumps(edited)}"
                screen.note(revealed(f"  {by} {verb} it{edit}."))
            case {"type": "compaction_start"}:
                screen.note("  Condensing earlier messages")
            case {"type": "notice"}:
                screen.warn(f"  {event['message']}")
            case {"type": "final", "stopReason": "cancelled"}:
                screen.note("  Cancelled.")
            case {"type": "final", "structured": structured} if not self._has_shown(structured):
                screen.line(inert(jsontext.dumps(structured)))
            case {"type": "error"}:
                screen.fault(event["message"])

    def _extend(self, message_id: str, kind: str, offset: int, text: str) -> None:
        if message_id != self._message_id:
            self._message_id, self._shown = message_id, dict.fromkeys(_STYLES, "")
        shown = self._shown[kind]
        overlap = shown[offset : offset + len(text)]
        if text.startswith(overlap):
            unseen = text[len(overlap) :]
        else:
            # The reply was begun again while the connection was down.
            self._discard()
            unseen = shown[:offset] + text
        if unseen:
            self._shown[kind] += unseen
            self._is_settled = False
            self._screen.stream(unseen, _STYLES[kind])

    def _settle(self, message: Json) -> None:
        is_same = message["messageId"] == self._message_id
        if is_same and not (message["partial"] or _joined(message, "text").startswith(self._shown["text"])):
            self._discard()
        for kind in _STYLES:
            # Reasoning that has been streamed is left as it is, since not every provider keeps all of it.
            if kind == "text" or not (is_same and any(self._shown.values())):
                self._extend(message["messageId"], kind, 0, _joined(message, kind))
        self._screen.end_line()
        self._is_settled = self.has_reply = True

    def _discard(self) -> None:
        if not self._is_settled:
            self._screen.warn("  The reply above was dropped, and starts again.")
            self._shown, self._is_settled = dict.fromkeys(_STYLES, ""), True

    def _has_shown(self, structured: object) -> bool:
        with suppress(jsontext.InvalidJsonError):
            return bool(jsontext.loads(self._shown["text"]) == structured)
        return False


def _joined(message: Json, kind: str) -> str:
    return "".join(part["text"] for part in message["parts"] if part["type"] == kind)
