"""What the data plane carries, and what a node costs when it does nothing."""

import re
import time
from dataclasses import dataclass
from statistics import median

from lab.bench.measuring import Figure, cpu_seconds, formed, memory
from lab.cluster import Cluster
from lab.node import Flavour
from lab.service import Task
from lab.wait import wait_until

ROUNDS = 15
IDLE_SECONDS = 30


def _beside(task: Task) -> str:
    """Put before a command, to run it in the task's network."""
    return f"nsenter --net=/proc/{task.container()['State']['Pid']}/ns/net"


@dataclass(frozen=True)
class Route:
    client: Task
    address: str

    def gigabits(self) -> float:
        command = f"{_beside(self.client)} iperf3 --json --time 1 --client {self.address}"
        received = wait_until(lambda: dict(self.client.node.run(command).json["end"].get("sum_received", {})), "iperf3")
        return float(received["bits_per_second"]) / 1e9

    def connections(self) -> float:
        report = self.client.node.run(f"{_beside(self.client)} wrk -t1 -c8 -d1s http://{self.address}/").stdout
        return float(re.findall(r"Requests/sec: +([\d.]+)", report)[0])


def _pair(cluster: Cluster, flags: str) -> tuple[Task, Task]:
    cluster.create_network("net")
    client = cluster.create_service("client", "--network net --endpoint-mode dnsrr", on=cluster.nodes[0]).wait_task()
    server = cluster.create_service("server", f"--network net {flags}", on=cluster.nodes[1]).wait_task()
    server.node.spawn(f"{_beside(server)} iperf3 --server", log="iperf3")
    wait_until(lambda: client.net.ask(server.addresses["net"]), "the server to answer")
    return client, server


def traffic() -> list[Figure]:
    with formed(2) as shoal, formed(2, Flavour.SWARM) as swarm:
        client, server = _pair(swarm, "--endpoint-mode dnsrr")
        routes = {"swarm": Route(client, server.addresses["net"])}
        client, server = _pair(shoal, "--publish 80:80 --publish 5201:5201")
        routes |= {"task to task": Route(client, server.addresses["net"]),
                   "by VIP": Route(client, shoal.service("server").vip("net")),
                   "by published port": Route(client, server.node.address)}
        figures = []
        for title, unit, measure in [("TCP", "Gbit/s", Route.gigabits), ("New connections", "1/s", Route.connections)]:
            rounds = [{name: measure(route) for name, route in routes.items()} for _ in range(ROUNDS)]
            medians = {name: median(taken[name] for taken in rounds) for name in routes}
            reference = medians.pop("swarm")
            figures += [Figure(f"{title}, {name}", unit, value, reference) for name, value in medians.items()]
        return figures


def idle() -> list[Figure]:
    """Memory is taken on a lone manager, since the lab's nodes would share their pages."""
    with formed(1) as cluster:
        cluster.create_service("web", "--publish 8080:80").wait_task()
        size = memory(cluster.manager, "shoal")
    with formed(3) as cluster:
        cluster.create_service("web", "--publish 8080:80 --mode global").wait_running(3)
        time.sleep(5)
        before = [cpu_seconds(node, "shoal") for node in cluster.nodes]
        time.sleep(IDLE_SECONDS)
        busiest = max(cpu_seconds(node, "shoal") - then for node, then in zip(cluster.nodes, before))
    return [Figure("An idle node: memory", "MiB", size),
            Figure("An idle node: processor", "% of a core", 100 * busiest / IDLE_SECONDS)]
