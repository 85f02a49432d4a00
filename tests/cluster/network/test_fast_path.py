"""Connections do not notice which path carries them, or that this changes."""

import contextlib
import platform
import socket
import sys

import pytest

from lab import RELEASED_BINARY, ROUTER, wait_until, wait_until_equal
from lab.flows import tracked_connections
from lab.wait import TIMEOUT
from support.packets import SYN, ipv4, tcp

pytestmark = [pytest.mark.shoal_only, pytest.mark.chooses_path]

PORT, PUBLISHED_PORT = 7, 7007
KINDS = {"on": "ebpf", "off": "nftables", "nic": "ebpf-nic"}


class Connection:
    """Both ends of one."""

    def __init__(self, near, far):
        self.near, self.far = near, far
        self.source_port = near.getsockname()[1]

    def check(self, size=1):
        """The server speaks first, since a connection that conntrack has lost would be picked up from its client."""
        for sender, receiver in ((self.far, self.near), (self.near, self.far)):
            sender.sendall(b"x" * size)
            with receiver.makefile("rb") as stream:
                assert stream.read(size) == b"x" * size


class Routes:
    """A server on the second node, and each way to it."""

    def __init__(self, cluster, cleanup, flags=""):
        self.cluster, self.cleanup = cluster, cleanup
        first, second = cluster.nodes
        cluster.create_network("back", flags)
        service = cluster.create_service("server", f"--network back --publish {PUBLISHED_PORT}:{PORT}", on=second)
        self.client = cluster.create_service("client", "--network back", on=first).wait_task()
        self.server = service.wait_task()
        with self.server.net.entered():
            self.listener = cleanup.enter_context(socket.create_server(("", PORT)))
        self.listener.settimeout(TIMEOUT)
        self.ways = {"direct": (self.client.net, self.server.addresses["back"], PORT),
                     "vip": (self.client.net, service.vip("back"), PORT),
                     "itself": (self.server.net, service.vip("back"), PORT),
                     "own port": (cluster.client.net, second.address, PUBLISHED_PORT),
                     "other port": (cluster.client.net, first.address, PUBLISHED_PORT)}
        self.ports = iter(range(20000, 30000))
        for way in self.ways:
            wait_until(lambda: self.connect(way), f"the way by {way}")

    def connect(self, way, source_port=None):
        net, address, port = self.ways[way]
        with net.entered():
            near = self.cleanup.enter_context(socket.socket())
        near.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
        near.bind(("", source_port or next(self.ports)))
        near.settimeout(TIMEOUT)
        near.connect((address, port))
        far = self.cleanup.enter_context(self.listener.accept()[0])
        far.settimeout(TIMEOUT)
        return Connection(near, far)

    def connect_all(self):
        """The last two have the source ports of two others, so the router has to change theirs."""
        by_way = {way: self.connect(way) for way in self.ways}
        return [*by_way.values(), self.connect("vip", by_way["direct"].source_port),
                self.connect("other port", by_way["own port"].source_port)]

    def paths_of(self, connections):
        ports = {connection.source_port for connection in connections}
        return {"fast" if flow.is_fast else "conntrack" for node in self.cluster.nodes
                for flow in tracked_connections(node) if flow.source_port in ports}


@pytest.fixture
def routes(boot):
    with contextlib.ExitStack() as cleanup:
        def routes(mode="on", flags="", binary=None):
            cluster = boot(2, binary)
            cluster.form()
            if mode != "on":
                switch(cluster, mode)
            ways = Routes(cluster, cleanup, flags)
            if mode != "off" and not binary:  # A change reaches nftables just before the programs.
                wait_until_equal(lambda: ways.paths_of(ways.connect_all()), {"fast"}, "the path of new connections")
            return ways

        yield routes


def wait_for_path(node, mode):
    wait_until_equal(lambda: node.tcp_path()[0], KINDS[mode], f"the path of {node}")


