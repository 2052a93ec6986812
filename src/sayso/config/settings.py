"""Every key of the YAML file."""

from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, model_validator

from sayso.conditions import Expression
from sayso.config.auth_settings import AuthSettings
from sayso.config.fields import (
    Condition,
    Count,
    Headers,
    KeyProblemError,
    Name,
    Number,
    PositiveCount,
    Seconds,
    Section,
    Url,
)
from sayso.config.policy_settings import ApprovalSettings

Provider = Literal[
    "anthropic",
    "openai",
    "google",
    "azure",
    "bedrock",
    "ollama",
    "openai-compatible",
    "local",
    "scripted",
    "auto",
]


class Prices(Section):
    """In dollars for a million tokens."""

    input: Annotated[Number, Field(ge=0)]
    output: Annotated[Number, Field(ge=0)]
    cached_input: Annotated[Number, Field(ge=0)] | None = None


class ModelSettings(Section):
    provider: Provider
    name: Name = ""
    base_url: Url | None = None
    temperature: Annotated[Number, Field(ge=0, le=2)] | None = None
    top_p: Annotated[Number, Field(ge=0, le=1)] | None = None
    max_output_tokens: PositiveCount | None = None
    context_window: PositiveCount | None = None
    idle_timeout: Seconds = 300
    provider_options: dict[str, Any] = Field(default_factory=dict)
    script: Name | None = None
    prices: Prices | None = None
    vision: bool = True

    @model_validator(mode="after")
    def _check_provider_keys(self) -> Self:
        if not self.name and self.provider not in ("local", "scripted", "auto"):
            raise KeyProblemError("name", "is required")
        if self.name and self.provider == "auto":
            raise KeyProblemError("name", "cannot be set with provider auto, which picks the model itself")
        if self.base_url and self.provider == "auto":
            raise KeyProblemError("baseUrl", "cannot be set with provider auto. Name the provider instead")
        if self.provider == "azure" and not self.base_url:
            raise KeyProblemError("baseUrl", "is required: https://<resource>.openai.azure.com/openai")
        if self.provider == "scripted" and not self.script:
            raise KeyProblemError("script", "is required: the path of the script to play")
        if self.script and self.provider not in ("scripted", "auto"):
            raise KeyProblemError("script", "is only for the providers scripted and auto")
        if self.context_window and (self.max_output_tokens or 0) >= self.context_window:
            raise KeyProblemError("maxOutputTokens", "must be less than contextWindow")
        return self


class MainModelSettings(ModelSettings):
    fallbacks: list[ModelSettings] = Field(default_factory=list)


class AgentSettings(Section):
    max_steps: PositiveCount = 10
    starters: list[Name] = Field(default_factory=list)


ValidationMode = Literal["off", "warn", "strict"]
# The validator recurses, on a thread's stack.
Depth = Annotated[PositiveCount, Field(le=256)]


class ValidationOverride(Section):
    mode: ValidationMode | None = None
    max_bytes: PositiveCount | None = None
    max_depth: Depth | None = None
    missing_structured_content: Literal["allow", "block"] | None = None
    formats: bool | None = None


class OutputValidation(Section):
    mode: ValidationMode = "warn"
    max_bytes: PositiveCount = 5 * 1024 * 1024
    max_depth: Depth = 64
    missing_structured_content: Literal["allow", "block"] = "allow"
    formats: bool = False
    tools: dict[str, ValidationOverride] = Field(default_factory=dict)


class _McpServer(Section):
    name: Name
    prefix: str = ""
    optional: bool = False
    output_validation: ValidationOverride | None = None


class StdioServer(_McpServer):
    transport: Literal["stdio"]
    command: Name
    args: list[str] = Field(default_factory=list)
    cwd: str | None = None
    env: dict[str, str] = Field(default_factory=dict)


class ClientCredentials(Section):
    issuer: Url
    client_id: Name
    client_secret: Name
    scopes: list[Name] = Field(default_factory=list)


class HttpServer(_McpServer):
    transport: Literal["http"]
    url: Url
    headers: Headers = Field(default_factory=dict)
    oauth: ClientCredentials | None = None


McpServerSettings = StdioServer | HttpServer
_ByTransport = Annotated[
    Annotated[StdioServer, Tag("stdio")] | Annotated[HttpServer, Tag("http")],
    Discriminator(lambda server: server.get("transport") if isinstance(server, dict) else None),
]


class OutputSettings(Section):
    structured: bool
    json_schema: dict[str, Any] | None = Field(default=None, alias="schema")

    @model_validator(mode="after")
    def _check_schema_presence(self) -> Self:
        if self.structured and self.json_schema is None:
            raise KeyProblemError("schema", "is required when structured is true")
        if not self.structured and self.json_schema is not None:
            raise KeyProblemError("schema", "is an unknown key unless structured is true")
        return self


class CompactionSettings(Section):
    trigger_tokens: PositiveCount = 100_000
    keep_recent_messages: PositiveCount = 6
    model: ModelSettings | None = None


class ToolOutputSettings(Section):
    trigger_chars: PositiveCount = 16_000
    head_chars: Count = 500
    tail_chars: Count = 500


class LimitSettings(Section):
    max_tokens_per_run: PositiveCount | None = None
    max_cost_per_run: Annotated[Number, Field(gt=0)] | None = None
    max_tokens_per_tenant_per_day: PositiveCount | None = None
    max_cost_per_tenant_per_day: Annotated[Number, Field(gt=0)] | None = None
    requests_per_minute: PositiveCount | None = None

    @property
    def counts_cost(self) -> bool:
        return bool(self.max_cost_per_run or self.max_cost_per_tenant_per_day)


