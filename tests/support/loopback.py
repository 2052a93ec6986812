"""What the tests' stand-ins for outside HTTP services share."""

from aiohttp import web


class LoopbackService:
    """Serves in the tests' own process, from `start` to `stop`, or within `async with`."""

    base_path = ""
    """The end of `url`."""
    cancels_handlers = True
    """Whether a handler ends when its client goes away."""

    def routes(self):
        raise NotImplementedError

    def runner(self):
        app = web.Application(client_max_size=2**26)
        app.add_routes(self.routes())
        return web.AppRunner(app, handler_cancellation=self.cancels_handlers, shutdown_timeout=0.1)

    async def start(self):
        self._runner = self.runner()
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.port = self._runner.addresses[0][1]
        self.host = f"127.0.0.1:{self.port}"
        self.url = f"http://{self.host}{self.base_path}"
        return self

    async def stop(self):
        await self._runner.cleanup()

    async def __aenter__(self):
        return await self.start()

    async def __aexit__(self, *_):
        await self.stop()
