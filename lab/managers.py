"""Several managers: waiting for them to agree, and clients that check that they do."""

import itertools
import random
from collections import Counter
from collections.abc import Callable, Sequence
from functools import partial

from lab.api import Api
from lab.node import Node
from lab.wait import wait_until

CLIENT_TIMEOUT = 10.0  # A paused daemon never answers.


def wait_for_leader(managers: Sequence[Node], absent: Sequence[Node] = ()) -> Node:
    """Waits until each says that one of them leads, the rest are reachable, and no other manager is but `absent`."""

    def agreed() -> Node:
        views = [manager.managers() for manager in managers]
        for leader in managers:
            expected = {node.name: "reachable" for node in managers} | {node.name: "unreachable" for node in absent}
            if all(view == expected | {leader.name: "leader"} for view in views):
                return leader
        raise AssertionError(views)

    return wait_until(agreed, f"{managers} to agree on a leader")


def etcd_api(node: Node) -> Api:
    return Api(node.folder / "run/shoal/etcd/client:0")


def raft_term(node: Node) -> int:
    """Each election raises it."""
    return int(etcd_api(node).post("/v3/maintenance/status", {})["raftTerm"])


def leaderships(managers: Sequence[Node]) -> int:
    """How many times any of them has taken the lead on etcd."""
    return sum(node.daemon.log.read_text(errors="replace").count("this manager leads") for node in managers)


class Ledger:
    """Clients that write through any manager, and remember what they were told. Give `clients` to a Load."""

    def __init__(self, managers: Sequence[Node]) -> None:
        self.created: list[str] = []
        self.wins: list[tuple[int, str]] = []  # For each update that was acknowledged: its version, and its label.
        self.stale_reads: list[str] = []
        self._apis = [Api(manager.api.socket_path, CLIENT_TIMEOUT) for manager in managers]
        self._numbers = itertools.count()
        self._apis[0].post("/configs/create", {"Name": "contested", "Data": "eA=="})

    @property
    def clients(self) -> list[Callable[[], None]]:
        return [partial(client, api) for api in self._apis for client in (self._create, self._contend)]

    def check(self, manager: Node) -> None:
        configs = {config["Spec"]["Name"]: config for config in manager.api.get("/configs")}
        assert not self.stale_reads, f"reads missed these acknowledged writes: {self.stale_reads}"
        assert not (lost := set(self.created) - set(configs)), f"acknowledged creates were lost: {lost}"
        twice = [version for version, count in Counter(version for version, _ in self.wins).items() if count > 1]
        assert not twice, f"two updates won against each of the versions {twice}"
        labels = configs["contested"]["Spec"]["Labels"]
        assert not (lost := {label for _, label in self.wins} - set(labels)), f"acknowledged updates were lost: {lost}"

    def _create(self, api: Api) -> None:
        name = f"entry-{next(self._numbers)}"
        api.post("/configs/create", {"Name": name, "Data": "eA=="})
        self.created.append(name)
        if random.choice(self._apis).request("GET", f"/configs/{name}").status == 404:
            self.stale_reads.append(name)

    def _contend(self, api: Api) -> None:
        """Adds a label to all that it has read, so that an update which is overwritten leaves a gap."""
        config = api.get("/configs/contested")
        label, version = f"update-{next(self._numbers)}", config["Version"]["Index"]
        config["Spec"]["Labels"][label] = ""
        if api.request("POST", "/configs/contested/update", config["Spec"], version=version).status == 200:
            self.wins.append((version, label))
