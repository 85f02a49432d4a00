"""Published ports, on every node."""

import contextlib
import json
import socket

import pytest

from lab import BUSYBOX, wait_until, wait_until_equal

pytestmark = pytest.mark.shoal_only  # Swarm's mesh needs IPVS, and hides the client's address.


@pytest.mark.core
@pytest.mark.smoke
def test_every_node_balances_a_port_over_all_tasks(cluster):
    tasks = cluster.create_service("web", "--publish 8080:80 --replicas 2").wait_running(2)
    for node in cluster.nodes:
        wait_until_equal(lambda: cluster.client.net.hosts_behind(node.address, 8080), {task.host for task in tasks},
                         f"the tasks behind {node}")


@pytest.mark.parametrize("networks", ["", "--network front --network back"], ids=["no network", "two networks"])
def test_a_task_sees_the_clients_address_through_any_node(cluster, worker, networks):
    cluster.create_network("front")
    cluster.create_network("back")
    task = cluster.create_service("web", f"--publish 8080:80 --publish 5353:80/udp {networks}", on=worker).wait_task()
    client = cluster.client
    for node in cluster.nodes:
        over_tcp = wait_until(lambda: client.net.ask(node.address, 8080), f"TCP through {node}")
        over_udp = wait_until(lambda: client.net.ask_udp(node.address, 5353), f"UDP through {node}")
        assert (over_tcp.host, over_tcp.client) == (task.host, client.address)
        assert over_udp == over_tcp


@pytest.mark.shoal_only
def test_one_source_port_is_used_through_every_node_at_once(cluster, manager):
    task = cluster.create_service("web", "--publish 8080:80", on=manager).wait_task()
    with contextlib.ExitStack() as stack:
        connections = []
        for node in reversed(cluster.nodes):
            wait_until(lambda: cluster.client.net.ask(node.address, 8080), "the port to answer")
            with cluster.client.net.entered():
                connection = stack.enter_context(socket.socket())
            connection.setsockopt(socket.SOL_SOCKET, socket.SO_REUSEADDR, 1)
            connection.settimeout(5)
            connection.bind(("", 20080))
            connection.connect((node.address, 8080))
            connections.append(connection)
        for connection in connections:
            connection.sendall(b"GET / HTTP/1.0\r\n\r\n")
            reply = connection.recv(1000).decode()
            assert task.host in reply and cluster.client.address in reply


def test_a_node_reaches_a_port_on_localhost_and_on_its_own_address(cluster, worker):
    task = cluster.create_service("web", "--publish 8080:80", on=worker).wait_task()
    for node in cluster.nodes:
        for name in ("localhost", "127.0.0.1", node.address):
            reply = wait_until(lambda: node.run(f"curl -sS --max-time 2 {name}:8080"), f"{name} to answer on {node}")
            assert reply.json["host"] == task.host


def test_a_task_reaches_a_port_through_any_node(cluster, worker):
    cluster.create_network("back")
    web = cluster.create_service("web", "--publish 8080:80", on=worker).wait_task()
    other = cluster.create_service("other", "--network back", on=worker).wait_task()
    for source in (web, other):
        for node in cluster.nodes:
            assert wait_until(lambda: source.net.ask(node.address, 8080), f"{node} to answer {source}").host == web.host


def test_a_large_reply_comes_back_through_another_node(cluster, manager, worker):
    task = cluster.create_service("files", "--publish 8080:81", on=worker).wait_task()
    task.run("sh -c 'head -c 4000000 /dev/urandom >/tmp/big && httpd -p 81 -h /tmp'")
    download = wait_until(lambda: cluster.client.net.get(manager.address, 8080, "/big"), "the download")
    assert (download.status, len(download.body)) == (200, 4_000_000)


def test_a_port_is_chosen_when_none_is_given(cluster, manager):
    web = cluster.create_service("web", "--publish 80")
    task = web.wait_task()
    port = web.inspect()["Endpoint"]["Ports"][0]["PublishedPort"]
    assert 30000 <= port <= 32767
    assert wait_until(lambda: cluster.client.net.ask(manager.address, port), "the port to answer").host == task.host


def test_a_port_closes_with_its_service(cluster, manager):
    def open_on():
        return [node for node in cluster.nodes if cluster.client.net.accepts(node.address, 8080)]

    cluster.create_service("web", "--publish 8080:80").wait_task()
    wait_until_equal(open_on, cluster.nodes, "the nodes that accept connections")
    manager.docker("service rm web")
    wait_until_equal(open_on, [], "the nodes that accept connections")


def test_loopback_clients_are_relayed_and_appear_as_the_gateway(cluster, manager, worker):
    cluster.create_network("back", "--subnet 10.77.0.0/24")
    cluster.create_service("web", "--network back --publish 8080:80 --publish 8080:80/udp", on=worker).wait_task()
    for node in (manager, worker):
        assert wait_until(lambda: node.net.ask("::1", 8080), f"IPv6 on {node}").client == "10.77.0.1"
        assert node.net.ask_udp("127.0.0.1", 8080).client == "10.77.0.1"


@pytest.mark.parametrize("subnet, label, seen", [("10.77.0", "--label shoal.publish.source=node", "10.77.0.65"),
                                                 ("192.0.2", "", "192.88.99.6")],
                         ids=["on request", "for a public client inside the subnet"])
