"""The whole lab: a switch, a client outside the cluster, and nodes."""

import contextlib
import os
import shutil
import signal
import tempfile
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from lab import images
from lab.api import Api, ApiError
from lab.daemon import default_binary
from lab.engine import Release, default_release
from lab.errors import LabError
from lab.host import Host
from lab.node import Flavour, Node
from lab.process import Result, tail
from lab.service import Service
from lab.site import Site
from lab.switch import SUBNET_PREFIX, Switch
from lab.wait import in_parallel, wait_until, wait_until_equal

# On a disk, because /tmp may be memory and engines fill it; and short, because a socket's path ends at 108 bytes.
LABS = Path(os.environ.get("SHOAL_LABS") or "/var/tmp")
CGROUPS = Path("/sys/fs/cgroup")
CONTROL_PORT = 2377
TASK_LABEL = "com.docker.swarm.task.id"

_usual_images: dict[Release, bytes] = {}  # The image store of the first engine that this process booted.


class Cluster:
    """Nodes n1, n2 and so on, in no swarm until `form` is called. Close it, or use it in a `with` statement."""

    def __init__(self, size: int = 3, flavour: Flavour = Flavour.SHOAL, binary: Path | None = None,
                 release: Release | None = None) -> None:
        if os.geteuid() != 0:
            raise LabError("the lab makes namespaces, which needs root; run this with sudo")
        self.flavour = flavour
        self.binary = binary or default_binary()
        self.release = release or default_release()
        self.nodes: list[Node] = []
        self.sites: list[Site] = []
        self._nodes_by_id: dict[str, Node] = {}
        self._manager: Node | None = None
        self.folder = Path(tempfile.mkdtemp(prefix="shoal-lab-", dir=LABS))
        self.folder.chmod(0o755)
        self.switch = Switch(self.folder / "switch")
        self.client = Host("client", f"{SUBNET_PREFIX}200", self.folder / "client", name_server=self.switch.address)
        try:
            in_parallel(lambda host: host.power_on(), [self.switch, self.client])
            self.switch.plug(self.client)
            self.boot([self.add_node() for _ in range(size)])
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> "Cluster":
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def close(self) -> None:
        """Leaves no process, link, mount, cgroup or file behind."""
        with _uninterrupted():
            in_parallel(lambda host: host.power_off(), [*self.nodes, *self.sites, self.client, self.switch])
            for node in self.nodes:
                node.close_proxies()
            wait_until(lambda: _remove_cgroups(self.folder.name), "the lab's cgroups to empty")
            if self.folder.exists():
                shutil.rmtree(self.folder)

    @property
    def manager(self) -> Node:
        """The one that this object talks to: the first node, unless another has been set."""
        return self._manager or self.nodes[0]

    @manager.setter
    def manager(self, node: Node) -> None:
        self._manager = self._nodes_by_id[node.id] = node

    @property
    def workers(self) -> list[Node]:
        return self.nodes[1:]

    def add_site(self) -> Site:
        number = len(self.sites) + 1
        site = Site(f"site{number}", f"{SUBNET_PREFIX}{100 + number}", self.folder / f"site{number}", self.switch)
        self.sites.append(site)
        site.power_on()
        return site

    def add_node(self, site: Site | None = None, *, floating: bool = False) -> Node:
        """Returns one more node, powered off and without images. In a site, it may have a floating address."""
        number = len(self.nodes) + 1
        public = f"{SUBNET_PREFIX}{10 + number}"
        node = Node(f"n{number}", site.next_address() if site else public, self.folder, site or self.switch,
                    self.flavour, self.binary, self.release)
        if site and floating:
            site.assign(node, public)
        self.nodes.append(node)
        return node

    def boot(self, nodes: Sequence[Node]) -> None:
        """Starts new nodes, and gives them the usual images."""
        without_images = []
        for node in nodes:
            if archive := _usual_images.get(node.engine.release):
                node.engine.extract_images(archive)
            else:
                without_images.append(node)
        in_parallel(Node.boot, nodes)
        if without_images:
            self.load_image(images.BUSYBOX, without_images)
            self.load_image(images.WHOAMI, without_images)
            engine = without_images[0].engine
            _usual_images[engine.release] = engine.archive_images()

    def load_image(self, name: str, nodes: Sequence[Node] | None = None) -> None:
        """Gives one of the lab's own images to `nodes`, by default to all."""
        recipe = images.RECIPES[name]
        root = self.folder / f"{Path(name).name}.tar"
        if not root.exists():
            recipe.write_root(root)
        changes = [f"--change={instruction}" for instruction in recipe.instructions]
        in_parallel(lambda node: node.engine.docker("import", *changes, root, name),
                    self.nodes if nodes is None else nodes)

    def form(self, workers: Sequence[Node] | None = None, *, init_flags: str = "", join_flags: str = "") -> None:
        """Makes the first node a manager, and joins `workers` to it: by default, all other nodes."""
        self.manager.docker(f"swarm init --advertise-addr {self.manager.public_address} {init_flags}")
        self._nodes_by_id[self.manager.id] = self.manager
        in_parallel(lambda node: self.join(node, flags=join_flags), self.workers if workers is None else workers)
        self.wait_ready()

    def form_with_managers(self, count: int, init_flags: str = "") -> list[Node]:
        """Makes the first `count` nodes managers, which it returns, and the rest workers."""
        self.form(self.nodes[count:], init_flags=init_flags)
        in_parallel(self.join_as_manager, self.nodes[1:count])
        self.wait_ready()
        return self.nodes[:count]

    def join_as_manager(self, node: Node, **options: Any) -> Result:
        return self.join(node, self.manager.api.get("/swarm")["JoinTokens"]["Manager"], **options)

    def join(self, node: Node, token: str | None = None, flags: str = "", **options: Any) -> Result:
        """Runs `docker swarm join` on `node`, by default with the workers' token."""
        token = token or self.manager.api.get("/swarm")["JoinTokens"]["Worker"]
        address = self.manager.address if node.lan is self.manager.lan else self.manager.public_address
        result = node.docker(f"swarm join {flags} --token {token} {address}:{CONTROL_PORT}", **options)
        if result.status == 0:
            self._nodes_by_id[node.id] = node
        return result

    def node_states(self) -> dict[str, str]:
        """What the manager thinks of each node, by ID."""
        return {node["ID"]: node["Status"]["State"] for node in self.manager.api.get("/nodes")}

    def node_state(self, node: Node) -> str:
        return str(self.manager.api.get(f"/nodes/{node.name}")["Status"]["State"])

    def wait_ready(self) -> None:
        wait_until_equal(self.node_states, dict.fromkeys(self._nodes_by_id, "ready"), "the states of the nodes")

    def service(self, name: str) -> Service:
        return Service(name, self.manager, self._nodes_by_id)

    def create_service(self, name: str, flags: str = "", *, on: Node | None = None, image: str = images.WHOAMI,
                       command: str = "") -> Service:
        """Runs `docker service create` without waiting for the tasks. `on` confines them to one node."""
        placement = f"--constraint node.hostname=={on.name}" if on else ""
        self.manager.docker(f"service create --detach --name {name} {placement} {flags} {image} {command}")
        return self.service(name)

    def create_network(self, name: str, flags: str = "") -> None:
        self.manager.docker(f"network create --driver overlay {flags} {name}")

    def deploy(self, stack: str, text: str, flags: str = "", **options: Any) -> Result:
        """Runs `docker stack deploy` on the text of a stack file, without waiting for the tasks."""
        return self.manager.docker(f"stack deploy --compose-file - {flags} {stack}", stdin=text, **options)

    def task_containers(self) -> list[str]:
        """The names of the containers that any engine holds for a task, running or not."""
        return [container["Names"][0] for node in self.nodes for container in node.engine.containers(TASK_LABEL)]

    def reset(self) -> None:
        """Removes all that was granted, deployed or run, waits until it has gone, and undoes node updates."""
        api = self.manager.api
        self.wait_ready()
        for grant in api.get("/shoal/access") if self.flavour is Flavour.SHOAL else []:
            api.delete(f"/shoal/access/{grant['Name']}")
        for service in api.get("/services"):
            api.delete(f"/services/{service['ID']}")
        wait_until_equal(self.task_containers, [], "the containers of removed services")
        for kind in ("secrets", "configs"):
            for item in api.get(f"/{kind}"):
                _delete_once_unused(api, f"/{kind}/{item['ID']}")
        for node in api.get("/nodes"):
            if node["Spec"] != (plain := node["Spec"] | {"Availability": "active", "Labels": {}}):
                api.post(f"/nodes/{node['ID']}/update", plain, version=node["Version"]["Index"])
        in_parallel(_remove_containers_and_volumes, self.nodes)
        for network in api.get("/networks", filters={"scope": ["swarm"]}):
            if not network["Ingress"]:
                _delete_once_unused(api, f"/networks/{network['Id']}")
        wait_until_equal(lambda: [network["Name"] for network in api.get("/networks", filters={"scope": ["swarm"]})],
                         ["ingress"], "the remaining networks")
        for host in self.nodes:
            wait_until(lambda: _remove_local_networks(host), f"the local networks of {host} to go")

    def stop_daemons(self) -> None:
        """A clean exit is when LeakSanitizer looks, so tests do this before they close the cluster."""
        in_parallel(lambda node: node.daemon.stop(), [node for node in self.nodes if node.daemon.is_running])

    def faults(self) -> list[str]:
        """The crashes and sanitizer reports of all daemons."""
        return [fault for node in self.nodes for fault in node.daemon.faults()]

    def log_tails(self) -> dict[str, str]:
        """The end of each daemon's and engine's log, by title."""
        return {f"{node.name}: {log.name}": tail(log, lines) for node in self.nodes
                for log, lines in [(node.daemon.log, 60), (node.engine.log, 10)] if log.exists()}


