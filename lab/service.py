"""Services and their tasks, as a test wants to look at them."""

import re
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from lab.errors import LabError
from lab.netns import NetworkNamespace
from lab.node import Node
from lab.process import Result
from lab.wait import TIMEOUT, wait_until


@dataclass(frozen=True)
class Task:
    """A task that was running when it was listed."""

    id: str
    node: Node
    container_id: str
    json: Any = field(repr=False, compare=False)

    @property
    def host(self) -> str:
        """The container's default host name, which is what a whoami in it answers."""
        return self.container_id[:12]

    @property
    def addresses(self) -> dict[str, str]:
        """By the name of the network."""
        return {attachment["Network"]["Spec"]["Name"]: _without_prefix_length(attachment["Addresses"][0])
                for attachment in self.json.get("NetworksAttachments", [])}

    @property
    def net(self) -> NetworkNamespace:
        return NetworkNamespace(self.node.path(f"/proc/{self.container()['State']['Pid']}/ns/net"))

    def path(self, inside: str) -> Path:
        """Where this machine finds the file that the container calls `inside`."""
        return self.node.path(f"/proc/{self.container()['State']['Pid']}/root{inside}")

    def container(self) -> Any:
        """The container as its engine describes it now."""
        return self.node.engine.api.get(f"/containers/{self.container_id}/json")

    def run(self, command: str, *arguments: str | Path, **options: Any) -> Result:
        """Runs a program in the container. It goes straight to the engine, so it works while the daemon is down."""
        return self.node.engine.docker(f"exec {self.container_id} {command}", *arguments, **options)

    def administer(self, command: str, *arguments: str | Path, **options: Any) -> Result:
        """Runs one of the node's programs, such as `ip` or `nft`, as root in the container's network namespace."""
        pid = self.container()["State"]["Pid"]
        return self.node.run(f"nsenter --target {pid} --net {command}", *arguments, **options)

    def resolve(self, name: str) -> set[str]:
        """The IPv4 addresses that `name` has for this task; none if it is unknown. No reply at all is an error."""
        lookup = self.run("nslookup -type=a", name, check=False)
        if lookup.status != 0 and not re.search("NXDOMAIN|No answer", lookup.stdout):
            raise LabError(f"looking up {name} failed:\n{lookup.stdout}{lookup.stderr}")
        return set(re.findall(r"^Name:.*\nAddress: (\S+)", lookup.stdout, re.MULTILINE))


@dataclass(frozen=True)
class Service:
    """A service by name. Every question goes to the manager anew."""

    name: str
    manager: Node = field(repr=False)
    nodes_by_id: Mapping[str, Node] = field(repr=False)

    def inspect(self) -> Any:
        return self.manager.api.get(f"/services/{self.name}")

    def edit(self, change: Callable[[Any], object]) -> None:
        """Lets `change` alter the spec, for the fields that the CLI has no flag for."""
        service = self.inspect()
        change(service["Spec"])
        self.manager.api.post(f"/services/{service['ID']}/update", service["Spec"], version=service["Version"]["Index"])

    def vip(self, network: str) -> str:
        network_id = self.manager.api.get(f"/networks/{network}", scope="swarm")["Id"]
        vips = {vip["NetworkID"]: vip["Addr"] for vip in self.inspect()["Endpoint"]["VirtualIPs"]}
        return _without_prefix_length(vips[network_id])

    def tasks(self) -> list[Any]:
        """As the API lists them, history included. By its name alone, a service that has a predecessor shows none."""
        return list(self.manager.api.get("/tasks", filters={"service": [self.name], "runtime": ["container"]}))

    def errors(self) -> str:
        """What `docker service ps` has in its ERROR column."""
        return "\n".join(task["Status"]["Err"] for task in self.tasks() if task["Status"].get("Err"))

    def running(self) -> list[Task]:
        """The tasks that run and are meant to, in the order of their slots."""
        tasks = [task for task in self.tasks() if task["DesiredState"] == task["Status"]["State"] == "running"]
        return [Task(task["ID"], self.nodes_by_id[task["NodeID"]], task["Status"]["ContainerStatus"]["ContainerID"],
                     task) for task in sorted(tasks, key=lambda task: int(task.get("Slot", 0)))]

    def starting(self) -> list[Task]:
        """The tasks whose containers run, but are not healthy yet."""
        found = []
        for task in self.tasks():
            container = task["Status"].get("ContainerStatus", {})
            if task["DesiredState"] == "running" and task["Status"]["State"] == "starting" and container.get("PID"):
                found.append(Task(task["ID"], self.nodes_by_id[task["NodeID"]], container["ContainerID"], task))
        return found

    def wait_running(self, count: int, *, replacing: Collection[Task] = (), timeout: float = TIMEOUT) -> list[Task]:
        """Waits until exactly `count` tasks run, at least one, and none of those in `replacing`."""

        def settled() -> list[Task]:
            running = self.running()
            if len(running) != count or any(task in replacing for task in running):
                raise LabError("".join(f"\n  {_describe(task)}" for task in self.tasks()) or "it has no tasks")
            return running

        return wait_until(settled, f"{count} {'new ' if replacing else ''}running task(s) of {self.name}", timeout)

    def wait_task(self, *, replacing: Task | None = None) -> Task:
        """Waits for the task of a service that has just one."""
        return self.wait_running(1, replacing=[replacing] if replacing else [])[0]


def _without_prefix_length(cidr: str) -> str:
    return cidr.partition("/")[0]


def _describe(task: Any) -> str:
    status = task["Status"]
    return f"{task['ID']} should be {task['DesiredState']} and is {status['State']} {status.get('Err', '')}".rstrip()
