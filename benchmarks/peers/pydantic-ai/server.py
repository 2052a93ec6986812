"""A stateless Pydantic AI server for `useChat`, with approvals as deferred tools."""

import json
import sys
from contextlib import asynccontextmanager

import uvicorn
from fastmcp.client.transports import StdioTransport
from pydantic_ai import Agent, DeferredToolRequests, UsageLimits
from pydantic_ai.mcp import MCPToolset
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider
from pydantic_ai.ui.vercel_ai import VercelAIAdapter
from starlette.applications import Starlette
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route

settings = json.loads(sys.argv[1])
command, *args = settings["mcp_command"]

shop = MCPToolset(StdioTransport(command, args))
provider = OpenAIProvider(base_url=settings["model_url"], api_key="unused")
agent = Agent(
    OpenAIChatModel(settings["model_name"], provider=provider),
    name="shop",
    instructions=settings["instructions"],
    toolsets=[shop.approval_required(lambda context, tool, arguments: tool.name == settings["gated_tool"])],
    output_type=[str, DeferredToolRequests],
)
limits = UsageLimits(request_limit=settings["max_steps"])


@asynccontextmanager
async def lifespan(app: Starlette):
    async with agent:
        await shop.list_tools()
        yield


async def chat(request: Request) -> Response:
    return await VercelAIAdapter.dispatch_request(request, agent=agent, sdk_version=7, usage_limits=limits)


async def ready(request: Request) -> Response:
    return Response()


app = Starlette(routes=[Route("/chat", chat, methods=["POST"]), Route("/ready", ready)], lifespan=lifespan)
uvicorn.run(app, port=settings["port"], loop="uvloop", http="httptools", access_log=False)
