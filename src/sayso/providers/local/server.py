"""One life of the llama.cpp process."""

import re
import secrets
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from sayso.config.model_settings import ModelSettings
from sayso.errors import StartupError
from sayso.providers.chat_completions.model import ChatCompletionsModel
from sayso.providers.local.worker import Worker
from sayso.telemetry.redaction import register_secrets

# A model's whole window can take tens of gigabytes. This much takes about one with the default model.
DEFAULT_CONTEXT_WINDOW = 8192

_LOG_PREFIX = re.compile(r"^[\d.]+ E (\w+: )?")


@dataclass(frozen=True)
class LlamaServer:
    worker: Worker
    model: ChatCompletionsModel
    context_window: int
    calls_tools: bool

    async def stop(self) -> None:
        try:
            await self.worker.stop()
        finally:
            await self.model.close()


async def start_server(path: Path, settings: ModelSettings, environ: Mapping[str, str]) -> LlamaServer:
    # Loopback is open to every user of the machine, and to any page in their browsers.
    api_key = secrets.token_urlsafe(32)
    register_secrets([api_key])
    window = settings.context_window or DEFAULT_CONTEXT_WINDOW + (settings.max_output_tokens or 0)
    order = {"path": str(path), "context_window": window, "threads": settings.threads, "api_key": api_key}
    worker = await Worker.start("llama", order, environ)
    try:
        if (ready := await worker.next_report()) is None:
            ending = await worker.ending()
            # Its first error is the cause, and the rest are consequences.
            cause = _LOG_PREFIX.sub("", worker.last_words[0]) if worker.last_words else ending
            raise StartupError(
                f"llama.cpp cannot load {path} ({cause}). Check that the file is whole, "
                "and that the model and model.contextWindow fit in memory."
            )
    except BaseException:
        await worker.stop()
        raise
    model = ChatCompletionsModel(settings, f"{ready['url']}/v1", api_key)
    # llama.cpp rounds the window up to a whole block, and cuts it to what the model was trained on.
    return LlamaServer(worker, model, min(window, ready["context_window"]), ready["calls_tools"])
