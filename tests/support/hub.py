"""As much of the Hugging Face Hub as the download of one file needs."""

import asyncio
import hashlib

from aiohttp import web

from tests.support.loopback import LoopbackService


class FakeHub(LoopbackService):
    def __init__(self):
        self.files = {}
        """Contents by `owner/repo/file`."""
        self.refusal = None
        """A status and the hub's error code, to answer everything with."""
        self.stalls = False
        """Whether a download stops halfway and never ends."""
        self.requests = []

    def routes(self):
        return [web.get("/{owner}/{repo}/resolve/main/{file:.+}", self._answer)]

    async def _answer(self, request):
        self.requests.append(request.method)
        content = self.files.get("{owner}/{repo}/{file}".format(**request.match_info))
        if self.refusal or content is None:
            status, code = self.refusal or (404, "EntryNotFound")
            return web.Response(status=status, headers={"X-Error-Code": code})
        headers = {"X-Repo-Commit": "a" * 40, "ETag": f'"{hashlib.sha256(content).hexdigest()}"'}
        if request.method == "HEAD" or not self.stalls:
            return web.Response(body=content, headers=headers)
        response = web.StreamResponse(headers=headers | {"Content-Length": str(len(content))})
        await response.prepare(request)
        await response.write(content[: len(content) // 2])
        return await asyncio.Future()
