"""`/mode`."""

from sayso.cli.chat.link import Link
from sayso.cli.chat.screen import Screen
from sayso.client.paths import path_of


class Modes:
    def __init__(self, link: Link, screen: Screen) -> None:
        self.for_new_thread: str | None = None
        self._link = link
        self._screen = screen

    def choose(self, wanted: str, thread_id: str | None) -> None:
        """Without a name, it lists them."""
        known = [mode["id"] for mode in self._link.insist(lambda client: client.get("/agent"))["modes"]]
        if not known:
            self._screen.warn("  This agent has no modes. The key `modes` of its file turns them on.")
        elif wanted in known:
            self.for_new_thread = wanted
            if thread_id:
                path = path_of("threads", thread_id)
                self._link.insist(lambda client: client.send("PATCH", path, {"mode": wanted}))
            self._screen.show_mode(wanted)
        else:
            if wanted:
                self._screen.warn(f"  There is no mode {wanted}.")
            current = self._current(thread_id) or known[0]
            self._screen.note(f"  The mode is {current}. /mode NAME switches among {', '.join(known)}.")

    def _current(self, thread_id: str | None) -> str | None:
        if thread_id is None:
            return self.for_new_thread
        return self._link.insist(lambda client: client.get(path_of("threads", thread_id))).get("mode")
