"""Which calls the preview of a rewind lists."""

import pytest

from docs.reference.tools import built_ins
from sayso.engine.checkpoints.effects import CONTAINED, REACHES, reach_of


def test_each_built_in_is_known_either_to_be_contained_or_to_reach_out():
    assert sorted([*CONTAINED, *REACHES]) == sorted(tool.name for tool in built_ins())


@pytest.mark.parametrize(
    ("server", "tool", "arguments", "in_a_sandbox", "without_one"),
    [
        ("sayso", "execute_command", {}, None, "unsandboxed"),
        ("sayso", "execute_command", {"network": True}, "network", "network"),
        ("sayso", "lsp_inspect", {}, None, "unsandboxed"),
        ("sayso", "browser_tabs", {}, None, None),
        ("sayso", "browser_tabs", {"action": "close"}, "browser", "browser"),
        ("python", "execute_command", {}, "mcp", "mcp"),
    ],
)
def test_some_reach_out_only_at_times(server, tool, arguments, in_a_sandbox, without_one):
    reaches = [reach_of(server, tool, arguments, is_sandboxed=one) for one in (True, False)]
    assert reaches == [in_a_sandbox, without_one]
