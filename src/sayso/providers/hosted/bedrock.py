"""Amazon Bedrock's Converse API. Its SDK blocks, so the library runs it on threads."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

import anyio.to_thread
from botocore import UNSIGNED  # type: ignore[import-untyped]
from botocore.config import Config  # type: ignore[import-untyped]
from botocore.exceptions import BotoCoreError, NoRegionError  # type: ignore[import-untyped]
from botocore.session import Session  # type: ignore[import-untyped]
from httpx2 import URL
from pydantic_ai.models.bedrock import BedrockConverseModel
from pydantic_ai.providers.bedrock import BedrockModelProfile, BedrockProvider

from sayso import jsontext
from sayso.errors import ConfigError
from sayso.messages import (
    AssistantMessage,
    File,
    Message,
    Text,
    ToolCall,
    ToolMessage,
    UserMessage,
)
from sayso.providers.base import ModelRequest
from sayso.providers.errors import MAX_ERROR_BYTES, NO_CREDENTIALS, ModelError
from sayso.providers.hosted import claude
from sayso.providers.hosted.dialect import DOCUMENT_TYPES, Dialect, LibraryLink, LibraryPart, Tuning
from sayso.providers.hosted.exchange import current_exchange, nested_under
from sayso.providers.hosted.files import uploaded
from sayso.providers.hosted.http import CONNECT_SECONDS
from sayso.providers.hosted.structured import has_free_keys
from sayso.telemetry import traces

_MAX_STREAMS = 256
_REDACTED = "redacted_content"
_MODEL_FIELDS = "additionalModelRequestFields"
_TOP_LEVEL_OPTIONS = {
    *("inferenceConfig", "guardrailConfig", "outputConfig", "performanceConfig", "serviceTier"),
    *("promptVariables", "requestMetadata", "additionalModelResponseFieldPaths"),
}


class Bedrock(Dialect):
    name = "bedrock"
    inline_types = ("image/png", "image/jpeg", "image/gif", "image/webp", "video/", *DOCUMENT_TYPES)
    takes_by_url = "s3:// addresses"

    def connect(self, base_url: str, api_key: str | None) -> BedrockConverseModel:
        self._api_key = api_key
        config = Config(
            retries={"total_max_attempts": 1, "mode": "standard"},
            connect_timeout=CONNECT_SECONDS,
            # The caller gives up first. This frees the thread of a request that was never answered.
            read_timeout=self.settings.idle_timeout + 1,
            max_pool_connections=_MAX_STREAMS,
            signature_version=UNSIGNED if api_key else "v4",
        )
        try:
            session = Session()
            region = os.environ.get("AWS_REGION") or session.get_config_variable("region")
            if not region:
                raise NoRegionError
            # Servers that imitate Converse open a text block with an empty `start`, which a union may not be.
            session.get_service_data("bedrock-runtime")["shapes"]["ContentBlockStart"].pop("union", None)
            client = session.create_client(
                "bedrock-runtime", region, endpoint_url=base_url or None, config=config
            )
            self._credentials = None if api_key else session.get_credentials()
        except NoRegionError:
            raise ConfigError("The provider bedrock needs a region. Set AWS_REGION.") from None
        except (BotoCoreError, ValueError) as error:
            raise ConfigError(f"The AWS settings cannot be used: {error}") from None
        self.resources.callback(client.close)
        endpoint = URL(client.meta.endpoint_url)
        self._origin = f"{endpoint.scheme}://{endpoint.netloc.decode()}"
        client.meta.events.register("before-call.bedrock-runtime", self._before_call)
        client.meta.events.register("before-parse.bedrock-runtime", _note_response)
        provider = BedrockProvider(bedrock_client=client)
        # A profile's ARN does not name its model, and one that signs its thinking needs it back.
        is_known = provider.model_profile(self.settings.name) is not None
        profile = None if is_known else BedrockModelProfile(bedrock_send_back_thinking_parts=True)
        return BedrockConverseModel(self.settings.name, provider=provider, profile=profile)

    def tune(self, request: ModelRequest, tuning: Tuning) -> None:
        # Each open stream holds one of these threads, and the default of 40 would make runs queue.
        threads = anyio.to_thread.current_default_thread_limiter()
        threads.total_tokens = max(threads.total_tokens, _MAX_STREAMS)
        if request.is_step:
            tuning.patch = nested_under(_MODEL_FIELDS, self.options, _TOP_LEVEL_OPTIONS)
            tuning.settings |= {"bedrock_cache_instructions": True, "bedrock_cache_messages": True}
        if self._is_claude:
            if thinking := tuning.patch.get(_MODEL_FIELDS, {}).get("thinking"):
                # The library then leaves out the sampling settings that thinking rules out.
                tuning.settings["bedrock_additional_model_requests_fields"] = {"thinking": thinking}
            claude.fit_settings(tuning.settings, self.settings.name, self.profile, thinking)

    def keep(self, part: LibraryPart) -> dict[str, Any]:
        return claude.keep_thinking(part, _REDACTED)

    def restore(self, parts: Sequence[tuple[LibraryPart, dict[str, str]]]) -> None:
        if self.profile.get("bedrock_send_back_thinking_parts"):
            claude.restore_thinking(parts, _REDACTED)

    def link(self, file: File, url: str) -> LibraryLink | None:
        return uploaded(file, url, self) if url.startswith("s3://") else None

    def messages_of(self, request: ModelRequest) -> Sequence[Message]:
        """Converse refuses tool blocks without tools, and only Claude can be told to leave tools alone."""
        if request.offer.tools and (request.may_call_tools or self._is_claude):
            return request.messages
        return list(_with_tools_as_text(request.messages))

    def takes_schema(self, request: ModelRequest) -> bool:
        return super().takes_schema(request) and not has_free_keys(request.output_schema or {})

    @property
    def _is_claude(self) -> bool:
        return self.profile.get("bedrock_thinking_variant") == "anthropic"

    def _before_call(self, params: dict[str, Any], **_: Any) -> None:
        """Runs on the request's thread, before it is signed."""
        exchange = current_exchange.get()
        if self._api_key:
            params["headers"]["Authorization"] = f"Bearer {self._api_key}"
        else:
            exchange.token = self._session_token()
        params["headers"].update(traces.outgoing_headers())
        params["body"] = exchange.final_body(params["body"])
        exchange.origin = self._origin

    def _session_token(self) -> str:
        cause = "none were found"
        if self._credentials is not None:
            try:
                return self._credentials.get_frozen_credentials().token or ""
            except Exception as error:
                cause = type(error).__name__
        raise ModelError(
            f"There are no AWS credentials to use ({cause}). Give the server a role, "
            "or set AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY, or AWS_BEARER_TOKEN_BEDROCK.",
            name=NO_CREDENTIALS,
        )


def _note_response(response_dict: dict[str, Any], **_: Any) -> None:
    exchange = current_exchange.get()
    exchange.status, exchange.headers = response_dict["status_code"], response_dict["headers"]
    if isinstance(body := response_dict["body"], bytes):
        exchange.error_body = body[:MAX_ERROR_BYTES]


def _with_tools_as_text(messages: Sequence[Message]) -> Iterator[Message]:
    for message in messages:
        if isinstance(message, AssistantMessage):
            yield AssistantMessage(
                tuple(
                    Text(f"[Called {part.name} with {jsontext.dumps(part.input)}]")
                    if isinstance(part, ToolCall)
                    else part
                    for part in message.parts
                )
            )
        elif isinstance(message, ToolMessage):
            parts: list[Text | File] = []
            for answer in message.answers:
                parts.append(Text(f"[Result of {answer.call.name}]\n{answer.result.model_text}"))
                parts += answer.result.files
            yield UserMessage(tuple(parts))
        else:
            yield message
