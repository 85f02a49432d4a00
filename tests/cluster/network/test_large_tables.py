"""Nodes that know many services, or track many connections. `scripts/bench objects flows` has the timings."""

import contextlib
import itertools
import re
import resource
import socket
import struct
from pathlib import Path

import pytest

from lab import ROUTER, WHOAMI, Load, wait_until, wait_until_equal
from lab.flows import count_flows, fill_table, tracked_connections
from lab.wait import TIMEOUT

pytestmark = pytest.mark.shoal_only


def bytes_written(node):
    return int(re.search(r"wchar: (\d+)", Path(f"/proc/{node.daemon.pid}/io").read_text())[1])


def published_ports(node):
    return {int(port) for port in re.findall(r"tcp \. (\d+)", node.run("nft list set ip shoal ports").stdout)}


def test_a_node_takes_each_new_service_as_a_small_change(cluster, manager, worker):
    cluster.create_network("back")
    client = cluster.create_service("client", "--network back", on=worker).wait_task()
    ports = range(20000, 20100)
    before = bytes_written(worker)
    for port in ports:
        manager.api.post("/services/create", {
            "Name": f"s{port}", "Mode": {"Replicated": {"Replicas": 0}},
            "TaskTemplate": {"ContainerSpec": {"Image": WHOAMI}, "Networks": [{"Target": "back"}]},
            "EndpointSpec": {"Ports": [{"TargetPort": 80, "PublishedPort": port}]}})
        wait_until(lambda: worker.net.accepts("127.0.0.1", port), f"{worker} to hold port {port}")
    # Saving both copies of the topology anew for each service would write it about a hundred times over.
    assert bytes_written(worker) - before < 40 * worker.path("/run/shoal/topology.json").stat().st_size

    last = cluster.service(f"s{ports[-1]}")
    assert client.resolve(last.name) == {last.vip("back")}
    manager.docker(f"service update --detach --replicas 1 --constraint-add node.role==manager {last.name}")
    task = last.wait_task()
    for port in ports[:50]:
        manager.api.delete(f"/services/s{port}")
    for node in cluster.nodes:
        wait_until_equal(lambda: published_ports(node), set(ports[50:]), f"the ports of {node}")
        wait_until_equal(lambda: cluster.client.net.ask(node.address, ports[-1]).host, task.host, "who answers")
    assert client.resolve(f"s{ports[0]}") == set()
    assert not worker.net.accepts("127.0.0.1", ports[0])

    # Without its manager, a restarted daemon has only what it saved.
    manager.daemon.stop()
    worker.daemon.stop()
    worker.daemon.start()
    wait_until(lambda: worker.net.ask("127.0.0.1", ports[-1]).host == task.host, "the saved port to answer")
    assert not worker.net.accepts("127.0.0.1", ports[49])
    manager.daemon.start()


def connect_from(cluster, source_port):
    with cluster.client.net.entered():
        connection = socket.socket()
    # Closing then sends a reset, which leaves the source port free for another connection.
    connection.setsockopt(socket.SOL_SOCKET, socket.SO_LINGER, struct.pack("ii", 1, 0))
    connection.settimeout(TIMEOUT)
    connection.bind(("", source_port))
    connection.connect((cluster.manager.address, 8080))
    return connection


def is_tracked(node, source_port, server):
    return any((flow.source_port, flow.server) == (source_port, server) for flow in tracked_connections(node))


def test_tasks_drain_among_many_connections_and_only_stale_ones_are_deleted(boot):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))  # The test holds a thousand connections.
    cluster = boot(1)
    cluster.form()
    node = cluster.manager
    cluster.create_network("back")
    drained = cluster.create_service("drained", "--network back --replicas 20")
    # Its task ignores the signal to stop, so the test decides when the task ends.
    web = cluster.create_service("web", "--network back --publish 8080:80 --update-order start-first "
                                        "--stop-signal SIGCONT --stop-grace-period 10m")
    source, old = drained.wait_running(20)[0], web.wait_task()
    old_address = old.addresses["back"]
    fill_table(source, old_address, 100_000)
    assert count_flows(node) > 90_000

    node.docker("service scale --detach drained=0")
    late = cluster.create_service("late", "--publish 8081:80").wait_task()
    wait_until_equal(lambda: cluster.client.net.ask(node.address, 8081).host, late.host, "who answers the new port")
    wait_until(lambda: len(node.engine.api.get("/containers/json")) == 2, "the drained tasks to stop")

    # Clients reuse the source ports of connections to the old task, just while those are being deleted.
    node.run(f"{ROUTER} sysctl --write net.netfilter.nf_conntrack_tcp_timeout_close=600")
    for source_port in range(10000, 11000):
        connect_from(cluster, source_port).close()
    assert is_tracked(node, 10999, old_address)
    node.docker("service update --detach --force web")
    new = web.wait_task(replacing=old)
    wait_until_equal(lambda: cluster.client.net.hosts_behind(node.address, 8080), {new.host}, "the backends")
    reused, connections = iter(range(10000, 10999)), []

    def ask_slowly():
        for source_port in itertools.islice(reused, 4):
            connections.append(connection := connect_from(cluster, source_port))
            connection.sendall(b"GET /slow HTTP/1.0\r\n\r\n")

    with Load([ask_slowly] * 8) as load:
        load.wait_for_more()
        node.engine.docker(f"kill {old.container_id}")
        wait_until(lambda: not is_tracked(node, 10999, old_address), "stale flows to go")
    with contextlib.ExitStack() as stack:
        for connection in connections:
            stack.enter_context(connection)
        assert load.failures == []
        assert {new.host in connection.recv(1000).decode() for connection in connections} == {True}
