"""A thread, one run at a time."""

from collections.abc import Callable
from contextlib import closing
from functools import cache, partial

from sayso.cli.chat.answerer import Answerer
from sayso.cli.chat.decider import Decider
from sayso.cli.chat.link import Link
from sayso.cli.chat.modes import Modes
from sayso.cli.chat.screen import Screen
from sayso.cli.chat.transcript import Transcript
from sayso.cli.client import ApiError, Client, UnavailableError
from sayso.cli.output import Json
from sayso.client.paths import path_of
from sayso.errors import SaysoError
from sayso.ids import new_id

_ENDINGS = ("final", "error")
_UNFINISHED = ("queued", "running", "waiting")
_HELD = "  The thread's queue is held. Resume it in the console; a new message goes ahead of it."


class Conversation:
    def __init__(self, client: Client, screen: Screen, user: str) -> None:
        self.thread_id: str | None = None
        self._client = client
        self._screen = screen
        self._link = Link(client, screen)
        self._transcript = Transcript(screen, user)
        self._decider = Decider(self._link, screen, user)
        self._answerer = Answerer(self._link, screen, user)
        self.modes = Modes(self._link, screen)
        self._seen = 0
        """The number of the last event on the screen."""
        self._marks: dict[str, Json] = {}
        """Each run's latest pause, resumption or ending."""
        self._queue: Json = {"items": [], "held": False}
        self._followed: set[str | None] = {None}
        """The runs whose events are shown. None stands for the thread's own."""
        self._tasks: dict[str, str] = {}
        """The status of each background task, until the agent's report on them all has been shown."""

    def say(self, text: str) -> None:
        body, once = {"input": text, "threadId": self.thread_id}, {"Idempotency-Key": new_id("chat")}
        is_first = self.thread_id is None
        body["mode"] = self.modes.for_new_thread if is_first else None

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
            self._tasks.clear()

    def carry_on(self, thread_id: str) -> None:
        """Show the conversation so far, and see its unfinished runs to their end."""
        self._client.get(path_of("threads", thread_id))
        self.thread_id = thread_id
        if not self._catch_up():
            self._screen.note(_HELD)

    def keep_up(self) -> None:
        """Follow background tasks, and the runs that report on them, until they end or the person types."""
        while self._tasks:
            seen = self._seen
            self._catch_up()
            if any(status in _UNFINISHED for status in self._tasks.values()):
                if self._screen.is_typing_before(lambda: self._last_seq() > self._seen):
                    return
            elif self._seen == seen:
                self._tasks.clear()

    def _catch_up(self) -> bool:
        """False if it has come to a run that is held in the queue."""
        # The runs come first, so that none can end between the two answers and be missed.
        runs = self._link.insist(lambda client: list(client.items("/runs", threadId=self.thread_id)))
        unfinished = [run for run in runs if not run["finishedAt"]]
        self._replay(self._last_seq())
        for run in reversed(unfinished):
            if run["parentRunId"] and (mark := self._marks.get(run["id"])):
                self._consider(mark)
        # The current run is in no place, and comes first.
        places = {item["id"]: place for place, item in enumerate(self._queue["items"], 1)}
        for run in sorted(unfinished, key=lambda run: (places.get(run["id"], 0), run["id"])):
            if self._is_held(run):
                return False
            mark = self._marks.get(run["id"])
            if not run["parentRunId"] and (mark is None or mark["type"] not in _ENDINGS):
                find = partial(Client.get, path=path_of("runs", run["id"]))
                if self._attend(find, mark, with_input=True)["type"] not in _ENDINGS:
                    break
        return True

    def _last_seq(self) -> int:
        path = path_of("threads", self.thread_id or "")
        return int(self._link.insist(lambda client: client.get(path))["lastSeq"])

    def _replay(self, last_seq: int) -> None:
        path = path_of("threads", self.thread_id or "", "events")
        with closing(self._link.events(path, self._seen)) as events:
            while self._seen < last_seq:
                self._keep_track(event := next(events))
                self._followed.add(event["runId"])
                self._show(event, with_input=True)

    def _attend(self, find_run: Callable[[Client], Json], last_event: Json | None, with_input: bool) -> Json:
        """Follow a run to its ending, which Ctrl-C brings about, or until it is held in the queue."""
        try:
            run = self._link.insist(find_run)
            if last_event:
                self._consider(last_event)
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
        """On the thread's stream, because only that tells of the queue and of background work."""
        self._followed.add(run["id"])
        with closing(self._link.events(path_of("threads", run["threadId"], "events"), self._seen)) as events:
            # Its ending may be on the screen already, if Ctrl-C came at that moment.
            while (mark := self._marks.get(run["id"])) is None or mark["type"] not in _ENDINGS:
                self._keep_track(event := next(events))
                if event["runId"] in self._followed:
                    self._show(event, with_input)
                    self._consider(event)
                if event["type"] == "queue_updated" and self._is_held(run):
                    self._screen.note(_HELD)
                    return event
        return mark

    def _consider(self, event: Json) -> None:
        self._decider.consider(event)
        self._answerer.consider(event)

    def _keep_track(self, event: Json) -> None:
        if event["type"] == "queue_updated":
            self._queue = event
        elif event["type"] in ("run_paused", "run_resumed", *_ENDINGS):
            self._marks[event["runId"]] = event
        elif event["type"] == "background_updated" and event["kind"] == "task":
            self._tasks[event["id"]] = event["status"]
        elif event["type"] == "run_started" and (
            event["trigger"] == "background" or event.get("parentRunId", "") in self._followed
        ):
            self._followed.add(event["runId"])

    def _is_held(self, run: Json) -> bool:
        return bool(self._queue["held"]) and any(item["id"] == run["id"] for item in self._queue["items"])

    def _show(self, event: Json, with_input: bool) -> None:
        self._transcript.show(event, with_input)
        self._seen = event.get("seq", self._seen)
