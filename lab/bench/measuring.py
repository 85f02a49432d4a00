"""What the benchmarks share: their results, clocks, and what a process costs."""

import os
import re
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lab.cluster import Cluster
from lab.host import Host
from lab.node import Flavour
from lab.wait import NOT_YET, WaitTimeout


@dataclass(frozen=True)
class Figure:
    """Each value is a median."""

    work: str
    unit: str
    shoal: float
    swarm: float | None = None
    plain: float | None = None  # Containers that nothing orchestrates.
    hosts: float | None = None  # From host to host, without containers.

    @property
    def advantage(self) -> float | None:
        """How many times as good as Swarm."""
        if self.swarm is None:
            return None
        return self.shoal / self.swarm if self.unit.endswith("/s") else self.swarm / self.shoal


def formed(size: int, flavour: Flavour = Flavour.SHOAL, fast_path: str = "", managers: int = 1) -> Cluster:
    cluster = Cluster(0, flavour)
    try:
        nodes = [cluster.add_node() for _ in range(size)]
        for node in nodes:
            node.daemon.log_level = "info"
            node.daemon.fast_path = fast_path
        cluster.boot(nodes)
        cluster.form_with_managers(managers)
    except BaseException:
        cluster.close()
        raise
    return cluster


def poll(probe: Callable[[], object], pause: float, timeout: float = 300) -> None:
    """Unlike `wait_until`, at an even pace, which bounds the error of a timing."""
    deadline = time.monotonic() + timeout
    while time.monotonic() < deadline:
        try:
            if probe():
                return
        except NOT_YET:
            pass
        time.sleep(pause)
    raise WaitTimeout(f"a benchmark's step did not end in {timeout:g} s")


def timed(work: Callable[[], object]) -> float:
    began = time.monotonic()
    work()
    return time.monotonic() - began


def service_spec(name: str, image: str, replicas: int, *, constraint: str = "", network: str = "",
                 port: int = 0) -> dict[str, Any]:
    return {"Name": name,
            "Mode": {"Replicated": {"Replicas": replicas}},
            "TaskTemplate": {"ContainerSpec": {"Image": image},
                             "Placement": {"Constraints": [constraint] if constraint else []},
                             "Networks": [{"Target": network}] if network else []},
            "EndpointSpec": {"Ports": [{"TargetPort": 80, "PublishedPort": port}] if port else []}}


def processes(host: Host, name: str) -> list[Path]:
    """Their folders in /proc."""
    return [path.parent for path in host.path("/proc").glob("[0-9]*/comm") if path.read_text() == f"{name}\n"]


def memory(host: Host, name: str) -> float:
    """Their PSS, in MiB."""
    rollups = [(folder / "smaps_rollup").read_text() for folder in processes(host, name)]
    return sum(int(size) for text in rollups for size in re.findall(r"^Pss: +(\d+)", text, re.MULTILINE)) / 1024


def cpu_seconds(host: Host, name: str) -> float:
    """With those of the programs that they have run."""
    ticks = [(folder / "stat").read_text().split()[13:17] for folder in processes(host, name)]
    return sum(int(count) for counts in ticks for count in counts) / os.sysconf("SC_CLK_TCK")
