"""The short form of the crash trial. `python -m benchmarks.crashes` is the long one."""

from tests.support.crash.trial import run_trial


async def test_no_promise_is_broken_by_kills_at_random_moments(tmp_path):
    print(await run_trial(tmp_path, seed=1, runs=60, kills=6))
