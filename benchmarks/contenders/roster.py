"""Every contender, by the name that the command line knows it by."""

from benchmarks.contenders.agno import Agno
from benchmarks.contenders.ai_sdk import AiSdk
from benchmarks.contenders.langgraph import LangGraph
from benchmarks.contenders.pydantic_ai import PydanticAi
from benchmarks.contenders.relay import Relay
from benchmarks.contenders.sayso import SaysoDurable, SaysoInvoke

SAYSO = {"invoke": SaysoInvoke(), "durable": SaysoDurable()}
AI_SDK = AiSdk()
PYTHON_PEERS = {"pydantic-ai": PydanticAi(), "langgraph": LangGraph(), "agno": Agno()}
CONTENDERS = {**SAYSO, "ai-sdk": AI_SDK, **PYTHON_PEERS, "relay": Relay()}
