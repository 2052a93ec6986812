"""The key `embeddings`."""

from typing import Annotated, Self

from pydantic import Field, model_validator

from sayso.config.endpoint_settings import Endpoint
from sayso.config.fields import KeyProblemError, Name, Number, Section, Url


class EmbeddingSettings(Section):
    model: Name = "Xenova/all-MiniLM-L6-v2"
    """A model that `fastembed` knows, an ONNX model on Hugging Face with mean pooling, or the endpoint's
    name for one."""
    path: Name | None = None
    """A folder with the local model's files, in place of a download."""
    base_url: Url | None = None
    """An OpenAI-compatible endpoint, which gets the text of every message, title and document.
    Default: a local model."""
    api_key: Name | None = None
    """Sent to that endpoint as a bearer token."""
    min_similarity: Annotated[Number, Field(ge=-1, le=1)] = 0.3
    """The cosine below which a passage does not count as being about the query."""

    @model_validator(mode="after")
    def _is_local_or_remote(self) -> Self:
        if self.base_url and "model" not in self.model_fields_set:
            raise KeyProblemError("baseUrl", "needs `model` beside it, the endpoint's name for the model")
        if self.base_url and self.path:
            raise KeyProblemError("path", "is for a local model. Remove it, or remove baseUrl")
        if self.api_key and not self.base_url:
            raise KeyProblemError("apiKey", "is for an endpoint. Set baseUrl, or remove it")
        return self

    @property
    def endpoints(self) -> list[Endpoint]:
        """Their keys are secrets."""
        if self.base_url is None:
            return []
        return [Endpoint.model_construct(base_url=self.base_url, api_key=self.api_key, model=self.model)]
