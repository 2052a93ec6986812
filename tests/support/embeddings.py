"""An OpenAI-compatible embeddings endpoint to which the words of a topic mean the same."""

import asyncio
import os
import re

from aiohttp import web

from tests.support.loopback import LoopbackService

KEY = "key-for-embeddings"
TOPICS = [{"dog", "puppy"}, {"car", "automobile"}, {"rain", "drizzle"}]


def hub_environment():
    """What a server needs of this process's environment to find or download the real model."""
    wanted = re.compile(r"HF_.*|FASTEMBED_.*|XDG_CACHE_HOME|.*PROXY", re.IGNORECASE)
    return {name: value for name, value in os.environ.items() if wanted.fullmatch(name)}


class FakeEmbeddings(LoopbackService):
    base_path = "/v1"

    def __init__(self):
        self.passages = []
        """Each text of a request that was answered, with its model."""
        self.is_down = False
        self.answers = asyncio.Event()
        self.answers.set()
        self.held = 0

    def routes(self):
        return [web.post("/v1/embeddings", self._answer)]

    def config(self, model="topics"):
        return {"baseUrl": self.url, "model": model, "apiKey": KEY}

    async def _answer(self, request):
        body = await request.json()
        model, texts = body["model"], body["input"]
        if self.is_down or request.headers.get("Authorization") != f"Bearer {KEY}":
            return web.json_response({"error": {"message": f"{KEY} is no good"}}, status=401)
        if not all(texts) or any("unspeakable" in text for text in texts):
            return web.json_response({"error": {"message": "Bad input"}}, status=400)
        if any("slowly" in text for text in texts):
            self.held += 1
            await self.answers.wait()
        self.passages += [(model, text) for text in texts]
        data = [{"index": index, "embedding": _vector(model, text)} for index, text in enumerate(texts)]
        return web.json_response({"data": data[::-1]})


def _vector(model, text):
    """Not of length 1. Any other model than `topics` has the topics in another order."""
    words = set(re.findall(r"\w+", text.lower()))
    return [5.0 * bool(words & topic) for topic in (TOPICS if model == "topics" else TOPICS[::-1])]
