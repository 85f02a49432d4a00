"""shoal.exe under Wine, beside a Linux engine that is made to behave as one for Windows.

Wine has no Unix sockets, so socat joins the engine's and the API's to ports on loopback. It cannot add an address to
an adapter either, so the host is told that the whole range of the relay's aliases is its own.
"""

import hashlib
import os
import shutil
import signal
import tempfile
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lab import process
from lab.api import Api
from lab.daemon import ROOT, SOCKET, Daemon
from lab.engine_proxy import EngineProxy
from lab.errors import LabError
from lab.host import Host
from lab.images import CACHE
from lab.process import Process, Result
from lab.wait import wait_until
from lab.windows_engine import WindowsEngine

PROGRAM = ROOT / "build" / "windows" / "shoal.exe"
ENGINE_PORT = 2376
API_PORT = 2375
ENGINE_FLAGS = ["--engine", f"tcp://127.0.0.1:{ENGINE_PORT}"]
ADDRESS_FLAGS = [*ENGINE_FLAGS, "--listen", f"tcp://127.0.0.1:{API_PORT}"]
ALIASES = "198.18.128.0/17"
SETTINGS = {"WINEARCH": "win64", "WINEDEBUG": "-all", "WINEDLLOVERRIDES": "mscoree,mshtml,winemenubuilder.exe="}


def _installed_prefix() -> Path:
    """Made once for each release of Wine, as that takes 10 s and 700 MB."""
    env = {"PATH": process.SYSTEM_PATH, **SETTINGS}
    prefix = CACHE / process.run(["wine", "--version"], env=env).stdout.split()[0]
    if not prefix.exists():
        CACHE.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            process.run(["unshare", "--net", "sh", "-c", "wineboot --init && wineserver --wait"], timeout=300,
                        env=env | {"HOME": scratch, "WINEPREFIX": f"{scratch}/prefix"})
            Path(scratch, "prefix", "wineserver").unlink(missing_ok=True)  # It names a server, which no two may share.
            if not prefix.exists():
                Path(scratch, "prefix").rename(prefix)
    return prefix


def _install(source_name: str, program: Path, *flags: str) -> None:
    """Compiles one of the lab's Windows programs, once for each version of it."""
    source = Path(__file__).with_name(source_name)
    stamp = program.with_suffix("." + hashlib.sha256(source.read_bytes()).hexdigest()[:16])
    if not stamp.exists():
        with tempfile.TemporaryDirectory(dir=CACHE) as scratch:
            built = f"{scratch}/{program.name}"
            process.run(["x86_64-w64-mingw32-g++-posix", "-std=c++20", "-static", "-s", "-o", built, str(source),
                         *flags])
            os.replace(built, program)
        stamp.touch()


class WineDaemon(Daemon):
    """Its calls go through `engine_proxy`, and then through `windows_engine`."""

    def __init__(self, host: Host, engine: Api) -> None:
        super().__init__(host, PROGRAM)
        prefix, installed = host.folder / "wine", _installed_prefix()
        system = installed / "drive_c/windows/system32"
        _install("hns_windows.cpp", system / "vmcompute.dll", "-shared", "-lws2_32", "-lole32")
        _install("ask_pipe_windows.cpp", system / "ask_pipe.exe")
        self.windows_engine = WindowsEngine(host.folder / "windows.sock", host, engine, prefix / "drive_c", SOCKET)
        self.engine_proxy = EngineProxy(host.folder / "proxy.sock", self.windows_engine.path)
        shutil.copytree(installed, prefix, symlinks=True, ignore=shutil.ignore_patterns("windows"))
        (prefix / "drive_c" / "windows").symlink_to(installed / "drive_c" / "windows")
        self.data_dir = prefix / "drive_c" / "ProgramData" / "Shoal"
        self.env = {"WINEPREFIX": str(prefix), **SETTINGS}
        self._bridges: list[Process] = []

    def wine(self, *arguments: str | Path, **options: Any) -> Result:
        return self._host.run("wine", *arguments, env=self.env, **options)

    def ask_pipe(self, name: str, request: str) -> str:
        return self.wine("ask_pipe.exe", rf"\\.\pipe\{name}", stdin=request).stdout

    def prepare(self) -> None:
        """Once after each boot. Wine's own processes start here, so that they hold no later command's output open."""
        if self._bridges and self._bridges[0].status is None:
            return
        if not self.binary.exists():
            raise LabError(f"{self.binary} does not exist; build the preset `windows`")
        self.windows_engine.boot()
        self._host.run(f"ip route add local {ALIASES} dev lo")
        self._host.path(SOCKET).parent.mkdir(exist_ok=True)
        self._bridges = [self._host.spawn("socat -t 86400", *ends, log="socat") for ends in [
            (f"TCP-LISTEN:{ENGINE_PORT},bind=127.0.0.1,fork,backlog=128", f"UNIX-CONNECT:{self.engine_proxy.path}"),
            (f"UNIX-LISTEN:{SOCKET},fork,backlog=128", f"TCP:127.0.0.1:{API_PORT}")]]
        self._host.spawn("sh -c 'wineserver --persistent && wineboot'", log="wine", env=self.env).wait(120)
        wait_until(self._host.path(SOCKET).exists, "socat to listen")

    def stop(self, number: signal.Signals = signal.SIGINT) -> None:
        """That is Ctrl-C to a Windows program."""
        super().stop(number)

    def _spawn(self, flags: list[str], env: Mapping[str, str]) -> Process:
        self.prepare()
        return self._host.spawn("wine", self.binary, "daemon", *ADDRESS_FLAGS, *flags, log="shoal", env=self.env)
