"""Lets a program work in the foreground for a while, and then carry on after the shell has its prompt back."""

import os
import signal
import sys
from collections.abc import Callable


def fork_for_later() -> Callable[[int], None]:
    """Returns, in a child, a function that detaches that child and makes the original process exit with a status.

    The fork has to come first, because threads and child processes would not follow a later one.
    """
    reader, writer = os.pipe()
    if child := os.fork():
        os.close(writer)
        signal.signal(signal.SIGINT, signal.SIG_IGN)  # The terminal sends it to the child as well.
        signal.signal(signal.SIGTERM, lambda number, _: os.kill(child, number))
        detached = os.read(reader, 1)
        sys.exit(detached[0] if detached else os.waitstatus_to_exitcode(os.waitpid(child, 0)[1]))
    os.close(reader)

    def detach(status: int) -> None:
        sys.stdout.flush()
        os.setsid()
        with open(os.devnull, "r+") as nowhere:
            for stream in (sys.stdin, sys.stdout, sys.stderr):
                os.dup2(nowhere.fileno(), stream.fileno())
        os.write(writer, bytes([status]))

    return detach
