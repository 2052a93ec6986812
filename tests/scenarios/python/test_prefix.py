"""The addresses that a mounted agent gives out."""

import asyncio
import socket
from contextlib import asynccontextmanager

import aiohttp
import uvicorn
from starlette.applications import Starlette
from starlette.routing import Mount

from tests.support.api import key, key_of
from tests.support.model import calls, says
from tests.support.previews import open_preview, plant


@asynccontextmanager
async def mounted(agent):
    service = Starlette(routes=[Mount("/agent", agent)])
    server = uvicorn.Server(uvicorn.Config(service, lifespan="off", log_config=None, ws="none"))
    with socket.create_server(("127.0.0.1", 0)) as listener:
        serving = asyncio.create_task(server.serve([listener]))
        try:
            yield f"http://127.0.0.1:{listener.getsockname()[1]}"
        finally:
            server.should_exit = True
            await serving


async def test_a_run_a_file_and_a_preview_are_named_with_the_prefix(embed, model, tmp_path_factory):
    seed = plant(tmp_path_factory.mktemp("seed"), {"index.html": "Hello"})
    agent = await embed(auth={"keys": [key("ann", "user")]}, workspace={"seed": seed}, preview={})
    model.script(calls(open_preview(path="index.html")), says("Shown."))
    note = {"type": "file", "mediaType": "text/plain", "data": "data:,Note"}
    headers = {"Authorization": f"Bearer {key_of('ann')}"}

    async with (
        mounted(agent) as root,
        aiohttp.ClientSession(headers=headers, raise_for_status=True) as web,
    ):
        api = f"{root}/agent/api/v1"
        started = await web.post(f"{api}/runs", json={"input": [note]})
        await (await web.get(f"{root}{started.headers['Location']}/events")).read()
        thread_id = (await started.json())["threadId"]

        chat = await (await web.get(f"{api}/chat/{thread_id}/messages")).json()
        assert await (await web.get(chat["messages"][0]["parts"][0]["url"])).text() == "Note"

        [preview] = (await (await web.get(f"{api}/threads/{thread_id}/previews")).json())["items"]
        base = f"{root}/agent{preview['baseUrl']}"
        page = await web.get(f"{base}index.html")
        assert await page.text() == "Hello"
        assert page.headers["Content-Security-Policy"].startswith(f"default-src {base} ")
