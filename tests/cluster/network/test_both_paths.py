"""The same packets, from a seed, go through nftables and through the fast path, and the same must come out.

The test is both ends of each connection. It writes frames to the links of tasks and of an outside client, whose own
kernels are kept from answering, and records what arrives at all of them after each.
"""

import contextlib
import os
import pprint
import random
import socket
import struct
from dataclasses import dataclass

import pytest

from lab import ROUTER, wait_until, wait_until_equal
from lab.flows import tracked_connections
from lab.lan import mac_address
from support.packets import (ACK, DONT_FRAGMENT, FIN, MORE_FRAGMENTS, PSH, RST, SYN, checksum, icmp_error, ipv4,
                             pseudo_header, tcp)

pytestmark = [pytest.mark.shoal_only, pytest.mark.chooses_path]

CONVERSATIONS = 600
FIRST_PORT = 10000
ETH_P_IP = 0x0800
TCP, ICMP = socket.IPPROTO_TCP, socket.IPPROTO_ICMP
IGNORE_TCP = """table ip ignore {
  chain inward { type filter hook prerouting priority raw; meta l4proto { tcp, icmp } drop; }
}"""
# The MSS is always at an even offset. At an odd one, nftables breaks the checksum as it lowers the value.
OPTIONS = [b"", b"\2\4\x05\xb4", b"\2\4\x02\x18", b"\1\1\2\4\x23\x00", b"\3\3\7\1\4\2\2\4\x05\xb4"]


def mac(kind, address):
    return bytes([2, kind]) + socket.inet_aton(address)


@dataclass
class End:
    name: str
    address: str
    link: socket.socket
    is_task: bool

    def send(self, packet, next_hop=None):
        destination = packet[16:20]
        if not self.is_task:
            header = bytes.fromhex(mac_address(socket.inet_ntoa(destination)).replace(":", ""))
        elif next_hop or destination[:3] == socket.inet_aton(self.address)[:3]:
            header = mac(0x42, next_hop or socket.inet_ntoa(destination))
        else:
            header = mac(0x53, self.address)
        self.link.send(header + self.link.getsockname()[4] + ETH_P_IP.to_bytes(2, "big") + packet)

    def arrivals(self):
        with contextlib.suppress(BlockingIOError):
            while True:
                frame = self.link.recv(1 << 16, socket.MSG_DONTWAIT)
                if frame[23] in (TCP, ICMP):
                    yield frame


def comparable(frame):
    """Leaves out the checksums, which have two forms of zero, and what a router may choose in its own packets."""
    packet = frame[14:]
    source, destination, body = socket.inet_ntoa(packet[12:16]), socket.inet_ntoa(packet[16:20]), packet[20:]
    assert checksum(packet[:20]) == 0
    if packet[9] == ICMP:
        assert checksum(body) == 0 and checksum(body[8:28]) == 0
        is_ours = packet[4:6] == b"\0\1"
        return "ICMP", is_ours and (source, packet[8]), destination, body[:2], body[4:8], body[20:36]
    fragment = int.from_bytes(packet[6:8], "big") & ~DONT_FRAGMENT
    if fragment == 0:
        assert checksum(pseudo_header(source, destination, len(body)) + body) == 0
    return frame[:12].hex(), source, destination, packet[1], packet[8], fragment, (body[:16] + body[18:]).hex()


