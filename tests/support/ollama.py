"""The part of Ollama's own API that lists its models, in front of the fake model."""

import aiohttp
from aiohttp import web

from tests.support.loopback import LoopbackService


class FakeOllama(LoopbackService):
    base_path = "/v1"

    def __init__(self, model):
        self._model = model
        self.capabilities = {}
        """By model name. None stands for a model that Ollama cannot read."""
        self.tags = None
        """What to answer in place of the list of models."""

    def routes(self):
        return [
            web.get("/api/tags", self._tags),
            web.post("/api/show", self._show),
            web.post("/v1/chat/completions", self._chat),
        ]

    async def _tags(self, request):
        if self.tags is not None:
            return web.Response(body=self.tags)
        remote = {"remote_host": "https://cloud.invalid"}
        models = [{"name": name, **(remote if name.endswith("cloud") else {})} for name in self.capabilities]
        return web.json_response({"models": models})

    async def _show(self, request):
        capabilities = self.capabilities[(await request.json())["model"]]
        if capabilities is None:
            return web.json_response({"error": "unable to load model"}, status=500)
        return web.json_response({"capabilities": capabilities})

    async def _chat(self, request):
        url = f"{self._model.url}/chat/completions"
        async with aiohttp.request("POST", url, json=await request.json()) as reply:
            return web.Response(body=await reply.read(), status=reply.status, content_type=reply.content_type)
