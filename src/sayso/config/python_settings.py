"""The key `pythonTools`."""

import re
from pathlib import Path
from typing import Annotated

from pydantic import AfterValidator, Field

from sayso.config.caller_fields import Bind
from sayso.config.fields import Name, Section, or_only
from sayso.config.http_settings import ToolName
from sayso.config.validation_settings import ValidationOverride

_DOTTED = r"[^\W\d]\w*(\.[^\W\d]\w*)*"
_REFERENCE = re.compile(rf"(.+\.py|{_DOTTED}):{_DOTTED}")


def _reference(text: str) -> str:
    if not _REFERENCE.fullmatch(text):
        raise ValueError("must be a file or a module, a colon and a function, such as tools.py:refund")
    return text


class PythonToolOptions(Section):
    name: ToolName | None = None
    """The tool's name. Default: the function's."""
    description: Name | None = None
    """Tells the model what the tool does. Default: the function's docstring."""
    read_only: bool = False
    """The function changes nothing, so an exception in it is a plain error and not an unknown outcome."""
    bind: Bind = Field(default_factory=dict)
    """Arguments that Sayso fills in, each by a CEL expression over `user`, `tenant`, `source` and
    `context`."""
    output_validation: ValidationOverride | None = None
    """Its own checks on results, over the general ones."""


class PythonToolSettings(PythonToolOptions):
    function: Annotated[str, AfterValidator(_reference)]
    """`FILE.py:function`, relative to this file, or `module:function`."""

    def file_in(self, folder: Path) -> Path | None:
        """None where it names a module."""
        place = self.function.rpartition(":")[0]
        return (folder / Path(place).expanduser()).resolve() if place.endswith(".py") else None


PythonEntry = Annotated[PythonToolSettings, or_only("function", PythonToolSettings)]
