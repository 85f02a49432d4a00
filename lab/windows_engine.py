"""Makes a Linux engine behave as one for Windows does, as far as moby's source tells.

It refuses the same mounts, options and network drivers, holds port 53 of each nat network's gateway, and has lost
those networks after a reboot. What it accepts, it translates for the real engine.
"""

import contextlib
import io
import json
import re
import socket
import tarfile
from ipaddress import IPv4Network
from pathlib import Path, PureWindowsPath
from typing import Any

from lab.api import Api
from lab.engine_proxy import Proxy, send_json, splice
from lab.hns import Hns
from lab.host import Host

UNSUPPORTED = ("Privileged", "ReadonlyRootfs", "PidsLimit", "Ulimits", "MemorySwap", "MemorySwappiness",
               "MemoryReservation", "CpusetCpus", "CgroupParent")
PIPE = "\\\\.\\pipe\\"
NAT_LABEL = "lab.nat"


class Refusal(Exception):
    pass


def _in_container(path: str) -> str:
    if path.lower() == PIPE + "docker_engine":
        return "/var/run/docker.sock"
    if not re.fullmatch(r"[cC]:([\\/][^\\/:*?\"<>]+)+[\\/]?", path):
        raise Refusal(f"invalid mount path: '{path}'")
    return PureWindowsPath(path[2:]).as_posix()


def _with_linux_links(archive: bytes) -> bytes:
    translated = io.BytesIO()
    with tarfile.open(fileobj=io.BytesIO(archive)) as source, tarfile.open(fileobj=translated, mode="w") as target:
        for member in source:
            content = source.extractfile(member) if member.isfile() else None
            if member.issym() and PureWindowsPath(member.linkname).drive:
                member.linkname, member.pax_headers = _in_container(member.linkname), {}
            target.addfile(member, content)
    return translated.getvalue()


class WindowsEngine(Proxy):
    """`drive_c` is where the host's C: is on this machine. Every pipe of Shoal's leads to `api_socket`."""

    def __init__(self, path: Path, host: Host, engine: Api, drive_c: Path, api_socket: str) -> None:
        self.hns: Hns | None = None
        self._host = host
        self._engine = engine
        self._drive_c = drive_c
        self._api_socket = api_socket
        self._has_just_booted = False
        self._held: dict[str, socket.socket] = {}  # By the network's name.
        super().__init__(path)

    def boot(self) -> None:
        self._release_all()
        self.hns = Hns(self._host, self._engine)
        self._has_just_booted = True

    def close(self) -> None:
        self._release_all()
        super().close()

    def _release_all(self) -> None:
        if self.hns:
            self.hns.close()
        while self._held:
            self._held.popitem()[1].close()

    def serve(self, client: socket.socket) -> None:
        received = client.recv(65536)
        head, _, body = received.partition(b"\r\n\r\n")
        method, target, _ = head.decode(errors="replace").split(" ", 2)
        path = re.sub(r"^/v[\d.]+", "", target.partition("?")[0])
        if self._has_just_booted:
            self._engine.post("/networks/prune", filters={"label": [NAT_LABEL]})
            self._has_just_booted = False
        if length := re.search(rb"(?i)\r\ncontent-length: (\d+)", head):
            while len(body) < int(length[1]) and (more := client.recv(1 << 20)):
                body += more
        try:
            if (reply := self._answer(method, path, body)) is not None:
                return send_json(client, *reply)
            if length:
                body = self._translate(method, path, body)
                head = head.replace(length[0], b"\r\nContent-Length: %d" % len(body))
        except Refusal as refusal:
            return send_json(client, 400, {"message": str(refusal)})
        with socket.socket(socket.AF_UNIX) as engine:
            engine.connect(str(self._engine.socket_path))
            engine.sendall(head + b"\r\n\r\n" + body if length else received)
            splice(client, engine)

    def _answer(self, method: str, path: str, body: bytes) -> tuple[int, Any] | None:
        if path in ("/info", "/version"):
            return 200, self._engine.get(path) | {"OSType" if path == "/info" else "Os": "windows"}
        if path == "/networks/create":
            return self._create_network(json.loads(body))
        name = path.removeprefix("/networks/")
        if name in self._held and method in ("GET", "DELETE"):
            response = self._engine.request(method, path)
            if method == "DELETE" and response.status < 300:
                self._held.pop(name).close()
                return 200, {}
            return response.status, response.json | ({"Driver": "nat"} if response.status == 200 else {})
        return None

    def _create_network(self, request: Any) -> tuple[int, Any]:
        if request.get("Driver") != "nat":
            raise Refusal(f"could not find plugin {request.get('Driver')} in v1 plugin registry")
        response = self._engine.request("POST", "/networks/create",
                                        request | {"Driver": "bridge", "Options": {}, "Labels": {NAT_LABEL: ""}})
        if response.status < 300:
            (addresses,) = request["IPAM"]["Config"]
            with contextlib.suppress(KeyError):
                self._held.pop(request["Name"]).close()
            with self._host.net.entered():
                self._held[request["Name"]] = socket.create_server((addresses["Gateway"], 53))
            self._add_name_server_alias(f"br-{response.json['Id'][:12]}", IPv4Network(addresses["Subnet"]))
        return response.status, response.json

    def _add_name_server_alias(self, bridge: str, subnet: IPv4Network) -> None:
        """Wine cannot add an address. It binds a UDP socket to an adapter, and replies from that one's first."""
        self._host.run(f"ip address add {subnet[-2]}/32 dev {bridge}")
        self._host.run("nft --file -", stdin=f"""
            table ip wine {{ chain output {{
              type filter hook output priority raw; ip saddr {subnet[1]} udp sport 53 ip saddr set {subnet[-2]}
            }}; }}
            """)

    def _translate(self, method: str, path: str, body: bytes) -> bytes:
        if method == "PUT" and path.endswith("/archive"):
            return _with_linux_links(body)
        if path != "/containers/create":
            return body
        request = json.loads(body)
        settings = request.get("HostConfig", {})
        for option in UNSUPPORTED:
            if settings.get(option) not in (None, False, "", [], -1):
                raise Refusal(f"invalid option: Windows does not support {option}")
        for option in settings.get("SecurityOpt") or []:
            if not option.startswith("credentialspec="):
                raise Refusal(f"security option not supported: {option.partition('=')[0]}")
        if settings.pop("Isolation", "") == "hyperv":
            raise Refusal("hcs::CreateComputeSystem: the request is not supported")
        for mount in settings.get("Mounts") or []:
            self._translate_mount(mount)
        return json.dumps(request).encode()

    def _translate_mount(self, mount: Any) -> None:
        mount["Target"] = _in_container(mount["Target"])
        if mount["Type"] == "npipe":
            if mount.get("ReadOnly") or not mount["Source"].startswith(PIPE):
                raise Refusal(f"invalid mount config for type \"npipe\": {mount['Source']}")
            mount.update(Type="bind", Source=self._api_socket)
        elif mount["Type"] == "bind":
            source = self._drive_c / _in_container(mount["Source"]).lstrip("/")
            if not source.is_dir():
                raise Refusal("invalid mount config for type \"bind\": source path must be a directory")
            mount["Source"] = str(source)
        elif mount["Type"] != "volume":
            raise Refusal(f"invalid mount config for type \"{mount['Type']}\": mount type unknown")
