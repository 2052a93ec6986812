"""Starting, readiness and stopping."""

import asyncio
import re
import resource
import signal
import socket
import sqlite3
import sys
from contextlib import closing

import psutil
import pytest

from tests.support.model import HANG, Stream, call, calls, completes, fails, says, text
from tests.support.needs import ROOT
from tests.support.server import Server, agent_config, gated, run_sayso, write_config
from tests.support.waiting import eventually

MINIMAL = "systemPrompt: Hi\nmodel: {provider: ollama, name: m, baseUrl: 'http://127.0.0.1:1/v1'}\n"
PASSED = (200, {"status": "ok", "probe": "passed"})
FAILED = (503, {"status": "not_ready", "reason": "provider probe failed"})
WITH_A_FILE_AS_TEXT = pytest.mark.sqlite_only("its file names no database, so it would run the same again")


async def failed_start(folder, config, **env):
    """The one error that a start which cannot succeed must log."""
    if config is not None:
        write_config(folder, config)
    finished = await run_sayso("serve", "sayso.yaml", cwd=folder, env={"PORT": 0, **env})
    assert (finished.code, finished.stdout) == (1, "")
    assert not re.search(r'Traceback|File \\"', finished.stderr)
    assert len(finished.logs) == len(finished.stderr.splitlines())
    [error] = [record for record in finished.logs if record["level"] == "error"]
    return error["msg"], error["err"]["message"]


@pytest.mark.parametrize(
    ("config", "env", "cause"),
    [
        (
            MINIMAL + "agent:\n  maxStep: 3\n",
            {},
            "sayso.yaml:4: agent.maxStep: unknown key. Did you mean maxSteps?",
        ),
        (MINIMAL + "promptVars: {a: '${NOPE}'}", {}, "config references unset environment variable(s): NOPE"),
        (MINIMAL + "agent: [\n", {}, "config at sayso.yaml is not valid YAML: line 4"),
        (None, {}, "could not read config at sayso.yaml: No such file"),
        (MINIMAL, {"PORT": "http"}, "PORT is 'http'"),
        (MINIMAL, {"LOG_LEVEL": "loud"}, "LOG_LEVEL is 'loud'"),
    ],
)
@pytest.mark.usefixtures("real_exec")
@WITH_A_FILE_AS_TEXT
async def test_a_bad_config_gives_one_message_with_the_cause(tmp_path, config, env, cause):
    label, message = await failed_start(tmp_path, config, **env)

    assert label == "config load failed"
    assert cause in message


