"""What the `sayso policy` commands share: a file with its real tools, none of which is run."""

import os
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

import uvloop

from sayso import app
from sayso.cli import startup
from sayso.cli.output import Json
from sayso.config.environment import Environment
from sayso.config.loader import Config
from sayso.store.approvals import Term
from sayso.tools.base import ToolSpec


@dataclass(frozen=True)
class Trial:
    config: Config
    environment: Environment
    tools: list[ToolSpec]
    caveat: str
    """Empty, unless tools may be missing."""


def open_trial(file: Path) -> Trial:
    os.environ.setdefault("LOG_LEVEL", "warn")
    startup.start_logging()
    config, environment = startup.load(file)
    with startup.printing_aside():
        tools, faulty = uvloop.run(app.inspect_file(config, environment))
    caveat = f"Not all tools of {', '.join(faulty)} could be listed." if faulty else ""
    return Trial(config, environment, tools, caveat)


def terms_as_json(terms: Sequence[Term]) -> list[Json]:
    """An ask that has none needs one person's yes."""
    return [
        {"approvers": one.approvers, "quorum": one.quorum, "selfApproval": one.self_approval}
        for one in terms or [Term()]
    ]
