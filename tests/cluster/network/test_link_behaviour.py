"""A task's network behaves like an Ethernet link: next hops, TTLs, the gateway, broadcast and multicast."""

import contextlib
import socket
import struct

import pytest

from lab import OUTSIDE_ADDRESS, WHOAMI, wait_until, wait_until_equal
from lab.capture import capture

BEHIND_THE_VPN = "203.0.113.9"
PUBLIC_ALIAS = "192.88.99.6"
GROUP = "239.1.2.3"
PORT = 7000
IP_RECVTTL = 12

same_or_other_node = pytest.mark.parametrize("node_number", [0, 1], ids=["same_node", "other_node"])


@pytest.fixture
def start(cluster):
    """`start(name, node)` runs a task on the network `back`."""
    cluster.create_network("back", "--subnet 10.66.0.0/24")

    def start(name, node, flags="", network="back"):
        return cluster.create_service(name, f"--network {network} {flags}", on=node).wait_task()

    return start


@pytest.fixture
def udp():
    """`udp(place)` opens a UDP socket in a task or on a host, which may send broadcasts and reads the TTL."""
    with contextlib.ExitStack() as cleanup:
        def udp(place, port=0):
            with place.net.entered():
                opened = cleanup.enter_context(socket.socket(type=socket.SOCK_DGRAM))
            opened.setsockopt(socket.SOL_SOCKET, socket.SO_BROADCAST, 1)
            opened.setsockopt(socket.SOL_IP, IP_RECVTTL, 1)
            opened.settimeout(1)
            opened.bind(("", port))
            return opened

        yield udp


def transfer(sender, receiver, address, payload):
    """Sends until the payload arrives, and returns the TTL that it has then."""
    def attempt():
        sender.sendto(payload, (address, PORT))
        while True:
            data, ((_, _, ttl),), _, _ = receiver.recvmsg(9000, 64)
            if data == payload:
                return struct.unpack("i", ttl)[0]

    return wait_until(attempt, f"{payload[:40]} to arrive")


def received_by(receiver):
    receiver.setblocking(False)
    payloads = set()
    with contextlib.suppress(BlockingIOError):
        while True:
            payloads.add(receiver.recv(9000))
    return payloads


def start_vpn(start, node):
    """A task that masquerades for others, and is the only way to BEHIND_THE_VPN."""
    vpn = start("vpn", node, "--cap-add NET_ADMIN --sysctl net.ipv4.ip_forward=1")
    vpn.administer(f"ip address add {BEHIND_THE_VPN} dev lo")
    vpn.administer("nft -f -", stdin="""table ip vpn { chain out {
        type nat hook postrouting priority srcnat; ip saddr 10.66.0.0/24 counter masquerade; }; }""")
    return vpn


def route_through(task, next_hop):
    task.administer(f"ip route replace default via {next_hop}")


@same_or_other_node
def test_a_task_can_route_through_one_that_has_net_admin(cluster, start, node_number):
    cluster.switch.serve_outside()
    vpn, app = start_vpn(start, cluster.nodes[node_number]), start("app", cluster.manager)
    route_through(app, vpn.addresses["back"])
    answer = wait_until(lambda: app.net.ask(BEHIND_THE_VPN), "an answer from behind the VPN")
    assert (answer.host, answer.client) == (vpn.host, app.addresses["back"])
    for _ in range(10):  # An ICMP redirect would take effect within a few.
        assert app.net.ask(OUTSIDE_ADDRESS).client == vpn.node.address
    assert app.net.ask(vpn.addresses["back"]).host == vpn.host

    cluster.manager.docker("service rm vpn")
    wait_until_equal(lambda: len(cluster.task_containers()), 1, "the number of containers")
    app.administer("ip neighbour flush all")
    assert not app.net.accepts(OUTSIDE_ADDRESS), "its traffic has left around the VPN"


@same_or_other_node
def test_a_task_hears_the_icmp_errors_of_its_next_hop(cluster, start, udp, node_number):
    vpn, app = start_vpn(start, cluster.nodes[node_number]), start("app", cluster.manager)
    vpn.administer("ip -batch -", stdin="""link add tun0 mtu 1300 up type veth peer name far
        link set far up
        route add 203.0.113.64/26 dev tun0
        route add unreachable 203.0.113.128/26\n""")
    route_through(app, vpn.addresses["back"])

    def learnt_route():
        udp(app).sendto(bytes(1400), ("203.0.113.65", PORT))
        return app.administer("ip route get 203.0.113.65").stdout

    wait_until(lambda: "mtu 1300" in learnt_route(), "the task to learn the tunnel's MTU")
    with pytest.raises(OSError, match="No route to host"):
        app.net.connect("203.0.113.129", 80, timeout=30)
    direct = udp(app)
    direct.settimeout(30)
    direct.connect((vpn.addresses["back"], PORT))
    direct.send(b"?")
    with pytest.raises(ConnectionRefusedError):
        direct.recv(1)


