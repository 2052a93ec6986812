import json
import os
import resource
import socket
from contextlib import ExitStack
from pathlib import Path

import psutil
import pytest

from tests.support.commands import ALLOW_ALL, Sleeper, need_sandbox, perform, results_of, sh, start_calls
from tests.support.model import calls, says
from tests.support.waiting import eventually

MIB = 1024 * 1024
JOINED = [
    *("ls . && touch m", "ls .; touch m", "ls . | tee m", "ls . > m", "ls $(touch m)", "ls `touch m`"),
    *("V=$(touch m) ls .", "ls .\ntouch m", 'ls "$(touch m)"', "ls <(touch m)", "ls . & touch m"),
    *("ls \\'; touch m; \\'", "ls . #'\ntouch m #'", "test -v 'a[$(touch m)]'"),
]


@pytest.fixture(scope="module")
async def careful(start_shared):
    need_sandbox()
    rules = [
        {"tool": "execute_command", "action": "allow", "when": when}
        for when in (
            'args.command.startsWith("ls ")',
            'resource.matches("^(V=.* ls|test) ")',
            'args.command == "true" && args.network',
        )
    ]
    return await start_shared(workspace={}, modes={}, safety={"approval": {"rules": rules}})


@pytest.fixture(scope="module")
async def free(start_shared):
    need_sandbox()
    return await start_shared(
        {"OPENAI_API_KEY": "sk-provider-0123456789"},
        workspace={},
        safety=ALLOW_ALL | {"toolTimeout": "60s"},
    )


def made(server, name):
    return list(server.folder.glob(f"workspace/**/{name}"))


async def test_an_allow_rule_lets_no_second_command_through(careful, model):
    plain = [sh("ls -l ."), sh("ls -d 'a;b' \"c|d\" e\\&f *")]
    run = await start_calls(careful.admin, model, *plain, *map(sh, JOINED))
    approvals = await run.approvals()
    assert sorted(one["resource"] for one in approvals) == sorted(JOINED)
    for approval in approvals:
        await careful.admin.deny(approval)
    assert [one["status"] for one in await results_of(run)] == ["done", "failed", *["denied"] * len(JOINED)]
    assert made(careful, "m") == []


async def test_neither_a_rule_nor_a_grant_for_a_command_covers_it_with_network(careful, model):
    first = await start_calls(careful.admin, model, sh("echo a; echo b"))
    await careful.admin.approve(await first.approval(), remember=True)
    await first.finished()
    covered = [sh("echo a; echo b"), sh("true", network=True)]
    others = [sh("echo a; echo b", network=True), sh("ls .", network=True), sh("echo a; echo b; touch m")]
    run = await start_calls(careful.admin, model, *covered, *others, threadId=first.thread_id)
    for approval in await run.approvals():
        await careful.admin.deny(approval)
    assert [one["status"] for one in await results_of(run)] == ["done"] * 2 + ["denied"] * 3


async def test_a_grant_holds_only_in_the_same_folder_and_in_the_foreground(careful, model):
    (careful.folder / "workspace/default/admin/build").mkdir(parents=True)
    first = await start_calls(careful.admin, model, sh("rm -f *.o", cwd="build"))
    await careful.admin.approve(await first.approval(), remember=True)
    await first.finished()
    others = [sh("rm -f *.o"), sh("rm -f *.o", cwd="build", background=True)]
    run = await start_calls(
        careful.admin, model, sh("rm -f *.o", cwd="build/"), *others, threadId=first.thread_id
    )
    for approval in await run.approvals():
        await careful.admin.deny(approval)
    assert [one["status"] for one in await results_of(run)] == ["done", "denied", "denied"]


async def test_plan_mode_cannot_run_a_command_that_a_rule_allows(careful, model):
    refused = await perform(careful.admin, model, sh("ls ."), sh("touch m", background=True), mode="plan")
    assert [one["code"] for one in refused] == ["not_allowed_in_mode"] * 2
    assert "execute_command" not in json.dumps(model.requests[0]["tools"]).replace("From execute_command", "")
    assert made(careful, "m") == []


async def test_bad_input_reaches_no_approver(careful, model):
    first = await start_calls(careful.admin, model, sh("ln -s /etc out; touch file; mkdir d; ln -s d alias"))
    await careful.admin.approve(await first.approval())
    await first.finished()
    folders = ["..", "/etc", "out", "missing", "file", "alias"]
    wrong = [sh(" "), sh("echo \0"), sh("pwd", timeoutSeconds=301), sh("pwd", tail=0)]
    refused = await perform(careful.admin, model, *wrong, *(sh("pwd", cwd=one) for one in folders))
    assert [one["code"] for one in refused] == [
        *["invalid_arguments"] * 4,
        *["outside_workspace"] * 3,
        *("not_found", "invalid_path", "invalid_path"),
    ]


async def test_an_approval_survives_a_crash_and_its_command_runs_once(careful, model):
    run = await start_calls(careful.admin, model, sh("echo ran >> log; cat log", timeoutSeconds=30))
    await run.approval()
    await careful.kill_and_restart()
    approval = await run.approval()
    assert approval["preview"] == {
        "kind": "command",
        "command": "echo ran >> log; cat log",
        "cwd": ".",
        "timeoutSeconds": 30,
        "network": False,
        "background": False,
        "sandboxed": True,
    }
    assert made(careful, "log") == []
    await careful.admin.approve(approval)
    assert [one["stdout"] for one in await results_of(run)] == ["ran\n"]


