"""An operation of a REST API, as a tool."""

import asyncio
from dataclasses import replace
from functools import partial
from typing import Any

from sayso import jsontext
from sayso.config.http_settings import HttpToolSettings, OpenApiSettings
from sayso.messages import ToolResult
from sayso.telemetry import traces
from sayso.tools import as_mcp
from sayso.tools.base import CallContext, Principal, ToolSpec
from sayso.tools.binding import bound
from sayso.tools.headers import HeaderTemplates
from sayso.tools.http.client import Client, proxy_to
from sayso.tools.http.operation import Operation
from sayso.tools.http.replies import result_of
from sayso.tools.http.request import Request, request_for
from sayso.tools.input_schema import InputSchema

SERVER = "http"
_INLINE_BYTES = 256 * 1024


class HttpTool:
    def __init__(
        self,
        operation: Operation,
        settings: HttpToolSettings | OpenApiSettings,
        client: Client,
        prefix: str = "",
    ) -> None:
        self._operation = operation
        self._headers = HeaderTemplates(settings.headers)
        self._client = client
        self._proxy = proxy_to(operation.url)
        name, gives = prefix + operation.name, operation.output_schema
        spec = ToolSpec(
            name=name,
            description=operation.description,
            input_schema=InputSchema(operation.name, operation.input_schema),
            server=SERVER,
            original_name=operation.name,
            read_only=operation.only_reads,
            output_schema=None if gives is None else jsontext.dumps(gives),
            output_validation=settings.output_validation,
            # Without the output schema: a client would then refuse every reply that has no body.
            written=as_mcp.definition(
                name, operation.description, operation.input_schema, None, read_only=operation.only_reads
            ),
            address=f"{operation.method} {operation.url}",
            asks=not operation.only_reads,
            screen=self._request,
        )
        owner = settings.openapi if isinstance(settings, OpenApiSettings) else settings.name
        self.spec = bound(spec, settings.bind, owner)

    async def call(self, arguments: dict[str, Any], context: CallContext) -> ToolResult:
        operation, request = self._operation, self._request(arguments, context.principal)
        headers = {**traces.outgoing_headers(), **request.headers, "Idempotency-Key": context.idempotency_key}
        reply = await self._client.send(
            operation.method,
            request.url,
            headers,
            request.body,
            proxy=self._proxy,
            only_reads=operation.only_reads,
        )
        has_schema = operation.output_schema is not None
        read = partial(result_of, reply, only_reads=operation.only_reads, has_schema=has_schema)
        return read() if len(reply.body) < _INLINE_BYTES else await asyncio.to_thread(read)

    def _request(self, arguments: dict[str, Any], principal: Principal) -> Request:
        request = request_for(self._operation, arguments)
        own = self._headers.fixed | self._headers.render(principal)
        taken = {name.lower() for name in own}
        others = {name: value for name, value in request.headers.items() if name.lower() not in taken}
        return replace(request, headers=others | own)
