"""The key `voice`."""

from typing import Self

from pydantic import Field, model_validator

from sayso.config.endpoint_settings import Endpoint
from sayso.config.fields import AnyMap, KeyProblemError, Name, Seconds, Section


class TranscriptionSettings(Endpoint):
    language: Name | None = None
    """The spoken language, as a code such as `de`. Default: not sent."""


class SpeechSettings(Endpoint):
    voice: Name = "alloy"
    """The endpoint's name for the voice."""
    provider_options: AnyMap = Field(default_factory=dict)
    """Further fields for the request, such as `speed`."""


class VoiceSettings(Section):
    stt: TranscriptionSettings | None = None
    """An OpenAI-compatible `/audio/transcriptions`, for dictation."""
    tts: SpeechSettings | None = None
    """An OpenAI-compatible `/audio/speech`, for reading aloud."""
    timeout: Seconds = 120
    """How long one request may take, with its upload."""

    @model_validator(mode="after")
    def _check_one_half(self) -> Self:
        if not self.endpoints:
            raise KeyProblemError("stt", "is required unless there is tts. Give either a baseUrl and a model")
        return self

    @property
    def endpoints(self) -> list[Endpoint]:
        """Their keys are secrets."""
        return [one for one in (self.stt, self.tts) if one]