def test_a_task_without_net_admin_is_neither_a_next_hop_nor_bypassed(cluster, start):
    cluster.switch.serve_outside()
    other, app = start("other", cluster.manager), start("app", cluster.manager)
    assert app.net.ask(OUTSIDE_ADDRESS).client == cluster.manager.address
    route_through(app, other.addresses["back"])
    assert not app.net.accepts(OUTSIDE_ADDRESS)


@pytest.mark.shoal_only
def test_a_published_port_answers_while_the_default_route_leads_through_a_vpn(cluster, start, worker):
    vpn, app = start_vpn(start, cluster.manager), start("app", worker, "--publish 8080:80")
    route_through(app, vpn.addresses["back"])
    for node in cluster.nodes:
        wait_until_equal(lambda: cluster.client.net.ask(node.address, 8080).client, PUBLIC_ALIAS, "the client")
    # A client of the VPN reaches the same port of the task, and is answered through the VPN.
    with vpn.net.entered(), socket.create_connection((app.addresses["back"], 80), 30, (BEHIND_THE_VPN, 0)):
        pass


@pytest.mark.core
@pytest.mark.shoal_only
def test_a_task_with_a_vpn_of_its_own_sees_its_clients_only_while_it_could_answer_them(cluster, start, worker):
    app = start("app", worker, "--cap-add NET_ADMIN --publish 8080:80 --publish mode=host,published=8081,target=80")

    def expect_client(address):
        for node, port in [(cluster.manager, 8080), (worker, 8080), (worker, 8081)]:
            wait_until_equal(lambda: cluster.client.net.ask(node.address, port).client, address, "the client")

    expect_client(cluster.client.address)
    app.administer("ip -batch -", stdin="""tuntap add mode tun name tun0
        link set tun0 up
        route add 0.0.0.0/1 dev tun0
        route add 128.0.0.0/1 dev tun0\n""")
    expect_client(PUBLIC_ALIAS)
    app.administer("ip link delete tun0")
    expect_client(cluster.client.address)


@pytest.mark.shoal_only
def test_the_doctor_names_a_task_whose_firewall_drops_clients_from_the_internet(cluster, start, manager):
    app = start("app", manager, "--cap-add NET_ADMIN --publish 8080:80")
    app.administer("ip -batch -", stdin="""tuntap add mode tun name tun0
        link set tun0 up
        route add 128.0.0.0/1 dev tun0\n""")
    wait_until_equal(lambda: cluster.client.net.ask(manager.address, 8080).client, PUBLIC_ALIAS, "the client")
    app.administer("nft -f -", stdin="""table ip vpn { chain kill_switch {
        type filter hook input priority 0; iifname eth0 ip saddr != 10.66.0.0/24 drop; }; }""")
    assert not cluster.client.net.accepts(manager.address, 8080)
    (finding,) = manager.doctor("--json", check=False).json["Findings"]
    assert finding["Subject"].startswith("task app.1.") and "shoal.publish.source=node" in finding["Remedy"]

    manager.docker("service update --detach --label-add shoal.publish.source=node app")
    wait_until_equal(lambda: cluster.client.net.ask(manager.address, 8080).client, "10.66.0.1", "the client")
    wait_until(manager.doctor, "the doctor to find nothing")


@same_or_other_node
def test_a_forwarder_sends_from_other_addresses_only_inside_its_own_network(cluster, start, udp, node_number):
    cluster.create_network("other", "--subnet 10.67.0.0/24")
    node = cluster.nodes[node_number]
    vpn, app = start_vpn(start, cluster.manager), start("app", node)
    stranger, its_peer = start("stranger", node, network="other"), start("peer", node, network="other")
    app_ear, strangers_ear = udp(app, PORT), udp(stranger, PORT)
    app.administer(f"ip route add {BEHIND_THE_VPN} via {vpn.addresses['back']}")
    (link,) = [each["ifname"] for each in vpn.administer("ip -json address show to 10.66.0.0/24").json if each]
    (mac,) = [each["address"] for each in stranger.administer("ip -json link").json if each["ifname"] == "eth0"]
    vpn.administer(f"ip route add 10.67.0.0/24 dev {link}")
    vpn.administer(f"ip neighbour replace {stranger.addresses['other']} lladdr {mac} dev {link}")

    for source in (BEHIND_THE_VPN, its_peer.addresses["other"], vpn.addresses["back"]):
        with vpn.net.entered(), socket.socket(type=socket.SOCK_DGRAM) as sender:
            sender.setsockopt(socket.SOL_IP, socket.IP_TRANSPARENT, 1)
            sender.bind((source, 0))
            sender.sendto(b"from another network", (stranger.addresses["other"], PORT))
            if source == BEHIND_THE_VPN:
                transfer(sender, app_ear, app.addresses["back"], b"from behind the VPN")
    transfer(udp(its_peer), strangers_ear, stranger.addresses["other"], b"from its own network")
    assert b"from another network" not in received_by(strangers_ear)


