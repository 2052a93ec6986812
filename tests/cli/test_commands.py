"""The command line, apart from `serve`."""

import json
import sys
from pathlib import Path

import pytest

from sayso import __version__
from tests.support.model import call, calls, completes, fails, says
from tests.support.server import agent_config, gated, run_sayso, write_config
from tests.support.waiting import free_port

BODY = '{"messages":[{"role":"user","content":"Café?"}]}'
PAUSED = "run halted waiting for tool approval (CLI is non-interactive)"


@pytest.mark.parametrize(("program", "flag"), [("sayso", "--version"), ("configurable-agent", "-v")])
async def test_the_version_is_printed_bare_under_both_names(program, flag):
    finished = await run_sayso(flag, program=[Path(sys.executable).with_name(program)])

    assert (finished.code, finished.stdout) == (0, f"{__version__}\n")


@pytest.mark.parametrize("flag", ["-h", "--help"])
async def test_help_imports_none_of_the_server(flag):
    finished = await run_sayso(flag, env={"PYTHONPROFILEIMPORTTIME": 1})

    assert finished.code == 0 and "serve" in finished.stdout
    assert "sayso.cli" in finished.stderr
    assert not any(name in finished.stderr for name in ("fastapi", "sqlalchemy", "pydantic", "aiohttp"))


@pytest.mark.parametrize("arguments", [[], ["nope"], ["serve", "--nope"], ["run"]])
async def test_a_usage_mistake_exits_2(arguments):
    finished = await run_sayso(*arguments, env={"CONFIG_PATH": "ignored.yaml"})

    assert (finished.code, finished.stdout) == (2, "")
    assert "Usage" in finished.stderr


@pytest.mark.parametrize(
    ("reply", "line"),
    [
        (says("Hel", "lo."), '{"ok":true,"finalText":"Hello.","error":null}'),
        (
            fails(401, "No."),
            '{"ok":false,"finalText":"","error":"The model provider answered HTTP 401: No."}',
        ),
        (calls(call("refund", order=1)), f'{{"ok":false,"finalText":"","error":"{PAUSED}"}}'),
    ],
)
async def test_run_prints_exactly_one_line_and_exits_0(tmp_path, model, shop, reply, line):
    model.script(reply)
    path = write_config(tmp_path, agent_config(model, mcpTools=[shop.config()], safety=gated("refund")))

    finished = await run_sayso("run", "--config", path, stdin=BODY)

    assert (finished.code, finished.stdout, shop.ledger) == (0, line + "\n", [])


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
async def test_run_reads_stdin_as_windows_writes_it_and_needs_alembic_only_once(tmp_path, model, encoding):
    model.default = says("Ok")
    path = write_config(tmp_path, agent_config(model))
    env = {"PYTHONPROFILEIMPORTTIME": 1, "MAX_REQUEST_BODY_BYTES": 1}

    first, second = [
        await run_sayso("run", "--config", path, stdin=BODY.encode(encoding), env=env) for _ in "12"
    ]

    assert [request["messages"][1]["content"] for request in model.requests] == ["Café?"] * 2
    assert "alembic" in first.stderr and "alembic" not in second.stderr


@pytest.mark.parametrize(
    ("stdin", "config", "complaint"),
    [
        ("{", "broken: [", "stdin is not valid JSON: "),
        ('{"messages":[]}', "broken: [", "stdin failed schema validation: "),
        (BODY, "broken: [", "config error (sayso.yaml): config at sayso.yaml is not valid YAML"),
        (
            BODY,
            {"mcpTools": [{"name": "x", "transport": "stdio", "command": "nope"}]},
            "configurable-agent run crashed: ",
        ),
    ],
)
async def test_run_exits_2_over_bad_input(tmp_path, model, stdin, config, complaint):
    write_config(tmp_path, config if isinstance(config, str) else agent_config(model, **config))

    finished = await run_sayso("run", "--config", "sayso.yaml", stdin=stdin, cwd=tmp_path)

    assert (finished.code, finished.stdout) == (2, "")
    assert finished.stderr.startswith(complaint)


async def test_check_lists_each_tool_with_its_verdict_and_runs_none(tmp_path, model, shop):
    model.script(completes("pong"))
    write_config(tmp_path, agent_config(model, mcpTools=[shop.config()], safety=gated("refund", "refnud")))

    finished = await run_sayso("check", cwd=tmp_path)

    rows = [line.split() for line in finished.stdout.splitlines()]
    assert finished.code == 0
    assert ["refund", "shop", "ask"] in rows and ["lookup", "shop", "allow"] in rows
    assert "'refnud' matches no tool" in finished.stdout
    assert shop.ledger == [] and not (tmp_path / ".sayso").exists()


async def test_check_reports_every_fault_and_exits_1(tmp_path, model, shop):
    model.script(fails(401, "Bad key."), completes("pong"))
    broken = {"name": "gone", "transport": "stdio", "command": "nope"}
    servers = [broken, {**broken, "name": "extra", "optional": True}, shop.config()]
    path = write_config(tmp_path, agent_config(model, model={"fallbacks": ["spare"]}, mcpTools=servers))

    finished = await run_sayso("check", path, "--json")

    report = json.loads(finished.stdout)
    assert (finished.code, report["ok"]) == (1, False)
    assert [check["status"] for check in report["checks"]] == ["ok", "fault", "ok", "fault", "warning", "ok"]
    assert "Bad key." in report["checks"][1]["detail"]
    assert (await run_sayso("check", tmp_path / "missing.yaml")).code == 1


async def test_chat_without_a_server_says_what_to_do():
    finished = await run_sayso(
        "chat", "--url", f"http://127.0.0.1:{free_port()}", env={"SAYSO_KEY": "some-key"}
    )

    assert finished.code == 2 and "sayso serve" in finished.stderr
