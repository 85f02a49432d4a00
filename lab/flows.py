"""Filling and reading the table of connections that a node's router tracks."""

import socket

from lab.node import ROUTER, Node
from lab.service import Task

PORTS_PER_SOCKET = 50_000


def count_flows(node: Node) -> int:
    return int(node.run(f"{ROUTER} conntrack --count").stdout)


def fill_table(source: Task, address: str, count: int) -> None:
    """Makes the router of the task's node track `count` more UDP flows to another task's address, for ten minutes."""
    source.node.run(f"{ROUTER} sysctl --write net.netfilter.nf_conntrack_udp_timeout=600")
    with source.net.entered():
        senders = [socket.socket(type=socket.SOCK_DGRAM) for _ in range(0, count, PORTS_PER_SOCKET)]
    for number in range(count):
        senders[number // PORTS_PER_SOCKET].sendto(b"", (address, 1024 + number % PORTS_PER_SOCKET))
    for sender in senders:
        sender.close()
