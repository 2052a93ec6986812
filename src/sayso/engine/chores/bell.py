"""Waking a chore, in whichever replica does it."""

from collections.abc import Callable

from sayso.store.store import Store


class Bell:
    def __init__(self, store: Store, topic: str, wake: Callable[[], None]) -> None:
        """It also rings when a ring may have been missed, and when a replica has come or gone."""
        self._bus, self._topic, self._wake = store.bus, topic, wake
        if self._bus:
            self._bus.listen(topic, lambda *_: wake())
            self._bus.on_gap.append(wake)
            store.presence.on_change.append(wake)

    def ring(self) -> None:
        """After the commit. If this process dies in between, its going wakes the others."""
        self._wake()
        if self._bus:
            self._bus.send(self._topic)
