"""A host with an engine, and with either Shoal or the engine's own Swarm mode in front of it."""

import enum
import shlex
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from lab.api import Api
from lab.clients import DEFAULT_CLIENT, Client
from lab.daemon import Daemon
from lab.engine import Engine, Release
from lab.engine_proxy import EngineProxy
from lab.host import Host
from lab.lan import Lan
from lab.process import Process, Result
from lab.switch import GATEWAY
from lab.wine import WineDaemon

ROUTER = "nsenter --net=/run/shoal/router"  # Put before a command.


class Flavour(enum.Enum):
    """Who answers the swarm half of the API."""

    SHOAL = "shoal"
    SWARM = "swarm"


class Node(Host):
    def __init__(self, name: str, address: str, lab: Path, lan: Lan, flavour: Flavour, binary: Path,
                 release: Release) -> None:
        super().__init__(name, address, lab / name, name_server=GATEWAY)
        self.flavour = flavour
        self.engine = Engine(self, cgroup=f"/{lab.name}/{name}", release=release)
        self.daemon = Daemon(self, binary)
        self.engine_proxy: EngineProxy | None = None
        self.lan = lan

    @property
    def api(self) -> Api:
        """The socket that a user of this node talks to."""
        return self.daemon.api if self.flavour is Flavour.SHOAL else self.engine.api

    @property
    def docker_host(self) -> str:
        """The value of DOCKER_HOST, both on the node and on this machine."""
        return f"unix://{self.api.socket_path}"

    @property
    def swarm_info(self) -> Any:
        return self.api.get("/info")["Swarm"]

    @property
    def id(self) -> str:
        """Empty while the node is in no cluster."""
        return str(self.swarm_info["NodeID"])

    def power_on(self) -> None:
        """Brings up the host and its link, and nothing else."""
        super().power_on()
        self.lan.plug(self)
        # The engine does this only if it is the one to turn forwarding on, which a namespace may inherit instead.
        self.run("iptables --policy FORWARD DROP")

    def boot(self) -> None:
        """Powers on and starts the services. The daemon comes first, as the engine may need its network plugin."""
        self.power_on()
        if self.flavour is Flavour.SHOAL:
            self.daemon.start()
        self.engine.start()

    def power_off(self) -> None:
        self.daemon.expect_death()
        super().power_off()

    def cut_power(self) -> None:
        """Pulls the cable first, or the kernel would tell peers that the connections of the dead have closed."""
        self.lan.unplug(self)
        self.power_off()

    def use_engine_proxy(self) -> EngineProxy:
        """Restarts the daemon behind a proxy for its engine, and keeps it there for good."""
        self.engine_proxy = EngineProxy(self.folder / "proxy.sock", self.engine.api.socket_path)
        self.daemon.flags += ["--engine", f"unix://{self.engine_proxy.path}"]
        self.daemon.stop()
        self.daemon.start()
        return self.engine_proxy

    def use_wine(self) -> WineDaemon:
        """Before the first boot. Its engine is behind a proxy."""
        self.daemon = WineDaemon(self, self.engine.api)
        self.engine_proxy = self.daemon.engine_proxy
        return self.daemon

    def close_proxies(self) -> None:
        if self.engine_proxy:
            self.engine_proxy.close()
            self.engine_proxy = None
            if isinstance(self.daemon, WineDaemon):
                self.daemon.windows_engine.close()

    def shoal(self, command: str, *arguments: str | Path, **options: Any) -> Result:
        """Runs one of Shoal's own commands. The options are those of Host.run."""
        if isinstance(self.daemon, WineDaemon):
            return self.daemon.wine(self.daemon.binary, *shlex.split(command), *arguments, **options)
        return self.run(self.daemon.binary, *shlex.split(command), *arguments, **options)

    def doctor(self, flags: str = "", **options: Any) -> Result:
        return self.shoal(f"doctor {flags}", **options)

    def audit(self, flags: str = "") -> list[Any]:
        return list(self.shoal(f"audit --json {flags}").json)

    def managers(self) -> dict[str, str]:
        """What `docker node ls` says here of each manager, by host name: leader, reachable or unreachable."""
        return {node["Description"]["Hostname"]: "leader" if status.get("Leader") else status["Reachability"]
                for node in self.api.get("/nodes") if (status := node.get("ManagerStatus"))}

    def paths(self) -> dict[tuple[str, str], list[Any]]:
        """The doctor's rows for each pair, whether or not it finds fault. A manager knows those of all nodes."""
        rows: dict[tuple[str, str], list[Any]] = {}
        for row in self.doctor("--json", check=False).json["Paths"]:
            rows.setdefault((row["From"], row["To"]), []).append(row)
        return rows

    def tcp_path(self) -> tuple[str, str]:
        """What the doctor says carries this node's connections, and why."""
        reports = self.doctor("--json", check=False).json.get("FastPaths", [])
        return next(((row["Kind"], row["Reason"]) for row in reports if row["Node"] == self.name), ("", ""))

    def docker(self, command: str, *arguments: str | Path, client: Client = DEFAULT_CLIENT,
               env: Mapping[str, str] | None = None, **options: Any) -> Result:
        """Runs a client on this node, against `api`. The options are those of Host.run."""
        return self.run(client.path, *shlex.split(command), *arguments,
                        env={**(env or {}), "DOCKER_HOST": self.docker_host}, **options)

    def spawn_docker(self, command: str, *, log: str) -> Process:
        """Like `docker`, for a command that streams."""
        return self.spawn(f"{DEFAULT_CLIENT.path} {command}", log=log, env={"DOCKER_HOST": self.docker_host})
