"""A LangGraph agent with checkpoints in SQLite, and approvals as interrupts."""

import json
import sys
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

import uvicorn
from fastmcp.client.transports import StdioTransport
from langchain.agents import create_agent
from langchain.agents.middleware import HumanInTheLoopMiddleware
from langchain.mcp import MCPAdapter
from langchain_openai import ChatOpenAI
from langgraph.checkpoint.sqlite.aio import AsyncSqliteSaver
from langgraph.types import Command
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response, StreamingResponse
from starlette.routing import Route

settings = json.loads(sys.argv[1])
command, *args = settings["mcp_command"]


@asynccontextmanager
async def lifespan(app: Starlette):
    model = ChatOpenAI(
        model=settings["model_name"], base_url=settings["model_url"], api_key="unused", stream_usage=True
    )
    async with (
        MCPAdapter(StdioTransport(command, args)) as shop,
        AsyncSqliteSaver.from_conn_string("checkpoints.db") as checkpointer,
    ):
        await checkpointer.setup()
        app.state.agent = create_agent(
            model,
            await shop.list_tools(),
            system_prompt=settings["instructions"],
            middleware=[HumanInTheLoopMiddleware(interrupt_on={settings["gated_tool"]: True})],
            checkpointer=checkpointer,
        )
        yield


async def run(request: Request) -> Response:
    body = await request.json()
    if "resume" in body:
        given = Command(resume=body["resume"])
    else:
        given = {"messages": [{"role": "user", "content": body["input"]}]}
    config = {"configurable": {"thread_id": request.path_params["thread"]}}
    parts = request.app.state.agent.astream(given, config, stream_mode=["messages", "updates"], version="v2")
    return StreamingResponse(events(parts), media_type="text/event-stream")


async def events(parts: AsyncIterator[dict]) -> AsyncIterator[str]:
    async for part in parts:
        if part["type"] == "messages":
            message, _ = part["data"]
            if text := message.text:
                yield event("tool_result" if message.type == "tool" else "text", {"text": text})
        else:
            for interrupt in part["data"].get("__interrupt__", ()):
                yield event("interrupt", interrupt.value)
    yield event("end", {})


def event(name: str, data: dict) -> str:
    return f"event: {name}\ndata: {json.dumps(data)}\n\n"


async def ready(request: Request) -> Response:
    return Response()


routes = [Route("/threads/{thread}/runs", run, methods=["POST"]), Route("/ready", ready)]
app = Starlette(routes=routes, lifespan=lifespan)
uvicorn.run(app, port=settings["port"], loop="uvloop", http="httptools", access_log=False)
