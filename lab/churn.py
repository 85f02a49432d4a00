"""Deploys and removes one stack over and over, with or without faults, and finds what that leaves behind."""

import contextlib
import random
import time
from collections.abc import Callable, Iterator, Sequence
from typing import ContextManager

from lab.cluster import Cluster
from lab.engine_proxy import Mishap, is_removal
from lab.images import BUSYBOX
from lab.node import ROUTER, Node
from lab.wait import wait_until, wait_until_equal

PREFIX = "10.77.0."
ADDRESSES = 13  # That a /28 has for tasks.

# As the first process of its container, `sleep` ignores SIGTERM.
STACK = f"""
version: "3.8"
services:
  stubborn:
    image: {BUSYBOX}
    command: sleep 1d
    stop_grace_period: 2s
    networks: [small]
    secrets: [token]
    deploy: {{replicas: 4, endpoint_mode: dnsrr}}
networks:
  small: {{ipam: {{config: [{{subnet: {PREFIX}0/28}}]}}}}
secrets:
  token: {{file: /etc/hostname}}
"""

Fault = Callable[[Cluster, Node, random.Random], ContextManager[None]]


@contextlib.contextmanager
def daemon_killed(cluster: Cluster, node: Node, dice: random.Random) -> Iterator[None]:
    node.daemon.kill()
    yield
    node.daemon.start()


@contextlib.contextmanager
def engine_killed(cluster: Cluster, node: Node, dice: random.Random) -> Iterator[None]:
    node.engine.kill()
    yield
    node.engine.start()


@contextlib.contextmanager
def cut_off(cluster: Cluster, node: Node, dice: random.Random) -> Iterator[None]:
    cluster.switch.cut_off(node)
    yield
    cluster.switch.reconnect(node)


@contextlib.contextmanager
def power_cut(cluster: Cluster, node: Node, dice: random.Random) -> Iterator[None]:
    node.cut_power()
    yield
    node.boot()


@contextlib.contextmanager
def removals_botched(cluster: Cluster, node: Node, dice: random.Random) -> Iterator[None]:
    assert node.engine_proxy, "call `use_engine_proxy` on the node first"
    own_dice = random.Random(dice.random())
    node.engine_proxy.rule = lambda *call: own_dice.choice(list(Mishap)) if is_removal(*call) else Mishap.NONE
    yield
    node.engine_proxy.heal()


FAULTS: Sequence[Fault] = (daemon_killed, engine_killed, cut_off, power_cut, removals_botched)


def churn(cluster: Cluster, rounds: int, faults: Sequence[Fault], dice: random.Random) -> None:
    """Every command must succeed, so a fault that silences the manager's API is over before the next one is run."""
    active: dict[Node, tuple[int, contextlib.ExitStack]] = {}  # With the step at which each ends.
    deck: list[Fault] = []
    for step in range(2 * rounds):
        if step % 2:
            cluster.manager.docker("stack rm churn")
        else:
            cluster.deploy("churn", STACK)
            if not faults and dice.random() < 0.5:
                cluster.service("churn_stubborn").wait_running(4)
        if faults:
            time.sleep(dice.uniform(0, 1))  # Not a wait: it picks the point at which the next thing happens.
        if faults and dice.random() < 0.4 and (node := dice.choice(cluster.nodes)) not in active:
            deck = deck or dice.sample(faults, len(faults))
            fault = deck.pop()
            is_brief = node is cluster.manager and fault not in (cut_off, removals_botched)
            active[node] = step + (0 if is_brief else dice.choice([0, 1, 3, 12])), contextlib.ExitStack()
            active[node][1].enter_context(fault(cluster, node, dice))
        for node in [node for node, (end, _) in active.items() if end <= step or step == 2 * rounds - 1]:
            active.pop(node)[1].close()


def leftovers_on(node: Node) -> list[str]:
    def links(command: str) -> list[str]:
        return [link["ifname"] for link in node.run(f"{command} ip -json link").json]

    def mentions(command: str) -> list[str]:
        return [line.strip() for line in node.run(command).lines if PREFIX in line]

    # The node's own. It starts WireGuard if a fault makes plain VXLAN seem blocked.
    lasting = ("lo", "eth0", "docker0", "shoal0", "up0", "vx0", "vx1", "shoal-wg")
    found = {
        "container": [container["Names"][0] for container in node.engine.containers()],
        "network": [network["Name"] for network in node.engine.api.get("/networks") if network["Driver"] == "shoal"],
        "link": [link for link in links("") + links(ROUTER) if link not in lasting],
        "route": mentions(f"{ROUTER} ip route show table all") + mentions(f"{ROUTER} ip neighbour"),
        "nftables element": mentions("nft list ruleset") + mentions(f"{ROUTER} nft list ruleset"),
        "secret file": [path.name for path in node.path(str(node.daemon.data_dir)).glob("task-files/*")],
    }
    return [f"{node}: {kind} {name}" for kind, names in found.items() for name in names]


def wait_until_nothing_is_left(cluster: Cluster) -> None:
    def addresses_in_use() -> int:
        return sum("NetworksAttachments" in task for task in cluster.service("census").tasks())

    cluster.wait_ready()
    wait_until_equal(lambda: cluster.manager.api.get("/tasks"), [], "the tasks")
    wait_until_equal(lambda: [name for node in cluster.nodes for name in leftovers_on(node)], [], "the leftovers")

    # Tasks that no node will take show whether every address is free again.
    cluster.create_network("census", f"--subnet {PREFIX}0/28")
    cluster.create_service("census", f"--network census --endpoint-mode dnsrr --replicas {ADDRESSES} "
                                     "--constraint node.id==none")
    wait_until_equal(addresses_in_use, ADDRESSES, "the number of addresses to be had")
    cluster.manager.docker("service rm census")
    cluster.manager.docker("network rm census")
    wait_until(cluster.manager.doctor, "the doctor to find nothing")
