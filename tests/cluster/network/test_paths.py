"""Nodes behind floating addresses, NAT and narrow paths."""

import socket
import time

import pytest

from lab import ROUTER, Mesh, wait_until, wait_until_equal
from lab.capture import capture
from lab.mesh import BULK_PORT, echo_datagram, echo_stream

pytestmark = pytest.mark.shoal_only

IP_MTU = 14


def ways(node):
    """For each pair "n1 n2", the kind of its first path and what that goes by."""
    return {f"{source} {target}": (rows[0]["Kind"], rows[0]["Via"]) for (source, target), rows in node.paths().items()}


def kinds(node):
    return {pair: kind for pair, (kind, _) in ways(node).items()}


def both_ways(by_pair):
    return by_pair | {" ".join(reversed(pair.split())): value for pair, value in by_pair.items()}


def test_nodes_with_floating_addresses_use_their_shared_lan_for_as_long_as_it_works(boot):
    cluster = boot(0)
    shared, other = cluster.add_site(), cluster.add_site()
    n1, n2, n3 = [cluster.add_node(site, floating=True) for site in (other, shared, shared)]
    assert n1.address == n2.address, "so n3 finds the wrong node at the private address of n1"
    cluster.boot(cluster.nodes)
    cluster.form()
    mesh = Mesh(cluster)

    wait_until_equal(lambda: ways(n1), {
        "n1 n2": ("direct", n2.public_address), "n2 n1": ("direct", n1.public_address),
        "n1 n3": ("direct", n3.public_address), "n3 n1": ("direct", n1.public_address),
        "n2 n3": ("direct", n3.address), "n3 n2": ("direct", n2.address)}, "the paths")
    mesh.wait()
    with capture(cluster.switch) as outside:
        mesh.nets[n2].ask(mesh.vips[n3], path="/stays-at-home")
        mesh.nets[n2].ask(mesh.vips[n1], path="/goes-abroad")
    wire = b"".join(packet.data for packet in outside)
    assert b"/goes-abroad" in wire and b"/stays-at-home" not in wire

    n2.run(f"iptables --insert INPUT --source {n3.address} --jump DROP")
    wait_until_equal(lambda: ways(n1)["n2 n3"], ("relayed", "n1"), "the path once the LAN is blocked")
    mesh.wait()
    n2.run("iptables --delete INPUT 1")
    wait_until_equal(lambda: ways(n1)["n2 n3"], ("direct", n3.address), "the path once the LAN is back")
    mesh.wait()


def test_nodes_with_no_inbound_port_take_full_part(boot):
    cluster = boot(1)
    office, home = cluster.add_site(), cluster.add_site()
    cluster.boot([cluster.add_node(site) for site in (office, office, home)])
    n1, n2, n3, n4 = cluster.nodes
    cluster.form(init_flags="--default-addr-pool 10.90.0.0/16")  # Or ingress would overlap the LANs that join later.
    mesh = Mesh(cluster)

    wait_until_equal(lambda: kinds(n1), both_ways({
        "n1 n2": "wireguard", "n1 n3": "wireguard", "n1 n4": "wireguard",
        "n2 n3": "direct", "n2 n4": "relayed", "n3 n4": "relayed"}), "the paths")
    mesh.wait()
    mesh.check_names()
    mesh.check_bulk()
    n1.doctor()

    secret = Mesh(cluster, "secret", "--opt encrypted", first_port=8100)
    secret.wait()
    wait_until_equal(lambda: [row["Kind"] for row in n1.paths()["n2", "n3"]], ["direct", "wireguard"], "the paths")

    # The kernel and WireGuard carry it all without the daemons, and new ones disturb nothing.
    for node in cluster.nodes:
        node.daemon.kill()
    assert mesh.check() and secret.check()
    for node in cluster.nodes:
        node.daemon.start()
        assert mesh.check() and secret.check()
    wait_until(lambda: mesh.check() and n1.doctor(), "the doctor to find nothing")

    n4.cut_power()
    n4.boot()
    wait_until(lambda: n2.lan.net.ask(n2.address, secret.ports[n4]), "a relayed node to be reached after its reboot")


