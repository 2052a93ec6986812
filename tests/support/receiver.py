"""A receiver of notifications."""

import base64
import json

from aiohttp import web
from standardwebhooks import Webhook

from tests.support.loopback import LoopbackService

SECRET = "whsec_" + base64.b64encode(b"a secret of thirty-two bytes ...").decode()
EVERYTHING = ["approval_requested", "outcome_unknown", "run_failed"]


class Receiver(LoopbackService):
    cancels_handlers = False

    def __init__(self):
        self.posts, self.status = [], 204

    def routes(self):
        return [web.post("/{name}", self._receive)]

    async def _receive(self, request):
        self.posts.append((request.path, dict(request.headers), await request.read()))
        return web.Response(status=self.status if request.path == "/hook" else 200)

    @property
    def verified(self):
        return [
            Webhook(SECRET).verify(body, headers) for path, headers, body in self.posts if path == "/hook"
        ]

    @property
    def chat_messages(self):
        return [json.loads(body) for path, _, body in self.posts if path == "/chat"]


def receiving():
    return Receiver()
