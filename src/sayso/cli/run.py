"""`sayso run`: one request on stdin, one line of JSON on stdout."""

import asyncio
import os
import sys
from pathlib import Path
from typing import Any, BinaryIO

import uvloop

from sayso import jsontext
from sayso.cli import startup
from sayso.cli.terminal import complain
from sayso.config.environment import Environment
from sayso.config.loader import Config
from sayso.engine.stateless.request import InvalidRequestError, Request, parse_request
from sayso.errors import ConfigError
from sayso.events import Ending, Nobody, RunCompleted, RunFailed
from sayso.gate.caller import Caller
from sayso.telemetry import traces
from sayso.telemetry.logs import flush_logs, log

_PAUSED = "run halted waiting for tool approval (CLI is non-interactive)"


def run_command(path: Path) -> int:
    startup.start_logging()
    try:
        body = sys.stdin.buffer.read()
    except (OSError, AttributeError) as error:
        return _fail(f"failed to read stdin: {error if sys.stdin else 'it is closed'}")
    try:
        request = uvloop.run(parse_request(jsontext.to_utf8(body)))
        config, environment = startup.load(path)
        sink = sys.stdout.buffer
        with startup.tracing(environment), startup.printing_aside():
            uvloop.run(_run(request, config, environment, sink))
    except jsontext.InvalidJsonError as error:
        return _fail(f"stdin is not valid JSON: {error}")
    except InvalidRequestError as error:
        return _fail(f"stdin failed schema validation: {error}")
    except ConfigError as error:
        return _fail(f"config error ({path}): {error}")
    except asyncio.CancelledError:
        return _fail("configurable-agent run crashed: it was stopped by a signal")
    except Exception as error:
        return _fail(f"configurable-agent run crashed: {error}")
    return 0


async def _run(request: Request, config: Config, environment: Environment, sink: BinaryIO) -> None:
    from sayso.app import open_agent
    from sayso.engine.stateless.runner import run_stateless

    main = asyncio.current_task()
    startup.on_stop_signal(lambda _: main and main.cancel())
    async with open_agent(config, environment, log.info) as agent:
        with traces.span("configurable-agent.run", traceparent=os.environ.get("TRACEPARENT")):
            ending = await run_stateless(agent, request, Caller(), "run", Nobody())
        sink.write(jsontext.encode(_outcome(ending)) + b"\n")
        sink.flush()


def _outcome(ending: Ending) -> dict[str, Any]:
    if isinstance(ending, RunCompleted):
        structured = {"structured": ending.structured[0]} if ending.structured else {}
        return {"ok": True, "finalText": ending.content, **structured, "error": None}
    return {
        "ok": False,
        "finalText": "",
        "error": ending.message if isinstance(ending, RunFailed) else _PAUSED,
    }


def _fail(message: str) -> int:
    flush_logs()
    complain(message)
    return 2
