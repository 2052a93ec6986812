"""The keys that describe a model."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, GetJsonSchemaHandler, model_validator
from pydantic_core import CoreSchema

from sayso.config.fields import AnyMap, KeyProblemError, Name, Number, PositiveCount, Seconds, Section, Url

Provider = Literal[
    "anthropic",
    "openai",
    "google",
    "azure",
    "bedrock",
    "ollama",
    "openai-compatible",
    "local",
    "scripted",
    "auto",
]


class Prices(Section):
    """In dollars for a million tokens."""

    input: Annotated[Number, Field(ge=0)]
    """For a million tokens of prompt."""
    output: Annotated[Number, Field(ge=0)]
    """For a million tokens of reply."""
    cached_input: Annotated[Number, Field(ge=0)] | None = None
    """For a million tokens of prompt that the provider had cached. Default: `input`."""


class ModelSettings(Section):
    provider: Provider
    """Who serves the model, where `auto` takes the first that is at hand."""
    name: Name = ""
    """The provider's name for the model, which all but `local`, `scripted` and `auto` require."""
    base_url: Url | None = None
    """The API's URL, with its version segment. Default: the provider's."""
    temperature: Annotated[Number, Field(ge=0, le=2)] | None = None
    """How freely the model picks its tokens. Default: not sent."""
    top_p: Annotated[Number, Field(ge=0, le=1)] | None = None
    """The share of likeliest tokens that it picks from. Default: not sent."""
    max_output_tokens: PositiveCount | None = None
    """The longest reply. Default: the provider's."""
    context_window: PositiveCount | None = None
    """The tokens that the model can take, so that Sayso compacts before a prompt outgrows them.
    Default: unknown."""
    idle_timeout: Seconds = 300
    """How long the model may send nothing."""
    provider_options: AnyMap = Field(default_factory=dict)
    """Further settings, passed to the provider."""
    script: Name | None = None
    """The script that `scripted` plays and `auto` falls back on, as a path relative to this file."""
    threads: Annotated[PositiveCount, Field(le=512)] | None = None
    """How many threads `local` computes with. Default: one for each core."""
    prices: Prices | None = None
    """What the model costs in dollars, for cost limits. Default: from the `genai-prices` package."""
    vision: bool = True
    """With `false`, the model gets a note in place of each image."""

    @model_validator(mode="after")
    def _check_provider_keys(self) -> Self:
        if not self.name and self.provider not in ("local", "scripted", "auto"):
            raise KeyProblemError("name", "is required")
        if self.name and self.provider == "auto":
            raise KeyProblemError("name", "cannot be set with provider auto, which picks the model itself")
        if self.base_url and self.provider == "auto":
            raise KeyProblemError("baseUrl", "cannot be set with provider auto. Name the provider instead")
        if self.provider == "azure" and not self.base_url:
            raise KeyProblemError("baseUrl", "is required: https://<resource>.openai.azure.com/openai")
        if self.provider == "scripted" and not self.script:
            raise KeyProblemError("script", "is required: the path of the script to play")
        if self.script and self.provider not in ("scripted", "auto"):
            raise KeyProblemError("script", "is only for the providers scripted and auto")
        if self.threads and self.provider not in ("local", "auto"):
            raise KeyProblemError("threads", "is only for the providers local and auto")
        if self.context_window and (self.max_output_tokens or 0) >= self.context_window:
            raise KeyProblemError("maxOutputTokens", "must be less than contextWindow")
        return self


class _OrName:
    """Tells the file's schema of the short form that `model_names.py` completes."""

    def __get_pydantic_json_schema__(
        self, schema: CoreSchema, handler: GetJsonSchemaHandler
    ) -> dict[str, Any]:
        return {"anyOf": [{"type": "string", "minLength": 1}, handler(schema)]}


SecondModel = Annotated[ModelSettings, _OrName()]


class MainModelSettings(ModelSettings):
    fallbacks: list[SecondModel] = Field(default_factory=list)
    """Models to ask in turn when this one has failed."""
