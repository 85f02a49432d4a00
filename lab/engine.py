"""A real Docker Engine on a host of the lab."""

import json
import signal
from pathlib import Path
from typing import Any

from lab.api import Api
from lab.clients import Client
from lab.errors import LabError
from lab.host import Host
from lab.process import Process, Result, tail
from lab.switch import REGISTRY
from lab.wait import wait_until

SOCKET = "/run/docker.sock"
CONTAINERD_SOCKET = "/run/containerd/containerd.sock"
# One plugin serves Kubernetes, and the other would leave a folder in this machine's /opt.
CONTAINERD_CONFIG = 'version = 2\ndisabled_plugins = ["io.containerd.grpc.v1.cri", "io.containerd.internal.v1.opt"]\n'


class Engine:
    """dockerd, with containerd as a service of its own, as on a real host."""

    def __init__(self, host: Host, cgroup: str) -> None:
        self.api = Api(host.folder / SOCKET.lstrip("/"))
        self.log = host.log("engine")
        self.config: dict[str, Any] = {  # Becomes daemon.json at each start.
            "data-root": str(host.folder / "docker"),
            "containerd": CONTAINERD_SOCKET,
            "cgroup-parent": cgroup,
            "exec-opts": ["native.cgroupdriver=cgroupfs"],
            "insecure-registries": [REGISTRY],
        }
        self._host = host
        self._containerd: Process | None = None
        self._dockerd: Process | None = None

    def start(self) -> None:
        """Returns once the API answers."""
        if self._containerd is None or self._containerd.status is not None:
            self._start_containerd()
        self._host.path("/etc/docker/daemon.json").write_text(json.dumps(self.config))
        dockerd = self._dockerd = self._host.spawn("dockerd", log="engine")
        wait_until(lambda: dockerd.status is not None or self.api.answers(), f"the engine of {self._host} to answer")
        if dockerd.status is not None:
            raise LabError(f"the engine of {self._host} exited with {dockerd.status}:\n{tail(self.log)}")

    def stop(self, number: signal.Signals = signal.SIGTERM) -> None:
        assert self._dockerd, "the engine was never started"
        self._dockerd.stop(number)

    def kill(self) -> None:
        self.stop(signal.SIGKILL)

    def docker(self, command: str, *arguments: str | Path, **options: Any) -> Result:
        """Runs the CLI against the engine itself, past Shoal."""
        return self._host.run(f"{Client.DOCKER.path} --host unix://{SOCKET} {command}", *arguments, **options)

    def containers(self, label: str | None = None) -> list[Any]:
        """Running or not; all of them, or those with a `label` such as "key" or "key=value"."""
        return list(self.api.get("/containers/json", all=True, filters={"label": [label]} if label else {}))

    def _start_containerd(self) -> None:
        config = self._host.folder / "containerd.toml"
        config.write_text(CONTAINERD_CONFIG)
        self._containerd = self._host.spawn("containerd --config", config, "--root", self._host.folder / "containerd",
                                            log="containerd")
        wait_until(self._host.path(CONTAINERD_SOCKET).exists, f"containerd on {self._host} to listen")
