"""The bounds on sessions, against a clock that the tests turn."""

import pytest

from sayso.server.gateway.sessions import IDLE_SECONDS, MAX_SESSIONS, MAX_SESSIONS_PER_CREDENTIAL, Sessions


class Clock:
    now = 0

    def __call__(self):
        self.now += 0.001
        return self.now


@pytest.fixture
def clock():
    return Clock()


@pytest.fixture
def sessions(clock):
    return Sessions(clock)


def test_a_credential_that_keeps_opening_sessions_loses_only_its_own_idle_ones(sessions):
    other, busy, oldest = sessions.open("other"), sessions.open("greedy"), sessions.open("greedy")
    with sessions.using(busy):
        later = [sessions.open("greedy") for _ in range(2 * MAX_SESSIONS_PER_CREDENTIAL)]

    assert sessions.find("other", other.id) is other and sessions.find("greedy", busy.id) is busy
    assert sessions.find("greedy", oldest.id) is None
    assert sum(sessions.find("greedy", one.id) is one for one in later) == MAX_SESSIONS_PER_CREDENTIAL - 1


def test_a_session_ends_when_idle_but_not_while_a_request_is_open(sessions, clock):
    idle, busy = sessions.open("key"), sessions.open("key")
    with sessions.using(busy):
        clock.now += IDLE_SECONDS + 1
        assert (sessions.find("key", idle.id), sessions.find("key", busy.id)) == (None, busy)
    assert sessions.find("key", busy.id) is busy


def test_a_full_table_refuses_until_its_sessions_are_idle(sessions, clock):
    assert all(sessions.open(f"key {number % 100}") for number in range(MAX_SESSIONS))
    assert sessions.open("late") is None
    clock.now += IDLE_SECONDS + 1
    assert sessions.open("late")
