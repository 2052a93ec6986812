"""`pythonTools`, in real processes."""

import json
import signal

import pytest

from tests.support.gateway import call_tool
from tests.support.model import call, calls, says
from tests.support.server import Server, agent_config, run_sayso, write_config
from tests.support.stream import user
from tests.support.waiting import eventually

TOOLS = """
import time
from pathlib import Path

from neighbour import GREETING

print("imported")


def greet(name: str) -> dict[str, str]:
    print("greeting")
    return {"said": f"{GREETING} {name}"}


def pay() -> None:
    with Path(__file__).with_name("paid").open("a") as paid:
        paid.write("once\\n")
    time.sleep(600)
"""


@pytest.fixture
def folder(tmp_path):
    # As an editor on Windows saves it, and under the name of a module that Sayso needs itself.
    (tmp_path / "queue.py").write_text(TOOLS, "utf-8-sig", newline="\r\n")
    (tmp_path / "neighbour.py").write_text('GREETING = "Grüß"\ndef wave() -> str:\n    return "o/"\n')
    return tmp_path


async def test_a_function_cut_off_by_a_crash_or_a_stop_is_not_run_again(start, folder, model):
    write_config(folder, agent_config(model, pythonTools=["queue.py:pay"]))
    sayso = await start.serve(Server(folder, {"SHUTDOWN_TIMEOUT_MS": 200}))
    for count, stop in enumerate((signal.SIGKILL, signal.SIGTERM), 1):
        model.script(calls(call("pay")), says("I cannot tell."))
        run = await sayso.admin.start()
        await eventually(
            lambda n=count: (folder / "paid").exists() and (folder / "paid").read_text() == "once\n" * n
        )

        await sayso.stop(stop)
        await sayso.start()

        assert (await run.finished())["output"] == "I cannot tell."
        assert "outcome_unknown" in model.last_results[0]
        assert (folder / "paid").read_text() == "once\n" * count
        [unknown] = await sayso.admin.items("/calls?status=outcome_unknown")
        await sayso.admin.post(f"/calls/{unknown['id']}/resolve", outcome="happened")


@pytest.mark.sqlite_only("is about loading")
async def test_a_file_of_functions_alone_is_a_gateway(start, folder):
    write_config(folder, {"pythonTools": ["queue.py:greet", {"function": "neighbour:wave", "name": "bye"}]})
    sayso = await start.serve(Server(folder, {"SAYSO_ADMIN_KEY": "the-admin-key"}))

    greeted = json.loads(await call_tool(sayso, "the-admin-key", "greet", {"name": "Ana"}))["result"]
    waved = json.loads(await call_tool(sayso, "the-admin-key", "bye", {}))["result"]

    assert greeted["structuredContent"] == {"said": "Grüß Ana"}
    assert waved["content"] == [{"type": "text", "text": "o/"}]


@pytest.mark.sqlite_only("is about loading")
async def test_what_a_function_prints_stays_out_of_a_commands_result(folder, model):
    config = write_config(folder, agent_config(model, pythonTools=["queue.py:greet"]))
    model.script(calls(call("greet", name="Ana")), says("Greeted."), says("ok"))

    ran = await run_sayso("run", "--config", config, stdin=json.dumps({"messages": [user("Go")]}))
    checked = await run_sayso("check", config, "--json")

    assert json.loads(ran.stdout)["finalText"] == "Greeted." and "greeting" in ran.stderr
    assert {"name": "greet", "server": "python", "verdict": "allow"} in json.loads(checked.stdout)["tools"]


@pytest.mark.sqlite_only("fails before any run")
@pytest.mark.parametrize(
    ("entry", "content", "keys", "advice"),
    [
        ("greet", None, {}, "such as tools.py:refund"),
        ("absent.py:greet", None, {}, "there is no file"),
        ("queue.py:gret", None, {}, "Did you mean greet?"),
        ("broken.py:f", b"\nimport not_installed", {}, "broken.py:2). Install it for"),
        ("broken.py:f", b"def f(:", {}, "SyntaxError"),
        ("broken.py:f", "def f(): pass".encode("utf-16"), {}, "saved as UTF-8"),
        ("broken.py:f", b"raise SystemExit(0)", {}, "SystemExit"),
        ("workspace/t.py:f", b"def f(): pass", {"workspace": {"sandbox": "none"}}, "workspace.root"),
    ],
)
async def test_an_entry_that_cannot_be_loaded_stops_the_start(folder, model, entry, content, keys, advice):
    if content:
        (file := folder / entry.partition(":")[0]).parent.mkdir(exist_ok=True)
        file.write_bytes(content)
    config = write_config(folder, agent_config(model, pythonTools=[entry], **keys))

    finished = await run_sayso("serve", config, env={"PORT": 0, "LOG_LEVEL": "silent"})

    assert finished.code == 1 and advice in finished.stderr and "Traceback" not in finished.stderr
