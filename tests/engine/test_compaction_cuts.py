"""Whatever the history, compaction leaves every call with its result."""

import pytest
from hypothesis import assume, given
from hypothesis import strategies as st
from msgspec import json, structs

from sayso.engine.compaction import find_cut
from sayso.engine.state import RunState
from sayso.events import CompactionFinished, ContextSize
from sayso.messages import (
    Answer,
    AssistantMessage,
    Text,
    ToolCall,
    ToolMessage,
    ToolResult,
    UserMessage,
    user_says,
)
from sayso.providers.base import build_request


def step(number, call_count):
    calls = [ToolCall(f"{number}.{index}", "call_0", "lookup", {}) for index in range(call_count)]
    answers = tuple(Answer(call, ToolResult("succeeded", "ok")) for call in calls)
    return [AssistantMessage((Text("hm"), *calls)), *([ToolMessage(answers)] if calls else [])]


@given(
    st.lists(st.none() | st.integers(0, 3), max_size=12), st.lists(st.integers(1, 30), min_size=1, max_size=3)
)
def test_no_call_is_parted_from_its_result(turns, kept_sizes):
    history = [user_says("Go")]
    for number, call_count in enumerate(turns):
        history += [user_says("And?")] if call_count is None else step(number, call_count)
    state = RunState(history)

    for keep in kept_sizes:
        before = len(state.messages)
        if cut := find_cut(state.messages, keep):
            state.apply(CompactionFinished(ContextSize(0, 0), ContextSize(0, 0), cut, user_says("Gist")))
            assert abs(before - cut - keep) <= 1
        else:
            assert before <= keep + 1
        assert build_request(state.messages).messages[-1] is history[-1]


@given(st.lists(st.none() | st.integers(0, 3), min_size=2, max_size=12), st.integers(1, 8))
def test_a_stored_compaction_stands_for_all_that_came_before_it(turns, keep):
    history = [user_says("Go")]
    for number, call_count in enumerate(turns):
        history += [user_says("Go")] if call_count is None else step(number, call_count)
    whole, resumed = RunState(history), RunState()
    assume(cut := find_cut(history, keep))
    fact = CompactionFinished(ContextSize(0, 0), ContextSize(0, 0), cut, user_says("Gist"))
    stored = json.encode(structs.replace(fact, remainder=whole.remainder_after(cut)))

    whole.apply(fact)
    resumed.apply(json.decode(stored, type=CompactionFinished))

    def place_of_request(state):
        return [
            one.parts[0] is state.request.parts[0] for one in state.messages if isinstance(one, UserMessage)
        ]

    assert whole.messages[1:] == history[cut:]
    assert vars(resumed) == vars(whole)
    assert place_of_request(resumed) == place_of_request(whole)


@pytest.mark.parametrize(
    "broken", [step(1, 2)[:1], step(1, 2)[1:], [step(1, 2)[0], step(1, 1)[1]], step(1, 1) + step(1, 1)[1:]]
)
def test_no_request_is_built_from_a_history_that_parts_them(broken):
    with pytest.raises(ValueError, match="results for"):
        build_request([user_says("Go"), *broken])
