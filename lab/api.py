"""A small client of the Docker API, for what the CLI hides: status codes, headers and the JSON itself."""

import http.client
import json
import socket
from dataclasses import dataclass
from email.message import Message
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from lab.errors import LabError
from lab.wait import TIMEOUT


@dataclass(frozen=True)
class Response:
    status: int
    headers: Message
    body: bytes

    @property
    def json(self) -> Any:
        return json.loads(self.body) if self.body else None

    @property
    def message(self) -> str:
        """The text of an error reply."""
        return str(self.json["message"])


class ApiError(LabError):
    """A request that should have succeeded did not."""

    def __init__(self, request: str, response: Response) -> None:
        super().__init__(f"{request} answered {response.status}: {response.body.decode(errors='replace').strip()}")
        self.response = response


def exchange(connected: socket.socket, host: str, method: str, target: str, body: bytes | None = None) -> Response:
    """Sends one HTTP request over a socket that the caller has connected, and reads the whole reply."""
    connection = http.client.HTTPConnection(host)
    connection.sock = connected
    connection.request(method, target, body, {} if body is None else {"Content-Type": "application/json"})
    with connection.getresponse() as reply:
        return Response(reply.status, reply.headers, reply.read())


@dataclass(frozen=True)
class Api:
    """The API behind one Unix socket. Keyword arguments become the query; those that are not strings go as JSON."""

    socket_path: Path
    timeout: float = TIMEOUT

    def request(self, method: str, path: str, body: Any = None, **query: Any) -> Response:
        """Returns the reply whatever its status. A body of bytes is sent as it is, any other as JSON."""
        if query:
            path += "?" + urlencode({key: value if isinstance(value, str) else json.dumps(value)
                                     for key, value in query.items()})
        if body is not None and not isinstance(body, bytes):
            body = json.dumps(body).encode()
        with self.connect() as connected:
            return exchange(connected, "docker", method, path, body)

    def connect(self) -> socket.socket:
        with socket.socket(socket.AF_UNIX) as connected:
            connected.settimeout(self.timeout)
            connected.connect(str(self.socket_path))
            return connected.dup()

    def get(self, path: str, **query: Any) -> Any:
        return self._expect_success("GET", path, None, query)

    def post(self, path: str, body: Any = None, **query: Any) -> Any:
        return self._expect_success("POST", path, body, query)

    def delete(self, path: str, **query: Any) -> Any:
        return self._expect_success("DELETE", path, None, query)

    def answers(self) -> bool:
        """Whether anything serves the socket. A daemon without its engine counts, whatever status it gives."""
        try:
            self.request("GET", "/_ping")
        except (OSError, http.client.HTTPException):
            return False
        return True

    def _expect_success(self, method: str, path: str, body: Any, query: dict[str, Any]) -> Any:
        response = self.request(method, path, body, **query)
        if response.status >= 300:
            raise ApiError(f"{method} {path}", response)
        return response.json
