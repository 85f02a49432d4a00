"""Encrypted networks, and the setting that encrypts everything."""

import base64
import json
import shutil
import socket
import struct

import pytest

from lab import BUSYBOX, ROUTER, Mesh, wait_until, wait_until_equal
from lab.capture import capture
from lab.wait import TIMEOUT

pytestmark = pytest.mark.shoal_only

VXLAN_PORT = 4789
WIREGUARD_PORT = 7946


@pytest.fixture
def own(boot):
    """WireGuard stays on a node once it has started, so these tests keep off the shared cluster."""
    cluster = boot(2)
    cluster.form()
    return cluster


def between_nodes(cluster, packets):
    addresses = {node.address for node in cluster.nodes}
    return [packet for packet in packets if {packet.source, packet.destination} <= addresses]


def readable(cluster, packets):
    return b"".join(packet.data for packet in between_nodes(cluster, packets))


def settings(node, *arguments, **options):
    return node.run(node.daemon.binary, "settings", *arguments, **options)


def test_the_switch_sees_no_plain_text_of_an_encrypted_network(own):
    with capture(own.switch) as packets:  # From before the first task, and while WireGuard is being set up.
        plain, secret = Mesh(own), Mesh(own, "secret", "--opt encrypted --attachable", first_port=8100)
        wait_until(lambda: plain.check("/postcard") and secret.check("/love-letter"), "both networks to work")
        secret.check_names()
        n1, n2 = own.nodes
        assert secret.tasks[n1].host in n2.docker(f"run --rm --network secret {BUSYBOX} wget -qO- "
                                                  "secret-n1/love-letter").stdout
    wire = readable(own, packets)
    assert b"/postcard" in wire and plain.tasks[n1].host.encode() in wire
    assert b"/love-letter" not in wire
    for node, task in secret.tasks.items():
        assert task.host.encode() not in wire
        assert socket.inet_aton(secret.address(node)) not in b"".join(
            packet.data[30:50] for packet in between_nodes(own, packets) if packet.udp_port == VXLAN_PORT)
    secret.check_bulk()

    # Keys are made on the node, and stay there.
    private = json.loads((n2.daemon.data_dir / "network-keys.json").read_text())["WireGuard"]
    assert n1.run(f"{ROUTER} wg show shoal-wg peers").lines == n2.run("wg pubkey", stdin=private).lines
    for path in [n1.daemon.log, n2.daemon.log, *filter(lambda path: path.is_file(), n1.daemon.data_dir.rglob("*"))]:
        assert private.encode() not in path.read_bytes() and base64.b64decode(private) not in path.read_bytes()


def test_nothing_falls_back_to_plain_text_while_wireguard_is_broken(own):
    n1, n2 = own.nodes
    plain, secret = Mesh(own), Mesh(own, "secret", "--opt encrypted", first_port=8100)
    secret.wait()
    with capture(own.switch) as packets, own.client.net.connect(n1.address, secret.ports[n2]) as published, \
            secret.nets[n1].connect(secret.vips[n2], 80) as inside:
        n2.run(f"iptables --insert INPUT --protocol udp --dport {WIREGUARD_PORT} --jump DROP")
        wait_until(lambda: f"open {WIREGUARD_PORT}/udp on n1 or on n2" in n1.doctor(check=False).stdout, "a remedy")
        for connection in (published, inside):
            connection.sendall(b"GET /love-letter HTTP/1.0\r\n\r\n")
        assert not secret.nets[n1].accepts(secret.address(n2))
        assert not own.client.net.accepts(n1.address, secret.ports[n2])
        assert plain.check("/postcard")
        n2.run("iptables --flush INPUT")
        for connection in (published, inside):
            connection.settimeout(TIMEOUT)  # TCP has backed off for as long as the block lasted.
            assert b"200 OK" in connection.recv(1000)
    # Not even to the gateway, as if it were bound for the outside.
    assert not any(b"/love-letter" in packet.data for packet in packets if packet.source != own.client.address)

    n2.run(f"{ROUTER} ip link delete shoal-wg")
    secret.wait()
    wait_until(n1.doctor, "the doctor to find nothing")


