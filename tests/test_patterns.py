"""Regular expressions that mean the same on every Python that Sayso supports."""

import ast
import re

from tests.support.needs import ROOT

POSSESSIVE_GROUP = re.compile(r"(?<!\\)\)(?:[*+?]|\{[\d,]+\})\+(?!,)")


def test_no_group_is_repeated_possessively():
    """Before 3.11.5, as on Debian 12, such a group keeps what a failed try took. Write `(?>(?:…)*)`."""
    found = [
        f"{path.relative_to(ROOT)}:{node.lineno}"
        for path in (ROOT / "src").rglob("*.py")
        if POSSESSIVE_GROUP.search(source := path.read_text())
        for node in ast.walk(ast.parse(source))
        if isinstance(node, ast.Constant) and POSSESSIVE_GROUP.search(str(node.value))
    ]

    assert found == []
