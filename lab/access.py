"""The holder of a grant, on the machine outside the cluster."""

import shlex
import socket
import ssl
import tarfile
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lab.api import Api
from lab.clients import DEFAULT_CLIENT, Client
from lab.cluster import CONTROL_PORT, Cluster
from lab.host import Host
from lab.node import Node
from lab.process import Process, Result


@dataclass(frozen=True, kw_only=True)
class RemoteApi(Api):
    """A manager's API over TLS."""

    client: Host
    address: str
    tls: ssl.SSLContext

    def connect(self) -> socket.socket:
        plain = self.client.net.connect(self.address, CONTROL_PORT, self.timeout)
        return self.tls.wrap_socket(plain, server_hostname=self.address)


class Grantee:
    """Has been given `shoal access grant NAME FLAGS` by the cluster's manager, and has imported the context."""

    def __init__(self, cluster: Cluster, name: str, flags: str) -> None:
        self.name = name
        self._cluster = cluster
        self.folder = cluster.client.folder / f"grantee-{name}-{len(list(cluster.client.folder.iterdir()))}"
        self.folder.mkdir()
        self.file = self.folder / "context.tar"
        self.env = {"DOCKER_CONFIG": str(self.folder)}
        cluster.manager.shoal(f"access grant {name} {flags} --output", self.file)
        self.docker("context import cluster", self.file)
        self.docker("context use cluster")
        with tarfile.open(self.file) as context:
            context.extractall(self.folder)
        self.keys = self.folder / "tls" / "docker"
        self.api = self.api_at(cluster.manager)

    def api_at(self, manager: Node) -> RemoteApi:
        tls = ssl.create_default_context(cafile=self.keys / "ca.pem")
        tls.load_cert_chain(self.keys / "cert.pem", self.keys / "key.pem")
        return RemoteApi(self.keys, client=self._cluster.client, address=manager.public_address, tls=tls)

    def env_for(self, manager: Node) -> dict[str, str]:
        """What makes a client use that manager, in place of the context."""
        return self.env | {"DOCKER_HOST": f"tcp://{manager.public_address}:{CONTROL_PORT}", "DOCKER_TLS_VERIFY": "1",
                           "DOCKER_CERT_PATH": str(self.keys)}

    def docker(self, command: str, *arguments: str | Path, client: Client = DEFAULT_CLIENT, **options: Any) -> Result:
        options.setdefault("env", self.env)
        return self._cluster.client.run(client.path, *shlex.split(command), *arguments, **options)

    def shoal(self, command: str, **options: Any) -> Result:
        options.setdefault("env", self.env)
        return self._cluster.client.run(self._cluster.binary, *shlex.split(command), **options)

    def spawn_docker(self, command: str, *, log: str, via: Node) -> Process:
        return self._cluster.client.spawn(f"{DEFAULT_CLIENT.path} {command}", log=log, env=self.env_for(via))
