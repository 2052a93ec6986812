"""`sayso chat`: a conversation in the terminal, as a client of `/invoke`."""

import http.client
import os
import sys
import urllib.error
import urllib.request
from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from sayso import jsontext, sse
from sayso.cli.chat_screen import Screen
from sayso.cli.terminal import complain
from sayso.errors import SaysoError

Json = dict[str, Any]
# The server sends a heartbeat far more often than this.
_SILENCE_SECONDS = 600


def chat_command(url: str | None) -> int:
    url = (url or os.environ.get("SAYSO_URL") or f"http://127.0.0.1:{os.environ.get('PORT') or 3000}").rstrip(
        "/"
    )
    if sys.stdin.isatty():
        with suppress(ImportError):
            import readline  # noqa: F401  Importing it gives input() line editing.
    try:
        _open(f"{url}/health", None).close()
    except SaysoError as error:
        complain(f"sayso: {error}")
        return 2
    screen = Screen()
    screen.note(f"Talking to {url}. Ctrl-D leaves.")
    history: list[Json] = []
    with suppress(EOFError, KeyboardInterrupt):
        while True:
            if text := screen.ask_message():
                history.append({"role": "user", "content": text})
                _take_turn(url, history, screen)
    screen.end_line()
    return 0


def _take_turn(url: str, history: list[Json], screen: Screen) -> None:
    while True:
        exchange = _Exchange()
        try:
            for name, data in _events(f"{url}/invoke", history):
                screen.show(name, data)
                exchange.add(name, data)
        except SaysoError as error:
            screen.fault(str(error))
        if exchange.paused_with is not None:
            history += exchange.paused_with
            history.append({"role": "tool", "content": [_decide(one, screen) for one in exchange.requests]})
        elif exchange.has_settled(history[-1]):
            if produced := list(exchange.messages()):
                history += produced
            elif history[-1]["role"] == "user":
                # It may be the very reason for the failure, and would then fail every later turn too.
                history.pop()
            return
        # The server answers a repeated decision from its record, so sending it again is safe.
        elif not screen.confirm("What became of your decision is not known. Send it again?"):
            raise EOFError


def _decide(request: Json, screen: Screen) -> Json:
    approved, reason = screen.ask_approval(request["name"], request["args"])
    response = {"type": "tool-approval-response", "approvalId": request["approvalId"], "approved": approved}
    return response | {"reason": reason} if reason else response


class _Exchange:
    """One request's events. Only a pause brings messages; for any other ending they are rebuilt here."""

    def __init__(self) -> None:
        self.requests: list[Json] = []
        self.paused_with: list[Json] | None = None
        self._steps: list[tuple[list[str], list[Json], list[Json]]] = [([], [], [])]

    def add(self, name: str, data: Json) -> None:
        if name in ("content_delta", "tool_call") and self._step_is_over():
            self._steps.append(([], [], []))
        text, calls, results = self._steps[-1]
        if name == "content_delta":
            text.append(data["text"])
        elif name == "final" and "structured" in data:
            self._steps.append(([jsontext.dumps(data["structured"])], [], []))
        elif name == "tool_call":
            arguments = data["args"] if isinstance(data["args"], dict) else {}
            calls.append(
                {"type": "tool-call", "toolCallId": data["id"], "toolName": data["name"], "input": arguments}
            )
        elif name == "tool_result" and data["output"]["status"] != "approval_required":
            results.append(_result_part(data["id"], data["output"]))
        elif name == "tool_approval_requested":
            self.requests.append(data)
        elif name == "run_paused":
            self.paused_with = data["messages"]

    def has_settled(self, last_sent: Json) -> bool:
        """Whether every decision that the request ended with got its result."""
        return last_sent["role"] != "tool" or len(self._steps[0][2]) >= len(last_sent["content"])

    def messages(self) -> Iterator[Json]:
        for text, calls, results in self._steps:
            answered = {result["toolCallId"] for result in results}
            said = [{"type": "text", "text": "".join(text)}] if text else []
            if parts := said + [call for call in calls if call["toolCallId"] in answered]:
                yield {"role": "assistant", "content": parts}
            if results:
                yield {"role": "tool", "content": results}

    def _step_is_over(self) -> bool:
        _, calls, results = self._steps[-1]
        return bool(results) and len(results) >= len(calls)


def _result_part(call_id: str, envelope: Json) -> Json:
    output = {
        "type": "text" if envelope["status"] == "succeeded" else "error-text",
        "value": envelope["content"],
    }
    return {"type": "tool-result", "toolCallId": call_id, "toolName": envelope["label"], "output": output}


def _events(url: str, history: list[Json]) -> Iterator[tuple[str, Json]]:
    splitter = sse.EventSplitter()
    with (
        _open(url, jsontext.encode({"messages": history})) as response,
        suppress(OSError, http.client.HTTPException),
    ):
        while data := response.read1():
            for event in splitter.feed(data):
                if name := sse.field(event, b"event:").decode():
                    yield name, jsontext.loads(sse.field(event))
                    if name in ("final", "error", "run_paused"):
                        return
    raise SaysoError("The connection to the server was lost.")


def _open(url: str, body: bytes | None) -> http.client.HTTPResponse:
    if not url.startswith(("http://", "https://")):
        raise SaysoError(f"{url} is not an http or https URL. Write it like http://127.0.0.1:3000.")
    direct = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    try:
        response: http.client.HTTPResponse = direct.open(url, body, _SILENCE_SECONDS)
    except urllib.error.HTTPError as error:
        raise SaysoError(
            f"{url} answered HTTP {error.code}: {error.read(300).decode(errors='replace')}"
        ) from None
    except (OSError, ValueError, http.client.HTTPException) as error:
        cause = getattr(error, "reason", error)
        raise SaysoError(
            f"cannot reach {url} ({cause}). Start `sayso serve`, or give its address with --url."
        ) from None
    return response