def switch(cluster, mode, meanwhile=lambda: None):
    for node in cluster.nodes:
        node.daemon.switch_fast_path(mode)
        wait_for_path(node, mode)
        meanwhile()


@pytest.mark.parametrize("flags", ["", "--opt encrypted"], ids=["plain", "encrypted"])
def test_open_connections_survive_an_upgrade_a_killed_daemon_and_every_switch(routes, flags):
    ways = routes(flags=flags, binary=RELEASED_BINARY)
    cluster, connections = ways.cluster, ways.connect_all()

    def check():
        for connection in connections:
            connection.check()

    def open_more(path):
        fresh = ways.connect_all()
        assert ways.paths_of(fresh) == {path}
        connections.extend(fresh)
        check()

    for node in cluster.nodes:
        node.daemon.upgrade()
        wait_for_path(node, "on")
        check()
    open_more("fast")
    for node in cluster.nodes:
        node.daemon.kill()
    open_more("fast")
    for node in cluster.nodes:
        node.daemon.start()
        wait_for_path(node, "on")
    open_more("fast")
    for mode, path in [("nic", "fast"), ("off", "conntrack"), ("on", "fast")]:
        switch(cluster, mode, check)
        open_more(path)
    wait_until(cluster.manager.doctor, "the doctor to find nothing")


def test_a_new_connection_does_not_take_over_the_tuple_of_one_in_conntrack(routes):
    ways = routes("off")
    older = [ways.connect("vip"), ways.connect("own port")]
    switch(ways.cluster, "on")
    newer = [ways.connect("direct", older[0].source_port), ways.connect("other port", older[1].source_port)]
    for connection in older + newer:
        connection.check()


