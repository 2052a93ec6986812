"""The Pydantic AI server in `peers/pydantic-ai`."""

from benchmarks.contenders.python_peer import PythonPeer
from benchmarks.contenders.ui_messages import UiChat


class PydanticAi(PythonPeer):
    name = "Pydantic AI"
    conversation = UiChat
    folder_name = "pydantic-ai"
    packages = ("pydantic-ai-slim", "fastmcp-slim")
