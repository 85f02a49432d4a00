"""Stands in for Windows' Host Networking Service: it lists the engine's endpoints, and enforces their ACLs."""

import contextlib
import json
import socket
import threading
from typing import Any

from lab.api import Api
from lab.errors import LabError
from lab.host import Host

PORT = 2374  # hns_windows.cpp calls it.


def _rules(policies: list[Any], direction: str) -> str:
    """As in HNS, the lowest priority goes first, replies pass, and what no ACL allows is dropped."""
    field, link = {"In": ("saddr", "iif"), "Out": ("daddr", "oif")}[direction]
    rules = [f"{link} lo accept", "ct state established,related accept"]
    for policy in sorted(policies, key=lambda policy: int(policy["Priority"])):
        if policy["Direction"] == direction:
            remote = f"ip {field} {{ {policy['RemoteAddresses']} }}" if "RemoteAddresses" in policy else ""
            rules.append(f"{remote} {dict(Allow='accept', Block='drop')[policy['Action']]}")
    return "; ".join([*rules, "drop"])


class Hns:
    """Serves one boot of the host."""

    def __init__(self, host: Host, engine: Api) -> None:
        self.refuses_acls = False
        self._host = host
        self._engine = engine
        with host.net.entered():
            self._listener = socket.create_server(("127.0.0.1", PORT))
        threading.Thread(target=self._serve, daemon=True).start()

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _serve(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                with self._listener.accept()[0] as client, contextlib.suppress(OSError):
                    with client.makefile() as call:
                        method, path, request = call.read().split(" ", 2)
                    try:
                        reply = {"Success": True, "Output": self._answer(method, path, request)}
                    except (LabError, LookupError) as error:
                        reply = {"Success": False, "Error": str(error)}
                    client.sendall(json.dumps(reply).encode())

    def _answer(self, method: str, path: str, request: str) -> Any:
        if (method, path) == ("GET", "/policylists/"):
            return []
        endpoints = {endpoint["EndpointID"]: (container["Id"], endpoint["IPAddress"])
                     for container in self._engine.get("/containers/json")
                     for endpoint in container["NetworkSettings"]["Networks"].values()}
        if (method, path) == ("GET", "/endpoints/"):
            return [{"ID": name, "IPAddress": address} for name, (_, address) in endpoints.items()]
        if self.refuses_acls:
            raise LabError("The parameter is incorrect.")
        container, _ = endpoints[path.removeprefix("/endpoints/")]
        policies = json.loads(request)["Policies"]
        pid = self._engine.get(f"/containers/{container}/json")["State"]["Pid"]
        self._host.run(f"nsenter --target {pid} --net nft --file -", stdin=f"""
            add table ip hns
            delete table ip hns
            table ip hns {{
              chain inward {{ type filter hook input priority 0; {_rules(policies, "In")}; }}
              chain outward {{ type filter hook output priority 0; {_rules(policies, "Out")}; }}
            }}
            """)
        return {}
