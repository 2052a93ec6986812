"""Serves a GGUF file through llama.cpp's Chat Completions API, on a free loopback port."""

import json
import threading
import urllib.request
from typing import Any

from sayso.providers.local.workers.lifeline import Report, work

_LOG_ERRORS_ONLY = 1
_PROMPT_CACHE_MIB = 1024


def serve(order: dict[str, Any], report: Report) -> None:
    import xllamacpp  # type: ignore[import-untyped]

    params = xllamacpp.CommonParams()
    params.model.path = order["path"]
    params.n_ctx = order["context_window"]
    if order["threads"]:
        params.cpuparams.n_threads = params.cpuparams_batch.n_threads = order["threads"]
    # Slots would divide the window between them, so requests take turns instead.
    params.n_parallel = 1
    params.cache_ram_mib = _PROMPT_CACHE_MIB
    params.use_jinja = True
    params.hostnames = ["127.0.0.1"]
    params.port = 0
    params.api_keys = [order["api_key"]]
    params.ui = False
    params.endpoint_slots = False
    params.verbosity = _LOG_ERRORS_ONLY
    server = xllamacpp.Server(params)
    properties = _properties(server.listening_address, order["api_key"])
    report(
        url=server.listening_address,
        context_window=properties["default_generation_settings"]["n_ctx"],
        calls_tools=properties["chat_template_caps"]["supports_tool_calls"],
    )
    threading.Event().wait()


def _properties(url: str, api_key: str) -> Any:
    request = urllib.request.Request(f"{url}/props", headers={"Authorization": f"Bearer {api_key}"})
    without_proxy = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with without_proxy.open(request, timeout=30) as response:
        return json.load(response)


if __name__ == "__main__":
    work(serve)
