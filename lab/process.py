"""Running programs: to completion, or in the background with a log.

Each one gets a session of its own, so that Ctrl-C reaches only us and the lab is taken down in order.
"""

import contextlib
import json
import os
import shlex
import signal
import subprocess
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lab.errors import LabError
from lab.wait import TIMEOUT, wait_until

SYSTEM_PATH = "/usr/sbin:/usr/bin:/sbin:/bin:/usr/local/sbin:/usr/local/bin"


@dataclass(frozen=True)
class Result:
    command: str
    status: int
    stdout: str
    stderr: str

    @property
    def lines(self) -> list[str]:
        return self.stdout.splitlines()

    @property
    def json(self) -> Any:
        return json.loads(self.stdout)

    @property
    def error(self) -> str:
        """What a program said as it failed. Raises if it did not fail."""
        if self.status == 0:
            raise LabError(f"`{self.command}` should have failed, but printed:\n{self.stdout}")
        return self.stderr


class CommandError(LabError):
    """A program that should have succeeded did not."""

    def __init__(self, result: Result) -> None:
        super().__init__(f"`{result.command}` exited with {result.status}:\n{result.stdout}{result.stderr}".rstrip())
        self.result = result


def run(argv: Sequence[str], *, wrapper: Sequence[str] = (), env: Mapping[str, str] | None = None, stdin: str = "",
        check: bool = True, timeout: float = TIMEOUT) -> Result:
    """Runs `wrapper` followed by `argv`; messages mention only `argv`."""
    command = shlex.join(argv)
    with subprocess.Popen([*wrapper, *argv], env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE,
                          stderr=subprocess.PIPE, errors="replace", start_new_session=True) as child:
        try:
            stdout, stderr = child.communicate(stdin, timeout)
        except subprocess.TimeoutExpired as expired:
            output = b"".join(filter(None, [expired.stdout, expired.stderr])).decode(errors="replace")
            raise LabError(f"`{command}` did not finish in {timeout:g} s:\n{output}") from None
        finally:
            if child.poll() is None:
                _end_group(child)
    result = Result(command, child.returncode, stdout.rstrip("\n"), stderr)
    if check and result.status != 0:
        raise CommandError(result)
    return result


def _end_group(leader: "subprocess.Popen[str]") -> None:
    """Gives the program a chance to clean up, since it may hold a lab of its own."""
    os.killpg(leader.pid, signal.SIGTERM)
    with contextlib.suppress(subprocess.TimeoutExpired):
        leader.wait(10)
    with contextlib.suppress(ProcessLookupError):
        os.killpg(leader.pid, signal.SIGKILL)


def child_of(pid: int) -> int | None:
    """The only child of a wrapper such as nsenter or unshare. None before it has forked, and after it has gone."""
    try:
        children = Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    except (FileNotFoundError, ProcessLookupError):
        return None
    return int(children[0]) if children else None


def tail(log: Path, lines: int = 40) -> str:
    return "\n".join(log.read_text(errors="replace").splitlines()[-lines:]) if log.exists() else ""


class Process:
    """A program that runs in the background under nsenter, and appends its output to `log`."""

    def __init__(self, argv: Sequence[str], env: Mapping[str, str], log: Path) -> None:
        self.log = log
        with log.open("ab") as output:
            self._nsenter = subprocess.Popen(argv, env=env, stdin=subprocess.DEVNULL, stdout=output, stderr=output,
                                             start_new_session=True)

    @property
    def status(self) -> int | None:
        """None while it runs; then its exit code, or minus the signal that killed it."""
        return self._nsenter.poll()

    @property
    def pid(self) -> int | None:
        """The program itself, as this machine numbers it. None before it has started, and after it has ended."""
        return child_of(self._nsenter.pid) if self.status is None else None

    @property
    def output(self) -> str:
        return self.log.read_text(errors="replace")

    def send(self, number: signal.Signals) -> None:
        """Signals the program itself, since nsenter passes nothing on. Does nothing if it has ended."""
        wait_until(lambda: self.status is not None or self.pid, f"{self.log.stem} to start")
        if pid := self.pid:
            with contextlib.suppress(ProcessLookupError):
                os.kill(pid, number)
        if number is signal.SIGCONT:  # nsenter stops itself when its program is stopped.
            self._nsenter.send_signal(number)

    def wait(self, timeout: float = TIMEOUT) -> int:
        try:
            return self._nsenter.wait(timeout)
        except subprocess.TimeoutExpired:
            raise LabError(f"{self.log.stem} did not exit in {timeout:g} s:\n{tail(self.log)}") from None

    def stop(self, number: signal.Signals = signal.SIGTERM) -> int:
        self.send(number)
        return self.wait()
