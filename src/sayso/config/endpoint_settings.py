"""An OpenAI-compatible service other than the chat model."""

from sayso.config.fields import Name, Section, Url


class Endpoint(Section):
    base_url: Url
    """The endpoint's URL, with its version segment."""
    api_key: Name | None = None
    """Sent as a bearer token."""
    model: Name
    """The endpoint's name for the model."""
