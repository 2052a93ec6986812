"""The keys for how the agent organises its work: questions, modes, goals, subagents, background tasks."""

import re
from typing import Annotated

from pydantic import AfterValidator, Field

from sayso.config.fields import Name, PositiveCount, Seconds, Section
from sayso.config.model_settings import SecondModel

MAX_GOAL_ITERATIONS = 50
READ_ONLY = "@readOnly"
"""In a list of tools: the built-ins that change nothing. An MCP server's own claim to that does not count."""


def _identifier(value: str) -> str:
    if not re.fullmatch(r"[A-Za-z][\w-]{0,39}", value, re.ASCII):
        raise ValueError("must be a name of up to 40 letters, digits, - and _ that starts with a letter")
    return value


def _tool_pattern(value: str) -> str:
    if value.startswith("@") and value != READ_ONLY:
        raise ValueError(f"is not a group of tools. The only one is {READ_ONLY}")
    return value


Identifier = Annotated[str, AfterValidator(_identifier)]
ToolPatterns = list[Annotated[Name, AfterValidator(_tool_pattern)]]


class AskUserSettings(Section):
    expires_in: Seconds = 24 * 3600
    """How long a question, a form or a plan waits for its answer."""


class TaskSettings(Section):
    pass


class ModeSettings(Section):
    instructions: Name | None = None
    """Added to the system prompt in this mode."""
    tools: ToolPatterns | None = None
    """Patterns of the tools that it permits, where `@readOnly` is the built-ins that change nothing.
    Default: all, or `@readOnly` in `plan`."""
    model: Name | None = None
    """The name of the model that a thread takes on entering the mode."""
    next: Name | None = None
    """The mode to which an approved plan leads, without which none can be submitted.
    Default: `chat` in `plan`."""


class GoalSettings(Section):
    max_iterations: Annotated[PositiveCount, Field(le=MAX_GOAL_ITERATIONS)] = 10
    """The verdicts after which a goal is paused."""
    judge_model: SecondModel | None = None
    """Judges whether the goal is met. Default: the thread's model."""


class SubagentSettings(Section):
    description: Name | None = None
    """Tells the parent what this type is for. Default: its `instructions`."""
    instructions: Name | None = None
    """Its system prompt, as plain text. Default: its `description`."""
    model: SecondModel | None = None
    """The model that it runs on. Default: its parent's."""
    tools: ToolPatterns | None = None
    """Patterns of its tools, where `@readOnly` is the built-ins that change nothing.
    Default: the main agent's."""
    max_steps: PositiveCount = 30
    """The most model calls in one of its runs."""


class SubagentLimits(Section):
    max_depth: Annotated[PositiveCount, Field(le=8)] = 2
    """How many levels of subagents there may be."""
    max_parallel: PositiveCount = 4
    """How many children of one parent run at a time."""


class BackgroundSettings(Section):
    tools: list[Name] = Field(default_factory=list)
    """Patterns of the tools that may run in the background, besides `subagent`."""
    max_parallel: PositiveCount = 5
    """How many tasks of one user run at a time."""
    timeout: Seconds = 15 * 60
    """How long a task may take, in place of `safety.toolTimeout`."""
