import pytest

from sayso.engine.durable.bookmarks import Bookmarks
from sayso.engine.state import RunState
from sayso.messages import user_says

EARLIER = [user_says("é" * 5000), user_says("Go on")]


def left(messages, former=None):
    bookmarks = Bookmarks()
    bookmarks.leave("thread", 1, RunState(messages), former)
    return bookmarks.take("thread")


@pytest.mark.parametrize(
    "later",
    [[*EARLIER, user_says("x" * 9000)], [user_says("A summary"), EARLIER[1]], EARLIER[:1]],
    ids=["grown", "compacted", "shorter"],
)
def test_a_bookmark_that_follows_another_has_the_size_of_a_fresh_one(later):
    assert left(later, former=left(EARLIER)).size == pytest.approx(left(later).size, abs=1)


def test_a_thread_that_grows_too_large_turn_by_turn_loses_its_bookmark():
    half = [user_says("x" * 1_100_000)]
    assert (former := left(half))
    assert left(half * 2, former) is None
