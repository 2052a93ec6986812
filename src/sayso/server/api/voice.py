"""Dictation and reading aloud. The server makes the calls, so no client needs the endpoints' keys."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine
from typing import TYPE_CHECKING, Annotated, Any, TypeVar

from fastapi import APIRouter
from msgspec import Meta
from starlette.requests import ClientDisconnect
from starlette.responses import Response

from sayso.engine.slots import BusyError, Slots
from sayso.engine.views import View
from sayso.errors import RefusedError
from sayso.server.api.exchange import Body, Exchange
from sayso.server.api.openapi import documented
from sayso.server.api.parameters import Asking
from sayso.server.body import read_or_refuse
from sayso.server.problems import problem
from sayso.server.responses import INERT, json_response

if TYPE_CHECKING:
    from sayso.engine.voice.service import Voice

T = TypeVar("T")

router = APIRouter(prefix="/voice", tags=["voice"])
_MAX_CLIP_BYTES = 25_000_000
_MAX_SPEECH_BODY_BYTES = 64 * 1024


class VoiceInfo(View, frozen=True):
    stt: bool
    tts: bool


class Transcription(View, frozen=True):
    text: str
    """Empty if nothing was said."""


class Utterance(Body):
    text: Annotated[str, Meta(max_length=4096, pattern=r"\S")]


@router.get("", **documented(VoiceInfo))
async def describe_voice(exchange: Asking) -> Response:
    """Whether dictation and reading aloud are switched on."""
    exchange.require_a_person()
    voice = exchange.services.agent.config.settings.voice
    return json_response(VoiceInfo(bool(voice and voice.stt), bool(voice and voice.tts)))


@router.post("/transcriptions", **documented(Transcription))
async def transcribe(exchange: Asking) -> Response:
    """The body is a recording in WebM or MP4. Its text goes to the caller, and nowhere else."""
    exchange.require("user")
    transcriber = _configured(_voice(exchange).transcriber, "voice.stt")

    async def answer() -> Response:
        clip = await read_or_refuse(exchange.request, _MAX_CLIP_BYTES, "The recording is over 25 MB.")
        return json_response(Transcription(await _while_wanted(exchange, transcriber.transcribe(clip))))

    return await _within_limits(exchange, transcriber.slots, answer)


@router.post("/speech", **documented(body=Utterance))
async def speak(exchange: Asking) -> Response:
    """The text as audio."""
    exchange.require("user")
    speaker = _configured(_voice(exchange).speaker, "voice.tts")

    async def answer() -> Response:
        body = await exchange.body(Utterance, _MAX_SPEECH_BODY_BYTES)
        audio = await _while_wanted(exchange, speaker.speak(body.text))
        return Response(
            audio.data, headers=INERT | {"Cache-Control": "no-store"}, media_type=audio.media_type
        )

    return await _within_limits(exchange, speaker.slots, answer)


def _voice(exchange: Exchange) -> "Voice":
    return _configured(exchange.services.agent.capabilities.voice, "voice")


def _configured(part: T | None, key: str) -> T:
    if part is None:
        raise RefusedError("conflict", "not_configured", f"The server's file has no `{key}` key.")
    return part


async def _within_limits(
    exchange: Exchange, slots: Slots, answer: Callable[[], Awaitable[Response]]
) -> Response:
    """They cover reading the body too, so that they bound the memory."""
    from sayso.providers.media import EndpointError

    seconds = _voice(exchange).timeout
    try:
        with slots.one_for(exchange.caller.tenant, exchange.caller.user):
            async with asyncio.timeout(seconds):
                return await answer()
    except BusyError as error:
        return problem(429, "busy", str(error), {"Retry-After": "1"})
    except TimeoutError:
        return problem(504, "timeout", f"No answer came within {seconds:g}s (voice.timeout).")
    except EndpointError as error:
        return problem(502, "provider_error", f"It failed, because {error}.")


async def _while_wanted(exchange: Exchange, work: Coroutine[Any, Any, T]) -> T:
    """The body has been read, so all that can still come from the client is its leaving."""
    working, leaving = asyncio.create_task(work), asyncio.ensure_future(exchange.request.receive())
    try:
        await asyncio.wait([working, leaving], return_when=asyncio.FIRST_COMPLETED)
        if not working.done():
            raise ClientDisconnect
        return working.result()
    finally:
        working.cancel()
        leaving.cancel()
