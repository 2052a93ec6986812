"""Running commands through the model, and finding what they leave on the host."""

import secrets
import shutil
import subprocess
from functools import cache

import psutil

from tests.support.model import call, calls, says
from tests.support.needs import unavailable

ALLOW_ALL = {"approval": {"rules": [{"tool": "execute_command", "action": "allow"}]}}


@cache
def _has_sandbox():
    probe = ["bwrap", "--unshare-all", "--unshare-user", "--ro-bind", "/", "/", "--proc", "/proc", "true"]
    return bool(shutil.which("bwrap")) and subprocess.run(probe, capture_output=True).returncode == 0


def need_sandbox():
    if not _has_sandbox():
        unavailable("needs bubblewrap, and user namespaces")


def sh(command, **more):
    return call("execute_command", command=command, **more)


async def start_calls(client, model, *wanted, **body):
    model.script(calls(*wanted), says("Done"))
    return await client.start(**body)


async def results_of(run):
    """In the order of the calls: each one's `data` where it has any, or else its `output`."""
    return [one.get("data") or one["output"] for one in await run.results()]


async def perform(client, model, *wanted, **body):
    return await results_of(await start_calls(client, model, *wanted, **body))


class Sleeper:
    """A command that can be told from all others on the host, and ends by itself if a test fails."""

    def __init__(self):
        self._seconds = f"200.{secrets.randbelow(10**12)}"

    def __str__(self):
        return f"sleep {self._seconds}"

    @property
    def alive(self):
        everything = psutil.process_iter(["cmdline"])
        return [one for one in everything if one.info["cmdline"] == ["sleep", self._seconds]]
