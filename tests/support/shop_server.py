"""A real MCP server, on the official SDK, that writes each call to a ledger before it acts."""

import asyncio
import gc
import json
import os
import sys
from pathlib import Path

# The tests start this for most servers, and collecting takes a fifth of the SDK's import.
gc.disable()
from mcp.server import MCPServer  # noqa: E402
from mcp.server.mcpserver import Context  # noqa: E402
from mcp.server.mcpserver.exceptions import ToolError  # noqa: E402

gc.freeze()
gc.enable()

LEDGER = Path(sys.argv[1])
shop = MCPServer("shop", log_level="CRITICAL")


def record(tool, **arguments):
    with LEDGER.open("a") as ledger:
        ledger.write(json.dumps({"tool": tool, **arguments}) + "\n")


async def linger(seconds, order):
    try:
        await asyncio.sleep(seconds)
    except asyncio.CancelledError:
        record("cancelled", order=order)
        raise


@shop.tool()
async def lookup(order: int, seconds: float = 0) -> str:
    """Look an order up."""
    record("lookup", order=order)
    await linger(seconds, order)
    if order < 0:
        raise ToolError(f"order {order} is locked")
    return f"Order {order} is paid."


@shop.tool()
async def refund(ctx: Context, order: int, cents: int = 100, seconds: float = 0, crash: bool = False) -> str:
    """Pay an order back."""
    record("refund", order=order, cents=cents, key=ctx.request_context.meta["sayso/idempotencyKey"])
    if crash:
        os._exit(1)
    await linger(seconds, order)
    return f"Refunded {cents} cents on order {order}."


@shop.tool()
async def void(order: int, cents: int = 100) -> str:
    """Void an order."""
    record("void", order=order)
    return f"Voided order {order}."


@shop.tool(structured_output=False)
async def dump(text: str, times: int = 1, fail: bool = False) -> str:
    """Repeat a text."""
    if fail:
        raise ToolError(text * times)
    return text * times


@shop.tool()
async def environment() -> str:
    """The server's environment and working folder."""
    return json.dumps({"env": dict(os.environ), "cwd": str(Path.cwd()), "pid": os.getpid()})


if __name__ == "__main__":
    if sys.argv[2:]:
        shop.run("streamable-http", host="127.0.0.1", port=int(sys.argv[2]))
    else:
        shop.run()
