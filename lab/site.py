"""A private LAN behind NAT: a cloud's project, a home or an office."""

from pathlib import Path

from lab.host import Host
from lab.lan import Lan, configure
from lab.switch import Switch

PRIVATE_PREFIX = "10.0.0."  # Every site has the same range, and it is the first that an overlay would be given.

# A host with a floating address is translated one to one. The rest share the site's, with ports that nobody can
# foresee. Nothing turns round: from inside, the site's public addresses lead nowhere.
RULES = """
table ip site {
  map inward { type ipv4_addr : ipv4_addr; }
  map outward { type ipv4_addr : ipv4_addr; }
  chain arrive { type nat hook prerouting priority dstnat; iifname eth0 dnat to ip daddr map @inward; }
  chain leave {
    type nat hook postrouting priority srcnat
    oifname eth0 snat to ip saddr map @outward
    oifname eth0 masquerade fully-random
  }
  chain input { type filter hook input priority filter; ip daddr != 10.0.0.1 drop; }
  chain forward { type filter hook forward priority filter; iifname eth0 ct state new ct status ! dnat drop; }
}
"""


class Site(Lan):
    """Its gateway is plugged into the switch at `address`."""

    def __init__(self, name: str, address: str, folder: Path, switch: Switch) -> None:
        super().__init__(name, address, folder, name_server=switch.address, gateway=PRIVATE_PREFIX + "1")
        self._switch = switch
        self._hosts = 0

    def power_on(self) -> None:
        super().power_on()
        self._switch.plug(self)
        self.run("sysctl net.ipv4.ip_forward=1")
        self.run("nft --file -", stdin=RULES)

    def next_address(self) -> str:
        self._hosts += 1
        return f"{PRIVATE_PREFIX}{10 + self._hosts}"

    def assign(self, host: Host, floating: str) -> None:
        """Gives `host` a floating address, in place of any that it has. Its connections to the outside are lost."""
        if host.public_address != host.address:
            configure(self, f"address delete {host.public_address}/32 dev eth0")
            self._map("delete", host)
        host.public_address = floating
        configure(self, f"address add {floating}/32 dev eth0")
        self._map("add", host)
        self.run(f"conntrack --delete --orig-src {host.address}", check=False)  # It fails if there are none.
        self.run(f"conntrack --delete --reply-src {host.address}", check=False)

    def _map(self, verb: str, host: Host) -> None:
        self.run("nft --file -", stdin=f"{verb} element ip site inward {{ {host.public_address} : {host.address} }}\n"
                                       f"{verb} element ip site outward {{ {host.address} : {host.public_address} }}\n")
