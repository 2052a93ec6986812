"""Make console.png from the real console and the example's shop, with a scripted model: `make screenshot`."""

import asyncio
import sys
from contextlib import AsyncExitStack
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.async_api import expect

from tests.support.browser import Tab, chromium, signed_in
from tests.support.example import copy_example
from tests.support.model import FakeModel, call, calls, says
from tests.support.server import Server, agent_config, gated, write_config

RULE = {
    "name": "refunds over $20",
    "tool": "refund_order",
    "when": "args.amount > 20",
    "action": "ask",
    "resource": "args.order_id",
}
SHOP = {"name": "shop", "transport": "stdio", "command": sys.executable, "args": ["shop.py"]}
EARLIER = ("What is our returns window?", "Is anything left to refund on B42?")


async def main() -> None:
    async with AsyncExitStack() as stack:
        folder = copy_example(Path(stack.enter_context(TemporaryDirectory())))
        stack.push_async_callback((model := await FakeModel().start()).stop)
        settings = {
            "model": {"name": "scripted", "contextWindow": 16_000},
            "mcpTools": [SHOP],
            "safety": gated(rules=[RULE]),
        }
        write_config(folder, agent_config(model, **settings))
        stack.push_async_callback((server := Server(folder)).stop)
        await server.start()
        for question in EARLIER:
            model.script(says("Answered."))
            await (await server.admin.start(question)).finished()

        refund = call("refund_order", order_id="A17", amount=89, reason="The zip broke after a week")
        finding = "Order **A17** is a rain jacket, and all of its $89.00 can be refunded."
        model.script(
            calls(call("lookup_order", order_id="A17")), calls(refund, preface=finding, tokens=(1900, 60))
        )
        browser = await stack.enter_async_context(chromium())
        key = (folder / ".sayso" / "admin.key").read_text().strip()
        context = await signed_in(
            browser, server.url, key, viewport={"width": 1200, "height": 780}, device_scale_factor=2
        )
        tab = await (await Tab.open(context, server.url)).go()
        await tab.say("The zip on order A17 broke. Please refund it in full.")
        await expect(tab.button("Approve once")).to_be_enabled()
        await tab.composer.blur()
        await tab.page.screenshot(path=Path(__file__).with_name("console.png"))


if __name__ == "__main__":
    asyncio.run(main())
