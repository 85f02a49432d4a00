"""Filling and reading the tables of connections that a node's router has: conntrack's, and the fast path's."""

import re
import socket
import sys
from dataclasses import dataclass
from typing import Any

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


@dataclass(frozen=True)
class Tracked:
    """A TCP connection, open or not."""

    source_port: int
    server: str
    is_fast: bool
    is_established: bool


def _in_conntrack(node: Node) -> list[Tracked]:
    dump = node.run(f"{ROUTER} conntrack --dump --proto tcp").stdout
    return [Tracked(int(port), server, False, state == "ESTABLISHED")
            for state, port, server in re.findall(r"^tcp +6 \d+ (\w+) .*?sport=(\d+) .*?src=(\S+)", dump, re.MULTILINE)]


def _in_fast_path(node: Node) -> list[Tracked]:
    def bpftool(command: str) -> Any:
        return node.run(f"bpftool --json {command}").json

    found = []
    filters = node.run(f"{ROUTER} tc filter show dev up0 ingress").stdout  # All of the router's links share them.
    for program in re.findall(r" id (\d+)", filters):
        maps = {bpftool(f"map show id {each}")["name"]: each for each in bpftool(f"prog show id {program}")["map_ids"]}
        for entry in bpftool(f"map dump id {maps['flows']}"):
            key, flow = entry["formatted"]["key"], entry["formatted"]["value"]
            if not flow["is_reply"] and not flow["is_abandoned"]:
                server = socket.inet_ntoa(flow["opposite"]["tuple"]["source"].to_bytes(4, sys.byteorder))
                is_established = [name for name, is_set in flow["state"].items() if is_set] == ["is_answered"]
                found.append(Tracked(socket.ntohs(key["tuple"]["source_port"]), server, True, is_established))
    return found


def tracked_connections(node: Node) -> list[Tracked]:
    return _in_conntrack(node) + _in_fast_path(node)
