"""The key `images`."""

from pydantic import Field

from sayso.config.endpoint_settings import Endpoint
from sayso.config.fields import AnyMap


class ImageSettings(Endpoint):
    provider_options: AnyMap = Field(default_factory=dict)
    """Further fields for the request, where `null` removes one."""

    @property
    def endpoints(self) -> list[Endpoint]:
        """Their keys are secrets."""
        return [self]