class Conversation:
    def __init__(self, world, number):
        self.world, self.random = world, random.Random(f"{world.seed} {number}")
        self.source_port, self.log = FIRST_PORT + number, []

    def exchange(self, sender, what, *packets, next_hop=None):
        """Returns who got the last packet that arrived, and that packet."""
        for packet in packets:
            sender.send(packet, next_hop)
        self.world.settle()
        arrived = [(end, frame) for end in self.world.ends for frame in end.arrivals()]
        self.log.append((sender.name, what, [(end.name, comparable(frame)) for end, frame in arrived]))
        return (arrived[-1][0], arrived[-1][1][14:]) if arrived else (None, b"")

    def header_fields(self):
        choose = self.random.choice
        return {"ttl": choose([1, 2, 32, 33, 64, 64, 64, 254, 255]), "tos": choose([0, 2, 0xb8])}

    def run(self):
        choose = self.random.choice
        client = choose(self.world.ends)
        address, port = choose(self.world.targets_of(client))
        source = client.address if self.random.random() < 0.9 else choose(self.world.ends).address
        next_hop = choose(self.world.ends).address if self.random.random() < 0.05 else None
        request = (source, address, self.source_port, port)
        syn = ipv4(source, address, TCP, tcp(*request, SYN, 1000, options=choose(OPTIONS)), **self.header_fields())
        server, seen = self.exchange(client, f"SYN {request}", syn, next_hop=next_hop)
        if server and seen[9] == TCP and seen[33] == SYN and source == client.address and not next_hop:
            seen_source, seen_address, seen_source_port, seen_port = struct.unpack("!4s4sHH", seen[12:24])
            reply = (socket.inet_ntoa(seen_address), socket.inet_ntoa(seen_source), seen_port, seen_source_port)
            self.converse([client, server], [request, reply], seen)
        return self.log

    def converse(self, ends, tuples, syn):
        sequence, last_seen = [1001, 5000], [b"", syn]

        def send(side, flags, size=0, options=b"", fragments=False):
            source, destination, *_ = tuples[side]
            data = self.random.randbytes(size)
            segment = tcp(*tuples[side], flags, sequence[side], sequence[1 - side], options, data)
            fields = self.header_fields() | {"number": self.random.randrange(2, 65536)}
            pieces = [(segment[:400], MORE_FRAGMENTS), (segment[400:], 400 // 8)] if fragments else \
                [(segment, DONT_FRAGMENT)]
            packets = [ipv4(source, destination, TCP, piece, fragment=place, **fields) for piece, place in pieces]
            _, seen = self.exchange(ends[side], f"flags {flags:#x}, {size} bytes in {len(pieces)}", *packets)
            if seen and seen[9] == TCP:
                sequence[side] += size + bool(flags & (SYN | FIN))
                last_seen[1 - side] = last_seen[1 - side] if fragments else seen

        def complain(side):
            source, destination, *_ = tuples[side]
            error = icmp_error(*self.random.choice([(3, 3), (3, 4), (11, 0)]), last_seen[side], mtu=1400)
            self.exchange(ends[side], "an error", ipv4(source, destination, ICMP, error))

        if self.random.random() < 0.1:
            return send(1, RST | ACK)
        send(1, SYN | ACK, options=self.random.choice(OPTIONS))
        send(0, ACK)
        for _ in range(self.random.randrange(6)):
            side = self.random.randrange(2)
            largest = 1410 if ends[side].is_task else 1460
            self.random.choice([
                lambda: send(side, ACK | PSH, self.random.randrange(1000)), lambda: send(side, ACK, largest),
                lambda: send(side, ACK, 600, fragments=True), lambda: last_seen[side] and complain(side),
                lambda: send(side, self.random.choice([0, FIN, SYN | FIN, SYN | RST]))])()
        side = self.random.randrange(2)
        for step, flags in enumerate(self.random.choice([[], [RST], [FIN | ACK, FIN | ACK, ACK]])):
            send((side + step) % 2, flags)


class World:
    def __init__(self, cluster, cleanup, seed):
        self.cluster, self.seed = cluster, seed
        first, second = cluster.nodes
        for node in cluster.nodes:
            node.run("sysctl net.ipv4.icmp_ratemask=0")
        for network in ("a", "b"):
            cluster.create_network(network)
        places = {"a1": (first, "-p 8081:80"), "a2": (second, "-p 8082:80"), "a3": (first, ""),
                  "a4": (second, "-p 8084:80 --label shoal.publish.source=node"),
                  "b1": (first, "-p mode=host,published=8085,target=80"), "b2": (second, "")}
        services = [cluster.create_service(name, f"--network {name[0]} {flags}", on=node)
                    for name, (node, flags) in places.items()]
        tasks = {service.name: service.wait_task() for service in services}
        self.ports = [(node.address, port) for node in cluster.nodes for port in (8081, 8082, 8084)]
        self.ports.append((first.address, 8085))
        self.inside = [(address, 80) for service in services
                       for address in (service.vip(service.name[0]), tasks[service.name].addresses[service.name[0]])]
        for target in self.ports:
            wait_until(lambda: cluster.client.net.ask(*target), "each port to answer")
        for name, task in tasks.items():
            wait_until(lambda: task.net.ask(cluster.service(f"{name[0]}1").vip(name[0])), "each VIP to answer")

        self.ends = []
        for name, place in [*tasks.items(), ("outside", cluster.client)]:
            is_task = name != "outside"
            (place.administer if is_task else place.run)("nft --file -", stdin=IGNORE_TCP)
            with place.net.entered():
                link = cleanup.enter_context(socket.socket(socket.AF_PACKET, socket.SOCK_RAW))
                link.bind(("eth0", ETH_P_IP))
            self.ends.append(End(name, place.addresses[name[0]] if is_task else place.address, link, is_task))
        with cluster.client.net.entered():
            self.loop = cleanup.enter_context(socket.socket(type=socket.SOCK_DGRAM))
        self.loop.bind(("127.0.0.1", 0))
        cleanup.callback(os.sched_setaffinity, 0, os.sched_getaffinity(0))
        os.sched_setaffinity(0, [min(os.sched_getaffinity(0))])

    def targets_of(self, client):
        return self.inside + self.ports[:2] if client.is_task else self.ports + self.inside[:1]

    def settle(self):
        """Each hop of a packet is a turn in this processor's queue. After more turns than any has, all have arrived."""
        for _ in range(20):
            self.loop.sendto(b"", self.loop.getsockname())
            self.loop.recv(1)

    def record(self, mode, kind):
        for node in self.cluster.nodes:
            node.daemon.switch_fast_path(mode)
            wait_until_equal(lambda: node.tcp_path()[0], kind, f"the path of {node}")
        wait_until(self.cluster.manager.doctor, "the doctor to find nothing")
        for node in self.cluster.nodes:
            node.run(f"{ROUTER} conntrack --flush")
            node.run("conntrack --flush")
        for end in self.ends:
            list(end.arrivals())
        return [Conversation(self, number).run() for number in range(CONVERSATIONS)]


def test_the_same_packets_come_out_of_both_paths(boot):
    seed = int(os.environ.get("SHOAL_SEED") or 1)
    print(f"SHOAL_SEED={seed}")
    cluster = boot(2)
    # The programs deliver to tasks in another way on a kernel before 6.7, which one of the daemons is told that it has.
    older = cluster.nodes[1].daemon
    wrapper = cluster.folder / "shoal-on-an-older-kernel"
    wrapper.write_text(f'#!/bin/sh\nexec setarch --uname-2.6 {older.binary} "$@"\n')
    wrapper.chmod(0o755)
    older.binary = wrapper
    cluster.form()
    with contextlib.ExitStack() as cleanup:
        world = World(cluster, cleanup, seed)
        for mode, kind in [("on", "ebpf"), ("nic", "ebpf-nic")]:
            reference = world.record("off", "nftables")
            fast = world.record(mode, kind)
            assert sum(flow.is_fast for flow in tracked_connections(cluster.manager)) > CONVERSATIONS / 5
            for expected, found in zip(reference, fast):
                for step, (one, other) in enumerate(zip(expected, found)):
                    assert other == one, f"with {mode}, step {step} of:\n{pprint.pformat(expected, width=200)}"
                assert len(found) == len(expected)