@pytest.mark.parametrize("flags", ["", "--opt encrypted"], ids=["plain", "encrypted"])
@pytest.mark.timed
def test_a_floating_address_that_moves_is_followed(boot, flags):
    cluster = boot(0)
    n1, n2, n3 = [cluster.add_node(cluster.add_site(), floating=True) for _ in range(3)]
    cluster.boot(cluster.nodes)
    cluster.form()
    mesh = Mesh(cluster, flags=flags)
    mesh.wait()
    old = n2.public_address

    n2.lan.assign(n2, "192.0.2.77")
    moved = time.monotonic()
    wait_until(mesh.check, "traffic to follow", timeout=10)
    print(f"followed after {time.monotonic() - moved:.1f} s")

    wait_until_equal(lambda: n1.api.get("/nodes/n2")["Status"]["Addr"], n2.public_address, "the node's address")
    for node in (n1, n3):
        wait_until(lambda: old not in node.run("nft list set ip shoal peers").stdout, "the old address to be shut out")
    wait_until(n1.doctor, "the doctor to find nothing")
    assert mesh.is_undisturbed()


def test_a_path_that_silently_drops_large_packets_is_measured(boot):
    cluster = boot(2)
    n1, n2 = cluster.nodes
    cluster.switch.narrow(n2, 1280)
    cluster.form()
    meshes = [Mesh(cluster), Mesh(cluster, "secret", "--opt encrypted", first_port=8100)]
    cluster.create_network("small", "--opt com.docker.network.driver.mtu=1100")
    bulk = cluster.create_service("bulk", f"--network small --publish 9:{BULK_PORT} --publish 9:{BULK_PORT}/udp", on=n2)

    def mtus():
        return {pair: [row["MTU"] for row in rows] for pair, rows in n1.paths().items()}

    wait_until_equal(mtus, {("n1", "n2"): [1280, 1280], ("n2", "n1"): [1280, 1280]}, "the MTUs")
    for mesh in meshes:
        mesh.wait()
        mesh.check_bulk()
    task = bulk.wait_task()
    assert task.run("cat /sys/class/net/eth0/mtu").stdout == "1050"
    wait_until(lambda: cluster.client.net.ask(n1.address, meshes[0].ports[n2]), "the ports to be published")
    wait_until(lambda: echo_stream(cluster.client.net, (n1.address, 9), task) or True, "a transfer through n1")
    echo_datagram(cluster.client.net, (n1.address, 9), task, 9000)

    # A datagram that fits the task's link forbids fragments. The router says so at once, even to a choosy task.
    picky = cluster.create_service("picky", "--network secret --network mesh --sysctl net.ipv4.conf.all.rp_filter=1",
                                   on=n1).wait_task()
    for mesh, room in zip(meshes, (1230, 1166)):
        with picky.net.entered(), socket.socket(type=socket.SOCK_DGRAM) as udp:
            udp.settimeout(3)
            udp.connect((mesh.address(n2), 80))
            udp.send(bytes(1300))
            with pytest.raises(OSError, match="Message too long"):
                udp.recv(1000)
            assert udp.getsockopt(socket.SOL_IP, IP_MTU) == room
            udp.send(bytes(1300))
            assert mesh.tasks[n2].host.encode() in udp.recv(1000)

    cluster.switch.narrow(n2, 1400)
    wait_until_equal(mtus, {("n1", "n2"): [1400, 1400], ("n2", "n1"): [1400, 1400]}, "the MTUs of a wider path")
    meshes[1].check_bulk()


def test_an_explicit_data_path_address_is_obeyed_though_a_private_one_works(boot):
    cluster = boot(3)
    n1, n2, n3 = cluster.nodes
    for number, node in enumerate(cluster.nodes, 1):
        node.run(f"ip address add 172.30.0.{number}/24 dev eth0")
    cluster.form([n2], join_flags=f"--data-path-addr {n2.address}")
    cluster.join(n3, flags=f"--advertise-addr {n3.address}")
    expected = {"n1 n2": n2.address, "n2 n1": n1.address, "n3 n2": n2.address, "n2 n3": n3.address,
                "n1 n3": "172.30.0.3", "n3 n1": "172.30.0.1"}
    wait_until_equal(lambda: {pair: via for pair, (_, via) in ways(n1).items()}, expected, "the paths")
    Mesh(cluster).wait()


