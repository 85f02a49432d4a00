"""What the data plane carries, and what a node costs when it does nothing."""

import re
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from statistics import median

from lab import images
from lab.bench.measuring import Figure, cpu_seconds, formed, memory
from lab.cluster import Cluster
from lab.host import Host
from lab.node import Flavour, Node
from lab.service import Task
from lab.wait import wait_until

ROUNDS = 15
IDLE_SECONDS = 30
SETTLING_SECONDS = 10
PORTS = (80, 5201, 19765, 19766)  # Of whoami, iperf3, and qperf's control and data.
ON_ONE_CORE = "taskset --cpu-list 0"  # Otherwise most of a round trip is the time that an idle core takes to wake.


@dataclass(frozen=True)
class Place:
    """A host's network, or that of a container on it."""

    host: Host
    pid: int = 1

    @staticmethod
    def of(task: Task) -> "Place":
        return Place(task.node, task.container()["State"]["Pid"])

    def command(self, text: str) -> str:
        return f"nsenter --net=/proc/{self.pid}/ns/net {text}"

    def serve(self) -> None:
        """Starts the servers that a whoami lacks."""
        self.host.spawn(self.command("iperf3 --server"), log=f"iperf3-{self.pid}")
        self.host.spawn(self.command(f"{ON_ONE_CORE} qperf"), log=f"qperf-{self.pid}")


@dataclass(frozen=True)
class Route:
    client: Place
    address: str

    def gigabits(self) -> float:
        command = self.client.command(f"iperf3 --json --time 1 --client {self.address}")
        received = wait_until(lambda: dict(self.client.host.run(command).json["end"].get("sum_received", {})), "iperf3")
        return float(received["bits_per_second"]) / 1e9

    def connections(self) -> float:
        report = self._run(f"wrk -t1 -c8 -d1s http://{self.address}/")
        return float(re.findall(r"Requests/sec: +([\d.]+)", report)[0])

    def round_trips(self) -> float:
        report = self._run(f"{ON_ONE_CORE} qperf --time 1 --ip_port {PORTS[-1]} --unify_units {self.address} tcp_lat")
        return 1e9 / (2 * float(re.findall(r"latency += +([\d,.]+) ns", report)[0].replace(",", "")))

    def _run(self, command: str) -> str:
        return self.client.host.run(self.client.command(command)).stdout


MEASURES: list[tuple[str, str, Callable[[Route], float]]] = [
    ("TCP", "Gbit/s", Route.gigabits), ("New connections", "1/s", Route.connections),
    ("Round trips", "1/s", Route.round_trips)]


def _compare(routes: Mapping[str, Route], swarm: Route | None = None, plain: Route | None = None,
             hosts: Route | None = None) -> list[Figure]:
    """All routes take turns in each round."""
    every = [route for route in (swarm, *routes.values(), plain, hosts) if route]
    for route in every:
        wait_until(route.connections, f"{route.address} to answer")
    figures = []
    for title, unit, measure in MEASURES:
        rounds = [{route: measure(route) for route in every} for _ in range(ROUNDS)]
        medians: dict[Route | None, float] = {route: median(taken[route] for taken in rounds) for route in every}
        figures += [Figure(f"{title}, {name}", unit, medians[route], medians.get(swarm), medians.get(plain),
                           medians.get(hosts)) for name, route in routes.items()]
    return figures


def _pair(cluster: Cluster, name: str, flags: str, network_flags: str = "") -> tuple[Place, Task]:
    """Each route has its own, or its connections would meet those of another route that are still in TIME_WAIT."""
    cluster.create_network(name, network_flags)
    client = cluster.create_service(f"{name}-client", f"--network {name} --endpoint-mode dnsrr",
                                    on=cluster.nodes[0]).wait_task()
    server = cluster.create_service(name, f"--network {name} {flags}", on=cluster.nodes[1]).wait_task()
    Place.of(server).serve()
    wait_until(lambda: client.net.ask(server.addresses[name]), "the server to answer")
    return Place.of(client), server


def _direct(cluster: Cluster, network_flags: str = "") -> Route:
    client, server = _pair(cluster, "direct", "--endpoint-mode dnsrr", network_flags)
    return Route(client, server.addresses["direct"])


