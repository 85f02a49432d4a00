"""A proxy between a daemon and its engine, which makes chosen calls fail or hang, or misreports the system."""

import contextlib
import enum
import json
import select
import socket
import threading
from collections.abc import Callable
from pathlib import Path

from lab.api import Api

REFUSAL = b'HTTP/1.1 500 Internal Server Error\r\nContent-Length: 37\r\n\r\n{"message":"device or resource busy"}'
SYSTEM_FIELDS = {"/info": "OSType", "/version": "Os"}


class Mishap(enum.Enum):
    NONE = enum.auto()
    FAILS = enum.auto()
    HANGS = enum.auto()  # The engine never hears of the call.
    LOSES_ITS_ANSWER = enum.auto()  # The engine carries it out.


def is_removal(method: str, path: str) -> bool:
    return method == "DELETE" or path.endswith(("/stop", "/kill"))


class EngineProxy:
    """`rule` is asked about each request, by method and path. The daemon gives each call a connection of its own."""

    def __init__(self, path: Path, engine: Path) -> None:
        self.path = path
        self.rule: Callable[[str, str], Mishap] = lambda method, path: Mishap.NONE
        self.system = ""  # If not empty, the engine seems to be for this one.
        self._engine = engine
        self._listener = socket.create_server(str(path), family=socket.AF_UNIX)
        threading.Thread(target=self._accept, daemon=True).start()

    def heal(self) -> None:
        """Calls that hang already go on hanging."""
        self.rule = lambda method, path: Mishap.NONE

    def close(self) -> None:
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _accept(self) -> None:
        with contextlib.suppress(OSError):
            while True:
                threading.Thread(target=self._serve, args=[self._listener.accept()[0]], daemon=True).start()

    def _serve(self, client: socket.socket) -> None:
        with contextlib.suppress(OSError, ValueError), client, socket.socket(socket.AF_UNIX) as engine:
            request = client.recv(65536)
            method, target, _ = request.decode(errors="replace").split(" ", 2)
            if self.system and (field := SYSTEM_FIELDS.get(call := "/" + target.rpartition("/")[2])):
                body = json.dumps(Api(self._engine).get(call) | {field: self.system}).encode()
                client.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(body), body))
                return
            mishap = self.rule(method, target.partition("?")[0])
            if mishap is Mishap.FAILS:
                client.sendall(REFUSAL)
                return
            if mishap is not Mishap.HANGS:
                engine.connect(str(self._engine))
                engine.sendall(request)
            if mishap is Mishap.NONE:
                _splice(client, engine)
            else:
                while client.recv(65536):
                    pass


def _splice(client: socket.socket, engine: socket.socket) -> None:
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
