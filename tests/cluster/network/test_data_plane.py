"""What keeps traffic flowing: adoption after a crash, repair, guards, and cleaning up."""

import contextlib
import socket
import struct
from concurrent.futures import ThreadPoolExecutor

import pytest

from lab import OUTSIDE_ADDRESS, OUTSIDE_NAME, ROUTER, WHOAMI, wait_until, wait_until_equal
from lab.netns import NetworkNamespace

pytestmark = pytest.mark.shoal_only

VXLAN_PORT = 4789


def warnings(node):
    return "\n".join(node.swarm_info.get("Warnings") or [])


def resolvers(node):
    return node.run("pgrep --full", f"^{node.daemon.binary} resolver", check=False).lines


def router_links(node):
    return sorted(link["ifname"] for link in node.run(f"{ROUTER} ip -json link").json)


@pytest.fixture
def pair(cluster):
    """A published task on a worker, and a task on the manager that can reach it."""
    cluster.create_network("back")
    web = cluster.create_service("web", "--network back --publish 8080:80", on=cluster.workers[0])
    client = cluster.create_service("client", "--network back", on=cluster.manager).wait_task()
    server, vip = web.wait_task(), web.vip("back")
    client_net = client.net

    def check():
        for node in cluster.nodes:
            assert cluster.client.net.ask(node.address, 8080).host == server.host
        assert client_net.ask(vip).host == server.host
        return True

    wait_until(check, "the service to answer")
    return client, server, check


def test_traffic_and_names_do_not_notice_daemons_being_killed_and_started(cluster, pair):
    client, server, check = pair
    before = [resolvers(node) for node in cluster.nodes]
    for node in cluster.nodes:
        node.daemon.kill()
    check()
    assert client.resolve("tasks.web") == {server.addresses["back"]}
    assert client.resolve(OUTSIDE_NAME) == {OUTSIDE_ADDRESS}

    def restart():
        for node in cluster.nodes:
            node.daemon.start()
            wait_until(lambda: node.net.ask("127.0.0.1", 8080), f"{node} to hold its port again")
        cluster.wait_ready()

    with ThreadPoolExecutor() as pool:
        restarted = pool.submit(restart)
        while not restarted.done():
            check()
        restarted.result()
    assert [resolvers(node) for node in cluster.nodes] == before


def test_a_resolver_that_dies_is_replaced(manager, pair):
    client, server, _ = pair
    (first,) = resolvers(manager)
    manager.run(f"kill -KILL {first}")
    wait_until(lambda: resolvers(manager) not in ([], [first]), "another resolver")
    wait_until_equal(lambda: client.resolve("tasks.web"), {server.addresses["back"]}, "tasks.web")


def test_what_is_removed_by_hand_is_put_back(cluster, worker, pair):
    _, _, check = pair
    for damage in ["nft delete table ip shoal", "iptables --flush FORWARD", "ip link delete shoal0",
                   f"{ROUTER} nft flush ruleset", f"{ROUTER} ip link delete vx0",
                   f"{ROUTER} ip route flush table main", f"{ROUTER} ip rule flush priority 100"]:
        worker.run(damage)
        wait_until(check, f"the repair after `{damage}`")
    worker.engine.stop()  # Only a start makes the engine put its own rules back.
    worker.engine.start()


def test_a_tasks_deleted_link_is_replaced_in_the_same_container(cluster, worker, pair):
    _, server, check = pair
    started = server.container()["State"]["StartedAt"]
    (link,) = [name for name in router_links(worker) if name.startswith("ep")]
    worker.run(f"{ROUTER} ip link delete {link}")
    wait_until(check, "the repair")
    assert server.container()["State"]["StartedAt"] == started
    assert server.resolve(OUTSIDE_NAME) == {OUTSIDE_ADDRESS}


def test_published_ports_work_with_ufw_and_after_its_reload(boot):
    cluster = boot(2)
    for node in cluster.nodes:
        # A node shares this machine's files, so ufw gets settings of its own.
        for path in ("/etc/ufw", "/etc/default/ufw"):
            copy = node.folder / path.replace("/", "-")
            node.run("cp --archive", path, copy)
            node.run("mount --bind", copy, path)
        node.run("sed --in-place --follow-symlinks s/^IPV6=yes/IPV6=no/", node.folder / "-etc-default-ufw")
        for rule in ("logging off", "allow 2377/tcp", "allow 4789/udp"):
            node.run(f"ufw {rule}")
    manager, worker = cluster.nodes
    manager.run("ufw --force enable")  # One has it before Shoal makes its rules, and one after.
    cluster.form()
    task = cluster.create_service("web", "--publish 8080:80 --publish 8080:80/udp", on=worker).wait_task()
    worker.run("ufw --force enable")

    def check():
        for node in cluster.nodes:
            assert cluster.client.net.ask(node.address, 8080).host == task.host
            assert cluster.client.net.ask_udp(node.address, 8080).host == task.host
        return task.net.ask(manager.address, 8080)

    wait_until(check, "the port to answer")
    with worker.net.entered(), socket.create_server(("", 9090)):
        assert not cluster.client.net.accepts(worker.address, 9090), "ufw is not in force"
    for node in cluster.nodes:
        node.run("ufw reload")
    wait_until(check, "the port to answer after the reload")