def test_a_closed_port_is_got_round_or_else_named(boot):
    cluster = boot(2)
    n1, n2 = cluster.nodes
    cluster.form()
    mesh = Mesh(cluster)
    n2.run("iptables --insert INPUT --protocol udp --dport 4789 --jump DROP")
    wait_until_equal(lambda: kinds(n1), both_ways({"n1 n2": "wireguard"}), "the paths")
    mesh.wait()

    def remedies():
        return {(found["Node"], found["Subject"]): found["Remedy"]
                for found in n1.doctor("--json", check=False).json["Findings"]}

    n2.run("iptables --insert INPUT --protocol udp --dport 7946 --jump DROP")
    wait_until_equal(remedies, {
        ("n1", "path to n2"): "open 4789/udp on n2 for packets from n1, or, if it is behind NAT, open 7946/udp on n1 "
                              "or on n2",
        ("n2", "path to n1"): "check that n1 is up, and open 4789/udp on n2 for packets from n1, or, if it is behind "
                              "NAT, open 7946/udp on n2 or on n1"}, "the remedies")
    n2.run("iptables --flush INPUT")
    wait_until_equal(lambda: kinds(n1), both_ways({"n1 n2": "direct"}), "the paths")
    mesh.wait()


def test_a_data_path_port_that_another_program_holds_is_got_round(boot):
    cluster = boot(2)
    n1, n2 = cluster.nodes
    with n2.net.entered():
        taken = socket.socket(type=socket.SOCK_DGRAM)
    with taken:
        taken.bind(("", 4789))
        cluster.form()
        Mesh(cluster).wait()
        assert kinds(n1) == both_ways({"n1 n2": "wireguard"})


def test_a_node_that_has_left_is_shut_out_and_keeps_nothing(boot):
    cluster = boot(2)
    n1, n2 = cluster.nodes
    cluster.form()
    Mesh(cluster, flags="--opt encrypted").wait()
    n2.docker("swarm leave")
    wait_until(lambda: n1.docker("node rm n2"), "the node to be removable")
    wait_until(lambda: n2.address not in n1.run("nft list set ip shoal peers").stdout, "its VXLAN to be refused")
    wait_until_equal(lambda: n1.run(f"{ROUTER} wg show shoal-wg peers").lines, [], "WireGuard's peers")
    wait_until_equal(lambda: n2.run("ss --no-header --udp --all --numeric").lines, [], "its UDP sockets")
    wait_until(lambda: not (n2.daemon.data_dir / "network-keys.json").exists(), "its keys to go")


def test_automatic_subnets_avoid_what_nodes_use_and_a_later_overlap_is_reported(boot):
    def subnet(name):
        return n1.api.get(f"/networks/{name}")["IPAM"]["Config"][0]["Subnet"]

    def findings():
        return [(found["Node"], found["Subject"]) for found in n1.doctor("--json", check=False).json["Findings"]]

    cluster = boot(2)
    n1, n2 = cluster.nodes
    n1.run("ip address add 10.0.0.9/24 dev eth0")
    n2.run(f"ip route add 10.0.2.0/23 via {cluster.switch.address} table 52")  # As a VPN does.
    n2.run(f"ip route add 10.0.0.0/8 via {cluster.switch.address}")
    n2.engine.docker("network create --subnet 10.0.4.0/24 local")
    cluster.form()
    assert subnet("ingress") == "10.0.1.0/24"

    def next_subnet():
        cluster.create_network("trial")
        chosen = subnet("trial")
        n1.docker("network rm trial")
        return chosen

    wait_until_equal(next_subnet, "10.0.5.0/24", "the next subnet")
    cluster.create_network("back")
    task = cluster.create_service("web", "--network back --publish 8080:80", on=n1).wait_task()
    wait_until_equal(findings, [], "the findings")

    n2.run("ip address add 10.0.5.200/24 dev eth0")
    cluster.client.run("ip address add 10.0.5.201/24 dev eth0")
    wait_until_equal(findings, [("n2", "network back")], "the findings")
    assert cluster.client.net.ask("10.0.5.200", 8080).host == task.host
