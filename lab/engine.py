"""A real Docker Engine on a host of the lab."""

import enum
import json
import os
import signal
import subprocess
from pathlib import Path
from typing import Any

from lab.api import Api
from lab.clients import Client
from lab.errors import LabError
from lab.host import Host
from lab.process import SYSTEM_PATH, Process, Result, tail
from lab.switch import PRIVATE_REGISTRY, REGISTRY
from lab.wait import wait_until

SOCKET = "/run/docker.sock"
CONTAINERD_SOCKET = "/run/containerd/containerd.sock"
# The `opt` plugin would leave a folder in this machine's /opt, and the others serve Kubernetes.
UNUSED_PLUGINS = ["io.containerd.internal.v1.opt", "io.containerd.grpc.v1.cri", "io.containerd.cri.v1.images",
                  "io.containerd.cri.v1.runtime"]


class Release(enum.Enum):
    """The engines that the lab can run, by the folder that holds their `usr`."""

    INSTALLED = Path("/")  # 20.10 on Debian 12.
    ENGINE_26 = Path("/var/cache/shoal/engine-26")  # This and the next are unpacked by `scripts/deps test`.
    ENGINE_28 = Path("/var/cache/shoal/engine-28")

    @property
    def search_path(self) -> str:
        return f"{self.value / 'usr/sbin'}:{self.value / 'usr/bin'}:{SYSTEM_PATH}"


def default_release() -> Release:
    releases = {"28": Release.ENGINE_28, "26": Release.ENGINE_26, "installed": Release.INSTALLED}
    chosen = os.environ.get("SHOAL_ENGINE") or "28"
    if chosen not in releases:
        raise LabError(f"SHOAL_ENGINE is {chosen}; set it to 28, 26 or installed")
    return releases[chosen]


def _go_settings() -> dict[str, str]:
    return {"GOGC": os.environ["GOGC"]} if "GOGC" in os.environ else {}


class Engine:
    """dockerd, with containerd as a service of its own, as on a real host."""

    def __init__(self, host: Host, cgroup: str, release: Release) -> None:
        self.api = Api(host.folder / SOCKET.lstrip("/"))
        self.log = host.log("engine")
        self.release = release
        self._data_root = host.folder / "docker"
        self.config: dict[str, Any] = {  # Becomes daemon.json at each start.
            "data-root": str(self._data_root),
            "containerd": CONTAINERD_SOCKET,
            "cgroup-parent": cgroup,
            "exec-opts": ["native.cgroupdriver=cgroupfs"],
            "insecure-registries": [REGISTRY, PRIVATE_REGISTRY],
        }
        self._host = host
        self._containerd: Process | None = None
        self._dockerd: Process | None = None

    def start(self) -> None:
        """Returns once the API answers."""
        if not self.release.value.exists():
            raise LabError(f"{self.release.value} does not exist; run `sudo scripts/deps test`")
        env = self._environment()
        if self._containerd is None or self._containerd.status is not None:
            self._start_containerd(env)
        self._host.path("/etc/docker/daemon.json").write_text(json.dumps(self.config))
        dockerd = self._dockerd = self._host.spawn("dockerd", log="engine", env=env)
        wait_until(lambda: dockerd.status is not None or self.api.answers(), f"the engine of {self._host} to answer")
        if dockerd.status is not None:
            raise LabError(f"the engine of {self._host} exited with {dockerd.status}:\n{tail(self.log)}")

    def stop(self, number: signal.Signals = signal.SIGTERM) -> None:
        assert self._dockerd, "the engine was never started"
        self._dockerd.stop(number)

    def kill(self) -> None:
        self.stop(signal.SIGKILL)

    def send(self, number: signal.Signals) -> None:
        assert self._dockerd, "the engine was never started"
        self._dockerd.send(number)

    def restart(self) -> None:
        """Puts a changed `config` or `release` into effect."""
        self.stop()
        self.start()

    def shell_commands(self) -> tuple[str, str]:
        """What stops and starts it on its host. `stop` and `kill` do not know an engine that was started so."""
        env = " ".join(f"{name}={value}" for name, value in self._environment().items())
        return "kill $(cat /run/docker.pid)", f"{env} flock --wait 1 --close /run/engine.lock dockerd >>{self.log} 2>&1"

    def start_by_shell(self) -> None:
        """For a host that has just booted, on which Shoal may be starting the engine too. It does not wait."""
        self._start_containerd(self._environment())
        self._host.spawn("sh -c", self.shell_commands()[1], log="engine")

    def docker(self, command: str, *arguments: str | Path, **options: Any) -> Result:
        """Runs the CLI against the engine itself, past Shoal."""
        return self._host.run(f"{Client.DOCKER.path} --host unix://{SOCKET} {command}", *arguments, **options)

    def containers(self, label: str | None = None) -> list[Any]:
        """Running or not; all of them, or those with a `label` such as "key" or "key=value"."""
        return list(self.api.get("/containers/json", all=True, filters={"label": [label]} if label else {}))

    def archive_images(self) -> bytes:
        """The image store as a tar archive. The engine must have no containers, whose layers would be in it too."""
        return subprocess.check_output(["tar", "--create", "--directory", self._data_root, "image", "overlay2"])

    def extract_images(self, archive: bytes) -> None:
        """Before the first start. This takes a tenth of the CPU time that the engine would need to load them."""
        self._data_root.mkdir(exist_ok=True)
        subprocess.run(["tar", "--extract", "--directory", self._data_root], input=archive, check=True)

    def _environment(self) -> dict[str, str]:
        return {"PATH": self.release.search_path, **_go_settings()}

    def _start_containerd(self, env: dict[str, str]) -> None:
        config = self._host.folder / "containerd.toml"
        config.write_text(f"version = 2\ndisabled_plugins = {json.dumps(UNUSED_PLUGINS)}\n")
        self._containerd = self._host.spawn("containerd --config", config, "--root", self._host.folder / "containerd",
                                            log="containerd", env=env)
        wait_until(self._host.path(CONTAINERD_SOCKET).exists, f"containerd on {self._host} to listen")
