"""However the network cuts a stream, the same events and the same reply come out."""

import itertools
import json

from hypothesis import given
from hypothesis import strategies as st

from sayso import sse
from sayso.events import TextStreamed
from sayso.messages import ToolCall, text_of
from sayso.providers.chat_completions.assembly import Assembly
from sayso.providers.chat_completions.chunks import read_chunk
from sayso.providers.offer import NO_TOOLS
from tests.support.model import delta, finish, fragment, frame, text

awkward = st.text(st.sampled_from('a é猫🍋\n\r\u2028\x85"\\\0:'), max_size=12)


class Recorder(list):
    show = list.append


def read(pieces):
    splitter, assembly = sse.EventSplitter(), Assembly(NO_TOOLS, events := Recorder())
    for event in itertools.chain.from_iterable(map(splitter.feed, pieces)):
        if payload := sse.field(event):
            assembly.add(read_chunk(payload))
    return events, assembly.finish().message


def cut(whole, data):
    points = sorted(data.draw(st.lists(st.integers(0, len(whole)), max_size=30)))
    return [whole[start:end] for start, end in itertools.pairwise([0, *points, len(whole)])]


def calls_in(message):
    return [(part.provider_id, part.name, part.input) for part in message.parts if isinstance(part, ToolCall)]


@given(st.lists(awkward, max_size=4), awkward, st.sampled_from([b"\n", b"\r\n", b"\r"]), st.data())
def test_cutting_the_bytes_changes_nothing(texts, argument, line_end, data):
    made = fragment("save", json.dumps({"text": argument}, ensure_ascii=False), index=0, id="a")
    chunks = [delta(reasoning=argument), *map(text, texts), made, finish("stop")]
    plain = b"".join(map(frame, chunks))
    dressed = b"".join(b": ping\n\nid: 1\n" + frame(chunk) for chunk in chunks).replace(b"\n", line_end)

    events, message = read(cut(dressed, data))

    assert events == read([plain])[0]
    assert (text_of(message), calls_in(message)) == ("".join(texts), [("a", "save", {"text": argument})])


@given(awkward, st.data())
def test_cutting_text_and_arguments_even_inside_a_surrogate_pair_changes_nothing(content, data):
    def code_units(whole):
        return "".join(char if char != "🍋" else "\ud83c\udf4b" for char in whole)

    arguments = cut(code_units(json.dumps({"text": content}, ensure_ascii=False)), data)
    chunks = [
        *map(text, cut(code_units(content), data)),
        fragment("save", "", index=0, id="a"),
        *(fragment(arguments=piece, index=0) for piece in arguments),
    ]

    events, message = read(map(frame, chunks))

    assert "".join(event.text for event in events if isinstance(event, TextStreamed)) == content
    assert (text_of(message), calls_in(message)) == (content, [("a", "save", {"text": content})])
