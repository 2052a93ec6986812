"""The gateway against the official conformance suite and the official TypeScript client."""

import json
import sys

import pytest
from aiohttp import web

from tests.support.api import key, key_of
from tests.support.gateway import HANDSHAKE, MODERN, text_of
from tests.support.needs import NODE_FOLDER, ROOT, node_program
from tests.support.server import run_sayso
from tests.support.waiting import free_port

AUTH = {"keys": [key("bot", "mcp")]}
_HOP_BY_HOP = ("connection", "content-length", "transfer-encoding")
IN_BOTH_ERAS = {
    "tools-list",
    "tools-call-simple-text",
    "tools-call-image",
    "tools-call-audio",
    "tools-call-embedded-resource",
    "tools-call-mixed-content",
    "tools-call-error",
    "tools-call-with-progress",
    "json-schema-2020-12",
    "server-sse-multiple-streams",
    "dns-rebinding-protection",
}
# The other scenarios are of resources, prompts, logging, completion, sampling, elicitation and extensions.
SCENARIOS = {
    HANDSHAKE: IN_BOTH_ERAS | {"server-initialize", "server-session-lifecycle", "ping"},
    MODERN: IN_BOTH_ERAS
    | {"server-stateless", "caching", "http-header-validation", "http-custom-header-server-validation"},
}
# Within those, the checks that need prompts, resources, or a tool that asks its client for sampling.
NOT_ADVERTISED = {
    "sep-2549-prompts-list-caching-hints",
    "sep-2549-resources-list-caching-hints",
    "sep-2549-resources-templates-list-caching-hints",
    "sep-2575-server-rejects-undeclared-capability",
    "sep-2575-missing-capability-http-400",
}


def stdio(name, command, *args):
    return {"name": name, "transport": "stdio", "command": command, "args": list(map(str, args))}


@pytest.fixture(scope="module")
async def keyed_url(start_gateway):
    """The suite cannot send a credential, so a proxy adds one."""
    node_program("conformance")
    fixture = stdio("fixture", sys.executable, ROOT / "tests" / "support" / "conformance_server.py")
    sayso = await start_gateway(mcpTools=[fixture], auth=AUTH)

    def passed_on(headers):
        return [(name, value) for name, value in headers.items() if name.lower() not in _HOP_BY_HOP]

    async def forward(request):
        headers = [*passed_on(request.headers), ("Authorization", f"Bearer {key_of('bot')}")]
        async with sayso.open(request.method, "/mcp", data=await request.read(), headers=headers) as answer:
            response = web.StreamResponse(status=answer.status, headers=passed_on(answer.headers))
            await response.prepare(request)
            async for piece in answer.content.iter_any():
                await response.write(piece)
            return response

    runner, port = web.ServerRunner(web.Server(forward, handler_cancellation=True)), free_port()
    await runner.setup()
    await web.TCPSite(runner, "127.0.0.1", port).start()
    yield f"http://127.0.0.1:{port}/mcp"
    await runner.cleanup()


async def run_node(*arguments):
    return await run_sayso(*arguments, program=(node_program("node"),))


@pytest.mark.parametrize("era", [HANDSHAKE, MODERN])
async def test_the_conformance_suite_passes_for_all_that_is_advertised(keyed_url, tmp_path, era):
    options = ("--url", keyed_url, "--suite", "all", "--spec-version", era, "--output-dir", tmp_path)
    finished = await run_node(node_program("conformance"), "server", *options)

    for scenario in SCENARIOS[era]:
        reports = list(tmp_path.glob(f"server-{scenario}-2*/checks.json"))
        assert len(reports) == 1, (scenario, finished.stderr)
        checks = [one for one in json.loads(reports[0].read_text()) if one["id"] not in NOT_ADVERTISED]
        assert [one for one in checks if one["status"] in ("FAILURE", "WARNING")] == [], scenario
        assert any(one["status"] == "SUCCESS" for one in checks), scenario


async def test_the_typescript_client_calls_server_everything(start_gateway):
    everything = stdio("everything", node_program("node"), node_program("mcp-server-everything"))
    sayso = await start_gateway(mcpTools=[everything], auth=AUTH)

    finished = await run_node(NODE_FOLDER / "gateway-client.mjs", f"{sayso.url}/mcp", key_of("bot"))

    assert finished.code == 0, finished.stderr
    seen = json.loads(finished.stdout)
    assert {"echo", "get-sum"} <= set(seen["tools"])
    assert text_of(seen["sum"]) == "The sum of 2 and 3 is 5."
    assert seen["weather"]["structuredContent"] == json.loads(text_of(seen["weather"]))
    assert seen["progress"][:2] == [1, 2]
