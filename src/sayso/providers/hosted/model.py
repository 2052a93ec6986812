"""One attempt at a reply from a hosted provider."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from functools import lru_cache
from typing import Any

from pydantic_ai import direct
from pydantic_ai import messages as library
from pydantic_ai.exceptions import ModelConnectionError
from pydantic_ai.models import ModelRequestParameters
from pydantic_ai.output import OutputObjectDefinition
from pydantic_ai.tools import ToolDefinition

from sayso import jsontext
from sayso.events import Audience
from sayso.messages import Reply
from sayso.providers import errors
from sayso.providers.base import ModelRequest
from sayso.providers.hosted import structured
from sayso.providers.hosted.dialect import Dialect, Tuning
from sayso.providers.hosted.exchange import Exchange
from sayso.providers.hosted.failures import model_error
from sayso.providers.hosted.history import library_messages
from sayso.providers.hosted.replies import Narrator, raw_finish_reason, read_reply
from sayso.providers.offer import Offer


class HostedModel:
    def __init__(self, dialect: Dialect) -> None:
        self._dialect = dialect
        self._schema_was_refused = False

    async def reply(self, request: ModelRequest, audience: Audience) -> Reply:
        if request.output_schema is None:
            return await _Call(self._dialect, request).run(audience)
        if not self._schema_was_refused and self._dialect.takes_schema(request):
            try:
                return await _Call(self._dialect, request, sends_schema=True).run(audience)
            except errors.ModelError as error:
                if not structured.may_be_about_schema(error):
                    raise
            reply = await _Call(self._dialect, request).run(audience)
            self._schema_was_refused = True
        else:
            reply = await _Call(self._dialect, request).run(audience)
        return structured.without_code_fence(reply)

    async def close(self) -> None:
        await self._dialect.resources.aclose()


class _Call:
    def __init__(self, dialect: Dialect, request: ModelRequest, *, sends_schema: bool = False) -> None:
        self._dialect = dialect
        self._request = request
        self._sends_schema = sends_schema
        self._tuning = _tuning(dialect, request)
        self._response: library.ModelResponse
        self._exchange = Exchange(self._tuning.patch, dialect.amend)

    async def run(self, audience: Audience) -> Reply:
        narrator = Narrator(self._request.offer, audience)
        async with self._exchange.under_way(), aclosing(self._events()) as events:
            async for event in events:
                narrator.tell(event)
                await audience.flush()
        return read_reply(self._response, self._request.offer, self._dialect)

    async def _events(self) -> AsyncGenerator[library.ModelResponseStreamEvent]:
        """A generator, so that a failure of the audience is not taken for one of the provider."""
        try:
            model, messages = self._dialect.model, list(library_messages(self._request, self._dialect))
            options: dict[str, Any] = {
                "model_settings": self._tuning.settings,
                "model_request_parameters": self._parameters(),
                "instrument": False,
            }
            if not self._request.is_step:
                self._response = await direct.model_request(model, messages, **options)
                return
            async with direct.model_request_stream(model, messages, **options) as stream:
                try:
                    async for event in stream:
                        yield event
                except ModelConnectionError:
                    # What has come decides whether the reply is whole, however the stream ended.
                    pass
                self._response = stream.get()
        except Exception as error:
            raise model_error(error, self._exchange) from None
        if not raw_finish_reason(self._response):
            raise errors.cut_off()

    def _parameters(self) -> ModelRequestParameters:
        schema, system = self._request.output_schema, self._request.system
        output = None
        if schema is not None and self._sends_schema:
            output = OutputObjectDefinition(jsontext.with_floats(schema), name="response", strict=True)
        elif schema is not None:
            system = f"{system or ''}\n\n{structured.schema_instruction(schema)}".lstrip()
        return ModelRequestParameters(
            function_tools=list(_library_tools(self._request.offer)) if self._tuning.offers_tools else [],
            instruction_parts=[library.InstructionPart(system)] if system and system.strip() else [],
            output_mode="native" if output else "text",
            output_object=output,
        )


def _tuning(dialect: Dialect, request: ModelRequest) -> Tuning:
    wanted: dict[str, Any] = {"max_tokens": request.max_output_tokens}
    if request.is_step:
        wanted = {
            "max_tokens": request.max_output_tokens or dialect.settings.max_output_tokens,
            "temperature": dialect.settings.temperature,
            "top_p": dialect.settings.top_p,
            "tool_choice": "none" if request.offer.tools and not request.may_call_tools else None,
        }
    tuning = Tuning({key: value for key, value in wanted.items() if value is not None})
    dialect.tune(request, tuning)
    return tuning


@lru_cache(maxsize=8)
def _library_tools(offer: Offer) -> tuple[ToolDefinition, ...]:
    # Strict mode would rewrite what a tool asks for, and the gate checks the arguments anyway.
    return tuple(
        ToolDefinition(
            name=tool.name,
            description=tool.description or tool.name,
            parameters_json_schema=jsontext.with_floats(tool.input_schema),
            strict=False,
        )
        for tool in offer.tools
    )
