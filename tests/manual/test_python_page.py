"""The programs of docs/python.md do what the page says."""

import asyncio
import re
import signal
import sys

import aiohttp
import pytest

from sayso import Client
from sayso.server.api.routers import describe_all
from tests.support.model import call, calls, says
from tests.support.needs import ROOT
from tests.support.server import clean_environment, run_sayso
from tests.support.waiting import free_port, until_listening

PAGE = (ROOT / "docs/python.md").read_text()
FILES = dict(re.findall(r"```(?:python|yaml)\n# (\S+)\n(.*?)```", PAGE, re.DOTALL))
KEY = "the-admin-key"


@pytest.fixture
def folder(tmp_path, model):
    for name, content in FILES.items():
        own_model = f"provider: openai-compatible, name: fake, baseUrl: '{model.url}'"
        (tmp_path / name).write_text(content.replace("provider: auto", own_model))
    return tmp_path


def script_a_refund(model):
    model.script(calls(call("refund", '{"order_id":"A17","amount":19.90}')), says("Refunded."))


def test_every_program_on_the_page_is_run_here():
    assert set(FILES) == {"tools.py", "sayso.yaml", "main.py", "service.py", "watch.py"}
    assert PAGE.count("```python") == 4


async def test_the_agent_in_a_process_pays_after_a_yes(folder, model):
    script_a_refund(model)

    finished = await run_sayso("main.py", stdin="yes\n", cwd=folder, program=[sys.executable])

    assert (finished.code, finished.stderr) == (0, "")
    assert finished.stdout.count("paying 19.9 ") == 1 and finished.stdout.endswith("Refunded.\n")
    assert set(model.offered) >= {"refund", "opening_hours"}
    assert model.last_results == ['{"order_id":"A17","approved_by":["ana"]}']


async def test_the_mounted_agent_keeps_its_door_and_stops_with_its_service(folder, model):
    port = free_port()
    root, output = f"http://127.0.0.1:{port}", folder / "output"
    (folder / "service.py").write_text(FILES["service.py"].replace("8000", str(port)))
    with output.open("w") as sink:
        service = await asyncio.create_subprocess_exec(
            *(sys.executable, "-u", "-m", "uvicorn", "service:app", "--port", str(port)),
            env=clean_environment(SAYSO_ADMIN_KEY=KEY),
            cwd=folder,
            stdout=sink,
            stderr=sink,
        )
    try:
        await until_listening(port)
        async with aiohttp.ClientSession(root) as web, Client(f"{root}/agent", KEY) as admin:
            await assert_every_route_needs_a_key(web)

            script_a_refund(model)
            env = {"SAYSO_URL": f"{root}/agent", "SAYSO_KEY": KEY}
            watched = await run_sayso("watch.py", env=env, cwd=folder, program=[sys.executable])
            assert (watched.stdout, watched.stderr) == ("Refunded.\n", "")

            script_a_refund(model)
            asked = await (await web.post("/help", json={"text": "Refund it."})).json()
            assert asked["status"] == "waiting" and output.read_text().count("paying") == 1
            pending = await run_sayso("approvals", "list", env={"SAYSO_ADMIN_KEY": KEY}, cwd=folder)
            assert "refund" in pending.stdout and "ana" in pending.stdout

            events = admin.runs.events(asked["runId"])
            await anext(events)
            service.send_signal(signal.SIGTERM)
            await asyncio.wait_for(service.wait(), 30)
            await events.aclose()
        assert "Application shutdown complete" in output.read_text() and "Traceback" not in output.read_text()
    finally:
        if service.returncode is None:
            service.kill()


async def assert_every_route_needs_a_key(web):
    routes = [(method, path) for path, item in describe_all()["paths"].items() for method in item]
    with_own_proof = ("/api/v1/triggers/", "/api/v1/slack/")
    for method, path in (*routes, ("post", "/invoke"), ("post", "/mcp"), ("get", "/metrics")):
        if not path.startswith(with_own_proof):
            async with web.request(method, "/agent" + re.sub(r"\{.*?}", "x", path)) as response:
                assert response.status == 401, (method, path)
    for path in ("/agent/agent/api/v1/threads", "/agent//api/v1/threads", "/api/v1/threads"):
        assert (await web.get(path)).status == 404
    assert (await web.get("/agent/health")).status == (await web.get("/agent/")).status == 200
