"""Published ports, on every node."""

import pytest

from lab import wait_until, wait_until_equal

pytestmark = pytest.mark.shoal_only  # Swarm's mesh needs IPVS, and hides the client's address.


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
