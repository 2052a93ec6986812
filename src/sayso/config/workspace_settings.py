"""The keys under `workspace` and `checkpoints`."""

import re
from typing import Annotated, Literal

from pydantic import AfterValidator, Field

from sayso.config.fields import WITHOUT_NUL, Name, PositiveCount, Seconds, Section


def _variable_name(value: str) -> str:
    if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", value):
        raise ValueError("is not a variable's name. Use letters, digits and _")
    return value


def _from_the_top(value: str) -> str:
    if not value.startswith(("/", "~/")):
        raise ValueError("must start with / or ~/, because commands see it at the same place")
    return value


_Text = Annotated[str, WITHOUT_NUL]


class CommandLimits(Section):
    """For one command, with all that it starts."""

    memory_mb: Annotated[PositiveCount, Field(ge=16, le=2**30)] = 4096
    """The memory that it may use, in MiB."""
    processes: Annotated[PositiveCount, Field(ge=4, le=2**22)] = 1024
    """The most processes, threads included."""
    temp_mb: Annotated[PositiveCount, Field(le=2**30)] = 1024
    """The size of its `/tmp` and of its `/dev/shm`, in MiB."""


class LanguageServer(Section):
    command: Name
    """A name on the server's `PATH`, or a full path."""
    args: list[str] = Field(default_factory=list)
    """That program's arguments."""
    extensions: Annotated[list[Name], Field(min_length=1)]
    """The endings of the files that it serves, such as `.py`."""


class WorkspaceSettings(Section):
    root: Name = "workspace"
    """The folder that holds all workspaces, relative to this file."""
    scope: Literal["user", "thread"] = "user"
    """Whether each user has a workspace, or each thread."""
    seed: Name | None = None
    """A folder whose content each new workspace starts with."""
    read_only: bool = False
    """Removes the tools that change or run anything."""
    protected_paths: list[Name] = Field(default_factory=lambda: [".env*", ".git/**"])
    """Paths that always ask, even to be read."""
    sandbox: Literal["required", "none"] = "required"
    """With `none`, commands run without isolation, with all the rights of Sayso's user."""
    programs: list[Annotated[_Text, Field(min_length=1)]] = Field(default_factory=list)
    """Programs that commands get with their libraries, as names on the server's `PATH` or full paths."""
    mounts: list[Annotated[_Text, AfterValidator(_from_the_top)]] = Field(default_factory=list)
    """Further files and folders that commands may read, at the same path."""
    env: dict[Annotated[str, AfterValidator(_variable_name)], _Text] = Field(default_factory=dict)
    """Further variables, which every command can read."""
    limits: CommandLimits = Field(default_factory=CommandLimits)
    """Limits for each command, with all that it starts."""
    process_lifetime: Seconds = 8 * 3600
    """How long a background process may run."""
    language_servers: dict[str, LanguageServer] = Field(default_factory=dict)
    """Language servers for `lsp_inspect`, by the language's id in the protocol, such as `python`."""


class CheckpointSettings(Section):
    keep: PositiveCount = 100
    """How many checkpoints a thread keeps, of which the oldest go first."""
