"""A request that builds on the one before it is the very one that would be built from nothing."""

from dataclasses import replace

import pytest
from hypothesis import given
from hypothesis import strategies as st

from sayso import jsontext
from sayso.config.model_settings import ModelSettings
from sayso.messages import (
    Answer,
    AssistantMessage,
    File,
    Text,
    ToolCall,
    ToolMessage,
    ToolResult,
    UserMessage,
    user_says,
)
from sayso.providers.base import build_request
from sayso.providers.chat_completions.request import request_body
from sayso.providers.errors import ModelError
from sayso.providers.imageless import without_images
from sayso.providers.memo import Memo

IMAGE = File("image/png", base64="AAAA")
MODELS = [
    ModelSettings.model_validate(
        {"provider": "openai-compatible", "name": name, "baseUrl": "http://localhost"}
    )
    for name in ("plain", "mistral")
]


def turn(kind, number):
    call = ToolCall(f"own{number}", "call_0", "lookup", {"order": number})
    result = ToolResult("succeeded", f"result {number}", files=(IMAGE,) * (number % 2))
    return {
        "user": [UserMessage((Text(f"message {number}"), IMAGE))],
        "empty": [AssistantMessage((Text(" "),))],
        "call": [AssistantMessage((call,)), ToolMessage((Answer(call, result),))],
    }[kind]


def body_of(messages, memo, model, system, has_vision):
    request = build_request(messages, system=system, memo=memo)
    request = request if has_vision else without_images(request)
    return jsontext.loads(jsontext.encode(request_body(model, request, schema_in_prompt=False)))


CHANGES = st.sampled_from(["user", "empty", "call", "call", "compact", "reword", "rewind"])


@given(
    st.lists(
        st.tuples(CHANGES, st.sampled_from(MODELS), st.sampled_from([None, "A", "B"]), st.booleans()),
        max_size=12,
    )
)
def test_whatever_happens_between_two_steps(steps):
    turns, memo = [[user_says("Go")]], Memo()
    for number, (change, *how) in enumerate(steps):
        if change == "compact":
            turns[:2] = [[user_says(f"Gist {number}")]]
        elif change == "reword":
            turns[len(turns) // 2] = turn("user", number)
        elif change == "rewind":
            turns = turns[:-1] or turns
        else:
            turns.append(turn(change, number))
        messages = [message for one in turns for message in one]

        assert body_of(messages, memo, *how) == body_of(messages, Memo(), *how)


def test_only_new_messages_are_looked_at():
    memo, looked_at, messages = Memo(), [], [user_says(str(number)) for number in range(5)]
    for length in (2, 2, 5):
        memo.fold("key", messages[:length], list, lambda _, message: looked_at.append(message))

    assert looked_at == messages


def test_a_request_that_failed_half_way_leaves_nothing_behind():
    unsendable = UserMessage((File("application/pdf", url="https://example.com/a.pdf"),))
    request = build_request([user_says("Go"), user_says("On"), unsendable])
    with pytest.raises(ModelError):
        request_body(MODELS[0], request, schema_in_prompt=False)

    body = request_body(MODELS[0], replace(request, messages=request.messages[:2]), schema_in_prompt=False)

    assert [one["content"] for one in jsontext.loads(jsontext.encode(body))["messages"]] == ["Go", "On"]
