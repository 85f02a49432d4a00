"""The control plane under many objects. Each benchmark also runs at a tenth of its size."""

import contextlib
import socket
import struct
import time
from concurrent.futures import ThreadPoolExecutor
from statistics import median, quantiles
from threading import Event

from lab.api import Api
from lab.bench.measuring import Figure, formed, memory, poll, service_spec, timed
from lab.cluster import CONTROL_PORT, Cluster
from lab.images import WHOAMI
from lab.netns import NetworkNamespace
from lab.node import Flavour, Node
from lab.process import Process

ROUNDS = 3
REPLICAS = 100
SO_TIMESTAMPNS = 35
NETLINK_NETFILTER = 12
NFTABLES_GROUP = 1 << 6
ETH_P_IP = 0x0800
LEAST_VIEW_PACKET = 400  # Heartbeats are shorter.


def _record(flavour: Flavour, services: int) -> tuple[float, float, float]:
    with formed(1, flavour) as cluster:
        api, program = cluster.manager.api, "shoal" if flavour is Flavour.SHOAL else "dockerd"
        before = memory(cluster.manager, program)

        def is_pending(name: str) -> bool:
            states = [task["Status"]["State"] for task in api.get("/tasks", filters={"service": [name]})]
            return states == ["pending"] * REPLICAS

        def create() -> None:
            for number in range(services):
                api.post("/services/create", service_spec(f"s{number}", WHOAMI, REPLICAS, constraint="node.id==none"))
            poll(lambda: is_pending(f"s{services - 1}"), 0.02)

        creating = timed(create)
        poll(lambda: len(api.get("/tasks")) == services * REPLICAS, 0.1)
        listing = median(timed(lambda: api.request("GET", "/tasks")) for _ in range(5))
        return 1000 * creating, 1000 * listing, memory(cluster.manager, program) - before


def records() -> list[Figure]:
    figures = []
    for services in (200, 20):
        rounds = [[_record(flavour, services) for flavour in Flavour] for _ in range(ROUNDS)]
        tasks = f"{services * REPLICAS:,}"
        for part, (work, unit) in enumerate([(f"Create {services} services of {REPLICAS} pending tasks", "ms"),
                                             (f"List those {tasks} tasks", "ms"),
                                             (f"Memory added by those {tasks} tasks", "MiB")]):
            figures.append(Figure(work, unit, *(median(taken[side][part] for taken in rounds) for side in (0, 1))))
    return figures


class Crowd:
    """Simulated workers, on the client. See tests/bench/crowd.cpp."""

    def __init__(self, cluster: Cluster, size: int, kind: str) -> None:
        token = cluster.manager.api.get("/swarm")["JoinTokens"]["Worker"]
        self._process: Process = cluster.client.spawn(
            cluster.binary.with_name("crowd"), f"{cluster.manager.address}:{CONTROL_PORT}", token, str(size), kind,
            log="crowd")
        poll(lambda: list(cluster.node_states().values()).count("ready") == size + len(cluster.nodes), 0.5)

    @property
    def assigned(self) -> int:
        if self._process.status is not None:
            raise RuntimeError(f"the crowd has ended:\n{self._process.output[-1000:]}")
        return int(self._process.output.split()[-1])


def _latencies(api: Api, node_id: str, is_over: Event) -> list[float]:
    taken = []
    while not is_over.wait(0.005):
        taken.append(timed(lambda: api.get(f"/nodes/{node_id}")))
    return taken