@pytest.mark.usefixtures("real_exec")
@WITH_A_FILE_AS_TEXT
async def test_a_taken_port_gives_one_message(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        port = taken.getsockname()[1]
        _, message = await failed_start(tmp_path, MINIMAL, PORT=port)

    assert f"port {port} on 127.0.0.1 is already in use" in message


@pytest.mark.parametrize(
    ("server", "cause"),
    [
        ("{name: shop, transport: stdio, command: no-such-program}", "'no-such-program' is not on PATH"),
        ("{name: shop, transport: stdio, command: sh, cwd: /no/such}", "cwd '/no/such' is not a folder"),
        ("{name: shop, transport: stdio, command: sh, args: [-c, 'exit 3']}", "it exited with code 3"),
        ("{name: shop, transport: stdio, command: sleep, args: ['60']}", "within 1000 ms"),
        ("{name: shop, transport: http, url: 'http://127.0.0.1:1/mcp'}", "nothing answers at its url"),
    ],
)
@pytest.mark.usefixtures("real_exec")
@WITH_A_FILE_AS_TEXT
async def test_an_mcp_server_that_cannot_start_gives_one_message_that_names_it(tmp_path, server, cause):
    label, message = await failed_start(
        tmp_path, f"{MINIMAL}mcpTools: [{server}]", MCP_DISCOVERY_TIMEOUT_MS=1000
    )

    assert label == "mcp registry initialization failed"
    assert re.match(r"cannot connect to MCP server 'shop' \((stdio|http)\): ", message)
    assert cause in message


@pytest.mark.usefixtures("real_exec")
@WITH_A_FILE_AS_TEXT
async def test_a_database_that_is_damaged_or_from_a_newer_version_is_refused_untouched(tmp_path):
    path = tmp_path / ".sayso" / "sayso.db"
    path.parent.mkdir()
    path.write_bytes(b"not a database" * 100)
    assert "cannot open the database" in (await failed_start(tmp_path, MINIMAL))[1]
    assert path.read_bytes() == b"not a database" * 100

    path.unlink()
    with closing(sqlite3.connect(path)) as database:
        database.executescript(
            "CREATE TABLE alembic_version (version_num); INSERT INTO alembic_version VALUES ('9999')"
        )
        assert "from a newer Sayso" in (await failed_start(tmp_path, MINIMAL))[1]
        assert database.execute("SELECT name FROM sqlite_master").fetchall() == [("alembic_version",)]


@pytest.mark.usefixtures("real_exec")
@WITH_A_FILE_AS_TEXT
async def test_config_path_and_a_dotenv_as_windows_saves_them(start, model, tmp_path):
    (folder := tmp_path / "config").mkdir()
    config = "systemPrompt: Café ${WHO}\nmodel:\n  provider: openai-compatible\n  name: m\n"
    dotenv = f"OPENAI_API_KEY=k1\nWHO=file\nOPENAI_BASE_URL={model.url}\n"
    for name, content in (("agent.yaml", config), (".env", dotenv)):
        (folder / name).write_text(content, encoding="utf-8-sig", newline="\r\n")
    sayso = await start.serve(Server(tmp_path, {"CONFIG_PATH": folder / "agent.yaml", "WHO": "environment"}))
    model.script(says("Ok"))

    await sayso.invoke("Hi")

    assert model.headers[0]["Authorization"] == "Bearer k1"
    assert model.last_messages[0]["content"] == "Café environment"
    assert [(folder / name).stat().st_mode & 0o777 for name in (".sayso", ".sayso/sayso.db")] == [
        0o700,
        0o600,
    ]
    addresses = [
        one.laddr.ip for one in psutil.Process(sayso.process.pid).net_connections() if one.status == "LISTEN"
    ]
    assert addresses == ["127.0.0.1"]


async def test_where_the_configs_folder_takes_no_data_it_goes_to_the_users(start, model, tmp_path):
    write_config(tmp_path, agent_config(model))
    (tmp_path / ".sayso").write_text("in the way")

    sayso = await start.serve(Server(tmp_path, {"XDG_DATA_HOME": tmp_path / "home"}))

    assert len(list(tmp_path.glob("home/sayso/*/audit.key"))) == 1
    assert sayso.is_on_postgres or len(list(tmp_path.glob("home/sayso/*/sayso.db"))) == 1


async def test_a_pattern_that_gates_nothing_is_reported(start, shop):
    sayso = await start(mcpTools=[shop.config()], safety=gated("refnud", "ref*"))

    warnings = [record["msg"] for record in sayso.logs if record["level"] == "warn"]
    assert warnings == ["the approval pattern 'refnud' matches no tool, so it gates nothing"]


@pytest.mark.parametrize(
    ("provider", "variable"),
    [
        ("anthropic", "ANTHROPIC_API_KEY"),
        ("openai", "OPENAI_API_KEY"),
        ("google", "GOOGLE_GENERATIVE_AI_API_KEY"),
    ],
)
async def test_a_missing_key_shows_in_ready_and_in_each_run(start, provider, variable):
    sayso = await start({variable: ""}, model={"provider": provider})

    assert await sayso.get("/ready?deep=1") == (
        503,
        {"status": "not_ready", "reason": f"{variable} is not set"},
    )
    assert (await sayso.get("/health"))[0] == 200
    error = (await sayso.invoke("Hi")).error
    assert error["code"] == "stream_error" and variable in error["message"]


async def test_callers_share_one_deep_probe_and_its_result_is_cached(start, model):
    sayso = await start(model={"temperature": 1, "maxOutputTokens": 999})
    model.script(completes("pong"))

    for shallow in ("/ready", "/ready?deep=0", "/ready?deep=true"):
        assert await sayso.get(shallow) == (200, {"status": "ok"})
    answers = await asyncio.gather(*(sayso.get("/ready?deep=1") for _ in range(10)))

    assert [*answers, await sayso.get("/ready?deep=1")] == [PASSED] * 11
    assert model.requests == [
        {"model": "fake", "messages": [{"role": "user", "content": "ping"}], "max_tokens": 16}
    ]


async def test_a_failed_probe_is_not_retried_tells_the_caller_nothing_and_expires(start, model):
    env = {"READINESS_DEEP_PROBE": 1, "READINESS_PROBE_CACHE_MS": 700, "READINESS_PROBE_TIMEOUT_MS": 500}
    sayso = await start(env)
    model.script(fails(500, "shard 7 is down"), Stream([HANG]), completes("pong"))

    assert [await sayso.get("/ready"), await sayso.get("/ready?deep=0")] == [FAILED, FAILED]
    assert len(model.requests) == 1
    for expected in (FAILED, PASSED):
        await asyncio.sleep(0.75)
        assert await sayso.get("/ready") == expected

    await eventually(lambda: len(sayso.logged("readiness deep probe failed")) >= 2)
    first, second = sayso.logged("readiness deep probe failed")
    assert "shard 7 is down" in first["error"] and "500 ms" in second["error"]
    assert model.abandoned == 1


@pytest.mark.parametrize("stop_signal", [signal.SIGTERM, signal.SIGINT])
@pytest.mark.usefixtures("real_exec")
async def test_a_stop_lets_open_requests_finish_and_takes_no_new_ones(start, model, shop, stop_signal):
    sayso = await start(mcpTools=[shop.config()])
    children = psutil.Process(sayso.process.pid).children()
    go_on = asyncio.Event()
    model.script(Stream([text("Wait"), go_on, *calls(call("lookup", order=1)).pieces]), says("Done."))
    running = asyncio.create_task(sayso.invoke("Go"))
    await eventually(lambda: model.requests)

    def refuses():
        with socket.socket() as probe:
            return probe.connect_ex(("127.0.0.1", sayso.port)) != 0

    sayso.process.send_signal(stop_signal)
    await eventually(refuses)
    go_on.set()

    assert (await running).outputs[0]["status"] == "succeeded"
    assert await sayso.process.wait() == 0
    assert sayso.logged("shutting down")[0]["signal"] == stop_signal.name
    assert children and not any(child.is_running() for child in children)
    assert {record["level"] for record in sayso.logs} == {"info"}


async def test_a_request_that_outlasts_the_drain_is_cut_and_its_call_recorded_as_unknown(start, model, shop):
    sayso = await start({"SHUTDOWN_TIMEOUT_MS": 1500}, mcpTools=[shop.config()])
    model.script(calls(call("refund", order=1, seconds=60)))

    async with sayso.streaming("Go"):
        await eventually(lambda: shop.refunds)
        assert await sayso.stop() == 0

    assert sayso.logged("shutdown wait expired")[0]["level"] == "warn"
    assert sayso.query("SELECT status FROM calls") == [("outcome_unknown",)]


async def test_nothing_blocks_the_event_loop(start, model, shop, tmp_path):
    write_config(tmp_path, agent_config(model, mcpTools=[shop.config()], safety=gated("refund")))
    watched = (sys.executable, str(ROOT / "tests" / "support" / "watched_sayso.py"))
    sayso = await start.serve(Server(tmp_path, program=watched))
    model.script(calls(call("dump", text="x", times=500_000), call("refund", order=1)), completes("Gist."))
    model.script(fails(500), says("Done."), fails(400), completes("pong"))

    resumed = await sayso.invoke((await sayso.invoke("Go " * 100_000)).approved())

    assert resumed.final and shop.refunds == [1]
    assert (await sayso.invoke("Go")).error["code"] == "stream_error"
    assert await sayso.get("/ready?deep=1") == PASSED
    assert "Blocking" not in sayso.stderr


@pytest.mark.usefixtures("real_exec")
@WITH_A_FILE_AS_TEXT
async def test_a_failed_start_says_why_even_where_errors_are_not_logged(tmp_path):
    finished = await run_sayso("serve", write_config(tmp_path, "a: ["), env={"LOG_LEVEL": "silent"})

    assert finished.code == 1 and "is not valid YAML" in finished.stderr


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux shows another process's limits")
@pytest.mark.sqlite_only("is about the process")
async def test_a_low_soft_limit_on_open_files_is_raised(start, real_exec):
    before = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (512, before[1]))
    try:
        sayso = await start()
    finally:
        resource.setrlimit(resource.RLIMIT_NOFILE, before)

    assert resource.prlimit(sayso.process.pid, resource.RLIMIT_NOFILE)[0] == min(before[1], 65_536)


async def test_mcp_servers_start_side_by_side(start, shop, tmp_path):
    """Each comes up only once the other has been started."""

    def waiting_for(own, other):
        script = f'touch {own}; until [ -e {other} ]; do sleep 0.02; done; exec "$@"'
        server = shop.config()
        command = {"command": "sh", "args": ["-c", script, "sh", server["command"], *server["args"]]}
        return server | command | {"name": own, "prefix": f"{own}_", "cwd": str(tmp_path)}

    sayso = await start(mcpTools=[waiting_for("a", "b"), waiting_for("b", "a")])

    assert sayso.logged("mcp registry ready")[0]["servers"] == 2
