"""How long real containers take to come and go."""

import os
import tarfile
import time
from collections.abc import Callable
from statistics import median
from typing import Any

from lab.bench.measuring import Figure, formed, poll, service_spec, timed
from lab.cluster import Cluster
from lab.images import RECIPES, WHOAMI
from lab.node import Flavour, Node
from lab.wait import in_parallel

REPLICAS = 30
PORT = 8080
UPDATED_REPLICAS = 12
UPDATE_ROUNDS = 3
IMAGE_BYTES = 50_000_000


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


def _push_release(cluster: Cluster, name: str) -> None:
    """An image that no node has, and that does not compress."""
    root, filler = cluster.folder / "release.tar", cluster.folder / "filler"
    RECIPES[WHOAMI].write_root(root)
    filler.write_bytes(os.urandom(IMAGE_BYTES - root.stat().st_size // 2))
    with tarfile.open(root, "a") as archive:
        archive.add(filler, "filler")
    engine = cluster.manager.engine
    engine.docker("import", '--change=CMD ["/whoami"]', root, name)
    engine.docker(f"push {name}")
    engine.docker(f"rmi {name}")


def _update(cluster: Cluster, image: str) -> float:
    web = cluster.service("web")

    def is_done() -> bool:
        running = web.running()
        return len(running) == UPDATED_REPLICAS and all(
            task.json["Spec"]["ContainerSpec"]["Image"].startswith(image) for task in running)

    def roll() -> None:
        cluster.manager.docker(f"service update --detach --image {image} web")
        poll(is_done, 0.1)

    took = timed(roll)
    poll(lambda: web.inspect()["UpdateStatus"]["State"] == "completed", 0.5)
    return took


def _prepare_updates(cluster: Cluster) -> Callable[[], float]:
    """Each call of the result updates to another image."""
    releases = [f"{cluster.switch.serve_registry()}/web:{number}" for number in range(UPDATE_ROUNDS)]
    for release in releases:
        _push_release(cluster, release)
    for node in cluster.nodes:
        cluster.switch.throttle(node, "100mbit", burst="256kb")
    cluster.create_network("back")
    cluster.create_service("web", f"--network back --replicas {UPDATED_REPLICAS}").wait_running(UPDATED_REPLICAS)
    return lambda: _update(cluster, releases.pop())


def update() -> list[Figure]:
    with formed(3) as shoal, formed(3, Flavour.SWARM) as swarm:
        seconds = _medians(UPDATE_ROUNDS, _prepare_updates(shoal), _prepare_updates(swarm))
    return [Figure(f"Update {UPDATED_REPLICAS} replicas to a new 50 MB image", "s", *seconds)]
