"""A task on every node, and checks that all of them reach each other."""

import os
import socket
from concurrent.futures import ThreadPoolExecutor
from itertools import permutations

from lab.cluster import Cluster
from lab.netns import NetworkNamespace
from lab.node import Node
from lab.service import Task
from lab.wait import wait_until

BULK_PORT = 9000


class Mesh:
    """One service for each node, all on one network. That of n2 is NETWORK-n2, and publishes port `first_port` + 2."""

    def __init__(self, cluster: Cluster, network: str = "mesh", flags: str = "", first_port: int = 8000) -> None:
        self.cluster = cluster
        self.network = network
        cluster.create_network(network, flags)
        self.ports = {node: first_port + number for number, node in enumerate(cluster.nodes, 1)}
        self.services = {
            node: cluster.create_service(f"{network}-{node}", f"--network {network} --publish {port}:80", on=node)
            for node, port in self.ports.items()}
        self.tasks = {node: service.wait_task() for node, service in self.services.items()}
        self.vips = {node: service.vip(network) for node, service in self.services.items()}
        self.nets = {node: task.net for node, task in self.tasks.items()}

    def address(self, node: Node) -> str:
        return self.tasks[node].addresses[self.network]

    def check_pair(self, source: Node, target: Node, path: str = "/") -> bool:
        """By the task's address, by VIP, over UDP, and by the target's published port on the source."""
        expected, net = self.tasks[target].host, self.nets[source]
        for address in (self.address(target), self.vips[target]):
            answer = net.ask(address, path=path, timeout=1)
            assert (answer.host, answer.client) == (expected, self.address(source))
        assert net.ask_udp(self.vips[target]).host == expected
        # From outside where the node can be reached from there, and otherwise from the gateway of its site.
        is_public = source.lan is self.cluster.switch or source.public_address != source.address
        client = self.cluster.client if is_public else source.lan
        answer = client.net.ask(source.public_address, self.ports[target], path, timeout=1)
        assert (answer.host, answer.client) == (expected, client.address if is_public else source.lan.gateway)
        return True

    def check(self, path: str = "/") -> bool:
        return all(self.check_pair(source, target, path) for source, target in permutations(self.tasks, 2))

    def wait(self) -> None:
        wait_until(self.check, "all tasks to reach each other")

    def check_names(self) -> None:
        for source, target in permutations(self.tasks, 2):
            assert self.tasks[target].host in self.tasks[source].run("wget -qO-", self.services[target].name).stdout

    def check_bulk(self) -> None:
        """Large transfers, and datagrams that need fragments. None may be lost."""
        for source, target in permutations(self.tasks, 2):
            echo_stream(self.nets[source], (self.vips[target], BULK_PORT), self.tasks[target])
            for size in (1500, 9000):
                echo_datagram(self.nets[source], (self.vips[target], BULK_PORT), self.tasks[target], size)

    def is_undisturbed(self) -> bool:
        """Whether each service still has its first task, and has had no other."""
        return all(service.running() == [self.tasks[node]] and len(service.tasks()) == 1
                   for node, service in self.services.items())


def echo_stream(client: NetworkNamespace, where: tuple[str, int], server: Task, size: int = 1 << 20) -> None:
    """Sends `size` bytes over TCP to `where`, which must lead to BULK_PORT of `server`, and has them sent back."""
    data = os.urandom(size)

    def echo() -> None:
        with listener.accept()[0] as accepted, accepted.makefile("rb") as stream:
            accepted.settimeout(20)
            accepted.sendall(stream.read())

    with server.net.entered():
        listener = socket.create_server(("", BULK_PORT))
    with listener, ThreadPoolExecutor(1) as pool:
        listener.settimeout(20)
        pool.submit(echo)
        with client.connect(*where, timeout=20) as connected, connected.makefile("rb") as stream:
            connected.sendall(data)
            connected.shutdown(socket.SHUT_WR)
            assert stream.read() == data


def echo_datagram(client: NetworkNamespace, where: tuple[str, int], server: Task, size: int) -> None:
    """The same with one UDP datagram."""
    data = os.urandom(size)
    with server.net.entered():
        far = socket.socket(type=socket.SOCK_DGRAM)
    with client.entered():
        near = socket.socket(type=socket.SOCK_DGRAM)
    with far, near:
        far.settimeout(3)
        near.settimeout(3)
        far.bind(("", BULK_PORT))
        near.sendto(data, where)
        far.sendto(*far.recvfrom(1 << 16))
        assert near.recv(1 << 16) == data