def _assign(nodes: int, managers: int) -> tuple[float, float, float]:
    services, replicas = nodes // 10, 1000
    with formed(managers, managers=managers) as cluster, ThreadPoolExecutor(1) as pool:
        api = cluster.manager.api
        for node in cluster.nodes:
            cluster.manager.docker(f"node update --availability drain {node}")
        crowd = Crowd(cluster, nodes, "unrouted")
        is_over = Event()
        asking = pool.submit(_latencies, api, cluster.manager.id, is_over)

        def create() -> None:
            for number in range(services):
                api.post("/services/create", service_spec(f"s{number}", WHOAMI, replicas))
            poll(lambda: crowd.assigned == services * replicas, 0.02)

        try:
            seconds = timed(create)
        finally:
            is_over.set()
        poll(lambda: all(service["ServiceStatus"]["RunningTasks"] == replicas
                         for service in api.get("/services", status=True)), 0.5)
        slow = quantiles(asking.result(), n=100, method="inclusive")[-1]
        return services * replicas / seconds, memory(cluster.manager, "shoal"), 1000 * slow


def crowd() -> list[Figure]:
    sizes = [(1000, 1), (100, 1), (1000, 3)]
    rounds = [[_assign(nodes, managers) for nodes, managers in sizes] for _ in range(ROUNDS)]
    figures = []
    for number, (nodes, managers) in enumerate(sizes):
        title = f"{nodes:,} nodes, {nodes * 100:,} tasks{', three managers' if managers > 1 else ''}"
        for part, (work, unit) in enumerate([("assigned and stored", "tasks/s"), ("manager's memory", "MiB"),
                                             ("API p99 meanwhile", "ms")]):
            figures.append(Figure(f"{title}: {work}", unit, median(taken[number][part] for taken in rounds)))
    return figures


def _drain(ear: socket.socket) -> None:
    with contextlib.suppress(BlockingIOError):
        while True:
            ear.recv(1, socket.MSG_DONTWAIT)


def _arrival_of_view(wire: socket.socket) -> float:
    while True:
        packet, [(_, _, stamp)], _, _ = wire.recvmsg(1 << 16, 64)
        if packet[9] == socket.IPPROTO_TCP and packet[20:22] == CONTROL_PORT.to_bytes(2, "big") and \
                len(packet) > LEAST_VIEW_PACKET:
            seconds, nanoseconds = struct.unpack("qq", stamp)
            return float(seconds + nanoseconds / 1e9)


def _withdraw_backend(cluster: Cluster, node: Node, service: str) -> float:
    """From the kernel's stamp on the manager's packet until nftables announces the commit."""
    with node.net.entered():
        wire = socket.socket(socket.AF_PACKET, socket.SOCK_DGRAM, socket.htons(ETH_P_IP))
    with NetworkNamespace(node.path("/run/shoal/router")).entered():
        commits = socket.socket(socket.AF_NETLINK, socket.SOCK_RAW, NETLINK_NETFILTER)
    with wire, commits:
        wire.setsockopt(socket.SOL_SOCKET, SO_TIMESTAMPNS, 1)
        commits.bind((0, NFTABLES_GROUP))
        time.sleep(1)
        _drain(wire)
        _drain(commits)
        with ThreadPoolExecutor(1) as pool:
            pool.submit(cluster.service(service).edit,
                        lambda spec: spec["Mode"]["Replicated"].update(Replicas=REPLICAS - 1))
            commits.settimeout(10)
            commits.recv(1)
            committed = time.time()
        return 1000 * (committed - _arrival_of_view(wire))


def backend() -> list[Figure]:
    figures = []
    for services in (100, 10):
        with formed(2) as cluster:
            api, (node,) = cluster.manager.api, cluster.workers
            cluster.create_network("wide", "--subnet 10.64.0.0/16")
            task = cluster.create_service("local", "--network wide", on=node).wait_task()
            Crowd(cluster, 1, "routed")
            for number in range(services):
                api.post("/services/create", service_spec(f"s{number}", WHOAMI, REPLICAS, network="wide",
                                                          constraint="node.hostname==crowd0"))
            poll(lambda: len(task.resolve(f"tasks.s{services - 1}")) > 1, 0.5)
            time.sleep(3)
            took = median(_withdraw_backend(cluster, node, f"s{number}") for number in range(9))
        figures.append(Figure(f"One backend among {services * REPLICAS:,} endpoints, to the kernel", "ms", took))
    return figures
