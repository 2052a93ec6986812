"""The key `memory`."""

from typing import Annotated, Literal

from pydantic import Field

from sayso.config.fields import Count, PositiveCount, Section
from sayso.config.model_settings import SecondModel

MemoryScope = Literal["user", "thread"]


class MemorySettings(Section):
    model: SecondModel | None = None
    """Takes the notes, and shortens them. Default: the thread's model."""
    scope: MemoryScope = "user"
    """Whether notes and recall reach across a user's threads, or stay within each."""
    observe_tokens: Annotated[PositiveCount, Field(ge=100)] = 30_000
    """The size of the messages in context above which notes replace the older ones."""
    reflect_tokens: Annotated[PositiveCount, Field(ge=100)] = 40_000
    """The size of the notes above which they are merged and shortened."""
    recall_top_k: Annotated[Count, Field(le=20)] = 3
    """How many earlier messages that match the turn are added to its prompt."""
