"""A host with a bridge, into which others are plugged."""

import socket
from pathlib import Path

from lab import process
from lab.host import Host


class Lan(Host):
    """It is the gateway of a /24."""

    def __init__(self, name: str, address: str, folder: Path, name_server: str, gateway: str) -> None:
        super().__init__(name, address, folder, name_server)
        self.gateway = gateway
        self._plugged: set[Host] = set()

    def power_on(self) -> None:
        super().power_on()
        # A bridge otherwise takes the lowest MAC address of its ports, which changes as hosts come and go.
        configure(self, f"link add br0 address {mac_address(self.gateway)} up type bridge",
                  f"address add {self.gateway}/24 dev br0")

    def plug(self, host: Host) -> None:
        """Gives `host` its eth0. Both ends are born in their namespaces, so this machine's network never sees them."""
        configure(self, f"link add {host.name} up master br0 type veth"
                        f" peer name eth0 address {mac_address(host.address)} netns {host.pid}")
        configure(host, f"address add {host.address}/24 dev eth0", "link set eth0 up",
                  f"route add default via {self.gateway}")
        self._plugged.add(host)

    def unplug(self, host: Host) -> None:
        self._plugged.discard(host)
        configure(self, f"link delete {host.name}")

    def cut_off(self, host: Host) -> None:
        """Silently drops all that `host` sends or is sent. Its link stays up."""
        configure(self, f"link set {host.name} nomaster")

    def reconnect(self, host: Host) -> None:
        configure(self, f"link set {host.name} master br0")

    def throttle(self, host: Host, rate: str, burst: str = "16kb") -> None:
        """Limits what `host` is sent to a rate such as "2mbit"."""
        self.run(f"tc qdisc replace dev {host.name} root tbf rate {rate} burst {burst} latency 200ms")

    def narrow(self, host: Host, mtu: int) -> None:
        """Silently drops the packets to and from `host` that are larger than `mtu`."""
        # Offloaded packets would be judged whole, so all senders are made to cut them up first.
        for sender in self._plugged:
            configure(sender, "link set eth0 gso_max_segs 1")
        self.run("nft --file -", stdin=f"""
            add table netdev {host.name}
            delete table netdev {host.name}
            table netdev {host.name} {{
              chain inward {{ type filter hook ingress device {host.name} priority 0; ip length > {mtu} drop; }}
              chain outward {{ type filter hook egress device {host.name} priority 0; ip length > {mtu} drop; }}
            }}
            """)


def mac_address(address: str) -> str:
    """Derived from the address, so that it survives a power cut as a real card's does."""
    return (b"\x02\x00" + socket.inet_aton(address)).hex(":")


def configure(host: Host, *commands: str) -> None:
    """Runs `ip` commands. It enters only the network namespace: a `netns PID` is a PID as this machine numbers it."""
    process.run(["ip", "-batch", "-"], wrapper=["nsenter", f"--net={host.net.path}"], env={"PATH": process.SYSTEM_PATH},
                stdin="\n".join(commands) + "\n")
