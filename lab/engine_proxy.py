"""A proxy between a daemon and its engine, which makes chosen calls fail or hang, or misreports the system."""

import abc
import contextlib
import enum
import json
import select
import socket
import threading
from collections.abc import Callable
from pathlib import Path

from lab.api import Api
from lab.errors import LabError

REFUSAL = b'HTTP/1.1 500 Internal Server Error\r\nContent-Length: 37\r\n\r\n{"message":"device or resource busy"}'
SYSTEM_FIELDS = {"/info": "OSType", "/version": "Os"}


class Mishap(enum.Enum):
    NONE = enum.auto()
    FAILS = enum.auto()
    HANGS = enum.auto()  # The engine never hears of the call.
    LOSES_ITS_ANSWER = enum.auto()  # The engine carries it out.


def is_removal(method: str, path: str) -> bool:
    return method == "DELETE" or path.endswith(("/stop", "/kill"))


class Proxy(abc.ABC):
    """Serves each connection to a Unix socket on a thread of its own."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self._listener = socket.create_server(str(path), family=socket.AF_UNIX)
        threading.Thread(target=self._accept, daemon=True).start()

    @abc.abstractmethod
    def serve(self, client: socket.socket) -> None:
        """The daemon gives each call a connection of its own."""

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._serve_and_close, args=[self._listener.accept()[0]], daemon=True).start()

    def _serve_and_close(self, client: socket.socket) -> None:
        with contextlib.suppress(OSError, ValueError, LabError), client:
            self.serve(client)


class EngineProxy(Proxy):
    """`rule` is asked about each request, by method and path."""

    def __init__(self, path: Path, engine: Path) -> None:
        self.rule: Callable[[str, str], Mishap] = lambda method, path: Mishap.NONE
        self.system = ""  # If not empty, the engine seems to be for this one.
        self._engine = engine
        super().__init__(path)

    def heal(self) -> None:
        """Calls that hang already go on hanging."""
        self.rule = lambda method, path: Mishap.NONE

    def serve(self, client: socket.socket) -> None:
        request = client.recv(65536)
        method, target, _ = request.decode(errors="replace").split(" ", 2)
        if self.system and (field := SYSTEM_FIELDS.get(call := "/" + target.rpartition("/")[2])):
            return send_json(client, 200, Api(self._engine).get(call) | {field: self.system})
        mishap = self.rule(method, target.partition("?")[0])
        if mishap is Mishap.FAILS:
            return client.sendall(REFUSAL)
        with socket.socket(socket.AF_UNIX) as engine:
            if mishap is not Mishap.HANGS:
                engine.connect(str(self._engine))
                engine.sendall(request)
            if mishap is Mishap.NONE:
                splice(client, engine)
            else:
                while client.recv(65536):
                    pass


def send_json(client: socket.socket, status: int, value: object) -> None:
    body = json.dumps(value).encode()
    client.sendall(b"HTTP/1.1 %d -\r\nContent-Type: application/json\r\nContent-Length: %d\r\n\r\n%b"
                   % (status, len(body), body))


def splice(client: socket.socket, engine: socket.socket) -> None:
    """Until the engine has finished. The client may finish first."""
    sources = [client, engine]
    while True:
        for source in select.select(sources, [], [])[0]:
            if data := source.recv(65536):
                (engine if source is client else client).sendall(data)
            elif source is engine:
                return
            else:
                sources.remove(client)
                engine.shutdown(socket.SHUT_WR)