def test_a_task_sees_another_address_in_place_of_the_clients(cluster, worker, subnet, label, seen):
    cluster.create_network("back", f"--subnet {subnet}.0/24 --ip-range {subnet}.64/26 --gateway {subnet}.65")
    cluster.create_service("web", f"--network back --publish 8080:80 {label}", on=worker).wait_task()
    for node in cluster.nodes:
        answer = wait_until(lambda: cluster.client.net.ask(node.address, 8080), f"an answer through {node}")
        assert answer.client == seen


def test_a_port_and_a_vip_without_tasks_refuse_at_once(cluster, manager):
    cluster.create_network("back")
    web = cluster.create_service("web", "--network back --publish 8080:80 --replicas 0")
    client = cluster.create_service("client", "--network back", on=manager).wait_task()
    for net, address, port in [(cluster.client.net, manager.address, 8080), (client.net, web.vip("back"), 80)]:
        with pytest.raises(ConnectionRefusedError):
            net.connect(address, port)


def test_a_range_of_a_thousand_ports(cluster, manager, worker):
    task = cluster.create_service("web", "--publish 20000-20999:1-1000", on=worker).wait_task()
    task.run("httpd -p 1000")
    assert wait_until(lambda: cluster.client.net.ask(manager.address, 20079), "port 80 to answer").host == task.host
    assert cluster.client.net.accepts(manager.address, 20999)
    assert not cluster.client.net.accepts(manager.address, 20998)


def test_a_udp_client_that_keeps_its_socket_finds_each_new_task(cluster, manager, worker):
    with cluster.client.net.entered(), socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.settimeout(0.5)

        def answerer(node):
            udp.sendto(b"?", (node.address, 5353))
            return json.loads(udp.recv(1024))["host"]

        udp.sendto(b"too early", (manager.address, 5353))
        web = cluster.create_service("web", "--publish 5353:80/udp", on=worker)
        first = web.wait_task()
        wait_until_equal(lambda: answerer(manager), first.host, "who answers")
        manager.docker("service update --detach --force web")
        second = web.wait_task(replacing=first)
        for node in (manager, cluster.workers[1], manager):
            wait_until_equal(lambda: answerer(node), second.host, f"who answers through {node}")


def test_a_port_that_another_program_holds_is_reported_and_taken_once_free(cluster, manager, worker):
    with worker.net.entered():
        other = socket.create_server(("", 8080))
    with other:
        task = cluster.create_service("web", "--publish 8080:80", on=worker).wait_task()
        assert wait_until(lambda: cluster.client.net.ask(manager.address, 8080), "an answer").host == task.host
        wait_until(lambda: "port 8080/tcp of web is already in use" in str(worker.swarm_info), "a warning")
        other.settimeout(5)
        with cluster.client.net.connect(worker.address, 8080), other.accept()[0] as accepted:
            assert accepted.getpeername()[0] == cluster.client.address
    assert wait_until(lambda: cluster.client.net.ask(worker.address, 8080), "the freed port").host == task.host


def test_a_host_mode_port_answers_on_its_own_node_once_it_is_free(cluster, manager, worker):
    cluster.create_network("back")
    with worker.net.entered():
        other = socket.create_server(("", 8080))
    with other:
        flags = "--network back --publish mode=host,published=8080,target=80 --restart-delay 500ms"
        web = cluster.create_service("web", flags, on=worker)
        wait_until(lambda: "port 8080/tcp of this task is already in use" in web.errors(), "the reason")
    task = web.wait_task()
    answer = wait_until(lambda: cluster.client.net.ask(worker.address, 8080), "the port to answer")
    assert (answer.host, answer.client) == (task.host, cluster.client.address)
    assert not cluster.client.net.accepts(manager.address, 8080)


def test_the_administrators_rules_in_docker_user_come_first(cluster, manager):
    cluster.create_service("web", "--publish 8080:80", image=BUSYBOX, command="httpd -f").wait_task()
    wait_until(lambda: cluster.client.net.accepts(manager.address, 8080), "the port to open")
    rule = "DOCKER-USER -o shoal0 -p tcp --dport 8080 -m conntrack --ctstate DNAT -j DROP"
    manager.run(f"iptables -I {rule}")
    assert not cluster.client.net.accepts(manager.address, 8080)
    manager.run(f"iptables -D {rule}")


@pytest.mark.shoal_only
def test_port_53_is_published_beside_a_stub_resolver(cluster, manager, worker):
    with contextlib.ExitStack() as stubs:
        for node, address in [(manager, "127.0.0.53"), (worker, worker.address)]:
            with node.net.entered():
                stubs.enter_context(socket.create_server((address, 53)))
                stubs.enter_context(socket.socket(type=socket.SOCK_DGRAM)).bind((address, 53))
        task = cluster.create_service("dns", "--publish 53:80 --publish 53:80/udp", on=manager).wait_task()
        for client, address in [(cluster.client, manager.address), (manager, "127.0.0.1")]:
            assert wait_until(lambda: client.net.ask(address, 53), f"TCP at {address}").host == task.host
            assert wait_until(lambda: client.net.ask_udp(address, 53), f"UDP at {address}").host == task.host
        assert manager.net.accepts("127.0.0.53", 53) and not manager.swarm_info.get("Warnings")
        # A program that outside clients can reach keeps its port.
        wait_until(lambda: "53/tcp" in str(worker.swarm_info.get("Warnings")), "the worker's warning")
