"""One run of a workload, checked against what should have happened."""

import aiohttp

from benchmarks.contenders.base import Answer, BenchmarkError
from benchmarks.stage import Entrant
from benchmarks.workloads import Workload
from tests.support.stream import user

_RUN_TIMEOUT = aiohttp.ClientTimeout(total=30)


async def checked_run(session: aiohttp.ClientSession, entrant: Entrant, workload: Workload) -> int:
    """Returns the number of pieces in which the server wrote its response."""
    place = f"{entrant.contender.name}, {workload.name}"
    entrant.shop.reset()
    try:
        stream, writes = await _post(session, entrant.endpoint.url, workload.name)
    except (aiohttp.ClientError, TimeoutError) as error:
        raise BenchmarkError(f"{place}: the request failed with {error!r}") from None
    expected = Answer("".join(workload.pieces), workload.tool_steps, completed=True)
    if entrant.contender.read_answer(stream) != expected:
        raise BenchmarkError(f"{place}: the answer is wrong. Its stream ends with:\n{stream[-1000:]}")
    if (executed := entrant.shop.orders("lookup")) != workload.orders:
        raise BenchmarkError(f"{place}: the MCP server looked up {executed}, not {workload.orders}.")
    return writes


async def _post(session: aiohttp.ClientSession, url: str, prompt: str) -> tuple[str, int]:
    body, writes = bytearray(), 0
    async with session.post(url, json={"messages": [user(prompt)]}, timeout=_RUN_TIMEOUT) as response:
        response.raise_for_status()
        async for data, ends_http_chunk in response.content.iter_chunks():
            body += data
            writes += ends_http_chunk
    return body.decode(), writes
