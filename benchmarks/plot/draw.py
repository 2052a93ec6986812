"""Draw the panels that `benchmarks/chart.py` sends on stdin, into the file that the argument names."""

import json
import math
import sys
from statistics import median

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure

COLUMNS = 3
COLOURS = {"sayso": "#1f6feb", "peer": "#9aa4b1", "floor": "#d5dae0"}
STYLE = {"font.size": 9, "svg.hashsalt": "sayso", "axes.spines.top": False, "axes.spines.right": False}


def draw_panel(axes: Axes, panel: dict) -> None:
    for row, bar in enumerate(panel["bars"]):
        if not (values := bar["values"]):
            axes.annotate("not played", (0, row), (4, 0), textcoords="offset points", va="center", c="grey")
            continue
        middle = median(values)
        axes.barh(row, middle, color=COLOURS[bar["kind"]])
        axes.hlines(row, min(values), max(values), color="black", linewidth=0.8)
        label = f"{middle:,.{panel['digits']}f}"
        axes.annotate(label, (max(0, *values), row), (4, 0), textcoords="offset points", va="center")
    axes.set_yticks(range(len(panel["bars"])), [bar["name"] for bar in panel["bars"]])
    axes.set_ylim(len(panel["bars"]) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.margins(x=0.18)
    axes.set_title(panel["name"], loc="left", fontweight="bold")
    axes.set_xlabel(panel["axis"])


def draw(panels: list[dict], path: str) -> None:
    rows, columns = math.ceil(len(panels) / COLUMNS), min(len(panels), COLUMNS)
    figure = Figure(figsize=(4 * columns, 2.5 * rows + 0.4), layout="constrained")
    figure.suptitle("Less is better. Bar: median. Line: lowest to highest.")
    for number, panel in enumerate(panels, start=1):
        draw_panel(figure.add_subplot(rows, columns, number), panel)
    figure.savefig(path, metadata={"Date": None})


if __name__ == "__main__":
    with rc_context(STYLE):
        draw(json.load(sys.stdin), sys.argv[1])
