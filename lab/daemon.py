"""A Shoal daemon on a host of the lab, watched for crashes and sanitizer reports."""

import os
import re
import signal
from collections.abc import Mapping
from pathlib import Path

from lab.api import Api
from lab.errors import LabError
from lab.host import Host
from lab.process import Process, tail
from lab.wait import wait_until

ROOT = Path(__file__).resolve().parent.parent
RELEASED_BINARY = Path("/var/cache/shoal/release-d3a73d9/shoal")  # Built by `scripts/deps test`.
SOCKET = "/run/shoal/shoal.sock"
# A failed check of UBSan raises SIGILL. The default quarantine would cost each daemon 256 MiB of page faults.
ASAN_OPTIONS = "verify_asan_link_order=0:handle_sigill=1:quarantine_size_mb=32:malloc_context_size=10"
SANITIZER_REPORT = re.compile(r"^.*ERROR: \w+Sanitizer.*(\n.*){0,60}", re.MULTILINE)


def default_binary() -> Path:
    return Path(os.environ.get("SHOAL_BINARY") or ROOT / "build" / "sanitize" / "shoal").absolute()


class Daemon:
    def __init__(self, host: Host, binary: Path) -> None:
        self.api = Api(host.folder / SOCKET.lstrip("/"))
        self.log = host.log("shoal")
        self.binary = binary
        self.data_dir = host.folder / "shoal"
        self.flags: list[str] = []  # For every start.
        self.log_level = "debug"
        self.fast_path = os.environ.get("SHOAL_FAST_PATH", "")  # Empty for the daemon's default.
        self._host = host
        self._process: Process | None = None  # Set for as long as the daemon is meant to be running.

    @property
    def is_running(self) -> bool:
        return self._process is not None and self._process.status is None

    @property
    def pid(self) -> int | None:
        return self._process.pid if self._process else None

    @property
    def etcd_pid(self) -> int | None:
        """As this machine numbers it."""
        children = Path(f"/proc/{self.pid}/task/{self.pid}/children").read_text().split()
        return next((int(pid) for pid in children if Path(f"/proc/{pid}/comm").read_text() == "etcd\n"), None)

    def start(self, *flags: str, env: Mapping[str, str] | None = None) -> None:
        """Returns once the socket answers."""
        if not self.binary.exists():
            remedy = "build it, or name another in SHOAL_BINARY"
            raise LabError(f"{self.binary} does not exist; "
                           + ("run `sudo scripts/deps test`" if self.binary == RELEASED_BINARY else remedy))
        # ASan's reports go to files, so that those of the resolver are seen wherever its output goes.
        env = {"ASAN_OPTIONS": f"log_path={self._host.folder}/asan:{ASAN_OPTIONS}", **(env or {})}
        arguments = ["--log-level", self.log_level, *self.flags, *flags]
        if self.fast_path and self.binary != RELEASED_BINARY and "relay" not in arguments:
            arguments += ["--fast-path", self.fast_path]
        shoal = self._process = self._spawn(arguments, env)
        wait_until(lambda: shoal.status is not None or self.api.answers(), f"the daemon of {self._host} to answer")
        if shoal.status is not None:
            raise LabError(f"the daemon of {self._host} exited with {shoal.status}:\n{tail(self.log)}")

    def stop(self, number: signal.Signals = signal.SIGTERM) -> None:
        """Insists on a clean exit."""
        status = self._release().stop(number)
        if status != 0:
            raise LabError("\n".join([f"the daemon of {self._host} exited with {status} when stopped", *self.faults()]))

    def upgrade(self) -> None:
        """Restarts as the binary under test, which is all that installing a newer package does."""
        self.stop()
        self.binary = default_binary()
        self.start()

    def switch_fast_path(self, mode: str) -> None:
        self.stop()
        self.fast_path = mode
        self.start()

    def kill(self) -> None:
        self._release().stop(signal.SIGKILL)

    def send(self, number: signal.Signals) -> None:
        assert self._process, "the daemon is not running"
        self._process.send(number)

    def expect_death(self) -> None:
        """Says that the daemon is about to be ended by other means, and that this is no fault."""
        self._process = None

    def faults(self) -> list[str]:
        """What no test may cause: an exit that nobody asked for, or a sanitizer's report."""
        faults = []
        if self._process is not None and self._process.status is not None:
            faults.append(f"the daemon of {self._host} exited by itself, with {self._process.status}")
        for path in [self.log, *self._host.folder.glob("asan.*")]:
            if path.exists() and (report := SANITIZER_REPORT.search(path.read_text(errors="replace"))):
                faults.append(f"a sanitizer reported on {self._host}:\n{report[0]}")
        return faults

    def _spawn(self, flags: list[str], env: Mapping[str, str]) -> Process:
        return self._host.spawn(self.binary, "daemon", "--data-dir", self.data_dir, *flags, log="shoal", env=env)

    def _release(self) -> Process:
        assert self._process, "the daemon is not running"
        released, self._process = self._process, None
        return released
