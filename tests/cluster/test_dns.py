"""The names that a task can look up."""

import pytest

from lab import OUTSIDE_ADDRESS, OUTSIDE_NAME, wait_until_equal


@pytest.fixture
def asker(cluster):
    """A task on the manager, and on the network `back`."""
    cluster.create_network("back")
    return cluster.create_service("asker", "--network back", on=cluster.manager).wait_task()


def expect(asker, name, addresses):
    wait_until_equal(lambda: asker.resolve(name), set(addresses), f"the addresses of {name}")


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