class SafetySettings(Section):
    compaction: CompactionSettings = Field(default_factory=CompactionSettings)
    tool_output: ToolOutputSettings = Field(default_factory=ToolOutputSettings)
    approval: ApprovalSettings = Field(default_factory=ApprovalSettings)
    tool_timeout: Seconds = 300
    retry_safe: list[Name] = Field(default_factory=list)
    on_unknown: Literal["continue", "pause"] = "continue"
    output_validation: OutputValidation = Field(default_factory=OutputValidation)
    tool_changes: Literal["record", "ask"] = "record"
    limits: LimitSettings = Field(default_factory=LimitSettings)


class ServerSettings(Section):
    cors_origins: list[Url] = Field(default_factory=list)
    heartbeat: Seconds = 15
    public_url: Url | None = None


class GatewaySettings(Section):
    wait: Seconds = 50


class StorageSettings(Section):
    url: Name | None = None
    retention: Seconds | None = None
    activity_retention: Seconds | None = None


class NotificationSettings(Section):
    events: Annotated[
        list[Literal["approval_requested", "outcome_unknown", "run_failed"]], Field(min_length=1)
    ]
    when: Condition | None = None
    webhook: Url | None = None
    secret: Name | None = None
    apprise: Name | None = None

    @cached_property
    def condition(self) -> Expression | None:
        return Expression(self.when, is_condition=True) if self.when else None

    @model_validator(mode="after")
    def _check_target(self) -> Self:
        if bool(self.webhook) == bool(self.apprise):
            raise KeyProblemError("webhook", "or apprise is required, but not both")
        if self.webhook and not self.secret:
            raise KeyProblemError("secret", "is required, to sign the webhook")
        if self.apprise and self.secret:
            raise KeyProblemError("secret", "is only for a webhook")
        return self


class TitleSettings(Section):
    model: ModelSettings | None = None


class FileSettings(Section):
    max_bytes: PositiveCount = 20 * 1024 * 1024


class EvalsSettings(Section):
    dir: Name


NO_MODEL = "none"


class Settings(Section):
    system_prompt: Name
    prompt_vars: dict[str, Any] = Field(default_factory=dict)
    model: MainModelSettings
    models: list[ModelSettings] = Field(default_factory=list)
    titles: TitleSettings | None = None
    files: FileSettings = Field(default_factory=FileSettings)
    agent: AgentSettings = Field(default_factory=AgentSettings)
    mcp_tools: list[_ByTransport] = Field(default_factory=list)
    output: OutputSettings | None = None
    safety: SafetySettings = Field(default_factory=SafetySettings)
    server: ServerSettings = Field(default_factory=ServerSettings)
    storage: StorageSettings = Field(default_factory=StorageSettings)
    gateway: GatewaySettings = Field(default_factory=GatewaySettings)
    auth: AuthSettings | None = None
    notifications: list[NotificationSettings] = Field(default_factory=list)
    evals: EvalsSettings | None = None

    @model_validator(mode="after")
    def _check_one_secret_for_each_webhook(self) -> Self:
        secrets: dict[str | None, str | None] = {}
        if any(secrets.setdefault(one.webhook, one.secret) != one.secret for one in self.notifications):
            raise KeyProblemError("notifications", "has the same webhook with two secrets. Give it one")
        return self

    @model_validator(mode="before")
    @classmethod
    def _complete_model_names(cls, document: Any) -> Any:
        """Where a second model is only a name, it is that model at the main model's provider."""
        if not isinstance(document, dict) or not isinstance(main := document.get("model"), dict):
            return document
        shared = {key: main[key] for key in ("provider", "baseUrl", "idleTimeout") if key in main}

        def complete(model: Any) -> Any:
            return {**shared, "name": model} if isinstance(model, str) else model

        match document:
            case {"safety": {"compaction": {"model": model} as compaction} as safety}:
                compaction = {**compaction, "model": complete(model)}
                document = {**document, "safety": {**safety, "compaction": compaction}}
        match document:
            case {"titles": {"model": model} as titles}:
                document = {**document, "titles": {**titles, "model": complete(model)}}
        if isinstance(others := document.get("models"), list):
            document = {**document, "models": [complete(name) for name in others]}
        if isinstance(fallbacks := main.get("fallbacks"), list):
            document = {**document, "model": {**main, "fallbacks": [complete(name) for name in fallbacks]}}
        return document

    @model_validator(mode="after")
    def _check_model_names_differ(self) -> Self:
        names = [model.name for model in (self.model, *self.model.fallbacks, *self.models)]
        if clash := next((one for one in self.models if not one.name or names.count(one.name) > 1), None):
            raise KeyProblemError(
                "models", f"needs a name of its own for each model, and {clash.name!r} is not"
            )
        return self

    @property
    def all_models(self) -> list[ModelSettings]:
        helpers = (self.safety.compaction.model, self.titles.model if self.titles else None)
        return [self.model, *self.model.fallbacks, *self.models, *filter(None, helpers)]

    @property
    def is_gateway_only(self) -> bool:
        return isinstance(self, GatewayOnlySettings)


class GatewayOnlySettings(Settings):
    """A file with MCP servers, and neither a model nor a prompt."""

    system_prompt: str = ""
    model: MainModelSettings = Field(
        default_factory=lambda: MainModelSettings.model_construct(provider=NO_MODEL)
    )