@pytest.mark.parametrize("node_number", [0, pytest.param(1, marks=pytest.mark.shoal_only)])
def test_a_floating_address_moves_between_tasks_that_have_net_admin(cluster, start, node_number):
    floating = "10.66.0.200"
    app = start("app", cluster.manager)
    for name in ("first", "second"):
        holder = start(name, cluster.nodes[node_number], "--cap-add NET_ADMIN")
        holder.run(f"ip address add {floating}/24 dev eth0")

        def announce_and_ask():
            holder.run(f"arping -U -c 1 -w 1 -I eth0 -s {floating} {floating}", check=False)
            return app.net.ask(floating).host

        wait_until_equal(announce_and_ask, holder.host, "who has the floating address")
        holder.run(f"ip address del {floating}/24 dev eth0")


@pytest.mark.shoal_only  # Swarm would need IPVS.
@same_or_other_node
def test_a_vip_answers_an_address_that_a_task_gave_itself(cluster, start, node_number):
    cluster.create_network("other", "--subnet 10.67.0.0/24")
    holder = start("holder", cluster.manager, "--cap-add NET_ADMIN")
    web = start("web", cluster.nodes[node_number])
    start("stranger", cluster.nodes[node_number], network="other")
    cluster.create_service("idle", "--network back --replicas 0")
    holder.run("ip address add 10.66.0.200/24 dev eth0")
    holder.run("ip route add 10.67.0.0/24 dev eth0")

    def fetch(service, network="back", timeout=3):
        vip = cluster.service(service).vip(network)
        return holder.administer(f"curl --silent --max-time {timeout} --interface 10.66.0.200 {vip}", check=False)

    assert wait_until(lambda: fetch("web").json, "an answer")["host"] == web.host
    assert fetch("holder", timeout=30).json["host"] == holder.host
    assert fetch("idle", timeout=30).status == 7, "the connection is refused"
    assert fetch("stranger", "other", timeout=1).status != 0


@same_or_other_node
def test_no_hop_lies_between_two_tasks(cluster, start, udp, node_number):
    app, peer = start("app", cluster.manager), start("peer", cluster.nodes[node_number])
    sender, receiver = udp(app), udp(peer, PORT)
    for ttl in (1, 2, 30, 255):
        sender.setsockopt(socket.SOL_IP, socket.IP_TTL, ttl)
        assert transfer(sender, receiver, peer.addresses["back"], b"%d" % ttl) == ttl


def test_only_the_host_lies_between_a_task_and_the_outside(cluster, start, udp):
    client, server = udp(start("app", cluster.manager)), udp(cluster.switch, PORT)
    for each in (client, server):
        each.setsockopt(socket.SOL_IP, socket.IP_TTL, 2)
        each.settimeout(60)
    client.sendto(b"credentials, please", (cluster.switch.address, PORT))
    server.sendto(b"here", server.recvfrom(100)[1])
    assert client.recv(100) == b"here"


def test_the_host_answers_at_a_tasks_default_gateway(cluster, start, manager):
    app = start("app", manager)
    (route,) = app.administer("ip -json route show default").json
    with manager.net.entered():
        listener = socket.create_server(("", 9090))
    with listener:
        assert app.net.accepts(route["gateway"], 9090)
        assert app.net.accepts("172.18.0.1", 9090), "stack files name the usual gateway of docker_gwbridge"
    app.run(f"ping -c 1 -W 30 {route['gateway']}")


def test_a_task_on_an_unrelated_network_does_not_hide_an_outside_host(cluster, start, manager):
    cluster.switch.serve_outside()
    cluster.create_network("other", "--subnet 10.67.0.0/24")
    app, stranger = start("app", manager), start("stranger", manager, network="other")
    for address in (stranger.addresses["other"], cluster.service("stranger").vip("other")):
        cluster.switch.run(f"ip address add {address}/32 dev br0")
        try:
            answer = app.net.ask(address, timeout=30)
            assert (answer.host, answer.client) == ("switch", manager.address)
        finally:
            cluster.switch.run(f"ip address delete {address}/32 dev br0")


