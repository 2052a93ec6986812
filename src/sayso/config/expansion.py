"""`${NAME}` in the values of a parsed document."""

import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from sayso.config.yaml12 import KeyPath
from sayso.jsontext import mend_text

VARIABLE = r"\$\{([A-Za-z0-9_]+)\}"
_REFERENCE = re.compile(rf"(\$?){VARIABLE}")


class VariableValue(str):
    """A value that was one variable alone, and so may stand for a number."""


def unmarked(value: Any) -> Any:
    """With plain strings, since neither the JSON encoder nor CEL takes a `VariableValue`."""
    if isinstance(value, dict):
        return {key: unmarked(item) for key, item in value.items()}
    if isinstance(value, list):
        return [unmarked(item) for item in value]
    return str(value) if isinstance(value, VariableValue) else value


@dataclass
class Expansion:
    environ: Mapping[str, str]
    used: dict[KeyPath, list[str]] = field(default_factory=dict)
    """The variables that each value names."""

    @property
    def unset(self) -> dict[str, KeyPath]:
        """Each missing variable, with the first key that names it."""
        missing: dict[str, KeyPath] = {}
        for path, names in self.used.items():
            for name in names:
                if name not in self.environ:
                    missing.setdefault(name, path)
        return missing

    def expand(self, value: Any, path: KeyPath = ()) -> Any:
        if isinstance(value, dict):
            return {key: self.expand(item, (*path, key)) for key, item in value.items()}
        if isinstance(value, list):
            return [self.expand(item, (*path, index)) for index, item in enumerate(value)]
        if not isinstance(value, str):
            return value

        def substitute(reference: re.Match[str]) -> str:
            escape, name = reference.groups()
            if escape:
                return reference[0][1:]
            self.used.setdefault(path, []).append(name)
            return mend_text(self.environ.get(name, ""))

        text = _REFERENCE.sub(substitute, value)
        return VariableValue(text) if _REFERENCE.fullmatch(value) else text
