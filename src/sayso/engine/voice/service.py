"""Speech to text and text to speech. Nothing of either is stored or logged."""

import io
import re

import aiohttp
import msgspec

from sayso.config.voice_settings import SpeechSettings, TranscriptionSettings, VoiceSettings
from sayso.engine.slots import Slots
from sayso.errors import RefusedError
from sayso.providers.media import EndpointError, MediaEndpoint, Received, with_options

_MAX_TRANSCRIPT_BYTES = 1024 * 1024
_MAX_SPEECH_BYTES = 32 * 1024 * 1024
# Whisper servers write what they hear besides words in brackets, such as [BLANK_AUDIO] or (wind).
_NO_WORDS = re.compile(r"(?>(?:\[[^]]*+\]|\([^)]*+\)|[^\w\[(])*)")


class _Transcript(msgspec.Struct):
    text: str


class Transcriber:
    def __init__(self, settings: TranscriptionSettings) -> None:
        self._settings = settings
        self._endpoint = MediaEndpoint(settings, "voice.stt", "/audio/transcriptions")
        self.slots = Slots("transcriptions", in_all=8, per_user=2)

    async def transcribe(self, clip: bytes) -> str:
        """Empty if nothing was said."""
        form, container = aiohttp.FormData({"model": self._settings.model}), _container_of(clip)
        if self._settings.language:
            form.add_field("language", self._settings.language)
        # Services go by the name's extension.
        form.add_field(
            "file", io.BytesIO(clip), filename=f"clip.{container}", content_type=f"audio/{container}"
        )
        reply = await self._endpoint.post(form, _MAX_TRANSCRIPT_BYTES)
        try:
            text = msgspec.json.decode(reply.data, type=_Transcript).text.strip()
        except (msgspec.DecodeError, ValueError, RecursionError):
            raise EndpointError("the reply of the endpoint in voice.stt holds no transcript") from None
        return "" if _NO_WORDS.fullmatch(text) else text


class Speaker:
    def __init__(self, settings: SpeechSettings) -> None:
        self._settings = settings
        self._endpoint = MediaEndpoint(settings, "voice.tts", "/audio/speech")
        self.slots = Slots("requests for speech", in_all=16, per_user=4)

    async def speak(self, text: str) -> Received:
        settings = self._settings
        body = {"model": settings.model, "voice": settings.voice, "input": text}
        reply = await self._endpoint.post(with_options(body, settings.provider_options), _MAX_SPEECH_BYTES)
        media_type = "audio/mpeg" if reply.media_type == "application/octet-stream" else reply.media_type
        if not (reply.data and re.fullmatch(r"audio/[a-z0-9.+-]+", media_type)):
            raise EndpointError("the reply of the endpoint in voice.tts holds no audio")
        return Received(media_type, reply.data)


class Voice:
    def __init__(self, settings: VoiceSettings) -> None:
        self.transcriber = Transcriber(settings.stt) if settings.stt else None
        self.speaker = Speaker(settings.tts) if settings.tts else None
        self.timeout = settings.timeout


def _container_of(clip: bytes) -> str:
    if clip.startswith(b"\x1a\x45\xdf\xa3"):
        return "webm"
    if clip[4:8] == b"ftyp":
        return "mp4"
    raise RefusedError("invalid", "unsupported_type", "The body must be a recording in WebM or MP4.")
