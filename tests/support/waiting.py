"""Waiting for an effect, instead of sleeping and hoping."""

import asyncio
import socket
from contextlib import suppress


async def eventually(condition, timeout=30):
    async with asyncio.timeout(timeout):
        while not (value := condition()):
            await asyncio.sleep(0.02)
    return value


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


async def until_listening(port):
    def accepts():
        with suppress(OSError), socket.create_connection(("127.0.0.1", port), timeout=1):
            return True

    await eventually(accepts)
