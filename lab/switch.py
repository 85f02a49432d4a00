"""The host that holds the lab's bridge, and stands in for the rest of the world: gateway, DNS and registry."""

import json
from pathlib import Path

from lab import images
from lab.lan import Lan, configure
from lab.name_server import NameServer
from lab.process import Process
from lab.wait import wait_until

# Both ranges are reserved for documentation (RFC 5737), so no overlay or engine network collides with them.
SUBNET_PREFIX = "192.0.2."
GATEWAY = SUBNET_PREFIX + "1"
OUTSIDE_ADDRESS = "198.51.100.1"  # Beyond the subnet, so that only a default route reaches it.
OUTSIDE_NAME = "outside.example"
REGISTRY_NAME = "registry.example"
REGISTRY_PORT = 5000
REGISTRY = f"{REGISTRY_NAME}:{REGISTRY_PORT}"
PRIVATE_REGISTRY_PORT = 5001
PRIVATE_REGISTRY = f"{REGISTRY_NAME}:{PRIVATE_REGISTRY_PORT}"
REGISTRY_USER, REGISTRY_PASSWORD = "lab", "open-sesame"
REGISTRY_PASSWORD_BCRYPT = "$2b$04$sl2JpEI9RyD2ZQv9ZI/AJuGP4qUpBFl3MFBYDxib8tUxLrqcMcmzq"


class Switch(Lan):
    def __init__(self, folder: Path) -> None:
        super().__init__("switch", GATEWAY, folder, name_server=GATEWAY, gateway=GATEWAY)
        self.names = {OUTSIDE_NAME: OUTSIDE_ADDRESS, REGISTRY_NAME: GATEWAY}
        self._name_server: NameServer | None = None
        self._servers: dict[str, Process] = {}

    def power_on(self) -> None:
        super().power_on()
        configure(self, f"address add {OUTSIDE_ADDRESS}/32 dev br0")
        # With ICMP errors rate-limited, a client of a closed UDP port waits for its timeout instead of failing.
        self.run("sysctl net.ipv4.icmp_ratemask=0")
        self._name_server = NameServer(self.net, GATEWAY, self.names)

    def power_off(self) -> None:
        if self._name_server:
            self._name_server.close()
            self._name_server = None
        self._servers.clear()
        super().power_off()

    def serve_outside(self) -> None:
        """Makes sure that a whoami answers at OUTSIDE_NAME."""
        self._serve("whoami", 80, images.whoami_program())

    def serve_registry(self) -> str:
        """Makes sure that a registry runs, and returns the prefix of its images' names."""
        self._serve_registry("registry", REGISTRY_PORT)
        return REGISTRY

    def serve_private_registry(self) -> str:
        """The same for a second registry, which serves only REGISTRY_USER with REGISTRY_PASSWORD."""
        users = self.folder / "htpasswd"
        users.write_text(f"{REGISTRY_USER}:{REGISTRY_PASSWORD_BCRYPT}\n")
        self._serve_registry("private-registry", PRIVATE_REGISTRY_PORT,
                             auth={"htpasswd": {"realm": "lab", "path": str(users)}})
        return PRIVATE_REGISTRY

    def _serve_registry(self, name: str, port: int, **settings: object) -> None:
        config = self.folder / f"{name}.yml"
        config.write_text(json.dumps({
            "version": "0.1",
            "http": {"addr": f":{port}"},
            "storage": {"filesystem": {"rootdirectory": str(self.folder / name)}},
            **settings,
        }))
        self._serve(name, port, "docker-registry serve", config)

    def _serve(self, name: str, port: int, command: str | Path, *arguments: Path) -> None:
        if name not in self._servers:
            self._servers[name] = self.spawn(command, *arguments, log=name)
            wait_until(lambda: self.net.accepts(GATEWAY, port), f"the {name} on the switch to listen")
