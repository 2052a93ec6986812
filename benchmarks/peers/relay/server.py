"""The least that a Python server can do: pass the request to the model, and its bytes back, unread."""

import json
import sys

import uvloop
from aiohttp import ClientSession, TCPConnector, web
from tool_loop import ToolLoop

settings = json.loads(sys.argv[1])
SESSION = web.AppKey("session", ClientSession)
TOOL_LOOP = web.AppKey("tool_loop", ToolLoop)


async def model_session(app: web.Application):
    headers = {"Content-Type": "application/json"}
    async with ClientSession(connector=TCPConnector(limit=0), headers=headers) as app[SESSION]:
        app[TOOL_LOOP] = ToolLoop(settings, app[SESSION])
        yield


async def relay(request: web.Request) -> web.StreamResponse:
    url = f"{settings['model_url']}/chat/completions"
    async with request.app[SESSION].post(url, data=await request.read()) as reply:
        response = web.StreamResponse(status=reply.status, headers={"Content-Type": reply.content_type})
        await response.prepare(request)
        async for data in reply.content.iter_any():
            await response.write(data)
    return response


async def with_tools(request: web.Request) -> web.StreamResponse:
    return await request.app[TOOL_LOOP].run(request)


async def ready(request: web.Request) -> web.Response:
    return web.Response()


app = web.Application()
app.cleanup_ctx.append(model_session)
app.add_routes(
    [web.post("/chat/completions", relay), web.post("/with-tools", with_tools), web.get("/ready", ready)]
)
web.run_app(app, host="127.0.0.1", port=settings["port"], access_log=None, loop=uvloop.new_event_loop())
