"""The main figures as a plot. `plot/draw.py` draws it, in an environment of its own with matplotlib."""

import json
import subprocess
from collections.abc import Sequence
from pathlib import Path

from benchmarks.contenders.base import BenchmarkError, Contender
from benchmarks.contenders.roster import SAYSO
from benchmarks.figures import (
    FIRST_TOKEN_DELAY,
    IDLE_MEMORY,
    MEMORY_AT_THE_END,
    START_TO_READY,
    Figures,
    Measure,
    cpu_per_run,
)
from benchmarks.workloads import WORKLOADS

_HOME = Path(__file__).with_name("plot")
_PYTHON = _HOME / ".venv" / "bin" / "python"
_SHOWN = (
    *map(cpu_per_run, WORKLOADS.values()),
    FIRST_TOKEN_DELAY,
    START_TO_READY,
    IDLE_MEMORY,
    MEMORY_AT_THE_END,
)


def draw(figures: Figures, contenders: Sequence[Contender], path: Path) -> None:
    panels = [_panel(measure, figures[measure], contenders) for measure in _SHOWN if measure in figures]
    if not panels:
        return
    try:
        subprocess.run([_PYTHON, _HOME / "draw.py", path], input=json.dumps(panels), text=True, check=True)
    except (OSError, subprocess.CalledProcessError) as error:
        raise BenchmarkError(f"cannot draw the plot: {error}. `make bench` installs what it needs.") from None


def _panel(measure: Measure, values: dict[str, list[float]], contenders: Sequence[Contender]) -> dict:
    return {
        "name": measure.name,
        "axis": f"{measure.topic}, {measure.unit}",
        "digits": measure.digits,
        "bars": [
            {"name": one.name, "kind": _kind(one), "values": values.get(one.name)} for one in contenders
        ],
    }


def _kind(contender: Contender) -> str:
    if contender in SAYSO.values():
        return "sayso"
    return "peer" if contender.has_tools else "floor"
