"""The gap in service while a Swarm of three nodes and twelve tasks is imported."""

import re
import socket
import threading
import time
from collections.abc import Callable
from datetime import datetime
from functools import partial
from statistics import median

from lab.bench.measuring import Figure, timed
from lab.cluster import Cluster
from lab.netns import NetworkNamespace
from lab.service import Task
from lab.swarm import enrol, form_swarm
from lab.wait import NOT_YET

ROUNDS = 3
PROBE_PAUSE = 0.02
PROBE_TIMEOUT = 0.1
NAME_QUERY = b"\x00\x01\x01\x00\x00\x01\x00\x00\x00\x00\x00\x00\x02s1\x00\x00\x01\x00\x01"  # For the address of s1.


class Probe(threading.Thread):
    """Repeats a request, and keeps the time at which it last failed."""

    def __init__(self, request: Callable[[], object]) -> None:
        super().__init__()
        self.last_failure = 0.0
        self.is_stopping = False
        self._request = request

    def run(self) -> None:
        while not self.is_stopping:
            try:
                self._request()
            except NOT_YET:
                self.last_failure = time.time()
            time.sleep(PROBE_PAUSE)


def _ask_by_name(net: NetworkNamespace) -> None:
    with net.entered(), socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.settimeout(PROBE_TIMEOUT)
        udp.sendto(NAME_QUERY, ("127.0.0.11", 53))
        address = socket.inet_ntoa(udp.recv(512)[-4:])
    net.ask(address, timeout=PROBE_TIMEOUT)


def _probes(cluster: Cluster, clients: list[Task]) -> dict[str, list[Probe]]:
    vip, nets = cluster.service("s1").vip("back"), [client.net for client in clients]
    return {"name": [Probe(partial(_ask_by_name, net)) for net in nets],
            "VIP": [Probe(partial(net.ask, vip, timeout=PROBE_TIMEOUT)) for net in nets],
            "published port": [Probe(partial(cluster.client.net.ask, node.address, 8081, timeout=PROBE_TIMEOUT))
                               for node in cluster.nodes]}


def _swap_began(cluster: Cluster) -> float:
    stamps = [re.findall(r"^(\S+)Z .*taking the step swap", node.daemon.log.read_text(), re.MULTILINE)[0]
              for node in cluster.nodes]
    return datetime.fromisoformat(min(stamps) + "+00:00").timestamp()


def _measure() -> dict[str, float]:
    """Without IPVS, Swarm's VIPs and ports never answer, so a gap counts from when the first node begins to swap."""
    with Cluster(3) as cluster:
        form_swarm(cluster)
        cluster.create_network("back")
        for number in range(4):
            flags = f"--no-resolve-image --mode global --network back --publish {8080 + number}:80"
            clients = cluster.create_service(f"s{number}", flags).wait_running(3)
        probes = _probes(cluster, clients)
        enrol(cluster.nodes)
        cluster.manager.shoal("import --check")
        everyone = [probe for kind in probes.values() for probe in kind]
        for probe in everyone:
            probe.start()
        try:
            whole = timed(lambda: cluster.manager.shoal("import --go"))
        finally:
            for probe in everyone:
                probe.is_stopping = True
                probe.join()
        began = _swap_began(cluster)
        gaps = {f"gap by {kind}": max(probe.last_failure for probe in each) - began for kind, each in probes.items()}
        return gaps | {"all of `--go`": whole, "all of `--undo`": timed(lambda: cluster.manager.shoal("import --undo"))}


def migration() -> list[Figure]:
    rounds = [_measure() for _ in range(ROUNDS)]
    return [Figure(f"Import 12 tasks on 3 nodes: {work}", "s", median(each[work] for each in rounds))
            for work in rounds[0]]
