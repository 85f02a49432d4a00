"""Listening in on the wire."""

import contextlib
import socket
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from threading import Event

from lab.host import Host

ETH_P_ALL = 3
IPV4 = b"\x08\x00"
SO_RCVBUFFORCE = 33


@dataclass(frozen=True)
class Packet:
    source: str
    destination: str
    udp_port: int | None  # The one that it goes to.
    data: bytes  # All that follows the IP header.


@contextlib.contextmanager
def capture(host: Host) -> Iterator[list[Packet]]:
    """The IPv4 packets on all links of `host`. The list is complete once the `with` statement has ended."""
    packets: list[Packet] = []
    is_over = Event()

    def collect() -> None:
        while True:
            was_over = is_over.is_set()
            try:
                frame = ear.recv(1 << 16)
            except TimeoutError:
                if was_over:
                    return
                continue
            if frame[12:14] == IPV4:
                packets.append(_parse(frame[14:]))

    with host.net.entered():
        ear = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(ETH_P_ALL))
    with ear, ThreadPoolExecutor(1) as pool:
        ear.setsockopt(socket.SOL_SOCKET, SO_RCVBUFFORCE, 64 << 20)
        ear.settimeout(0.005)
        collecting = pool.submit(collect)
        try:
            yield packets
        finally:
            is_over.set()
            collecting.result()


def _parse(packet: bytes) -> Packet:
    data = packet[(packet[0] & 0x0f) * 4:]
    port = int.from_bytes(data[2:4], "big") if packet[9] == socket.IPPROTO_UDP else None
    return Packet(socket.inet_ntoa(packet[12:16]), socket.inet_ntoa(packet[16:20]), port, data)
