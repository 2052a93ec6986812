"""The route itself. It is plain ASGI, because this stream is the hot path."""

import asyncio
import time
import uuid

from opentelemetry.trace import SpanKind
from starlette.requests import ClientDisconnect
from starlette.requests import Request as HttpRequest
from starlette.types import Receive, Scope, Send

from sayso.engine.run import Agent
from sayso.engine.stateless.request import InvalidRequestError, Request, parse_request
from sayso.engine.stateless.runner import run_stateless
from sayso.events import RunFailed
from sayso.gate.caller import Caller
from sayso.jsontext import InvalidJsonError
from sayso.server.auth.door import CALLER
from sayso.server.body import BodyTooLargeError, read_body
from sayso.server.invoke.transcript import Transcript
from sayso.server.invoke.view import InvokeView
from sayso.server.responses import EventStream, json_response
from sayso.telemetry import traces
from sayso.telemetry.logs import log

_ATTRIBUTES = {"http.request.method": "POST", "http.route": "/invoke"}


class InvokeEndpoint:
    def __init__(self, agent: Agent, max_body_bytes: int) -> None:
        self._agent = agent
        self._config = agent.config
        self._max_body_bytes = max_body_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        http = HttpRequest(scope, receive)
        try:
            request = await parse_request(await read_body(http, self._max_body_bytes))
        except ClientDisconnect:
            return
        except BodyTooLargeError:
            refusal = json_response({"error": "payload_too_large", "maxBytes": self._max_body_bytes}, 413)
        except InvalidJsonError:
            refusal = json_response({"error": "invalid_json"}, 400)
        except InvalidRequestError as error:
            body = {"error": "invalid_request", "message": str(error), "details": error.details}
            refusal = json_response(body, 400)
        else:
            await self._stream(request, http, send)
            return
        await refusal(scope, receive, send)

    async def _stream(self, request: Request, http: HttpRequest, send: Send) -> None:
        request_id, started = str(uuid.uuid4()), time.perf_counter()
        stream = EventStream(send, self._config.settings.server.heartbeat)
        with traces.span(
            "configurable-agent.invoke",
            {"request.id": request_id, **_ATTRIBUTES},
            kind=SpanKind.SERVER,
            traceparent=http.headers.get("traceparent"),
        ):
            log.info("invoke started", requestId=request_id, messages=len(request.messages))
            await stream.open([(b"x-request-id", request_id.encode())])
            work = asyncio.create_task(self._run(request, http.scope[CALLER], stream, request_id))
            # Once the body is read, the only thing left to receive is that the client has gone.
            departure = asyncio.ensure_future(http.receive())
            departure.add_done_callback(lambda _: work.cancel())
            try:
                await work
            except asyncio.CancelledError:
                log.info("invoke aborted", requestId=request_id)
            finally:
                departure.cancel()
                stream.stop_heartbeat()
            await stream.flush(last=True)
            duration_ms = round((time.perf_counter() - started) * 1000)
            log.info("invoke finished", requestId=request_id, durationMs=duration_ms)

    async def _run(self, request: Request, caller: Caller, stream: EventStream, request_id: str) -> None:
        view = InvokeView(stream, Transcript(request.messages), shows_text=self._config.output_schema is None)
        try:
            ending = await run_stateless(self._agent, request, caller, "invoke", view)
        except Exception as error:
            log.error("agent run failed", err=error)
            message = "An internal error occurred. The server's log has it under this request id."
            view.show(ending := RunFailed("internal_error", message, {"requestId": request_id}))
        if isinstance(ending, RunFailed):
            details = {"details": ending.details} if ending.details else {}
            log.error(
                "agent error", requestId=request_id, code=ending.code, message=ending.message, **details
            )
