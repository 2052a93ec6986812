"""Every key of the YAML file."""

from functools import cached_property
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, model_validator
from pydantic.alias_generators import to_camel

from sayso.conditions import Expression
from sayso.config import shipped
from sayso.config.auth_settings import AuthSettings
from sayso.config.browser_settings import BrowserSettings
from sayso.config.embedding_settings import EmbeddingSettings
from sayso.config.fields import (
    CAPABILITIES,
    AnyMap,
    Condition,
    Count,
    KeyProblemError,
    Name,
    Number,
    PositiveCount,
    Seconds,
    Section,
    Url,
    seconds_of,
)
from sayso.config.http_settings import HttpEntry
from sayso.config.image_settings import ImageSettings
from sayso.config.knowledge_settings import KnowledgeSettings
from sayso.config.mcp_settings import ByTransport
from sayso.config.memory_settings import MemorySettings
from sayso.config.model_names import complete_model_names
from sayso.config.model_settings import MainModelSettings, ModelSettings, SecondModel
from sayso.config.policy_settings import ApprovalSettings
from sayso.config.preview_settings import PreviewSettings
from sayso.config.python_settings import PythonEntry
from sayso.config.schedule_settings import ScheduleSettings
from sayso.config.slack_settings import SlackChannels
from sayso.config.trigger_settings import Triggers
from sayso.config.validation_settings import OutputValidation
from sayso.config.voice_settings import VoiceSettings
from sayso.config.work_settings import (
    AskUserSettings,
    BackgroundSettings,
    GoalSettings,
    Identifier,
    ModeSettings,
    SubagentLimits,
    SubagentSettings,
    TaskSettings,
    ToolPatterns,
)
from sayso.config.workspace_settings import CheckpointSettings, WorkspaceSettings


class AgentSettings(Section):
    max_steps: PositiveCount = 10
    """The most model calls in a run, of which the last may call no tool."""
    starters: list[Name] = Field(default_factory=list)
    """Example messages for the console to offer, the first of which `sayso serve` suggests."""
    tools: ToolPatterns | None = None
    """Patterns of the tools that the main agent is offered, though a subagent may hold others.
    Default: all."""


class OutputSettings(Section):
    structured: bool
    """Whether the final answer is JSON that is checked against `schema`."""
    json_schema: AnyMap | None = Field(default=None, alias="schema")
    """The answer's JSON Schema, in draft-07 unless it declares another."""

    @model_validator(mode="after")
    def _check_schema_presence(self) -> Self:
        if self.structured and self.json_schema is None:
            raise KeyProblemError("schema", "is required when structured is true")
        if not self.structured and self.json_schema is not None:
            raise KeyProblemError("schema", "is an unknown key unless structured is true")
        return self


class CompactionSettings(Section):
    trigger_tokens: PositiveCount = 100_000
    """The size of prompt above which older messages become a summary."""
    keep_recent_messages: PositiveCount = 6
    """How many of the newest messages stay as they are."""
    model: SecondModel | None = None
    """Writes all summaries, also those of long tool results. Default: the main model."""


class ToolOutputSettings(Section):
    trigger_chars: PositiveCount = 16_000
    """The length above which a result is replaced by a summary, its head and its tail."""
    head_chars: Count = 500
    """How much of its start stays."""
    tail_chars: Count = 500
    """How much of its end stays."""


class LimitSettings(Section):
    max_tokens_per_run: PositiveCount | None = None
    """The tokens after which a run fails, with those of its summaries, judges and subagents."""
    max_cost_per_run: Annotated[Number, Field(gt=0)] | None = None
    """The cost in dollars after which a run fails."""
    max_tokens_per_tenant_per_day: PositiveCount | None = None
    """The tokens that a tenant may use in a UTC day."""
    max_cost_per_tenant_per_day: Annotated[Number, Field(gt=0)] | None = None
    """The dollars that a tenant may spend in a UTC day."""
    requests_per_minute: PositiveCount | None = None
    """The rate, and the largest burst, for each key or each user of an issuer."""

    @property
    def counts_cost(self) -> bool:
        return bool(self.max_cost_per_run or self.max_cost_per_tenant_per_day)


class SafetySettings(Section):
    compaction: CompactionSettings = Field(default_factory=CompactionSettings)
    """How a long conversation is summarised."""
    tool_output: ToolOutputSettings = Field(default_factory=ToolOutputSettings)
    """How a long tool result is shortened."""
    approval: ApprovalSettings = Field(default_factory=ApprovalSettings)
    """Which calls run, ask a person or are denied."""
    tool_timeout: Seconds = 300
    """How long a tool may take."""
    retry_safe: list[Name] = Field(default_factory=list)
    """Patterns of the tools that may be sent again after a crash or a lost connection."""
    on_unknown: Literal["continue", "pause"] = "continue"
    """Whether a run goes on after a call with an unknown outcome, or waits until a person resolves it."""
    output_validation: OutputValidation = Field(default_factory=OutputValidation)
    """How results are checked against their tool's output schema."""
    tool_changes: Literal["record", "ask"] = "record"
    """Whether a tool whose definition changed is only recorded, or held until an admin accepts it."""
    limits: LimitSettings = Field(default_factory=LimitSettings)
    """Caps on tokens, cost and requests. Default: none."""


