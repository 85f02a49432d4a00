"""How the cost of networking grows with the number of networks, services and tracked connections."""

import time
from collections.abc import Callable
from statistics import median

from lab.api import Api
from lab.bench.measuring import Figure, cpu_seconds, formed, poll, service_spec, timed
from lab.flows import fill_table
from lab.images import WHOAMI

FIRST_PORT = 10_000
ROUNDS = 3


def _create_network(api: Api, number: int) -> str:
    return "/networks/" + str(api.post("/networks/create", {"Name": f"net{number}", "Driver": "overlay"})["Id"])


def _create_service(api: Api, number: int) -> str:
    spec = service_spec(f"s{number}", WHOAMI, 0, port=FIRST_PORT + number)
    return "/services/" + str(api.post("/services/create", spec)["ID"])


def _processor_time(create: Callable[[Api, int], str], count: int) -> float:
    with formed(2) as cluster:
        api = cluster.manager.api
        before = sum(cpu_seconds(node, "shoal") for node in cluster.nodes)
        for path in [create(api, number) for number in range(count)]:
            api.delete(path)
        time.sleep(0.5)
        return 1000 * (sum(cpu_seconds(node, "shoal") for node in cluster.nodes) - before)


def objects() -> list[Figure]:
    return [Figure(f"Create and remove {count:,} {what}: processor", "ms",
                   median(_processor_time(create, count) for _ in range(ROUNDS)))
            for what, create in (("networks", _create_network), ("services with ports", _create_service))
            for count in (3000, 300)]


def _publish_during_drain(flows: int) -> float:
    with formed(1) as cluster:
        node = cluster.manager
        cluster.create_network("back")
        drained = cluster.create_service("drained", "--network back --replicas 20")
        other = cluster.create_service("other", "--network back")
        source, target = drained.wait_running(20)[0], other.wait_task()
        fill_table(source, target.addresses["back"], flows)
        drained.edit(lambda spec: spec["Mode"]["Replicated"].update(Replicas=0))
        time.sleep(0.2)

        def publish() -> None:
            node.api.post("/services/create", service_spec("late", WHOAMI, 1, port=8080))
            poll(lambda: cluster.client.net.ask(node.address, 8080), 0.005)

        return 1000 * timed(publish)


def flows() -> list[Figure]:
    return [Figure(f"Start a published task while 20 tasks drain among {count:,} connections", "ms",
                   median(_publish_during_drain(count) for _ in range(ROUNDS))) for count in (100_000, 100)]
