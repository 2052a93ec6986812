"""The examples of docs/front-ends.md, run from its text. Only the server's address is replaced."""

import asyncio
import json
import secrets
from types import SimpleNamespace

from tests.manual.pages import page_named
from tests.support.api import key_of
from tests.support.front_ends import texts_of
from tests.support.model import call, calls, says
from tests.support.needs import NODE_FOLDER, node_program

USE_CHAT, HTTP_AGENT, _ = page_named("front-ends.md").blocks("js")


async def texts_after(block, sayso):
    example = block.text.replace("https://agent.example.com", sayso.url)
    words = (NODE_FOLDER / "front-end-page.mjs", example, key_of("ann"), secrets.token_hex(8))
    pipes = {"stdout": asyncio.subprocess.PIPE, "stderr": asyncio.subprocess.PIPE}
    process = await asyncio.create_subprocess_exec(node_program("node"), *words, **pipes)
    try:
        output, errors = await asyncio.wait_for(process.communicate(), 60)
    finally:
        if process.returncode is None:
            process.kill()
    assert process.returncode == 0, errors.decode()
    return texts_of(SimpleNamespace(messages=json.loads(output)))


async def test_the_hook_approves_and_answers(node, sayso, model, shop):
    question = call("ask_user", question="Which?", options=[{"label": "Red"}, {"label": "Blue"}])
    model.script(calls(call("refund", order=17)), calls(question), says("Done."))

    assert await texts_after(USE_CHAT, sayso) == ["Refund order A17.", "Done."]
    assert (shop.refunds, json.loads(model.last_results[-1])["selected"]) == ([17], ["Blue"])


async def test_the_agent_approves(node, sayso, model, shop):
    model.script(calls(call("refund", order=17)), says("Done."))

    assert ((await texts_after(HTTP_AGENT, sayso))[-1], shop.refunds) == ("Done.", [17])
