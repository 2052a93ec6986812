"""The keys for checking results."""

from typing import Annotated, Literal

from pydantic import Field

from sayso.config.fields import PositiveCount, Section

ValidationMode = Literal["off", "warn", "strict"]
# The validator recurses, on a thread's stack.
Depth = Annotated[PositiveCount, Field(le=256)]


class ValidationOverride(Section):
    mode: ValidationMode | None = None
    """Whether a result that fails is passed unchecked, recorded or withheld. Default: the general setting."""
    max_bytes: PositiveCount | None = None
    """The largest result that passes. Default: the general setting."""
    max_depth: Depth | None = None
    """The deepest nesting that passes. Default: the general setting."""
    missing_structured_content: Literal["allow", "block"] | None = None
    """What `strict` does with a result that has no `structuredContent`. Default: the general setting."""
    formats: bool | None = None
    """Whether `format` is checked, such as `date-time`. Default: the general setting."""


class OutputValidation(Section):
    mode: ValidationMode = "warn"
    """Whether a result that fails is passed unchecked, recorded or withheld."""
    max_bytes: PositiveCount = 5 * 1024 * 1024
    """The largest result that passes."""
    max_depth: Depth = 64
    """The deepest nesting that passes."""
    missing_structured_content: Literal["allow", "block"] = "allow"
    """What `strict` does with a result that has no `structuredContent`."""
    formats: bool = False
    """Whether `format` is checked, such as `date-time`."""
    tools: dict[str, ValidationOverride] = Field(default_factory=dict)
    """Other settings for the tools that match each pattern, applied in this file's order."""
