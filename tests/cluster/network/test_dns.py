"""The names that a task can look up."""

import contextlib

import pytest

from lab import OUTSIDE_ADDRESS, OUTSIDE_NAME, wait_until, wait_until_equal
from lab.name_server import HEADER, NameServer


@pytest.fixture
def asker(cluster):
    """A task on the manager, and on the network `back`."""
    cluster.create_network("back")
    return cluster.create_service("asker", "--network back", on=cluster.manager).wait_task()


def expect(asker, name, addresses):
    wait_until_equal(lambda: asker.resolve(name), set(addresses), f"the addresses of {name}")


@pytest.mark.smoke
def test_a_service_and_its_aliases_name_the_vip_and_tasks_names_the_tasks(cluster, asker):
    web = cluster.create_service("web", "--network name=back,alias=www --replicas 3")
    tasks = web.wait_running(3)
    for name in ("web", "www", "web.back"):
        expect(asker, name, [web.vip("back")])
        expect(asker, f"tasks.{name}", [task.addresses["back"] for task in tasks])


def test_a_dnsrr_service_names_its_tasks_as_they_come_and_go(cluster, manager, asker):
    web = cluster.create_service("web", "--network back --endpoint-mode dnsrr --replicas 3")
    expect(asker, "web", [task.addresses["back"] for task in web.wait_running(3)])
    assert not web.inspect()["Endpoint"].get("VirtualIPs")

    manager.docker("service scale --detach web=1")
    expect(asker, "web", [web.wait_task().addresses["back"]])

    manager.docker("service rm web")
    expect(asker, "web", [])


def test_a_container_is_known_by_name_on_other_nodes(cluster, worker, asker):
    task = cluster.create_service("db", "--network back", on=worker).wait_task()
    expect(asker, f"db.1.{task.id}", [task.addresses["back"]])


@pytest.mark.shoal_only
def test_a_host_name_is_known_on_other_nodes(cluster, worker, asker):
    task = cluster.create_service("db", "--network back --hostname primary", on=worker).wait_task()
    expect(asker, "primary", [task.addresses["back"]])


def test_other_names_go_to_the_nodes_name_server(asker):
    expect(asker, OUTSIDE_NAME, [OUTSIDE_ADDRESS])
    assert asker.resolve("nobody.example") == set()


def test_a_task_on_another_node_has_a_reverse_name_and_no_ipv6_address(cluster, worker, asker):
    task = cluster.create_service("db", "--network back", on=worker).wait_task()
    wait_until(lambda: f"db.1.{task.id}.back" in asker.run("nslookup", task.addresses["back"]).stdout, "its name")
    assert "NXDOMAIN" not in asker.run("nslookup -type=aaaa db", check=False).stdout


def test_names_are_answered_over_tcp(cluster, worker, asker):
    address = cluster.create_service("db", "--network back", on=worker).wait_task().addresses["back"]
    expect(asker, "tasks.db", [address])
    query = HEADER.pack(7, 0x0100, 1, 0, 0, 0) + b"\5tasks\2db\0\0\1\0\1"
    with asker.net.connect("127.0.0.11", 53) as connection, connection.makefile("rb") as replies:
        connection.sendall(len(query).to_bytes(2) + query)
        reply = replies.read(int.from_bytes(replies.read(2)))
    assert ".".join(map(str, reply[-4:])) == address


@pytest.mark.shoal_only
def test_a_services_own_name_server_takes_the_place_of_the_nodes(cluster, worker):
    cluster.create_network("back")
    web = cluster.create_service("web", "--network back --dns 127.0.0.1", on=worker)
    task = web.wait_task()
    with contextlib.closing(NameServer(task.net, "127.0.0.1", {OUTSIDE_NAME: "203.0.113.7"})):
        expect(task, OUTSIDE_NAME, ["203.0.113.7"])
        expect(task, "web", [web.vip("back")])


@pytest.mark.shoal_only
def test_the_nodes_next_name_server_and_its_search_domain_are_used(cluster, manager, asker):
    resolv_conf = manager.folder / "resolv.conf"
    original = resolv_conf.read_text()
    try:
        resolv_conf.write_text(f"search corp.example\nnameserver 192.0.2.99\n{original}")  # Nobody is at the first.
        expect(asker, OUTSIDE_NAME, [OUTSIDE_ADDRESS])
        expect(asker, "tasks.asker.corp.example", [asker.addresses["back"]])
    finally:
        resolv_conf.write_text(original)
