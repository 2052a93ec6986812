"""Failures that cross from one part of Sayso to another."""

from typing import Any, Literal


class SaysoError(Exception):
    """A failure whose message names the cause and the fix, and is shown without a traceback."""


class ConfigError(SaysoError):
    """The YAML file or the environment is wrong."""


class StartupError(SaysoError):
    """Something that the file asks for cannot be started."""


class McpStartupError(StartupError):
    """An MCP server cannot be reached, or its tools cannot be offered."""


class StoreUnavailableError(SaysoError):
    """The database could not commit, so nothing of the transaction was stored."""


class LeaseLostError(Exception):
    """This task no longer owns the run, and must leave it as it is."""


class RefusedError(SaysoError):
    """A request that cannot be carried out. Nothing was changed."""

    def __init__(
        self,
        kind: Literal["forbidden", "not_found", "conflict", "invalid", "too_large"],
        code: str,
        message: str,
    ) -> None:
        super().__init__(message)
        self.kind = kind
        self.code = code


def not_found(what: str) -> RefusedError:
    """Also for what exists but is somebody else's, so that nobody can tell the two apart."""
    return RefusedError("not_found", "not_found", f"There is no such {what}.")


class RunError(SaysoError):
    """Ends a run with an `error` event."""

    def __init__(
        self, code: str, message: str, details: dict[str, Any] | None = None, partial_content: str = ""
    ) -> None:
        super().__init__(message)
        self.code = code
        self.details = details
        self.partial_content = partial_content


def missing_extra(extra: str, needed_by: str) -> StartupError:
    return StartupError(
        f"{needed_by} needs packages that are not installed. "
        f"Install Sayso with its `{extra}` extra: in a clone, pip install '.[{extra}]'."
    )


def no_build_of(package: str) -> str:
    """For what `pyproject.toml` leaves out on the newest Python."""
    return f"needs {package}. Install that, or where it has no build, as for Python 3.15, run Sayso on 3.14"
