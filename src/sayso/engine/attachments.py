"""Putting the bytes of uploaded files into a request, where the journal has only their ids."""

import base64
from collections.abc import Sequence
from functools import partial

from msgspec import structs
from sqlalchemy import Connection

from sayso.engine.run import Run
from sayso.messages import File, Message, Text, UserMessage
from sayso.store import files

_MAX_BYTES_PER_REQUEST = 32 * 1024 * 1024


async def messages_for(run: Run) -> Sequence[Message]:
    if not run.state.has_uploads:
        return run.state.messages
    return await run.agent.store.read(partial(_fill, messages=list(run.state.messages)))


def _fill(connection: Connection, messages: list[Message]) -> list[Message]:
    room = _MAX_BYTES_PER_REQUEST

    def filled(part: Text | File) -> Text | File:
        nonlocal room
        if isinstance(part, Text) or part.stored_id is None:
            return part
        data = files.content_of(connection, part.stored_id, for_model=True) if room > 0 else None
        if data is None:
            return Text(f"[The file {part.filename} is left out: newer files take up the room.]")
        room -= len(data)
        if part.is_text:
            return Text(f"[The user attached the file {part.filename}. Its text:]\n{data.decode()}")
        return structs.replace(part, base64=base64.b64encode(data).decode())

    newest_first = [
        UserMessage(tuple(map(filled, one.parts))) if isinstance(one, UserMessage) else one
        for one in reversed(messages)
    ]
    return newest_first[::-1]
