"""What the recording of a release's data and the test of it share."""

from pathlib import Path

from tests.support.rogue import tool
from tests.support.server import agent_config, write_config

RELEASES = Path(__file__).parents[1] / "scenarios" / "releases"
AUDIT_KEY = "the-audit-key-of-a-test"
# Approvals and grants pin these definitions, so they can never change.
TOOLS = [tool(name, {"type": "object", "required": ["order"]}) for name in ("refund", "void", "ship")]


def configure(folder, agent, model, tool_server):
    write_config(folder, agent_config(model, mcpTools=[tool_server.config(name="shop")], **agent))