def join_group(receiver, address):
    receiver.setsockopt(socket.SOL_IP, socket.IP_ADD_MEMBERSHIP, socket.inet_aton(GROUP) + socket.inet_aton(address))
    return receiver


def multicast_from(sender, address):
    sender.setsockopt(socket.SOL_IP, socket.IP_MULTICAST_IF, socket.inet_aton(address))
    return sender


@pytest.mark.core
@pytest.mark.parametrize("node_number", [0, pytest.param(1, marks=pytest.mark.shoal_only)])
def test_broadcast_and_multicast_reach_the_networks_tasks_and_no_others(cluster, start, udp, node_number):
    cluster.create_network("other")
    node = cluster.nodes[node_number]
    app, peer, stranger = start("app", cluster.manager), start("peer", node), start("stranger", node, network="other")
    sender = multicast_from(udp(app), app.addresses["back"])
    receiver = join_group(udp(peer, PORT), peer.addresses["back"])
    strangers_ear = join_group(udp(stranger, PORT), stranger.addresses["other"])
    assert transfer(sender, receiver, GROUP, b"multicast") == 1
    transfer(sender, receiver, GROUP, b"in fragments" * 400)
    transfer(sender, receiver, "10.66.0.255", b"broadcast")
    assert received_by(strangers_ear) == set()


@pytest.mark.shoal_only
def test_multicast_and_forwarded_frames_of_an_encrypted_network_are_encrypted(cluster, start, udp, worker):
    cluster.create_network("secret", "--opt encrypted")
    app = start("app", cluster.manager, network="secret")
    vpn = start("vpn", worker, "--cap-add NET_ADMIN", network="secret")
    vpn.administer(f"ip address add {BEHIND_THE_VPN} dev lo")
    route_through(app, vpn.addresses["secret"])
    sender = multicast_from(udp(app), app.addresses["secret"])
    receiver = join_group(udp(vpn, PORT), vpn.addresses["secret"])
    with capture(worker) as packets:
        transfer(sender, receiver, GROUP, b"for the group's eyes only")
        transfer(sender, receiver, BEHIND_THE_VPN, b"for the VPN's eyes only")
    assert packets and not any(b"eyes only" in packet.data for packet in packets)


@pytest.mark.core
@pytest.mark.parametrize("overlay_flags", ["", "--internal"])
def test_a_network_of_the_node_keeps_the_default_route(cluster, manager, overlay_flags):
    cluster.create_network("a-overlay", overlay_flags)
    manager.docker("network create --driver bridge --scope swarm z-bridge")
    app = cluster.create_service("app", "--network a-overlay --network z-bridge", on=manager).wait_task()
    bridge = manager.api.get(f"/containers/{app.container_id}/json")["NetworkSettings"]["Networks"]["z-bridge"]
    assert [route["gateway"] for route in app.administer("ip -json route show default").json] == [bridge["Gateway"]]


@pytest.mark.parametrize("name", ["backend", "lan0"])
def test_a_link_can_be_given_a_name(cluster, start, manager, name):
    cluster.switch.serve_outside()
    cluster.create_network("shared", "--attachable")
    option = f"driver-opt=com.docker.network.endpoint.ifname={name}"
    peer = start("peer", manager, "--network shared")
    app = start("app", manager, network=f"name=back,{option}")
    assert app.addresses["back"] in app.run(f"ip address show dev {name}").stdout
    assert name in app.run("ls /sys/class/net").lines
    assert app.net.ask(peer.addresses["back"]).host == peer.host and app.net.ask(OUTSIDE_ADDRESS).host == "switch"

    manager.docker(f"run --detach --name tool --network name=shared,{option} {WHOAMI}")
    assert name in manager.docker("exec tool ls /sys/class/net").lines
    manager.docker("network disconnect shared tool")
    assert name not in manager.docker("exec tool ls /sys/class/net").lines


def test_a_link_that_is_named_eth0_gets_that_name_and_a_clash_fails_the_task(cluster, worker):
    def named(network, name):
        return f"--network name={network},driver-opt=com.docker.network.endpoint.ifname={name}"

    for network in ("back", "two"):
        cluster.create_network(network)
    task = cluster.create_service("web", f"--network back {named('two', 'eth0')}", on=worker).wait_task()
    assert f" {task.addresses['two']}/" in task.run("ip -o address show dev eth0").stdout
    clash = cluster.create_service("clash", f"{named('back', 'x0')} {named('two', 'x0')}", on=worker)
    wait_until(lambda: any(cause in clash.errors() for cause in ("file exists", "would be named x0")), "a failure")
