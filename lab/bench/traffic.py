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


def _pair(cluster: Cluster, name: str, flags: str) -> tuple[Task, Task]:
    """Each route has its own, or its connections would meet those of another route that are still in TIME_WAIT."""
    cluster.create_network(name)
    client = cluster.create_service(f"{name}-client", f"--network {name} --endpoint-mode dnsrr",
                                    on=cluster.nodes[0]).wait_task()
    server = cluster.create_service(name, f"--network {name} {flags}", on=cluster.nodes[1]).wait_task()
    server.node.spawn(f"{_beside(server)} iperf3 --server", log=f"iperf3-{name}")
    wait_until(lambda: client.net.ask(server.addresses[name]), "the server to answer")
    return client, server


def _direct(cluster: Cluster) -> Route:
    client, server = _pair(cluster, "direct", "--endpoint-mode dnsrr")
    return Route(client, server.addresses["direct"])


def _by_vip(cluster: Cluster) -> Route:
    client, _ = _pair(cluster, "balanced", "")
    return Route(client, cluster.service("balanced").vip("balanced"))


def _by_port(cluster: Cluster) -> Route:
    client, server = _pair(cluster, "published", "--publish 80:80 --publish 5201:5201")
    return Route(client, server.node.address)


def traffic() -> list[Figure]:
    with formed(2) as shoal, formed(2, Flavour.SWARM) as swarm:
        routes = {"swarm": _direct(swarm), "task to task": _direct(shoal), "by VIP": _by_vip(shoal),
                  "by published port": _by_port(shoal)}
        figures = []
        for title, unit, measure in [("TCP", "Gbit/s", Route.gigabits), ("New connections", "1/s", Route.connections)]:
            rounds = [{name: measure(route) for name, route in routes.items()} for _ in range(ROUNDS)]
            medians = {name: median(taken[name] for taken in rounds) for name in routes}
            reference = medians.pop("swarm")
            figures += [Figure(f"{title}, {name}", unit, value, reference) for name, value in medians.items()]
        return figures


def relay() -> list[Figure]:
    """The Linux build's relay, as the second of two nodes. Every route begins at a task of the first."""
    with Cluster(1) as cluster:
        relay_node = cluster.add_node()
        relay_node.daemon.flags += ["--dataplane", "relay"]
        cluster.boot([relay_node])
        for node in cluster.nodes:
            node.daemon.log_level = "info"
            node.daemon.stop()
            node.daemon.start()
        cluster.form()
        routes = {"from another node": _by_vip(cluster), "by its own published port": _by_port(cluster)}
        # Through a relay the client is often the first to close, and would run out of ports that are not in TIME_WAIT.
        for route in routes.values():
            route.client.administer("sysctl net.ipv4.tcp_max_tw_buckets=1000")
        return [Figure(f"{title} to a relay node's task, {name}", unit, median(measure(route) for _ in range(ROUNDS)))
                for title, unit, measure in [("TCP", "Gbit/s", Route.gigabits),
                                             ("New connections", "1/s", Route.connections)]
                for name, route in routes.items()]


def _memory_of_last(size: int) -> float:
    """The other nodes are switched off first, or they would share its pages."""
    with formed(size) as cluster:
        *others, node = cluster.nodes
        cluster.create_service("web", "--publish 8080:80", on=node).wait_task()
        for other in others:
            other.cut_power()
        return memory(node, "shoal")


def idle() -> list[Figure]:
    manager, worker = _memory_of_last(1), _memory_of_last(2)
    with formed(3) as cluster:
        cluster.create_service("web", "--publish 8080:80 --mode global").wait_running(3)
        time.sleep(5)
        before = [cpu_seconds(node, "shoal") for node in cluster.nodes]
        time.sleep(IDLE_SECONDS)
        busiest = max(cpu_seconds(node, "shoal") - then for node, then in zip(cluster.nodes, before))
    return [Figure("An idle manager: memory", "MiB", manager), Figure("An idle worker: memory", "MiB", worker),
            Figure("An idle node: processor", "% of a core", 100 * busiest / IDLE_SECONDS)]
