"""What the reports of all benchmarks share: a figure's spread, and what it was measured on."""

import os
import platform
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from statistics import median

import psutil


def machine() -> str:
    memory = f"{psutil.virtual_memory().total / 2**30:.0f} GiB"
    system = f"{platform.system()} {platform.machine()}"
    return (
        f"- Machine: {_processor()}, {os.cpu_count()} cores, {memory}, {system}\n"
        f"- Load average at the end: {os.getloadavg()[0]:.1f}"
    )


def spread(values: Sequence[float], digits: int) -> str:
    return f"{median(values):.{digits}f} ({min(values):.{digits}f} to {max(values):.{digits}f})"


def _processor() -> str:
    with suppress(OSError):
        for line in Path("/proc/cpuinfo").read_text().splitlines():
            if line.startswith("model name"):
                return line.partition(":")[2].strip()
    return platform.processor() or "unknown processor"