async def test_a_failure_is_a_normal_result_with_the_last_lines_of_each_stream(free, model):
    await perform(free.admin, model, sh("mkdir -p a/b"))
    command = "seq 5; pwd; printf '\\033[31mno\\033[0m\\377' > /dev/stderr; exit 3"
    run = await start_calls(free.admin, model, sh(command, tail=2, cwd="/workspace/a/./b/"))
    [result], [output] = await results_of(run), await run.outputs()
    assert (output["status"], result["stderr"]) == ("succeeded", "\x1b[31mno\x1b[0m\ufffd")
    assert json.loads(model.last_results[0]) == {
        "status": "failed",
        "exitCode": 3,
        "timedOut": False,
        "truncated": True,
        "stdout": "5\n/workspace/a/b\n",
        "stderr": "no\ufffd",
        "processId": result["processId"],
    }


async def test_output_is_streamed_while_it_runs_in_order_and_without_secrets(free, model):
    wait = "until [ -e {} ]; do sleep 0.02; done".format
    command = (
        f"touch here; {wait('go-1')}; printf 'caf\\303'; {wait('go-2')}; echo oops >&2; {wait('go-3')}; "
        "printf '\\251 sk-provider-%s\\n' 0123456789"
    )
    run = await start_calls(free.admin, model, sh(command))
    async with run.stream() as stream:
        [here] = await eventually(lambda: made(free, "here"))
        pieces = []
        for step, channel in enumerate(("stdout", "stderr", "stdout"), 1):
            here.with_name(f"go-{step}").touch()
            pieces.append(await stream.until("tool_progress", channel=channel))
    assert [(one["offset"], one["text"]) for one in pieces] == [
        (0, "caf"),
        (0, "oops\n"),
        (3, "é [redacted]\n"),
    ]
    assert [one["stdout"] for one in await results_of(run)] == ["café [redacted]\n"]


async def test_a_flood_keeps_its_first_and_last_part_and_spares_watchers_and_memory(free, model):
    server = psutil.Process(free.process.pid)
    before = server.memory_info().rss
    run = await start_calls(free.admin, model, sh("echo first; yes flood | head -c 60000000; echo last"))
    async with run.stream() as stream:
        live = [one for one in await stream.rest() if one.get("channel") == "stdout"]
    assert server.memory_info().rss - before < 45 * MIB
    assert live[-1]["offset"] + len(live[-1]["text"]) == 60_000_011
    assert sum(len(one["text"]) for one in live) < 6 * MIB
    [result] = await results_of(run)
    assert result["stdout"] == "flood\n" * 199 + "last\n"

    page, pieces = {"next": 0, "hasMore": True}, []
    while page["hasMore"]:
        page = await free.admin.get(
            f"/threads/{run.thread_id}/processes/{result['processId']}/output?after={page['next']}"
        )
        pieces += page["pieces"]
    head, tail = (
        "".join(one["text"] for one in pieces if (one["position"] < 2 * MIB) == is_head)
        for is_head in (True, False)
    )
    assert head.startswith("first\n") and MIB <= len(head) < 1.1 * MIB
    assert tail.endswith("flood\nlast\n") and 4 * MIB <= len(tail) < 4.1 * MIB


async def test_whatever_a_command_does_it_ends_and_leaves_no_process(free, model):
    sleeper = Sleeper()
    tidy = f"(trap 'sleep 0.2; echo tidied; exit' TERM; {sleeper} & wait) & {sleeper}"
    endless, idle, deaf, polite, daemon = await perform(
        free.admin,
        model,
        *(sh(one, timeoutSeconds=1) for one in ("yes", str(sleeper), f"trap '' TERM; {sleeper}", tidy)),
        sh(f"(setsid {sleeper} &); echo started"),
    )
    assert sleeper.alive == []
    assert [(one["timedOut"], one["exitCode"]) for one in (endless, idle, deaf)] == [
        *[(True, 143)] * 2,
        (True, None),
    ]
    assert polite["stdout"] == "tidied\n"
    assert (daemon["status"], daemon["stdout"]) == ("done", "started\n")


async def test_commands_leave_no_pipe_open_in_the_server(free, model):
    def pipes():
        folder = Path(f"/proc/{free.process.pid}/fd")
        return {target for one in folder.iterdir() if "pipe:" in (target := os.path.realpath(one))}

    before = pipes()
    assert [one["status"] for one in await perform(free.admin, model, sh("true"), sh("ls"))] == ["done"] * 2
    await eventually(lambda: pipes() <= before)


async def test_cancelling_a_run_ends_its_command(free, model):
    sleeper = Sleeper()
    run = await start_calls(free.admin, model, sh(str(sleeper)))
    await eventually(lambda: sleeper.alive)
    await run.cancel()
    await eventually(lambda: not sleeper.alive)
    await eventually(
        lambda: free.query("SELECT 1 FROM processes WHERE run_id = ? AND ended_by = 'stop'", run.id)
    )


async def test_without_a_thread_a_command_runs_but_not_in_the_background(free, model):
    model.script(calls(sh("echo hi"), sh("echo hi", background=True)), says("Done"))
    await free.admin.invoke("Go")
    ran, refused = model.last_results
    assert json.loads(ran)["stdout"] == "hi\n"
    assert "background needs a thread" in refused
    assert "kill_process" not in model.offered


async def test_a_command_runs_while_the_server_holds_over_a_thousand_connections(free, model):
    soft, hard = resource.getrlimit(resource.RLIMIT_NOFILE)
    with ExitStack() as held:
        resource.setrlimit(resource.RLIMIT_NOFILE, (max(soft, 2048), hard))
        held.callback(resource.setrlimit, resource.RLIMIT_NOFILE, (soft, hard))
        for _ in range(1100):
            held.enter_context(socket.create_connection(("127.0.0.1", free.port)))
        await eventually(lambda: psutil.Process(free.process.pid).num_fds() > 1100)

        [result] = await perform(free.admin, model, sh("exit 3"))

    assert result["exitCode"] == 3