def _by_vip(cluster: Cluster) -> Route:
    client, _ = _pair(cluster, "balanced", "")
    return Route(client, cluster.service("balanced").vip("balanced"))


def _publish(cluster: Cluster, mode: str) -> None:
    """On the second node."""
    ports = " ".join(f"--publish mode={mode},published={port},target={port}" for port in PORTS)
    Place.of(cluster.create_service("published", ports, on=cluster.nodes[1]).wait_task()).serve()


def _from_outside(cluster: Cluster, node: Node) -> Route:
    return Route(Place(cluster.client), node.address)


def _plain_containers(node: Node) -> Route:
    """Both are on one bridge, so no packet leaves the node."""
    node.engine.docker("network create plain")
    client, server = (
        node.engine.api.get(f"/containers/{node.engine.docker('run -d --network plain', images.WHOAMI).lines[0]}/json")
        for _ in range(2))
    Place(node, server["State"]["Pid"]).serve()
    return Route(Place(node, client["State"]["Pid"]), server["NetworkSettings"]["Networks"]["plain"]["IPAddress"])


def _host_to_host(cluster: Cluster) -> Route:
    server = cluster.nodes[1]
    server.spawn(images.whoami_program(), log="whoami")
    Place(server).serve()
    return Route(Place(cluster.nodes[0]), server.address)


def traffic() -> list[Figure]:
    with (formed(2) as shoal, formed(2, fast_path="nic") as nic, formed(2, fast_path="off") as off,
          formed(2, Flavour.SWARM) as swarm):
        routes = {"task to task": _direct(shoal), "by VIP": _by_vip(shoal),
                  "task to task, NIC stage": _direct(nic), "by VIP, NIC stage": _by_vip(nic),
                  "by VIP, nftables alone": _by_vip(off)}
        return _compare(routes, _direct(swarm), _plain_containers(swarm.manager), _host_to_host(swarm))


def ports() -> list[Figure]:
    with formed(2) as shoal, formed(2) as second, formed(2, Flavour.SWARM) as swarm:
        _publish(shoal, "ingress")
        _publish(second, "ingress")
        _publish(swarm, "host")
        routes = {"to a published port": _from_outside(shoal, shoal.nodes[1]),
                  "to a published port, through another node": _from_outside(second, second.nodes[0])}
        return _compare(routes, _from_outside(swarm, swarm.nodes[1]))


def encrypted() -> list[Figure]:
    """Swarm's encrypted overlay needs ESP in the kernel, so it is left out."""
    with formed(2) as shoal:
        return _compare({"on an encrypted network": _direct(shoal, "--opt encrypted")})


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
        client, _ = _pair(cluster, "published", " ".join(f"--publish {port}:{port}" for port in PORTS))
        routes = {"to a relay node's task, from another node": _by_vip(cluster),
                  "to a relay node's task, by its own published port": Route(client, relay_node.address)}
        # Through a relay the client is often the first to close, and would run out of ports that are not in TIME_WAIT.
        for route in routes.values():
            route.client.host.run(route.client.command("sysctl net.ipv4.tcp_max_tw_buckets=1000"))
        return _compare(routes)


def _memory_of_last(size: int) -> float:
    """The other nodes are switched off first, or they would share its pages."""
    with formed(size) as cluster:
        *others, node = cluster.nodes
        cluster.create_service("web", "--publish 8080:80", on=node).wait_task()
        for other in others:
            other.cut_power()
        time.sleep(SETTLING_SECONDS)
        return memory(node, "shoal")


def idle() -> list[Figure]:
    manager, worker = _memory_of_last(1), _memory_of_last(2)
    with formed(3) as cluster:
        cluster.create_service("web", "--publish 8080:80 --mode global").wait_running(3)
        time.sleep(SETTLING_SECONDS)
        before = [cpu_seconds(node, "shoal") for node in cluster.nodes]
        time.sleep(IDLE_SECONDS)
        busiest = max(cpu_seconds(node, "shoal") - then for node, then in zip(cluster.nodes, before))
    return [Figure("An idle manager: memory", "MiB", manager), Figure("An idle worker: memory", "MiB", worker),
            Figure("An idle node: processor", "% of a core", 100 * busiest / IDLE_SECONDS)]
