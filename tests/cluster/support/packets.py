"""IPv4, TCP and ICMP packets, made by hand."""

import socket
import struct

FIN, SYN, RST, PSH, ACK = 0x01, 0x02, 0x04, 0x08, 0x10
DONT_FRAGMENT, MORE_FRAGMENTS = 0x4000, 0x2000


def checksum(data):
    """Zero for data that includes its right checksum."""
    return -int.from_bytes(data + b"\0" * (len(data) % 2), "big") % 0xffff


def _with_checksum(data, offset, prefix=b""):
    return data[:offset] + checksum(prefix + data).to_bytes(2, "big") + data[offset + 2:]


def pseudo_header(source, destination, size):
    return socket.inet_aton(source) + socket.inet_aton(destination) + struct.pack("!HH", socket.IPPROTO_TCP, size)


def ipv4(source, destination, protocol, payload, ttl=64, tos=0, number=1, fragment=DONT_FRAGMENT):
    header = struct.pack("!BBHHHBBH4s4s", 0x45, tos, 20 + len(payload), number, fragment, ttl, protocol, 0,
                         socket.inet_aton(source), socket.inet_aton(destination))
    return _with_checksum(header, 10) + payload


def tcp(source, destination, source_port, port, flags, sequence=1, acknowledged=0, options=b"", data=b""):
    options += b"\0" * (-len(options) % 4)
    segment = struct.pack("!HHIIBBHHH", source_port, port, sequence, acknowledged, (5 + len(options) // 4) << 4, flags,
                          65535, 0, 0) + options + data
    return _with_checksum(segment, 16, pseudo_header(source, destination, len(segment)))


def icmp_error(kind, code, packet, mtu=0):
    """It quotes the least that it must."""
    return _with_checksum(struct.pack("!BBHHH", kind, code, 0, 0, mtu) + packet[:28], 2)
