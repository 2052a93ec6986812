"""Where a benchmark keeps its databases."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory


@contextmanager
def scratch_folder() -> Iterator[Path]:
    # The system's temporary folder is often in memory, where a synchronous commit would be free.
    with TemporaryDirectory(prefix="scratch-", dir=Path(__file__).parent) as name:
        yield Path(name)
