"""The process that reads files, so that none can stall the server or take its memory.

On stdin, a line with a format and a size, then that many bytes.
On stdout, a line with a size, then the `Contents`.
"""

import resource
import signal
import sys
from contextlib import suppress
from importlib import import_module

import msgspec

from sayso.engine.knowledge.reading.formats import MAX_CHARS, Contents, UnreadableError
from sayso.engine.knowledge.reading.outline import clean

MAX_MEMORY_MIB = 1024
_MODULES = {"markdown": "markdown", "text": "plain", "html": "web_page", "pdf": "pdf"}


def read(kind: str, data: bytes, seconds: float) -> Contents:
    module = import_module(f"sayso.engine.knowledge.reading.{_MODULES[kind]}")
    # The signal ends the process whatever it is doing, also when the server is gone.
    signal.setitimer(signal.ITIMER_PROF, seconds)
    try:
        contents: Contents = module.read(data)
    except UnreadableError as error:
        return Contents(fault=str(error))
    except MemoryError:
        return Contents(
            fault=f"Reading it takes over {MAX_MEMORY_MIB} MiB of memory. Split it, or export it again."
        )
    except Exception as error:
        return Contents(damage=clean(str(error)[:MAX_CHARS]) or type(error).__name__)
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    return contents


def main() -> None:
    for limit, most in ((resource.RLIMIT_AS, MAX_MEMORY_MIB * 2**20), (resource.RLIMIT_CORE, 0)):
        # macOS refuses a limit on memory, and a lower one may be in force already.
        with suppress(ValueError, OSError):
            resource.setrlimit(limit, (most, most))
    while order := sys.stdin.buffer.readline():
        kind, size = order.decode().split()
        answer = msgspec.msgpack.encode(read(kind, sys.stdin.buffer.read(int(size)), float(sys.argv[1])))
        sys.stdout.buffer.write(b"%d\n%b" % (len(answer), answer))
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
