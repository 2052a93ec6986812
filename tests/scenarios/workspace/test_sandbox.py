import json
import os
import shutil
import sys
from pathlib import Path

import pytest

from tests.support.api import key, key_of
from tests.support.commands import ALLOW_ALL, Sleeper, need_sandbox, perform, results_of, sh, start_calls
from tests.support.model import says
from tests.support.needs import unavailable
from tests.support.server import Server, agent_config, run_sayso, write_config

PROVIDER_KEY, FILE_SECRET = "sk-provider-0123456789", "kept-in-the-env-file"


@pytest.fixture(scope="module")
async def box(start_shared, shared_model, tmp_path_factory):
    """The worst case: the folder with all of the server's own files is mounted."""
    need_sandbox()
    folder, kit = tmp_path_factory.mktemp("agent"), tmp_path_factory.mktemp("kit")
    (folder / ".env").write_text(f"FILE_SECRET={FILE_SECRET}\n")
    (folder / ".env.local").write_text("")
    (folder / "notes.txt").write_text("for everybody")
    (kit / "bin").mkdir()
    (kit / "credentials").write_text("not a part of it")
    (kit / "bin" / "greet").write_text("#!/bin/sh\necho hello\n")
    (kit / "bin" / "greet").chmod(0o755)
    workspace = {
        "mounts": [str(folder)],
        "programs": [sys.executable, str(kit / "bin" / "greet"), "node"],
        "env": {"GREETING": "grüezi"},
        "limits": {"memoryMb": 256, "processes": 24, "tempMb": 2},
    }
    config = agent_config(
        shared_model,
        workspace=workspace,
        safety=ALLOW_ALL,
        auth={"keys": [key("uma", "user")]},
    )
    write_config(folder, config)
    server = await start_shared.serve(Server(folder, {"OPENAI_API_KEY": PROVIDER_KEY}))
    server.kit = kit
    return server


async def test_a_command_finds_no_secret_in_files_variables_or_processes(box, model):
    await perform(box.client(key_of("uma")), model, sh("echo private > of-uma"))
    assert len(list(box.folder.glob("workspace/**/of-uma"))) == 1
    own = [".sayso/admin.key", ".sayso/sayso.db", ".env", ".env.local", "sayso.yaml", "workspace"]
    paths = [*(box.folder / name for name in own), "/etc/shadow", box.kit / "credentials"]
    # Python 3.15 complains that the checkout, to which an editable install points, is not in the sandbox.
    imports = "python -c 'import pytest' 2>/dev/null"
    # In hex, or redaction would hide a leak from this test.
    unseen, variables, allowed, pids, descriptors, rights = await perform(
        box.admin,
        model,
        sh(f"ls -d {' '.join(map(str, paths))}; find /tmp /workspace -name of-uma"),
        sh("(env; cat /proc/[0-9]*/environ /proc/[0-9]*/cmdline) | od -An -v -tx1 | tr -d ' \\n'"),
        sh(f"cat {box.folder}/notes.txt; echo; greet; echo $GREETING; {imports} || echo no; cat"),
        sh("echo /proc/[0-9]*"),
        sh("ls /proc/self/fd"),
        sh("grep CapEff /proc/self/status; unshare --user true"),
    )
    assert unseen["stdout"] == ""
    assert unseen["stderr"].count("No such file") == len(paths)
    seen = bytes.fromhex(variables["stdout"]).decode()
    assert "GREETING" in seen and not variables["truncated"]
    admin_key = (box.folder / ".sayso" / "admin.key").read_text().strip()
    assert [one for one in (PROVIDER_KEY, FILE_SECRET, admin_key, "\nPORT=") if one in seen] == []
    assert (allowed["stdout"], allowed["stderr"]) == ("for everybody\nhello\ngrüezi\n", "")
    assert pids["stdout"].split() == ["/proc/1", "/proc/2"]
    assert descriptors["stdout"].split() == ["0", "1", "2", "3"]
    assert rights["stdout"].split() == ["CapEff:", "0" * 16] and rights["exitCode"] != 0


async def test_only_the_workspace_and_a_small_private_temp_folder_can_be_written(box, model):
    places = ["/", "/usr", "/etc", "/dev", "/workspace", "/tmp"]
    writable, kernel, notes, full = await perform(
        box.admin,
        model,
        sh(f"for d in {' '.join(places)}; do touch $d/left && rm $d/left && echo $d; done; touch /tmp/left"),
        sh("find /proc -type f -writable"),
        sh(f"echo changed > {box.folder}/notes.txt"),
        sh("head -c 3000000 /dev/zero > /tmp/big"),
    )
    assert writable["stdout"].split() == ["/workspace", "/tmp"]
    assert kernel["stdout"] == ""
    assert "Read-only" in notes["stderr"]
    assert "No space left" in full["stderr"]
    [later] = await perform(box.admin, model, sh("ls /tmp/left"))
    assert "No such file" in later["stderr"]


