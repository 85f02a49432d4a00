"""A machine made of network, mount, UTS and PID namespaces."""

import contextlib
import os
import shlex
import shutil
import signal
import subprocess
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lab import process
from lab.errors import LabError
from lab.netns import NetworkNamespace
from lab.process import Process, Result
from lab.wait import TIMEOUT

UNSHARE = ["unshare", "--net", "--mount", "--uts", "--pid", "--fork", "--mount-proc", "--kill-child"]
INIT = Path(__file__).with_name("host_init.sh")


class Host:
    """Shares this machine's files, except for /run, /etc/resolv.conf and /etc/docker, which live in `folder`.

    A command is a program's Path, or a string that is split as a shell would. Further arguments are taken as they are.
    """

    def __init__(self, name: str, address: str, folder: Path, name_server: str) -> None:
        self.name = name
        self.address = address
        self.public_address = address  # Another if it has a floating address.
        self.folder = folder
        self._unshare: subprocess.Popen[str] | None = None
        self._init_pid: int | None = None
        self._spawned: list[Process] = []
        (folder / "etc-docker").mkdir(parents=True)
        (folder / "resolv.conf").write_text(f"nameserver {name_server}\n")

    def __repr__(self) -> str:
        return self.name

    @property
    def is_on(self) -> bool:
        return self._init_pid is not None

    @property
    def pid(self) -> int:
        """The host's init, as this machine numbers it."""
        if self._init_pid is None:
            raise LabError(f"{self.name} is powered off")
        return self._init_pid

    @property
    def net(self) -> NetworkNamespace:
        return NetworkNamespace(Path(f"/proc/{self.pid}/ns/net"))

    def path(self, inside: str) -> Path:
        """Where this machine finds the file that the host calls `inside`."""
        return Path(f"/proc/{self.pid}/root{inside}")

    def power_on(self) -> None:
        shutil.rmtree(self.folder / "run", ignore_errors=True)
        (self.folder / "run").mkdir()
        for folder in (self.folder, self.folder / "run"):
            folder.chmod(0o755)  # Whatever the umask: a socket's own mode decides who may use it.
        self._unshare = subprocess.Popen(
            [*UNSHARE, "tini", "-s", "--", "sh", str(INIT), self.name, str(self.folder)], env=self._environment(),
            stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, start_new_session=True)
        assert self._unshare.stdout
        greeting = self._unshare.stdout.readline()
        if greeting != "ready\n":
            raise LabError(f"cannot make the namespaces of {self.name}: {greeting}{self._unshare.communicate()[0]}")
        self._init_pid = process.child_of(self._unshare.pid)

    def power_off(self) -> None:
        """Kills every process at once; the host's mounts and links go with them. Its folder stays, like a disk."""
        if self._init_pid is not None:
            with contextlib.suppress(ProcessLookupError):
                os.kill(self._init_pid, signal.SIGKILL)
        if self._unshare is not None and self._unshare.returncode is None:
            self._unshare.communicate()
        self._unshare = self._init_pid = None
        while self._spawned:
            self._spawned.pop().wait()

    def run(self, command: str | Path, *arguments: str | Path, env: Mapping[str, str] | None = None, stdin: str = "",
            check: bool = True, timeout: float = TIMEOUT) -> Result:
        """Runs a program to its end. Unless `check` is off, a failure raises CommandError."""
        return process.run(_argv(command, arguments), wrapper=self._nsenter(), env=self._environment(env), stdin=stdin,
                           check=check, timeout=timeout)

    def spawn(self, command: str | Path, *arguments: str | Path, log: str,
              env: Mapping[str, str] | None = None) -> Process:
        """Starts a program that lives until it is stopped or the host loses power."""
        spawned = Process(self._nsenter() + _argv(command, arguments), self._environment(env), self.log(log))
        self._spawned.append(spawned)
        return spawned

    def popen(self, command: str, env: Mapping[str, str] | None = None, **streams: Any) -> "subprocess.Popen[bytes]":
        """For a caller that handles the program's standard streams itself, and waits for it."""
        return subprocess.Popen(self._nsenter() + shlex.split(command), env=self._environment(env), **streams)

    def own_etc(self) -> None:
        """Keeps what is written to /etc from reaching this machine, until the host loses power."""
        self.run("mkdir -p etc/upper etc/work")
        self.run("mount -t overlay overlay -o lowerdir=/etc,upperdir=etc/upper,workdir=etc/work /etc")
        self.run("mount --bind resolv.conf /etc/resolv.conf")
        self.run("mount --bind etc-docker /etc/docker")

    def log(self, name: str) -> Path:
        return self.folder / f"{name}.log"

    def _nsenter(self) -> list[str]:
        # A shell starts a background job with SIGINT ignored, and the lab's programs would inherit that.
        return ["env", "--default-signal=INT", "nsenter", f"--target={self.pid}", "--net", "--mount", "--uts", "--pid",
                f"--wdns={self.folder}", "--"]

    def _environment(self, extra: Mapping[str, str] | None = None) -> dict[str, str]:
        """Starts from nothing, so that the caller's proxies and Docker contexts stay out of the lab."""
        return {"PATH": process.SYSTEM_PATH, "HOME": str(self.folder), "LANG": "C.UTF-8", **(extra or {})}


def _argv(command: str | Path, arguments: tuple[str | Path, ...]) -> list[str]:
    start = shlex.split(command) if isinstance(command, str) else [str(command)]
    return start + [str(argument) for argument in arguments]
