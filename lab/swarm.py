"""A real Swarm with Shoal's daemons beside its engines, ready to be imported."""

import re
from collections.abc import Sequence

from lab.cluster import Cluster
from lab.node import Flavour, Node
from lab.wait import in_parallel


def form_swarm(cluster: Cluster, managers: int = 1, init_flags: str = "") -> None:
    """Afterwards `docker` talks to Shoal's daemons, which pass the calls on to Swarm."""
    for node in cluster.nodes:
        node.flavour = Flavour.SWARM
    cluster.form(init_flags=init_flags)
    for node in cluster.nodes[1:managers]:
        cluster.manager.docker(f"node promote {node}")
    for node in cluster.nodes:
        node.flavour = Flavour.SHOAL


def enrol(nodes: Sequence[Node]) -> None:
    def enrol_one(node: Node) -> None:
        stop, start = node.engine.shell_commands()
        node.shoal("import --stop-engine", stop, "--start-engine", start)

    in_parallel(enrol_one, nodes)


def is_in_swarm(node: Node) -> bool:
    return bool(node.engine.api.get("/info")["Swarm"]["LocalNodeState"] != "inactive")


def processes(cluster: Cluster) -> dict[str, tuple[int, dict[str, str]]]:
    """The PID of each running container by its name, with its address on each overlay but ingress."""
    found = {}
    for node in cluster.nodes:
        for listed in node.engine.api.get("/containers/json"):
            container = node.engine.api.get(f"/containers/{listed['Id']}/json")
            links = container["NetworkSettings"]["Networks"].items()
            addresses = {re.sub(r"^shoal\.(.*)\.\w+$", r"\1", name): link["IPAddress"] for name, link in links}
            addresses.pop("ingress", None)
            found[container["Name"][1:]] = container["State"]["Pid"], addresses
    return found
