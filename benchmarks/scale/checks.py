"""Stopping at a wrong result."""

import aiohttp

from benchmarks.contenders.base import BenchmarkError

FAILURES = (BenchmarkError, aiohttp.ClientError, TimeoutError)
"""What a request raises when it is answered wrongly, or not at all."""


def expect(is_so: object, otherwise: str) -> None:
    if not is_so:
        raise BenchmarkError(otherwise)
