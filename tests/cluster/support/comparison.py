"""Compares what Shoal answers with what real Swarm mode answers, and knows which differences are intended."""

import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

COMPATIBILITY_PAGE = Path(__file__).resolve().parents[3] / "docs" / "compatibility.md"

ABSENT = "<absent>"
ID = re.compile(r"\b[0-9a-z]{25}\b")
# Values that differ between any two clusters. Only their form is compared.
FORMS = [(re.compile(pattern, re.DOTALL), name) for pattern, name in [
    (r"^\d{4}-\d\d-\d\dT[\d:.]+(Z|[+-]\d\d:\d\d)$", "<time>"),
    (r"^SWMTKN-1-[0-9a-z]{50}-[0-9a-z]{25}$", "<token>"),
    (r"^-----BEGIN CERTIFICATE-----.*", "<certificate>"),
    (r"\b[0-9a-f]{64}\b", "<engine ID>"),
    (r"^(\d+\.\d+\.\d+)\.[1-9]\d*/24$", r"\1.<host>/24"),
]]
ARBITRARY_KEYS = {"PID", "CertIssuerSubject", "CertIssuerPublicKey", "MacAddress", "Version"}

# Intended differences inside a reply, by their names on the compatibility page. Each pattern is for a JSON path.
FIELD_DIFFERENCES = {
    "VXLAN IDs": r"vxlanid_list$|DriverState\.Options$",
    "Host-mode ports": r"\.PortStatus\.Ports$",
}


class Names:
    """Gives the objects of two clusters the same names, in place of their random IDs."""

    def __init__(self):
        self._by_id = {}

    def learn(self, identifier, name):
        self._by_id[identifier] = f"<{name}>"

    def normalised(self, value, key=""):
        if key in ARBITRARY_KEYS and value:
            return f"<{type(value).__name__}>"
        if isinstance(value, dict):
            return {self.normalised(key): self.normalised(member, key) for key, member in value.items()}
        if isinstance(value, list):
            return [self.normalised(item) for item in value]
        if isinstance(value, str):
            for pattern, name in FORMS:
                value = pattern.sub(name, value)
            return ID.sub(lambda found: self._by_id.get(found[0], "<ID>"), value)
        return value


@dataclass(frozen=True)
class Difference:
    path: str
    swarm: Any
    shoal: Any

    def __str__(self):
        return f"{self.path}: Swarm has {self.swarm!r}, Shoal has {self.shoal!r}"

    @property
    def intention(self):
        """Its name on the compatibility page, or None."""
        if (self.swarm, self.shoal) == (None, {}):
            return "Empty maps"
        if self.path.endswith(".VirtualIPs") and self.shoal == (_needed(self.swarm) or ABSENT):
            return "Virtual IPs"
        if self.path.endswith(".Engine.Labels") and self.swarm == ABSENT and list(self.shoal) == ["shoal.version"]:
            return "Shoal's version"
        return next((name for name, pattern in FIELD_DIFFERENCES.items() if re.search(pattern, self.path)), None)


def _needed(virtual_ips):
    """Those of Swarm's that Shoal has too."""
    addressed = [vip for vip in virtual_ips if "Addr" in vip]
    return [vip for vip in addressed if vip["NetworkID"] != "<ingress>"] or addressed


def differences(swarm, shoal, path=""):
    if isinstance(swarm, dict) and isinstance(shoal, dict):
        for key in sorted(swarm.keys() | shoal.keys()):
            yield from differences(swarm.get(key, ABSENT), shoal.get(key, ABSENT), f"{path}.{key}")
    elif isinstance(swarm, list) and isinstance(shoal, list) and len(swarm) == len(shoal):
        for index, pair in enumerate(zip(swarm, shoal)):
            yield from differences(*pair, f"{path}[{index}]")
    elif swarm != shoal:
        yield Difference(path, swarm, shoal)


def documented_differences():
    """The first column of the table under the heading "Differences from Swarm"."""
    section = COMPATIBILITY_PAGE.read_text().partition("## Differences from Swarm\n")[2].partition("\n## ")[0]
    return {row.split("|")[1].strip() for row in section.splitlines() if row.startswith("| ")} - {"Difference"}
