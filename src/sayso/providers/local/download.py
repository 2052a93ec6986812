"""Getting a model from Hugging Face, and showing how far that has come."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from rich import progress
from rich.console import Console

from sayso.errors import StartupError
from sayso.providers.local.source import HubFile, Source
from sayso.providers.local.worker import Worker
from sayso.telemetry.logs import log

_Show = Callable[[int, int | None], None]


async def download(source: Source, wanted: HubFile, environ: Mapping[str, str]) -> Path:
    """The file's place in the cache."""
    worker = await Worker.start("hub", {"repo": wanted.repo, "file": wanted.file}, environ)
    try:
        with (_bar if sys.stderr.isatty() else _log_records)(Path(wanted.file).name) as show:
            while (report := await worker.next_report()) and "done" in report:
                show(report["done"], report["size"])
        if report is None:
            cause = ": ".join([await worker.ending(), *worker.last_words[-1:]])
            report = {"failure": f"the download stopped ({cause}). Try again"}
    finally:
        await worker.stop()
    if failure := report.get("failure"):
        raise StartupError(
            f"Cannot download {source.name}: {failure}, or set {source.setting} to the path of a .gguf file."
        )
    return Path(report["path"])


@contextmanager
def _bar(name: str) -> Iterator[_Show]:
    bar = progress.Progress(
        progress.TextColumn("{task.description}", markup=False),
        progress.BarColumn(),
        progress.DownloadColumn(),
        progress.TransferSpeedColumn(),
        progress.TimeRemainingColumn(),
        console=Console(stderr=True),
        redirect_stdout=False,
    )
    task = bar.add_task("Downloading")

    def show(done: int, size: int | None) -> None:
        # Started late, so that a model which is in the cache shows no bar.
        if not bar.live.is_started:
            bar.console.print(f"{name} is not on this machine yet.", markup=False, highlight=False)
            bar.start()
        bar.update(task, completed=done, total=size)

    try:
        yield show
    finally:
        if bar.live.is_started:
            bar.stop()


@contextmanager
def _log_records(name: str) -> Iterator[_Show]:
    logged_tenths = -1

    def show(done: int, size: int | None) -> None:
        nonlocal logged_tenths
        if (tenths := done * 10 // size if size else 0) > logged_tenths:
            logged_tenths = tenths
            log.info("downloading model", file=name, bytes=done, totalBytes=size)

    yield show
