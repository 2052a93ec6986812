"""All the parts of the client, on one connection."""

import os
from collections.abc import Mapping
from typing import Any, Self

from sayso.client.connection import Connection, typed
from sayso.client.conversations import Files, Questions, Threads
from sayso.client.oversight import ActivityLog, Approvals, Calls, Grants
from sayso.client.runs import Runs
from sayso.client.transport import HttpTransport, Transport

_DEFAULT_TIMEOUT = 60


class Client:
    def __init__(
        self, url: str | None = None, key: str | None = None, *, timeout: float = _DEFAULT_TIMEOUT
    ) -> None:
        """By default SAYSO_URL, else the local server, and SAYSO_KEY.

        `timeout` is how many seconds the server may be silent, and how long a broken stream is tried again.
        """
        url = os.environ.get("SAYSO_URL") or "http://127.0.0.1:3000" if url is None else url
        key = os.environ.get("SAYSO_KEY", "") if key is None else key
        self._connect(HttpTransport(url, key, timeout), timeout)

    @classmethod
    def _over(cls, transport: Transport) -> Self:
        client = cls.__new__(cls)
        client._connect(transport, patience=0)
        return client

    def _connect(self, transport: Transport, patience: float) -> None:
        self._api = api = Connection(transport, patience)
        self.runs = Runs(api)
        self.threads = Threads(api)
        self.approvals = Approvals(api)
        self.questions = Questions(api)
        self.calls = Calls(api)
        self.grants = Grants(api)
        self.activity = ActivityLog(api)
        self.files = Files(api)

    async def request(
        self, method: str, path: str, body: Any = None, *, query: Mapping[str, Any] | None = None
    ) -> Any:
        """Any other route with JSON in and out. `path` is what follows `/api/v1`."""
        answer = await self._api.send(method.upper(), f"/{path.removeprefix('/')}", body, query)
        return typed(answer, object) if answer else None

    async def close(self) -> None:
        await self._api.transport.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()
