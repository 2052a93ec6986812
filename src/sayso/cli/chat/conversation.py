"""A thread, one run at a time."""

from collections.abc import Callable
from contextlib import closing
from functools import cache, partial

from sayso.cli.chat.decider import Decider
from sayso.cli.chat.link import Link
from sayso.cli.chat.screen import Screen
from sayso.cli.chat.transcript import Transcript
from sayso.cli.client import ApiError, Client, UnavailableError, path_of
from sayso.cli.output import Json
from sayso.errors import SaysoError
from sayso.ids import new_id

_ENDINGS = ("final", "error")
_HELD = "  The thread's queue is held. Resume it in the console; a new message goes ahead of it."


class Conversation:
    def __init__(self, client: Client, screen: Screen, user: str) -> None:
        self.thread_id: str | None = None
        self._client = client
        self._screen = screen
        self._link = Link(client, screen)
        self._transcript = Transcript(screen, user)
        self._decider = Decider(self._link, screen, user)
        self._seen = 0
        """The number of the last event on the screen."""
        self._marks: dict[str, Json] = {}
        """Each run's latest pause, resumption or ending."""
        self._queue: Json = {"items": [], "held": False}

    def say(self, text: str) -> None:
        body, once = {"input": text, "threadId": self.thread_id}, {"Idempotency-Key": new_id("chat")}
        is_first = self.thread_id is None

        @cache
        def start(client: Client) -> Json:
            run = client.post("/runs", body, once)
            self.thread_id = run["threadId"]
            return run

        try:
            ending = self._attend(start, None, with_input=False)
        except ApiError as error:
            if error.code not in ("payload_too_large", "queue_full", "invalid_request"):
                raise
            self._screen.fault(str(error))
            return
        if is_first and ending["type"] == "error" and not self._transcript.has_reply:
            # The message may be the very reason for the failure, and would then fail every later turn too.
            self.thread_id, self._seen = None, 0

    def carry_on(self, thread_id: str) -> None:
        """Show the conversation so far, and see its unfinished runs to their end."""
        path = path_of("threads", thread_id)
        # The runs come first, so that none can end between the two answers and be missed.
        unfinished = [run for run in self._client.items("/runs", threadId=thread_id) if not run["finishedAt"]]
        last_seq = self._client.get(path)["lastSeq"]
        self.thread_id = thread_id
        if last_seq:
            self._replay(path, last_seq)
        # The current run is in no place, and comes first.
        places = {item["id"]: place for place, item in enumerate(self._queue["items"], 1)}
        for run in sorted(unfinished, key=lambda run: (places.get(run["id"], 0), run["id"])):
            if self._is_held(run):
                self._screen.note(_HELD)
                return
            mark = self._marks.get(run["id"])
            if mark is None or mark["type"] not in _ENDINGS:
                find = partial(Client.get, path=path_of("runs", run["id"]))
                if self._attend(find, mark, with_input=True)["type"] not in _ENDINGS:
                    return

    def _replay(self, path: str, last_seq: int) -> None:
        with closing(self._link.events(f"{path}/events", 0)) as events:
            while self._seen < last_seq:
                self._show(event := next(events), with_input=True)
                self._keep_track(event)

    def _attend(self, find_run: Callable[[Client], Json], last_event: Json | None, with_input: bool) -> Json:
        """Follow a run to its ending, which Ctrl-C brings about, or until it is held in the queue."""
        try:
            run = self._link.insist(find_run)
            if last_event:
                self._decider.consider(last_event)
            return self._follow(run, with_input)
        except KeyboardInterrupt:
            self._screen.interrupted()
        try:
            run = find_run(self._client)
            self._client.post(path_of("runs", run["id"], "cancel"), {})
        except UnavailableError as error:
            raise SaysoError(f"the run was not cancelled, and may go on: {error}") from None
        return self._follow(run, with_input=False)

    def _follow(self, run: Json, with_input: bool) -> Json:
        """On the thread's stream, because only that tells of the queue."""
        with closing(self._link.events(path_of("threads", run["threadId"], "events"), self._seen)) as events:
            while True:
                self._keep_track(event := next(events))
                if event["type"] == "queue_updated" and self._is_held(run):
                    self._screen.note(_HELD)
                    return event
                if event["runId"] != run["id"]:
                    continue
                if event["type"] in _ENDINGS:
                    # An ending does not count as seen: after a Ctrl-C at this moment, it must come again.
                    self._transcript.show(event, with_input)
                    return event
                self._show(event, with_input)
                self._decider.consider(event)

    def _keep_track(self, event: Json) -> None:
        if event["type"] == "queue_updated":
            self._queue = event
        elif event["type"] in ("run_paused", "run_resumed", *_ENDINGS):
            self._marks[event["runId"]] = event

    def _is_held(self, run: Json) -> bool:
        return bool(self._queue["held"]) and any(item["id"] == run["id"] for item in self._queue["items"])

    def _show(self, event: Json, with_input: bool) -> None:
        self._transcript.show(event, with_input)
        self._seen = event.get("seq", self._seen)
