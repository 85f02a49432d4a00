"""The relay data plane, on Linux: n1 has a router, and n2 and n3 are relay nodes."""

import socket
import ssl
import struct
from functools import partial

import pytest

from support import relay_checks
from lab import Load, wait_until, wait_until_equal
from lab.capture import capture
from lab.mesh import BULK_PORT, echo_stream
from support.relay_checks import KNOWN_PORTS, address_for, one_task_on_each_node

pytestmark = pytest.mark.shoal_only

TRUNK_PORT = 7946


def add_relay_node(cluster):
    node = cluster.add_node()
    node.daemon.flags += ["--dataplane", "relay"]
    return node


def populate(cluster):
    cluster.boot([cluster.add_node(), add_relay_node(cluster), add_relay_node(cluster)])
    cluster.form()


@pytest.fixture(scope="module")
def shared_cluster(share):
    yield from share(populate)


def test_published_ports_answer_on_every_node_wherever_the_task_runs(cluster):
    relay_checks.check_published_ports(cluster)


def test_tasks_reach_each_other(cluster):
    relay_checks.check_tasks_reach_each_other(cluster)


def test_a_routed_task_reaches_a_relayed_one_at_its_overlay_address_and_any_port(cluster, manager, worker):
    cluster.create_network("mesh")
    tasks = one_task_on_each_node(cluster, lambda number: "--network mesh")
    source, target = tasks[manager], tasks[worker]
    assert address_for(source, "tasks.on-n2") == target.addresses["mesh"]
    for address in (target.addresses["mesh"], cluster.service("on-n2").vip("mesh")):
        wait_until(lambda: source.net.ask(address), "the task to answer")
        echo_stream(source.net, (address, BULK_PORT), target)


def test_a_routed_task_sees_a_relayed_client_at_its_overlay_address(cluster, manager, worker):
    cluster.create_network("mesh")
    source = one_task_on_each_node(cluster, lambda number: f"--network mesh {KNOWN_PORTS}")[worker]
    address = address_for(source, "on-n1")
    assert wait_until(lambda: source.net.ask(address), "the task to answer").client == source.addresses["mesh"]


def test_a_client_that_came_in_by_a_relay_node_looks_public_to_a_routed_task(cluster, manager, worker):
    cluster.create_service("web", "--publish 8080:80 --publish 8080:80/udp", on=manager).wait_task()
    for ask in (cluster.client.net.ask, cluster.client.net.ask_udp):
        assert wait_until(lambda: ask(worker.address, 8080), "the port to answer").client == "192.88.99.6"


def test_networks_are_kept_apart(cluster, manager, worker):
    cluster.create_network("red")
    cluster.create_network("blue")
    services = {(colour, node): cluster.create_service(f"{colour}-{node}", f"--network {colour} {KNOWN_PORTS}", on=node)
                for colour in ("red", "blue") for node in (manager, worker)}
    tasks = {key: service.wait_task() for key, service in services.items()}

    alias = address_for(tasks["red", worker], "red-n1")
    wait_until(lambda: tasks["red", worker].net.ask(alias), "red to answer its own")
    assert tasks["blue", worker].resolve("red-n1") == set()
    with pytest.raises(OSError):
        tasks["blue", worker].net.ask(alias)

    address = tasks["red", worker].addresses["red"]
    wait_until(lambda: tasks["red", manager].net.ask(address), "red to answer its own")
    assert not tasks["blue", manager].net.accepts(address)


def test_tasks_on_one_relay_node_keep_to_their_networks(cluster, worker):
    relay_checks.check_tasks_on_one_node_keep_to_their_networks(cluster, worker)


def test_traffic_between_nodes_is_tls_and_a_stranger_gets_none(cluster, manager, worker):
    task = cluster.create_service("web", "--publish 8080:80", on=worker).wait_task()
    wait_until(lambda: cluster.client.net.ask(manager.address, 8080), "the port to answer")
    with capture(manager) as packets:
        assert cluster.client.net.ask(manager.address, 8080, "/a-word-to-look-for").host == task.host
    sent = b"".join(packet.data for packet in packets if packet.destination == worker.address)
    assert sent and b"a-word-to-look-for" not in sent

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    with pytest.raises(ssl.SSLError, match="certificate required"):
        with context.wrap_socket(cluster.client.net.connect(worker.address, TRUNK_PORT)) as stranger:
            stranger.recv(1)


def test_back_pressure_and_a_reset_reach_the_far_end(cluster, manager, worker):
    task = cluster.create_service("sink", f"--publish 8080:{BULK_PORT}", on=worker).wait_task()
    with task.net.entered():
        listener = socket.create_server(("", BULK_PORT))
    listener.settimeout(2)

    def connect():
        return cluster.client.net.connect(manager.address, 8080), listener.accept()[0]

    client, server = wait_until(connect, "a connection to get through")
    with listener, client, server:
        server.settimeout(2)
        with pytest.raises(TimeoutError):
            for _ in range(100):
                server.sendall(bytes(1 << 20))

        server.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
        server.close()
        with pytest.raises(ConnectionResetError):
            while client.recv(1 << 20):
                pass


def test_no_request_fails_during_an_update(cluster, manager, worker):
    web = cluster.create_service("web", "--publish 8080:80 --replicas 2 --constraint node.role==worker")
    before = web.wait_running(2)
    for node in cluster.nodes:
        wait_until(lambda: cluster.client.net.ask(node.address, 8080), "the port to answer")
    with Load(partial(cluster.client.net.ask, node.address, 8080) for node in cluster.nodes) as load:
        manager.docker("service update --force --detach web")
        web.wait_running(2, replacing=before)
        load.wait_for_more()
    assert load.failures == []


def test_a_restarted_daemon_keeps_its_tasks_and_opens_its_ports_again(cluster, manager, worker):
    task = cluster.create_service("web", "--publish 8080:80", on=worker).wait_task()
    worker.daemon.kill()
    worker.daemon.start()
    for node in cluster.nodes:
        wait_until_equal(lambda: cluster.client.net.ask(node.address, 8080).host, task.host, f"the port of {node}")
    assert cluster.service("web").running() == [task]
    wait_until(manager.doctor, "the doctor to find nothing")


def test_what_a_relay_node_cannot_do_is_refused(cluster, manager, worker):
    cluster.create_network("inner", "--internal --attachable")
    service = cluster.create_service("kept-in", "--network inner", on=worker)
    wait_until(lambda: "cannot keep a task in" in service.errors(), "the task to be rejected")
    assert "cannot join network inner" in worker.docker("run --network inner shoal-lab/busybox", check=False).error
    assert "can only be a worker" in manager.docker("node promote n2", check=False).error


def test_a_node_leaves_nothing_behind_and_may_then_have_a_router(boot):
    cluster = boot(1)
    node = add_relay_node(cluster)
    cluster.boot([node])
    cluster.form([])
    relay_checks.check_managers_token_is_refused(cluster, node)
    cluster.join(node)
    cluster.create_service("web", "--publish 8080:80", on=node).wait_task()

    node.daemon.stop()
    assert "--dataplane relay" in node.shoal("daemon --data-dir", node.daemon.data_dir, check=False).error
    node.daemon.start()
    node.docker("swarm leave")
    wait_until(lambda: "198.18." not in node.run("ip address").stdout, "the relay's addresses to go")
    assert node.engine.containers() == []
    assert "shoal_relay" not in node.run("nft list tables").stdout

    node.daemon.stop()
    node.daemon.flags.clear()
    node.daemon.start()
    cluster.join(node)
