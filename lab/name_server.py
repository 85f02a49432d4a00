"""The name server of the world outside the cluster. It knows a few names, and denies all others at once.

Each name has an address, and the text record "lab".
"""

import socket
import socketserver
import struct
import threading
from collections.abc import Mapping

from lab.netns import NetworkNamespace

HEADER = struct.Struct("!6H")  # ID, flags, and the sizes of the four sections.
RECORD = struct.Struct("!3HIH4s")  # Name, type, class, time to live, length, address.
AUTHORITATIVE_REPLY = 0x8580  # With recursion desired and available.
NO_SUCH_NAME = 3
NAME_OF_THE_QUESTION = 0xC000 | HEADER.size
TYPE_A = CLASS_IN = 1
TYPE_TXT = 16


def reply_to(query: bytes, records: Mapping[str, str]) -> bytes:
    labels = []
    offset = HEADER.size
    while length := query[offset]:
        labels.append(query[offset + 1:offset + 1 + length].decode())
        offset += 1 + length
    (kind,) = struct.unpack_from("!H", query, offset + 1)
    question = query[HEADER.size:offset + 5]

    address = records.get(".".join(labels).lower())
    flags = AUTHORITATIVE_REPLY | (0 if address else NO_SUCH_NAME)
    answers = []
    if address and kind == TYPE_A:
        answers.append(RECORD.pack(NAME_OF_THE_QUESTION, TYPE_A, CLASS_IN, 60, 4, socket.inet_aton(address)))
    if address and kind == TYPE_TXT:
        answers.append(RECORD.pack(NAME_OF_THE_QUESTION, TYPE_TXT, CLASS_IN, 60, 4, b"\3lab"))
    return HEADER.pack(HEADER.unpack_from(query)[0], flags, 1, len(answers), 0, 0) + question + b"".join(answers)


class NameServer:
    """Serves `records`, a map of names to addresses that may change, over UDP from a thread of this process."""

    def __init__(self, namespace: NetworkNamespace, address: str, records: Mapping[str, str]) -> None:
        class Handler(socketserver.BaseRequestHandler):
            def handle(self) -> None:
                query, udp = self.request
                udp.sendto(reply_to(query, records), self.client_address)

        with namespace.entered():
            self._server = socketserver.UDPServer((address, 53), Handler)
        threading.Thread(target=self._server.serve_forever, kwargs={"poll_interval": 0.05}, daemon=True).start()

    def close(self) -> None:
        self._server.shutdown()
        self._server.server_close()