def _delete_once_unused(api: Api, path: str) -> None:
    """A removed container gives up its addresses and volumes a moment after it has left the engine's list."""

    def is_gone() -> bool:
        response = api.request("DELETE", path)
        if response.status >= 300 and response.status != 404:
            raise ApiError(f"DELETE {path}", response)
        return True

    wait_until(is_gone, f"{path} to be removable")


def _remove_containers_and_volumes(node: Node) -> None:
    engine = node.engine.api
    for container in node.engine.containers():
        engine.request("DELETE", f"/containers/{container['Id']}", force=True)  # One run with --rm may be going anyway.
    wait_until_equal(node.engine.containers, [], f"the containers of {node}")
    for volume in engine.get("/volumes")["Volumes"] or []:
        _delete_once_unused(engine, f"/volumes/{volume['Name']}")


def _remove_local_networks(node: Node) -> bool:
    """Raises while a swarm network on its way out still takes its configuration from one of them."""
    for network in node.api.get("/networks", filters={"type": ["custom"], "scope": ["local"]}):
        if network["Name"] != ("shoal-relay" if node.flavour is Flavour.SHOAL else "docker_gwbridge"):  # They stay.
            node.engine.api.delete(f"/networks/{network['Id']}")
    return True


def _remove_cgroups(name: str) -> bool:
    """Handles both layouts: one tree (cgroup v2), or one for each controller. Raises while a process lingers."""
    for top in [CGROUPS / name, *CGROUPS.glob(f"*/{name}")]:
        for folder, _, _ in os.walk(top, topdown=False):
            os.rmdir(folder)
    return True


@contextlib.contextmanager
def _uninterrupted() -> Iterator[None]:
    """Keeps a second Ctrl-C from cutting short the clean-up after the first."""
    if threading.current_thread() is not threading.main_thread():  # Python interrupts no other thread.
        yield
        return
    handlers = {number: signal.signal(number, lambda *_: None) for number in (signal.SIGINT, signal.SIGTERM)}
    try:
        yield
    finally:
        for number, handler in handlers.items():
            signal.signal(number, handler)
