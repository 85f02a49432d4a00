"""Sending traffic from inside a host or a container, without starting a process there."""

import contextlib
import ctypes
import json
import os
import socket
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from lab.api import ApiError, Response, exchange

CLONE_NEWNET = 0x40000000
LIBC = ctypes.CDLL(None, use_errno=True)


@dataclass(frozen=True)
class Answer:
    """What the whoami program says."""

    host: str  # Its host name. In a container, that is the short ID unless the service sets another.
    client: str  # The address that the request appeared to come from.


def _set_namespace(descriptor: int) -> None:
    if LIBC.setns(descriptor, CLONE_NEWNET) != 0:
        raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))


@dataclass(frozen=True)
class NetworkNamespace:
    """A place on the network. Give it addresses, not names: a lookup would use this machine's configuration."""

    path: Path

    @contextlib.contextmanager
    def entered(self) -> Iterator[None]:
        """Moves the calling thread here. The sockets that it makes meanwhile stay here for life."""
        with open("/proc/thread-self/ns/net") as home, self.path.open() as here:
            _set_namespace(here.fileno())
            try:
                yield
            finally:
                _set_namespace(home.fileno())

    def connect(self, address: str, port: int, timeout: float = 2) -> socket.socket:
        with self.entered():
            return socket.create_connection((address, port), timeout)

    def accepts(self, address: str, port: int = 80) -> bool:
        """Whether a TCP connection from here succeeds within a second."""
        try:
            self.connect(address, port, timeout=1).close()
        except FileNotFoundError:  # It is this namespace that has gone, which says nothing about the other end.
            raise
        except OSError:
            return False
        return True

    def get(self, address: str, port: int = 80, path: str = "/", timeout: float = 2) -> Response:
        """One HTTP request, on a connection of its own."""
        with self.connect(address, port, timeout) as connected:
            return exchange(connected, f"{address}:{port}", "GET", path)

    def ask(self, address: str, port: int = 80, path: str = "/", timeout: float = 2) -> Answer:
        """Asks a whoami over HTTP. At /slow, it takes 1.5 s to answer."""
        response = self.get(address, port, path, timeout)
        if response.status != 200:
            raise ApiError(f"GET http://{address}:{port}{path}", response)
        return Answer(**response.json)

    def ask_udp(self, address: str, port: int = 80) -> Answer:
        """Asks a whoami over UDP, from a new source port. Only a reply from the address that was asked counts."""
        with self.entered(), socket.socket(type=socket.SOCK_DGRAM) as udp:
            udp.settimeout(1)
            udp.connect((address, port))
            udp.send(b"?")
            return Answer(**json.loads(udp.recv(1024)))

    def hosts_behind(self, address: str, port: int = 80) -> set[str]:
        """The host names of all that share a balanced address. Misses one of four about once in 10^12 calls."""
        return {self.ask(address, port).host for _ in range(100)}
