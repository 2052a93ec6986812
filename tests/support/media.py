"""A server for images and audio that is as strict as the real ones, and a site that serves pictures."""

import asyncio
import base64
import io
import wave
from collections import deque

from aiohttp import web

from tests.support.loopback import LoopbackService
from tests.support.model import DROP, HANG, Plain

KEY = "media-key-4711"
_FIELDS = {
    "/v1/images/generations": ({"model", "prompt"}, {"size", "quality", "n", "moderation"}),
    "/v1/audio/speech": ({"model", "input", "voice"}, {"response_format", "speed"}),
    "/v1/audio/transcriptions": ({"model", "file"}, {"language"}),
}


def draws(data):
    return Plain(200, {"created": 1, "data": [{"b64_json": base64.b64encode(data).decode()}]})


def hears(text):
    return Plain(200, {"text": text})


def sound(seconds=0.02):
    with wave.open(encoded := io.BytesIO(), "wb") as file:
        file.setparams((1, 2, 8000, 0, "NONE", ""))
        file.writeframes(bytes(2 * int(8000 * seconds)))
    return Plain(200, encoded.getvalue(), {"Content-Type": "audio/wav"})


class FakeMedia(LoopbackService):
    """A reply is a `Plain`, `HANG` or `DROP`."""

    def __init__(self):
        self.reset()

    def reset(self):
        self.requests, self.visits, self.pages = [], [], {}
        self.abandoned = 0
        self._script = deque()

    def script(self, *replies):
        self._script.extend(replies)

    def endpoint(self, model, **more):
        return {"baseUrl": f"{self.url}/v1", "apiKey": KEY, "model": model, **more}

    def routes(self):
        return [*(web.post(path, self._answer) for path in _FIELDS), web.get("/{name}", self._serve)]

    async def _serve(self, request):
        self.visits.append(request)
        return _response(self.pages.get(request.path, Plain(404, b"")))

    async def _answer(self, request):
        body = await _body_of(request)
        required, optional = _FIELDS[request.path]
        if (
            request.headers.get("Authorization") != f"Bearer {KEY}"
            or not required <= {*body} <= required | optional
        ):
            return web.json_response({"error": {"message": f"Bad request: {[*body]}"}}, status=400)
        self.requests.append(body)
        if (reply := self._script.popleft()) is DROP:
            request.transport.close()
        try:
            return await asyncio.Future() if reply in (HANG, DROP) else _response(reply)
        except asyncio.CancelledError:
            self.abandoned += reply is HANG
            raise


async def _body_of(request):
    if request.content_type == "application/json":
        return await request.json()
    form = dict(await request.post())
    with (part := form["file"]).file as file:
        return form | {"file": (part.filename, part.content_type, file.read())}


def _response(reply):
    if isinstance(reply.body, bytes):
        return web.Response(body=reply.body, status=reply.status, headers=reply.headers)
    return web.json_response(reply.body, status=reply.status, headers=reply.headers)
