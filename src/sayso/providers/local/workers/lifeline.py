"""The child's side of `Worker`: one order on stdin, reports on stdout, and an end when stdin closes."""

import json
import os
import signal
import sys
import threading
import time
from collections.abc import Callable
from typing import Any, NoReturn

Report = Callable[..., None]

_CLEAN_UP_SECONDS = 1


def work(job: Callable[[dict[str, Any], Report], None]) -> NoReturn:
    # Native code prints where it likes, so the reports get the real stdout to themselves.
    reports = os.dup(1)
    os.dup2(2, 1)

    def report(**fields: object) -> None:
        os.write(reports, json.dumps(fields).encode() + b"\n")

    # A Sayso that was started in the background hands SIGINT down as ignored.
    signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        order = json.loads(sys.stdin.readline())
        threading.Thread(target=_end_with_sayso, args=[threading.get_ident()], daemon=True).start()
        job(order, report)
    except KeyboardInterrupt:
        os._exit(0)
    except Exception as error:
        print(f"{type(error).__name__}: {error}", file=sys.stderr, flush=True)
        os._exit(1)
    # An orderly exit would wait for the threads of native libraries.
    os._exit(0)


def _end_with_sayso(job_thread: int) -> None:
    """Only Sayso holds the other end of stdin, so the read returns when Sayso dies, even by SIGKILL."""
    sys.stdin.read()
    # An interrupt first, which lets a download remove its unfinished file.
    signal.pthread_kill(job_thread, signal.SIGINT)
    time.sleep(_CLEAN_UP_SECONDS)
    os._exit(0)
