"""A program on a pseudo-terminal."""

import contextlib
import fcntl
import os
import select
import struct
import subprocess
import termios

from lab import wait_until


class Terminal:
    def __init__(self, host, command, env=None, rows=24, columns=100):
        self._ours, theirs = os.openpty()
        self.resize(rows, columns)
        self._screen = b""
        self._program = host.popen(f"setsid --ctty --wait {command}", env=env, stdin=theirs, stdout=theirs,
                                   stderr=theirs)
        os.close(theirs)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        os.close(self._ours)  # Hangs up.
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._program.wait(30)

    def resize(self, rows, columns):
        fcntl.ioctl(self._ours, termios.TIOCSWINSZ, struct.pack("4H", rows, columns, 0, 0))

    def type(self, text):
        os.write(self._ours, text.encode())

    @property
    def output(self):
        with contextlib.suppress(OSError):  # Once the program has gone.
            while select.select([self._ours], [], [], 0)[0]:
                self._screen += os.read(self._ours, 65536)
        return self._screen.decode(errors="replace")

    def wait_for(self, text):
        def is_shown():
            assert text in self.output, self.output
            return True

        wait_until(is_shown, f"{text!r} on the terminal")

    def wait(self):
        """Returns the exit status."""
        wait_until(lambda: self.output is not None and self._program.poll() is not None, "the program to exit")
        return self._program.returncode
