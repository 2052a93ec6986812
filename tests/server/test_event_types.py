from itertools import permutations
from typing import get_args

import msgspec
import pytest

from sayso.server.api.event_types import ServerEvent

KINDS = get_args(ServerEvent)


def test_no_event_matches_the_class_of_another():
    assert [pair for pair in permutations(KINDS, 2) if issubclass(*pair)] == []


@pytest.mark.parametrize("kind", KINDS)
def test_an_event_tells_its_type_as_it_is_sent(kind):
    event = kind(**dict.fromkeys(kind.__struct_fields__))
    sent = msgspec.json.encode(event)

    assert sent.startswith(f'{{"type":"{event.type}",'.encode()) and sent.count(b'"type"') == 1
    with pytest.raises(AttributeError):
        event.type = "other"
