"""How long real containers take to come and go."""

import time
from collections.abc import Callable
from statistics import median
from typing import Any

from lab.bench.measuring import Figure, formed, poll, service_spec, timed
from lab.cluster import Cluster
from lab.images import WHOAMI
from lab.node import Flavour, Node
from lab.wait import in_parallel

REPLICAS = 30
PORT = 8080


def _run_plain(node: Node, host_config: dict[str, Any]) -> str:
    body = {"Image": WHOAMI, "ExposedPorts": {"80/tcp": {}}, "HostConfig": host_config}
    container = str(node.engine.api.post("/containers/create", body)["Id"])
    node.engine.api.post(f"/containers/{container}/start")
    return container


def _remove_plain(node: Node, container: str) -> None:
    node.engine.api.post(f"/containers/{container}/stop")
    node.engine.api.delete(f"/containers/{container}")


def _remove_service(cluster: Cluster) -> None:
    cluster.manager.api.delete("/services/web")
    for node in cluster.nodes:
        poll(lambda: not node.engine.containers(), 0.05)


def _cycle_service(cluster: Cluster) -> None:
    api = cluster.manager.api
    api.post("/services/create", service_spec("web", WHOAMI, REPLICAS, port=PORT))
    poll(lambda: api.get("/services", status=True)[0]["ServiceStatus"]["RunningTasks"] == REPLICAS, 0.05)
    _remove_service(cluster)


def _cycle_plain(cluster: Cluster) -> None:
    places = cluster.nodes * (REPLICAS // len(cluster.nodes))
    containers = in_parallel(lambda node: (node, _run_plain(node, {"NetworkMode": "plain"})), places)
    in_parallel(lambda entry: _remove_plain(*entry), containers)


def _medians(rounds: int, *trials: Callable[[], float]) -> list[float]:
    """The trials take turns. A pause lets the tail of each die away."""
    samples: list[list[float]] = [[] for _ in trials]
    for _ in range(rounds):
        for trial, taken in zip(trials, samples):
            time.sleep(1)
            taken.append(trial())
    return [median(taken) for taken in samples]


def deploy() -> list[Figure]:
    with formed(3) as shoal, formed(3, Flavour.SWARM) as swarm:
        for node in shoal.nodes:
            node.engine.docker("network create plain")
        seconds = _medians(3, lambda: timed(lambda: _cycle_service(shoal)),
                           lambda: timed(lambda: _cycle_service(swarm)),
                           lambda: timed(lambda: _cycle_plain(shoal)))
    return [Figure(f"Deploy and remove {REPLICAS} published replicas", "s", *seconds)]


def single() -> list[Figure]:
    with formed(3) as cluster:
        node = cluster.workers[0]
        node.engine.docker("network create plain")
        published = {"NetworkMode": "plain", "PortBindings": {"80/tcp": [{"HostPort": str(PORT)}]}}

        def until_answering(start: Callable[[], object]) -> float:
            began = time.monotonic()
            start()
            poll(lambda: cluster.client.net.ask(node.address, PORT, timeout=0.01), 0.002)
            return 1000 * (time.monotonic() - began)

        def replica() -> float:
            spec = service_spec("web", WHOAMI, 1, constraint=f"node.hostname=={node}", port=PORT)
            took = until_answering(lambda: cluster.manager.api.post("/services/create", spec))
            _remove_service(cluster)
            return took

        def plain() -> float:
            took = until_answering(lambda: _run_plain(node, published))
            _remove_plain(node, node.engine.containers()[0]["Id"])
            return took

        ours, theirs = _medians(9, replica, plain)
    return [Figure("One replica, from create to answering", "ms", ours, plain=theirs)]
