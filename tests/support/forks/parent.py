"""`parent.py LISTENER_FD LIBRARY ...` imports the libraries, and forks for each stand-in that connects."""

import atexit
import gc
import importlib
import marshal
import os
import runpy
import select
import signal
import socket
import sys
import threading
from contextlib import suppress
from pathlib import Path


def fork_for_each(listener):
    """Returns only in a fork. Stdin ends with pytest, however pytest ends."""
    with listener:
        while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
            connection, _ = listener.accept()
            if os.fork() == 0:
                return connection
            connection.close()
            with suppress(ChildProcessError):
                while os.waitpid(-1, os.WNOHANG)[0]:
                    pass
    sys.exit()


def watch(pid, connection):
    """Tells the stand-in the pid and then the exit code, which only a parent can learn."""

    def kill_when_abandoned():
        with suppress(OSError):
            connection.recv(1)
        with suppress(ProcessLookupError):
            os.kill(pid, signal.SIGKILL)

    with suppress(OSError):
        connection.sendall(b"%d\n" % pid)
    threading.Thread(target=kill_when_abandoned).start()
    code = os.waitstatus_to_exitcode(os.waitpid(pid, 0)[1])
    with suppress(OSError):
        connection.sendall(b"%d\n" % code)
    os._exit(0)


def take_the_place_of_the_stand_in(connection):
    with connection, connection.makefile("rb") as request:
        _, streams, _, _ = socket.recv_fds(connection, 1, 3)
        sys.argv, folder, environment = marshal.load(request)
        if pid := os.fork():
            watch(pid, connection)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(folder)
    os.environ.clear()
    os.environ.update(environment)
    sys.path.insert(0, str(Path(sys.argv[0]).parent))


def run_to_its_end(script):
    """As Python ends, but without freeing each object, which copies its page and costs as much as a start."""
    try:
        runpy.run_path(script, run_name="__main__")
        code = 0
    except SystemExit as ending:
        if not isinstance(code := ending.code or 0, int):
            raise
    threading._shutdown()
    atexit._run_exitfuncs()
    sys.stdout.flush()
    sys.stderr.flush()
    os._exit(code)


gc.disable()
for library in sys.argv[2:]:
    importlib.import_module(library)
# Its validator is built at the first use, which is a third of what is left of a start.
sys.modules["sayso.config.settings"].Settings.model_rebuild()
assert threading.active_count() == 1, "a library started a thread, which no fork would have"
assert "sayso.providers.hosted.exchange" not in sys.modules
# A collection that looked at these objects would make each fork copy their pages.
gc.freeze()
gc.enable()

take_the_place_of_the_stand_in(fork_for_each(socket.socket(fileno=int(sys.argv[1]))))
run_to_its_end(sys.argv[0])
