"""The HTTP exchange with a Chat Completions server, on pooled connections."""

import asyncio
import re
from contextlib import suppress

import aiohttp

from sayso import jsontext, sse
from sayso.config.model_settings import ModelSettings
from sayso.events import Audience
from sayso.messages import Reply
from sayso.providers import errors
from sayso.providers.base import ModelRequest
from sayso.providers.chat_completions.assembly import Assembly
from sayso.providers.chat_completions.chunks import read_chunk
from sayso.providers.chat_completions.request import request_body
from sayso.providers.chat_completions.tool_images import has_tool_images, without_tool_images
from sayso.providers.transport import Route, cause_of, error_body, read_up_to
from sayso.telemetry import traces

_CONNECT_SECONDS = 10
_DRAIN_SECONDS = 0.25
_REFUSES_SCHEMA = re.compile(r"response_format|json_schema", re.IGNORECASE)
_REFUSES_IMAGES = re.compile(r"image input|multi-?modal|mmproj", re.IGNORECASE)


class ChatCompletionsModel:
    def __init__(self, settings: ModelSettings, base_url: str, api_key: str | None) -> None:
        self._settings = settings
        self._route = Route(base_url, "/chat/completions", api_key)
        self._schema_in_prompt = False
        self._session = aiohttp.ClientSession(
            # Each run holds at most one connection, so the runs are the bound.
            connector=aiohttp.TCPConnector(limit=0),
            timeout=aiohttp.ClientTimeout(total=None, sock_connect=_CONNECT_SECONDS),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers={"Content-Type": "application/json", **self._route.headers},
        )

    async def reply(self, request: ModelRequest, audience: Audience) -> Reply:
        try:
            return await self._reply(request, audience)
        except errors.ModelError as error:
            if not (_may_blame_images(error) and has_tool_images(request)):
                raise
        # A result stays in its conversation, so one image that the server refuses would end that for good.
        return await self._reply(without_tool_images(request), audience)

    async def _reply(self, request: ModelRequest, audience: Audience) -> Reply:
        sends_schema = request.output_schema is not None and not self._schema_in_prompt
        try:
            return await self._post(request, audience, schema_in_prompt=not sends_schema)
        except errors.ModelError as error:
            if not (sends_schema and error.status_code in (400, 422) and _REFUSES_SCHEMA.search(str(error))):
                raise
        reply = await self._post(request, audience, schema_in_prompt=True)
        self._schema_in_prompt = True
        return reply

    async def close(self) -> None:
        await self._session.close()

    async def _post(self, request: ModelRequest, audience: Audience, *, schema_in_prompt: bool) -> Reply:
        body = jsontext.encode(request_body(self._settings, request, schema_in_prompt=schema_in_prompt))
        try:
            response = await self._session.post(
                self._route.url,
                data=aiohttp.BytesPayload(body, content_type="application/json"),
                headers=traces.outgoing_headers(),
                allow_redirects=False,
                proxy=self._route.proxy,
            )
        except (aiohttp.ClientError, OSError) as error:
            raise errors.unreachable(f"{self._route.url.origin()} ({cause_of(error)})") from None
        async with response:
            if response.status != 200:
                raise errors.http_error(response.status, await error_body(response), response.headers)
            assembly = Assembly(request.offer, audience)
            if request.is_step and "json" not in response.content_type:
                await _read_stream(response.content, assembly, audience)
            else:
                await _read_whole(response.content, assembly)
            return assembly.finish()


def _may_blame_images(error: errors.ModelError) -> bool:
    if error.overflow or error.status_code is None:
        return False
    return error.status_code in (400, 413, 415, 422) or bool(_REFUSES_IMAGES.search(str(error)))


async def _read_stream(content: aiohttp.StreamReader, assembly: Assembly, audience: Audience) -> None:
    splitter = sse.EventSplitter()
    while True:
        try:
            data = await content.readany()
        except (aiohttp.ClientError, OSError):
            data = b""
        try:
            events = splitter.feed(data) if data else splitter.close()
        except sse.EventTooLargeError as error:
            raise errors.ModelError(f"The model provider's stream was stopped: {error}.") from None
        fragments = assembly.fragments
        for event in events:
            payload = sse.field(event)
            if payload.startswith(b"[DONE]"):
                await audience.flush()
                return await _drain(content)
            if payload:
                assembly.add(read_chunk(payload))
        if assembly.fragments > fragments:
            await audience.flush()
        if not data:
            if assembly.finish_reason is None:
                raise errors.cut_off()
            return None


async def _drain(content: aiohttp.StreamReader) -> None:
    """A connection goes back to the pool only once its response has been read to the end."""
    if not content.is_eof():
        with suppress(TimeoutError, aiohttp.ClientError, OSError):
            async with asyncio.timeout(_DRAIN_SECONDS):
                await content.wait_eof()


async def _read_whole(content: aiohttp.StreamReader, assembly: Assembly) -> None:
    try:
        chunk = read_chunk(await read_up_to(content, sse.MAX_EVENT_BYTES))
    except (aiohttp.ClientError, OSError):
        raise errors.cut_off() from None
    assembly.add(chunk)
    if not chunk.choices:
        raise errors.ModelError("The model provider's answer holds no reply. Check model.baseUrl.")
