"""Putting refused credentials on record."""

from starlette.types import Scope

from sayso.server.auth.rate_limit import RateLimit
from sayso.store.activity import Record
from sayso.store.store import Store

# Anybody can send a wrong key, and must not be able to fill the disk with that.
_RECORDED_PER_MINUTE = 120
_MAX_PATH_CHARS = 200


class Refusals:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._rate = RateLimit(_RECORDED_PER_MINUTE)
        self._unrecorded = 0

    def record(self, scope: Scope) -> None:
        if self._rate.seconds_to_wait(None):
            self._unrecorded += 1
            return
        address = (scope.get("client") or ["an unknown address"])[0]
        reason = f"{scope['method']} {scope['path'][:_MAX_PATH_CHARS]!a} from {address}"
        if self._unrecorded:
            reason += f", after {self._unrecorded} more that came too fast to record"
        self._unrecorded = 0
        self._store.put_on_record(Record("auth", "refused", reason=reason))