def test_a_task_cannot_send_from_another_tasks_address(cluster, worker, pair):
    client, server, _ = pair
    cluster.create_network("other")
    stranger = cluster.create_service("stranger", "--network other", on=worker).wait_task()
    with server.net.entered(), socket.socket(type=socket.SOCK_DGRAM) as ear:
        ear.bind(("", 7))
        ear.settimeout(5)
        for sender in (stranger, client):
            with sender.net.entered(), socket.socket(type=socket.SOCK_DGRAM) as udp:
                udp.setsockopt(socket.SOL_IP, socket.IP_TRANSPARENT, 1)
                udp.bind((client.addresses["back"], 0))
                udp.sendto(sender.host.encode(), (server.addresses["back"], 7))
        assert ear.recv(100).decode() == client.host


def test_vxlan_is_taken_only_from_other_nodes(cluster, manager, worker, pair):
    client, server, _ = pair
    with NetworkNamespace(worker.path("/run/shoal/router")).entered():
        ear = socket.socket(socket.AF_PACKET, socket.SOCK_RAW, socket.htons(0x88b5))  # A type for experiments.
    with ear:
        ear.bind(("vx0", 0x88b5))
        ear.settimeout(5)
        (link,) = worker.run(f"{ROUTER} ip -json -details link show vx0").json
        headers = struct.pack("!II", 1 << 27, link["linkinfo"]["info_data"]["id"] << 8)
        headers += bytes.fromhex(link["address"].replace(":", "")) + b"\x02\0\0\0\0\1" + b"\x88\xb5"
        manager.engine.docker("network create --opt com.docker.network.bridge.name=odd odd")
        manager.engine.docker(f"run --detach --name plain --network odd {WHOAMI}")
        pid = manager.engine.api.get("/containers/plain/json")["State"]["Pid"]
        senders = {"outsider": cluster.client.net, "task elsewhere": client.net, "task here": server.net,
                   "container": NetworkNamespace(manager.path(f"/proc/{pid}/ns/net")), "node": manager.net}
        for name, sender in senders.items():
            with sender.entered(), socket.socket(type=socket.SOCK_DGRAM) as udp:
                udp.sendto(headers + name.encode(), (worker.address, VXLAN_PORT))
        assert ear.recv(100)[14:] == b"node"


def test_a_lone_node_works_on_loopback_while_its_vxlan_port_is_taken(boot):
    cluster = boot(1)
    node = cluster.manager
    with contextlib.ExitStack() as taken:
        with node.net.entered():
            taken.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind(("", VXLAN_PORT))
        node.docker("swarm init --advertise-addr 127.0.0.1")
        cluster.create_service("web", "--publish 8080:80")
        wait_until(lambda: cluster.client.net.ask(node.address, 8080), "the port to answer")
        wait_until(lambda: "UDP port 4789 is in use" in warnings(node), "a warning")
    wait_until(lambda: "4789" not in warnings(node), "the warning to go")


def test_links_go_with_their_tasks_and_everything_goes_with_the_swarm(boot):
    def host_state():
        return ([link["ifname"] for link in node.run("ip -json link").json], node.run("nft list tables").lines,
                node.run("iptables --list-rules").lines, resolvers(node), node.path("/run/shoal/router").exists())

    cluster = boot(1)
    node = cluster.manager
    untouched = host_state()
    for _ in range(2):
        node.docker(f"swarm init --advertise-addr {node.address}")
        cluster.create_service("web", "--publish 8080:80 --replicas 2")
        wait_until_equal(lambda: len(cluster.client.net.hosts_behind(node.address, 8080)), 2, "the number of backends")
        node.docker("service scale --detach web=1")
        wait_until_equal(lambda: len(router_links(node)), len(["lo", "up0", "vx0", "a task's"]), "the router's links")
        node.docker("swarm leave --force")
        wait_until_equal(host_state, untouched, "what is on the host")
        assert not node.net.accepts("127.0.0.1", 8080)


@pytest.mark.parametrize("uses_iptables", [True, False])
def test_turning_forwarding_on_neither_cuts_off_containers_nor_routes_for_others(boot, uses_iptables):
    """An engine without iptables stands for Engine 29's nftables backend, which adds nothing to FORWARD either."""
    cluster = boot(1)
    node = cluster.manager
    node.engine.stop()
    for command in ("iptables --flush", "iptables --policy FORWARD ACCEPT", "sysctl net.ipv4.ip_forward=0"):
        node.run(command)
    node.engine.config |= {"ip-forward": False, "iptables": uses_iptables}
    node.engine.start()
    cluster.form()
    cluster.switch.serve_outside()
    cluster.create_service("web", "--publish 8080:80")
    wait_until(lambda: cluster.client.net.ask(node.address, 8080), "the port to answer")

    # The engine's first start has left the NAT rule that this needs.
    node.docker(f"run --rm {WHOAMI} timeout 30 wget -qO- http://{OUTSIDE_ADDRESS}")
    cluster.client.run(f"ip route add {OUTSIDE_ADDRESS} via {node.address}")
    assert not cluster.client.net.accepts(OUTSIDE_ADDRESS)


def test_the_switch_rules_are_put_back_and_then_content_the_doctor(worker, pair):
    _, _, check = pair
    before = worker.run(f"{ROUTER} nft list table netdev shoal").stdout.count("chain ")
    worker.run(f"{ROUTER} nft delete table netdev shoal")
    wait_until_equal(lambda: worker.run(f"{ROUTER} nft list table netdev shoal").stdout.count("chain "), before,
                     "the number of chains")
    worker.run(f"{ROUTER} nft add table ip unrelated")  # The doctor reads the tables only after a foreign change.
    assert "nftables" not in str(worker.doctor("--json", check=False).json["Findings"])
    worker.run(f"{ROUTER} nft delete table ip unrelated")
    wait_until(check, "the traffic to go on")