def test_plain_text_for_an_encrypted_network_is_not_taken_even_from_a_node(own):
    def vxlan(mesh, text):
        udp = struct.pack("!4H", 7, 7, 8 + len(text), 0) + text
        header = struct.pack("!BBHIBBH", 0x45, 0, 20 + len(udp), 0, 64, socket.IPPROTO_UDP, 0)
        header += socket.inet_aton(mesh.address(n1)) + socket.inet_aton(mesh.address(n2))
        checksum = -sum(struct.unpack("!10H", header)) % 0xffff
        frame = b"".join(bytes.fromhex(link["address"].replace(":", "")) for link in reversed(links)) + b"\x08\x00"
        return (struct.pack("!II", 1 << 27, links[1]["linkinfo"]["info_data"]["id"] << 8) + frame + header[:10]
                + struct.pack("!H", checksum) + header[12:] + udp)

    n1, n2 = own.nodes
    plain, secret = Mesh(own), Mesh(own, "secret", "--opt encrypted", first_port=8100)
    secret.wait()
    links = [node.run(f"{ROUTER} ip -json -details link show vx0").json[0] for node in own.nodes]
    with secret.nets[n2].entered():
        guarded = socket.socket(type=socket.SOCK_DGRAM)
    with plain.nets[n2].entered():
        control = socket.socket(type=socket.SOCK_DGRAM)
    with guarded, control, n1.net.entered(), socket.socket(type=socket.SOCK_DGRAM) as udp:
        for ear, mesh in ((guarded, secret), (control, plain)):
            ear.bind(("", 7))
            ear.settimeout(5)
            udp.sendto(vxlan(mesh, b"plain"), (n2.address, VXLAN_PORT))
        assert control.recv(100) == b"plain"
        with secret.nets[n1].entered(), socket.socket(type=socket.SOCK_DGRAM) as honest:
            honest.sendto(b"sealed", (secret.address(n2), 7))
        assert guarded.recv(100) == b"sealed"


def test_a_port_is_encrypted_if_any_network_of_its_service_is(own):
    n1, n2 = own.nodes
    own.create_network("front")
    own.create_network("vault", "--opt encrypted --internal")
    with capture(own.switch) as packets:
        task = own.create_service("web", "--network front --network vault --publish 8080:80", on=n2).wait_task()
        answer = wait_until(lambda: own.client.net.ask(n1.address, 8080, "/love-letter"), "the port to answer")
    assert (answer.host, answer.client) == (task.host, own.client.address)
    assert b"/love-letter" not in readable(own, packets) and task.host.encode() not in readable(own, packets)


def test_without_wireguard_a_task_is_rejected_with_the_reason(own):
    n1, n2 = own.nodes
    n2.run("mount --bind /dev/null", shutil.which("wg"))
    own.create_network("secret", "--opt encrypted --attachable")
    wait_until(lambda: "install wireguard-tools" in n1.doctor(check=False).stdout, "the doctor to miss it")
    web = own.create_service("web", "--network secret", on=n2)
    reason = "its network is encrypted, and on this node WireGuard's tool `wg` is missing; install wireguard-tools"
    wait_until(lambda: any(task["Status"]["State"] == "rejected" for task in web.tasks()), "a rejection")
    assert reason in web.errors()
    assert reason in n2.docker(f"run --rm --network secret {BUSYBOX} true", check=False).error
    assert "there is no WireGuard on n2" in settings(n1, "set", "encrypt=true", check=False).error

    n2.run("umount", shutil.which("wg"))
    task = web.wait_task()
    client = own.create_service("client", "--network secret", on=n1).wait_task()
    assert wait_until(lambda: client.net.ask(web.vip("secret")), "the task to answer").host == task.host


def test_one_setting_encrypts_everything(own):
    def kinds():
        return [row["Kind"] for rows in n1.paths().values() for row in rows]

    n1, n2 = own.nodes
    mesh = Mesh(own)
    mesh.wait()
    assert settings(n1, "get").lines == ["encrypt=false", "privileged=false"]
    for arguments, reason in [("set encrypt=yes", "use true or false"), ("set encrypt", "write encrypt=VALUE"),
                              ("set encrypt=true colour=red", "unknown setting"), ("get colour", "unknown setting")]:
        assert reason in settings(n1, *arguments.split(), check=False).error
    assert "not a swarm manager" in settings(n2, "set", "encrypt=true", check=False).error
    assert settings(n1, "get", "encrypt").lines == ["false"]

    settings(n1, "set", "encrypt=true")
    wait_until_equal(kinds, ["wireguard"] * 2, "the paths")
    n1.docker("swarm update --task-history-limit 3")
    mesh.wait()
    n1.daemon.stop()
    n1.daemon.start()
    assert wait_until(lambda: settings(n1, "get", "encrypt"), "the manager").lines == ["true"]
    with capture(own.switch) as packets:
        assert mesh.check("/love-letter")
    assert {packet.udp_port for packet in between_nodes(own, packets)} - {None} == {WIREGUARD_PORT}
    assert b"/love-letter" not in readable(own, packets)
    assert n1.address not in n2.run("nft list set ip shoal peers").stdout

    settings(n1, "set", "encrypt=false")
    wait_until_equal(kinds, ["direct"] * 2, "the paths")
    mesh.wait()
    assert mesh.is_undisturbed()
