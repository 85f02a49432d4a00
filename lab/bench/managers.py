"""Three managers at the documented limit of tasks, and then a worker that is lost."""

import re
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from uuid import uuid4

from lab.bench.measuring import Figure, formed, poll, service_spec, timed
from lab.errors import LabError
from lab.images import WHOAMI
from lab.load import Load
from lab.managers import leaderships, raft_term, wait_for_leader
from lab.node import Node

TASKS = 100_000
AFTERMATH = 15  # Seconds for which to go on measuring once the worker is down.


def _peak_memory(pid: int | None) -> float:
    """In MiB."""
    status = Path(f"/proc/{pid}/status").read_text()
    return int(re.findall(r"^VmHWM:\s+(\d+)", status, re.MULTILINE)[0]) / 1024


def _write(node: Node, latencies: list[float]) -> None:
    began = time.monotonic()
    try:
        node.api.post("/configs/create", {"Name": uuid4().hex, "Data": "eA=="})
    finally:
        latencies.append(time.monotonic() - began)


def _hold_tasks(services: int) -> Iterator[Figure]:
    replicas = TASKS // services
    with formed(4) as cluster:
        *nodes, worker = cluster.nodes
        api = cluster.manager.api
        cluster.manager.docker("node promote n2 n3")
        leader = wait_for_leader(nodes)
        term, begun = raft_term(leader), leaderships(nodes)
        etcd_pids = [node.daemon.etcd_pid for node in nodes]
        latencies: list[float] = []

        def is_pending(service: int) -> bool:
            last = api.get("/tasks", filters={"name": [f"s{service}.{replicas}"]})
            return [task["Status"]["State"] for task in last] == ["pending"]

        def create() -> None:
            for number in range(services):
                spec = service_spec(f"s{number}", WHOAMI, replicas, constraint="node.id==none")
                latencies.append(timed(partial(api.post, "/services/create", spec)))
            poll(lambda: is_pending(services - 1), 1)

        with Load(partial(_write, node, latencies) for node in nodes) as load:
            creating = timed(create)
            worker.cut_power()
            poll(lambda: cluster.node_state(worker) == "down", 0.5)
            time.sleep(AFTERMATH)
        if [node.daemon.etcd_pid for node in nodes] != etcd_pids:
            raise LabError("an etcd was started again during the benchmark")
        rows = [("create them", "s", creating),
                ("elections", "count", max(raft_term(leader) - term, leaderships(nodes) - begun)),
                ("writes that failed", "count", len(load.failures)),
                ("slowest write", "ms", 1000 * max(latencies)),
                *((f"peak memory of {node.name}'s etcd", "MiB", _peak_memory(pid))
                  for node, pid in zip(nodes, etcd_pids)),
                ("peak memory of the leader's daemon", "MiB", _peak_memory(leader.daemon.pid))]
        if (count := len(api.get("/tasks"))) != TASKS:
            raise LabError(f"the benchmark measured {count} tasks instead of {TASKS}")
    for work, unit, value in rows:
        yield Figure(f"Three managers, {services} x {replicas:,} tasks: {work}", unit, value)


def managers() -> list[Figure]:
    return [figure for services in (1, 100) for figure in _hold_tasks(services)]
