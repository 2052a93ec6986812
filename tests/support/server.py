"""Sayso as its users have it: a process, started from a YAML file and reached over HTTP."""

import asyncio
import itertools
import json
import os
import signal
import sys
from contextlib import asynccontextmanager, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import aiohttp

from tests.support import databases
from tests.support.api import Client
from tests.support.needs import check_builds
from tests.support.stream import Invocation, user
from tests.support.waiting import eventually, free_port

SAYSO = (str(Path(sys.executable).with_name("sayso")),)
SAYSO_ON_A_SET_CLOCK = (sys.executable, str(Path(__file__).with_name("clocked_sayso.py")))
_PASSED_ON = ("HOME", "LANG", "TMPDIR", "SSL_CERT_FILE", "SSL_CERT_DIR")
_fork_servers = [None]


def clean_environment(**extra):
    """Nothing of the developer's own keys, proxies or settings reaches the process under test."""
    inherited = {name: os.environ[name] for name in _PASSED_ON if name in os.environ}
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    return {**inherited, "PATH": path, **{name: str(value) for name, value in extra.items()}}


@contextmanager
def starting_from(fork_server):
    """Within this, Sayso starts as a fork. With None, and outside pytest, it starts by a real exec."""
    _fork_servers.append(fork_server)
    try:
        yield
    finally:
        _fork_servers.pop()


async def spawn(program, *arguments, env, **options):
    forks = _fork_servers[-1]
    if forks and program in (SAYSO, SAYSO_ON_A_SET_CLOCK) and forks.suits(env):
        return await forks.spawn(program[-1], *map(str, arguments), env=env, **options)
    return await asyncio.create_subprocess_exec(*program, *map(str, arguments), env=env, **options)


def merged(base, changes):
    if not (isinstance(base, dict) and isinstance(changes, dict)):
        return changes
    return {**base, **{key: merged(base.get(key), value) for key, value in changes.items()}}


def agent_config(fake_model, **changes):
    model = {"provider": "openai-compatible", "name": "fake", "baseUrl": fake_model.url}
    return merged({"systemPrompt": "Be brief.", "model": model}, changes)


def gated(*patterns, **approval):
    return {"approval": {"mode": "selected", "tools": list(patterns), **approval}}


def write_config(folder, config):
    """JSON is YAML, so a dict will do."""
    path = folder / "sayso.yaml"
    if isinstance(config, dict) and (url := databases.url_for(folder)):
        config = merged({"storage": {"url": url}}, config)
    path.write_text(config if isinstance(config, str) else json.dumps(config, indent=2, ensure_ascii=False))
    return path


@dataclass
class Finished:
    code: int
    stdout: str
    stderr: str

    @property
    def logs(self):
        return [json.loads(line) for line in self.stderr.splitlines() if line.startswith("{")]


async def run_sayso(*arguments, stdin=b"", env=None, cwd=None, program=SAYSO):
    process = await spawn(
        program,
        *arguments,
        stdin=asyncio.subprocess.PIPE,
        stdout=asyncio.subprocess.PIPE,
        stderr=asyncio.subprocess.PIPE,
        env=clean_environment(**(env or {})),
        cwd=cwd,
    )
    try:
        out, err = await asyncio.wait_for(
            process.communicate(stdin if isinstance(stdin, bytes) else stdin.encode()), 90
        )
    finally:
        with suppress(ProcessLookupError):
            process.kill()
    check_builds((out + err).decode())
    return Finished(process.returncode, out.decode(), err.decode())


class Server:
    def __init__(self, folder, env=None, program=SAYSO, arguments=()):
        """Serves `folder/sayso.yaml`, from within that folder."""
        self.folder = folder
        self.env = {"PORT": free_port(), **(env or {})}
        self.process = None
        self._command = (program, "serve", *arguments)
        self._starts = itertools.count()

    async def start(self, timeout=60):
        self._output = self.folder / f"serve-{id(self)}-{next(self._starts)}"
        with (
            self._output.with_suffix(".out").open("w") as out,
            self._output.with_suffix(".err").open("w") as err,
        ):
            self.process = await spawn(
                *self._command,
                stdin=asyncio.subprocess.DEVNULL,
                stdout=out,
                stderr=err,
                env=clean_environment(**self.env),
                cwd=self.folder,
            )
        await eventually(
            lambda: self.logged("configurable-agent listening") or self.process.returncode is not None,
            timeout,
        )
        check_builds(self.stderr)
        assert self.process.returncode is None, self.stderr
        self.port = self.logged("configurable-agent listening")[0]["port"]
        self.url = f"http://127.0.0.1:{self.port}"
        return self

    async def stop(self, stop_signal=signal.SIGTERM):
        if self.process and self.process.returncode is None:
            self.process.send_signal(stop_signal)
            try:
                await asyncio.wait_for(self.process.wait(), 30)
            finally:
                with suppress(ProcessLookupError):
                    self.process.kill()
        return self.process and self.process.returncode

    async def kill_and_restart(self):
        await self.stop(signal.SIGKILL)
        await self.start()

    @property
    def stdout(self):
        return self._output.with_suffix(".out").read_text()

    @property
    def stderr(self):
        return self._output.with_suffix(".err").read_text()

    @property
    def logs(self):
        """Fails on any line that is not JSON."""
        return [json.loads(line) for line in self.stderr.split("\n")[:-1]]

    def logged(self, message):
        lines = (line for line in self.stderr.split("\n")[:-1] if line.startswith("{"))
        return [record for record in map(json.loads, lines) if message in record["msg"]]

    @property
    def admin(self):
        """A client of /api/v1 with the admin key that the server was given, or else generated."""
        given = self.env.get("SAYSO_ADMIN_KEY")
        return self.client(given or (self.folder / ".sayso" / "admin.key").read_text().strip())

    def client(self, key):
        return Client(self, key)

    @property
    def database_path(self):
        return self.folder / ".sayso" / "sayso.db"

    def query(self, statement, *parameters):
        return databases.query(self.folder, self.database_path, statement, *parameters)

    @property
    def stored_bytes(self):
        return databases.all_bytes(self.folder, self.database_path)

    def kept_waiting(self):
        """Within this, another process has the turn to write."""
        return databases.turn_taken(self.folder, self.database_path)

    def unable_to_commit(self):
        return databases.read_only(self.folder) if self.is_on_postgres else self.kept_waiting()

    @property
    def is_on_postgres(self):
        return databases.is_on_postgres(self.folder)

    @asynccontextmanager
    async def open(self, method, path, **options):
        """A response that has not been read yet. Leaving the block closes the connection."""
        async with (
            aiohttp.ClientSession(timeout=aiohttp.ClientTimeout(total=90), read_bufsize=2**24) as session,
            session.request(method, self.url + path, **options) as response,
        ):
            yield response

    async def request(self, method, path, **options):
        async with self.open(method, path, **options) as response:
            await response.read()
            return response

    async def get(self, path):
        response = await self.request("GET", path)
        return response.status, await response.json()

    def streaming(self, messages):
        return self.open("POST", "/invoke", json={"messages": _as_messages(messages)})

    async def invoke(self, messages, headers=None, **body):
        messages = _as_messages(messages)
        response = await self.request("POST", "/invoke", json={"messages": messages, **body}, headers=headers)
        assert response.status == 200, await response.text()
        return Invocation(messages, response.headers, await response.text("utf-8"))


def _as_messages(messages):
    return [user(messages)] if isinstance(messages, str) else messages
