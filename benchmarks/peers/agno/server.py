"""An Agno agent served by AgentOS, with sessions in SQLite and approvals as confirmations."""

import json
import sys

import uvicorn
from agno.agent import Agent
from agno.db.sqlite import SqliteDb
from agno.models.openai.like import OpenAILike
from agno.os import AgentOS
from agno.tools.mcp import MCPTools
from mcp import StdioServerParameters

# Agno sends the last 3 runs unless told otherwise, and the others send the whole thread.
ALL_RUNS = 1000

settings = json.loads(sys.argv[1])
command, *args = settings["mcp_command"]

shop = MCPTools(
    server_params=StdioServerParameters(command=command, args=args),
    requires_confirmation_tools=[settings["gated_tool"]],
)
agent = Agent(
    id="shop",
    model=OpenAILike(id=settings["model_name"], base_url=settings["model_url"]),
    instructions=settings["instructions"],
    tools=[shop],
    tool_call_limit=settings["max_steps"],
    # AsyncSqliteDb costs more CPU on these workloads.
    db=SqliteDb(db_file="agno.db"),
    add_history_to_context=True,
    num_history_runs=ALL_RUNS,
    telemetry=False,
)
app = AgentOS(agents=[agent], telemetry=False).get_app()
uvicorn.run(app, port=settings["port"], loop="uvloop", http="httptools", access_log=False)