async def test_the_server_is_reached_only_with_approved_network(box, model):
    fetch = f"import urllib.request as u; print(u.urlopen('{box.url}/health').status)"
    run = await start_calls(
        box.admin, model, sh(f'python -c "{fetch}"'), sh(f'python -c "{fetch}"', network=True)
    )
    approval = await run.approval()
    assert approval["preview"]["network"] is True
    await box.admin.approve(approval)
    cut_off, connected = await results_of(run)
    assert "Connection refused" in cut_off["stderr"]
    assert connected["stdout"] == "200\n"


async def test_memory_and_processes_are_capped(box, model):
    sleeper, hold = Sleeper(), "python -c 'import time; x = b\"x\" * 100_000_000; time.sleep(20)'"
    spawn = f"import subprocess as s; [p.wait() for p in [s.Popen('{sleeper}'.split()) for _ in range(40)]]"
    at_once, together, many = await perform(
        box.admin,
        model,
        sh("python -c 'b\"x\" * 300_000_000'"),
        sh(f"{hold} & {hold} & {hold} & wait"),
        sh(f'python -c "{spawn}"', timeoutSeconds=20),
    )
    assert at_once["stackTrace"]["error"] == "MemoryError"
    assert (together["status"], together["endedBy"]) == ("failed", "memory")
    # The kernel refuses the fork, except to root.
    assert many["endedBy"] == "processes" or (os.geteuid() and "BlockingIOError" in many["stderr"])
    assert sleeper.alive == []
    assert "workspace.limits.memoryMb" in model.last_results[1]


async def test_node_runs_under_the_memory_cap(box, model):
    if not shutil.which("node"):
        unavailable("needs Node")
    [result] = await perform(box.admin, model, sh("node -p '6 * 7'"))
    assert result["stdout"] == "42\n"


async def test_a_test_report_is_read_but_never_through_a_link(box, model, tmp_path):
    (outside := tmp_path / "report.tap").write_text("1..1\nok 1 - from the host\n")
    real, linked, fifo = await perform(
        box.admin,
        model,
        sh("printf '1..2\\nok 1 - adds\\nnot ok 2 - divides\\n' > $SAYSO_TEST_REPORT; exit 1"),
        sh(f"ln -s {outside} $SAYSO_TEST_REPORT"),
        sh("mkfifo $SAYSO_TEST_REPORT"),
    )
    assert (real["tests"]["passed"], real["tests"]["failed"]) == (1, 1)
    assert [case["name"] for case in json.loads(model.last_results[0])["tests"]["cases"]] == ["divides"]
    assert [(one["exitCode"], one["tests"]) for one in (linked, fifo)] == [(0, None)] * 2


async def test_without_a_sandbox_a_command_is_refused_before_anybody_is_asked(start, model, tmp_path):
    server = await start({"PATH": tmp_path}, workspace={})
    run = await start_calls(server.admin, model, sh("touch m"))
    [refused] = await results_of(run)
    assert refused["code"] == "no_sandbox"
    assert "workspace.sandbox: none" in refused["content"]
    assert await server.admin.items("/approvals") == []
    assert list(server.folder.glob("workspace/**/m")) == []


async def test_check_gives_the_reason_of_a_bubblewrap_that_fails(model, tmp_path):
    need_sandbox()
    (broken := tmp_path / "bwrap").write_text("#!/bin/sh\necho 'No permission for a namespace' >&2; exit 1\n")
    broken.chmod(0o755)
    write_config(tmp_path, agent_config(model, workspace={}))
    model.script(says("Hello"))
    checked = await run_sayso("check", cwd=tmp_path, env={"PATH": tmp_path})
    assert "No permission for a namespace" in " ".join((checked.stdout + checked.stderr).split())


async def test_the_opt_out_is_labelled_and_still_hides_variables_and_leaves_nothing(start, model):
    server = await start({"OPENAI_API_KEY": PROVIDER_KEY}, workspace={"sandbox": "none"})
    sleeper = Sleeper()
    run = await start_calls(server.admin, model, sh(f'{sleeper} & echo "$OPENAI_API_KEY" $TMPDIR $PWD'))
    approval = await run.approval()
    assert approval["preview"]["sandboxed"] is False
    await server.admin.approve(approval)
    [result] = await results_of(run)
    temp, cwd = map(Path, result["stdout"].split())
    assert cwd.is_relative_to(server.folder.resolve() / "workspace")
    assert result["sandboxed"] is json.loads(model.last_results[0])["sandboxed"] is False
    assert sleeper.alive == [] and not temp.exists()