class ServerSettings(Section):
    cors_origins: list[Url] = Field(default_factory=list)
    """Origins whose web pages may call the server."""
    heartbeat: Seconds = 15
    """The time between comment lines on a stream."""
    public_url: Url | None = None
    """The server's address for people, in links and as an allowed origin and host.
    Default: where it listens."""


class GatewaySettings(Section):
    wait: Seconds = 50
    """How long a gated call on `/mcp` waits for a decision."""


class StorageSettings(Section):
    url: Name | None = None
    """`sqlite:///PATH`, relative to this file, or `postgresql://…` for replicas.
    Default: `sayso.db` in the data folder."""
    retention: Seconds | None = None
    """How long a finished thread may be quiet before it is removed. Default: for ever."""
    activity_retention: Seconds | None = None
    """How long the activity log keeps a record. Default: `storage.retention`."""
    lease: Annotated[float, Field(ge=1, le=600), BeforeValidator(seconds_of)] = 10
    """How long a silent replica keeps its runs, from `1s` to `10m`."""


class NotificationSettings(Section):
    events: Annotated[
        list[Literal["approval_requested", "outcome_unknown", "run_failed"]], Field(min_length=1)
    ]
    """What this target is told of."""
    when: Condition | None = None
    """A CEL condition for sending. Default: always."""
    webhook: Url | None = None
    """Where to post a Standard Webhooks message, in place of `apprise`."""
    secret: Name | None = None
    """Signs the webhook, as `whsec_` and base64, or else with its own bytes as the key."""
    apprise: Name | None = None
    """An Apprise URL, for Slack, Teams, email and many more, in place of `webhook`."""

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
    model: SecondModel | None = None
    """Writes the titles. Default: the thread's model."""


class FileSettings(Section):
    max_bytes: PositiveCount = 20 * 1024 * 1024
    """The largest upload."""


class EvalsSettings(Section):
    dir: Name
    """A folder, which Sayso does not read."""


NO_MODEL = "none"
TOOL_KEYS = ("mcpTools", "httpTools", "pythonTools")
"""A file with one of these needs no model and no prompt."""