def test_a_full_map_falls_back_loses_nothing_and_is_emptied(routes):
    ways = routes()
    node, address = ways.client.node, ways.server.addresses["back"]
    connections = ways.connect_all()
    other_way = {"direct": "vip", "vip": "direct", "own port": "other port", "other port": "own port"}
    older = {way: ways.connect(way) for way in other_way}
    ways.server.administer("iptables --append INPUT --protocol tcp --dport 1000:1002 --jump DROP")
    for each in ways.cluster.nodes:
        each.daemon.kill()  # Or it would make room.
    with ways.client.net.entered(), socket.socket(type=socket.SOCK_RAW, proto=socket.IPPROTO_RAW) as raw:
        source = ways.client.addresses["back"]
        for number in range(135_000):
            segment = tcp(source, address, 10000 + number // 3, 1000 + number % 3, SYN)
            raw.sendto(ipv4(source, address, socket.IPPROTO_TCP, segment), (address, 0))

    def is_in_conntrack(connection):
        return bool(node.run(f"{ROUTER} conntrack --dump --proto tcp --dport {PORT} "
                             f"--sport {connection.source_port}").lines)

    later = [ways.connect(way) for way in ways.ways]
    assert is_in_conntrack(later[0]) and not is_in_conntrack(connections[0])
    # Each of these would get the tuple of an older one from conntrack, which does not know of it.
    later += [ways.connect(other_way[way], connection.source_port) for way, connection in older.items()]
    for each in ways.cluster.nodes:
        each.daemon.start()
    wait_until(lambda: not is_in_conntrack(ways.connect("direct")), "room in the map")
    for connection in [*connections, *older.values(), *later]:
        connection.check()


@pytest.mark.parametrize("mode", ["on", "nic"])
def test_open_connections_go_on_when_their_path_narrows(routes, mode):
    ways = routes(mode)
    first, second = ways.cluster.nodes
    connections = ways.connect_all()
    ways.cluster.switch.narrow(second, 1280)
    for node in (first, second):  # A new daemon measures the path at once.
        node.daemon.switch_fast_path(mode)
    wait_until(lambda: all(0 < rows[0]["MTU"] <= 1280 for rows in first.paths().values()), "the narrow path")
    for connection, way in zip(connections, ways.ways):
        if way != "own port":  # That client's own path has narrowed, and nothing tells it.
            connection.check(50_000)
    assert ways.paths_of(connections) == {"fast"}


def test_a_containers_counters_include_what_the_fast_path_carries(routes):
    ways = routes()
    for _ in range(10):
        ways.connect("vip").check(50_000)
    stats = ways.server.node.api.get(f"/containers/{ways.server.container_id}/stats", stream=False)
    assert min(stats["networks"]["eth0"][direction] for direction in ("rx_bytes", "tx_bytes")) > 500_000


def test_only_the_nic_stage_passes_the_hosts_firewall_and_it_leaves_with_the_node(routes):
    ways = routes()
    first, second = ways.cluster.nodes

    def packets_seen_by_firewall():
        second.run("iptables --flush INPUT")
        second.run("iptables --insert INPUT --protocol udp --dport 4789 --match string --algo bm --string xxxxxxxx")
        ways.connect("vip").check(1000)
        return int(second.run("iptables --list INPUT --verbose --exact").lines[2].split()[0])

    assert packets_seen_by_firewall() > 0
    switch(ways.cluster, "nic")
    assert packets_seen_by_firewall() == 0

    for damage in ["tc qdisc delete dev eth0 clsact", "tc qdisc delete dev shoal0 clsact",
                   f"{ROUTER} tc qdisc delete dev vx0 ingress", f"{ROUTER} tc filter delete block 1"]:
        second.run(damage)
        wait_until(second.doctor, f"the repair after `{damage}`")
        assert ways.paths_of([ways.connect("vip")]) == {"fast"}
    second.docker("swarm leave")
    wait_until_equal(lambda: second.run("tc filter show dev eth0 ingress").lines, [], "the filters on the NIC")


def without_bpf(binary):
    """A program that runs the binary as a kernel without the system call `bpf` would."""
    number = {"x86_64": 321, "aarch64": 280}[platform.machine()]
    return f"""#!{sys.executable}
import ctypes, errno, os, struct, sys
LOAD, JUMP_IF_EQUAL, RETURN, FAIL, ALLOW, PR_SET_SECCOMP, FILTER = 0x20, 0x15, 0x06, 0x50000, 0x7fff0000, 22, 2
steps = [(LOAD, 0, 0, 0), (JUMP_IF_EQUAL, 0, 1, {number}), (RETURN, 0, 0, FAIL | errno.ENOSYS), (RETURN, 0, 0, ALLOW)]
code = ctypes.create_string_buffer(b"".join(struct.pack("HBBI", *step) for step in steps))
assert ctypes.CDLL(None).prctl(PR_SET_SECCOMP, FILTER, struct.pack("HP", len(steps), ctypes.addressof(code))) == 0
os.execv("{binary}", ["{binary}", *sys.argv[1:]])
"""


def test_the_doctor_says_which_path_each_node_uses_and_why(boot):
    cluster = boot(3)
    plain, off, lacking = cluster.nodes
    off.daemon.switch_fast_path("OFF")
    wrapper = lacking.folder / "shoal-without-bpf"
    wrapper.write_text(without_bpf(lacking.daemon.binary))
    wrapper.chmod(0o755)
    lacking.daemon.binary = wrapper
    lacking.daemon.switch_fast_path("on")
    cluster.form()
    cluster.create_service("web", "--publish 8080:80", on=lacking).wait_task()
    for node in cluster.nodes:
        wait_until(lambda: cluster.client.net.ask(node.address, 8080), f"the port of {node}")

    rows = [line.split(None, 2) for line in wait_until(plain.doctor, "the doctor to find nothing").lines]
    assert ["n1", "ebpf", "the default"] in rows
    assert ["n2", "nftables", "the daemon was started with --fast-path off"] in rows
    assert ["n3", "nftables", "loading the eBPF programs: Function not implemented"] in rows

    lacking.daemon.switch_fast_path("nic")
    wait_until(lambda: "NIC stage is not running" in plain.doctor(check=False).stdout, "a finding")
