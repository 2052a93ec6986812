"""`stand_in.py ADDRESS SCRIPT ...` has the script forked with its streams, folder and environment.

It ends as the fork ends, and the fork is killed if it ends first.
"""

import marshal
import os
import signal
import socket
import sys

pid_fd = os.environ.pop("FORK_PID_FD", None)
signal.signal(signal.SIGINT, signal.SIG_DFL)

with socket.socket(socket.AF_UNIX) as connection, connection.makefile("rb") as replies:
    connection.connect(sys.argv[1])
    socket.send_fds(connection, [b"."], [0, 1, 2])
    connection.sendall(marshal.dumps((sys.argv[2:], os.getcwd(), dict(os.environ))))  # noqa: PTH109
    pid = replies.readline()
    if pid_fd:
        os.write(int(pid_fd), pid)
    code = int(replies.readline())

if code < 0:
    signal.raise_signal(-code)
os._exit(code)