class Settings(Section):
    system_prompt: Name
    """The agent's instructions, as a Handlebars template that is rendered for each run."""
    prompt_vars: AnyMap = Field(default_factory=dict)
    """Values for the template of `systemPrompt`."""
    model: MainModelSettings
    """The model that the agent runs on."""
    models: list[SecondModel] = Field(default_factory=list)
    """More models for a thread to choose from."""
    titles: TitleSettings | None = None
    """Even as `{}`, has a model name each thread."""
    files: FileSettings = Field(default_factory=FileSettings)
    """Limits on what users upload."""
    agent: AgentSettings = Field(default_factory=AgentSettings)
    """The main agent's steps, tools and example messages."""
    mcp_tools: list[ByTransport] = Field(default_factory=list)
    """MCP servers whose tools the agent may call."""
    http_tools: list[HttpEntry] = Field(default_factory=list)
    """REST calls as tools, each written out or imported from an OpenAPI document."""
    python_tools: list[PythonEntry] = Field(default_factory=list)
    """Python functions as tools, each given as its `function` alone or as a map."""
    output: OutputSettings | None = None
    """Makes the final answer JSON of a given shape."""
    safety: SafetySettings = Field(default_factory=SafetySettings)
    """The policy for tool calls, and the limits of a run."""
    server: ServerSettings = Field(default_factory=ServerSettings)
    """How browsers and proxies reach the server."""
    storage: StorageSettings = Field(default_factory=StorageSettings)
    """The database, and how long it keeps things."""
    gateway: GatewaySettings = Field(default_factory=GatewaySettings)
    """How `/mcp` serves the tools to outside MCP clients."""
    auth: AuthSettings | None = None
    """Who may ask, and, even as `{}`, closes `/invoke` to callers without a key."""
    notifications: list[NotificationSettings] = Field(default_factory=list)
    """Targets that are told of approvals, unknown outcomes and failed runs."""
    slack: SlackChannels = Field(default_factory=list)
    """Slack channels in which people decide approvals."""
    triggers: Triggers = Field(default_factory=list)
    """Ways for other systems to start runs."""
    evals: EvalsSettings | None = None
    """Accepted, with no effect."""
    workspace: WorkspaceSettings | None = None
    """Even as `{}`, gives the agent a folder, file tools, commands and checkpoints."""
    checkpoints: CheckpointSettings | None = None
    """Even as `{}`, lets users rewind and fork threads, also without a workspace."""
    ask_user: AskUserSettings | None = None
    """Even as `{}`, lets the agent and MCP servers put questions to the user."""
    tasks: TaskSettings | None = None
    """As `{}`, gives the agent a list of tasks on each thread."""
    modes: dict[Identifier, ModeSettings] | None = None
    """Even as `{}`, gives threads the modes `chat` and `plan`, which entries here change or add to."""
    goals: GoalSettings | None = None
    """Even as `{}`, lets a thread have a goal, towards which the agent works until a judge is satisfied."""
    subagents: dict[Identifier, SubagentSettings] | None = None
    """Even as `{}`, lets the agent hand work to subagents, whose types entries here change or add to."""
    subagent_limits: SubagentLimits = Field(default_factory=SubagentLimits)
    """How far subagents may spread."""
    background: BackgroundSettings | None = None
    """Even as `{}`, lets the agent run subagents and chosen tools in the background."""
    memory: MemorySettings | None = None
    """Even as `{}`, has the agent remember a user from one thread to the next."""
    embeddings: EmbeddingSettings | None = None
    """Even as `{}`, adds search by meaning to threads, memory and knowledge."""
    knowledge: KnowledgeSettings | None = None
    """Even as `{}`, gives the agent documents to search and cite."""
    images: ImageSettings | None = None
    """An OpenAI-compatible `/images/generations`, with which the agent makes images."""
    schedules: ScheduleSettings | None = None
    """Even as `{}`, lets users and the agent start runs at set times."""
    browser: BrowserSettings | None = None
    """Even as `{}`, gives the agent a headless Chromium."""
    preview: PreviewSettings | None = None
    """Even as `{}`, lets the agent show the user a page from its workspace."""
    voice: VoiceSettings | None = None
    """Dictation and reading aloud in the console."""

    @model_validator(mode="after")
    def _check_one_secret_for_each_webhook(self) -> Self:
        secrets: dict[str | None, str | None] = {}
        if any(secrets.setdefault(one.webhook, one.secret) != one.secret for one in self.notifications):
            raise KeyProblemError("notifications", "has the same webhook with two secrets. Give it one")
        return self

    @model_validator(mode="before")
    @classmethod
    def _complete_model_names(cls, document: Any) -> Any:
        return complete_model_names(document)

    @model_validator(mode="after")
    def _check_references(self) -> Self:
        for name, mode in self.all_modes.items():
            if mode.next and mode.next not in self.all_modes:
                modes = ", ".join(self.all_modes)
                raise KeyProblemError("modes", f"{name}.next is not a mode. The modes are {modes}")
        for name, kind in self.all_subagents.items():
            if not (kind.description or kind.instructions):
                raise KeyProblemError("subagents", f"{name} needs a description, or instructions")
        return self

    @model_validator(mode="after")
    def _check_model_names_differ(self) -> Self:
        names = [model.name for model in (self.model, *self.model.fallbacks, *self.models)]
        if clash := next((one for one in self.models if not one.name or names.count(one.name) > 1), None):
            raise KeyProblemError(
                "models", f"needs a name of its own for each model, and {clash.name!r} is not"
            )
        return self

    @cached_property
    def all_modes(self) -> dict[str, ModeSettings]:
        return {} if self.modes is None else shipped.with_shipped(shipped.MODES, self.modes, ModeSettings)

    @cached_property
    def all_subagents(self) -> dict[str, SubagentSettings]:
        own = self.subagents
        return {} if own is None else shipped.with_shipped(shipped.SUBAGENTS, own, SubagentSettings)

    @property
    def helper_models(self) -> dict[str, ModelSettings]:
        """Those that no thread can choose, by their key in the file."""
        named = {
            "safety.compaction.model": self.safety.compaction.model,
            "titles.model": self.titles.model if self.titles else None,
            "memory.model": self.memory.model if self.memory else None,
            "goals.judgeModel": self.goals.judge_model if self.goals else None,
            **{f"subagents.{name}.model": kind.model for name, kind in self.all_subagents.items()},
        }
        return {key: model for key, model in named.items() if model}

    @property
    def all_models(self) -> list[ModelSettings]:
        return [self.model, *self.model.fallbacks, *self.models, *self.helper_models.values()]

    @property
    def capabilities(self) -> list[str]:
        """The keys of those that are switched on."""
        implied = ["checkpoints"] if self.workspace else []
        present = [key for key in CAPABILITIES if getattr(self, key) is not None or key in implied]
        return [*map(to_camel, present), *(key for key in ("triggers", "slack") if getattr(self, key))]

    @property
    def is_gateway_only(self) -> bool:
        return isinstance(self, GatewayOnlySettings)


class GatewayOnlySettings(Settings):
    """A file with tools, and neither a model nor a prompt."""

    system_prompt: str = ""
    model: MainModelSettings = Field(
        default_factory=lambda: MainModelSettings.model_construct(provider=NO_MODEL)
    )
