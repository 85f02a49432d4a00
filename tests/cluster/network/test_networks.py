"""Overlay networks: addresses, traffic between tasks, virtual IPs, isolation and the way out."""

import ipaddress

import pytest

from lab import BUSYBOX, OUTSIDE_ADDRESS, OUTSIDE_NAME, WHOAMI, wait_until, wait_until_equal


def test_a_network_is_created_listed_inspected_and_removed(manager):
    manager.docker("network create --driver overlay --subnet 10.77.0.0/24 --label tier=back back")

    listing = manager.docker("network ls --format '{{.Name}} {{.Driver}} {{.Scope}}'").lines
    assert {"back overlay swarm", "ingress overlay swarm", "bridge bridge local"} <= set(listing)
    (network,) = manager.docker("network inspect back").json
    assert network["IPAM"]["Config"][0]["Subnet"] == "10.77.0.0/24"
    assert network["Labels"] == {"tier": "back"}

    manager.docker("network rm back")
    assert manager.api.request("GET", "/networks/back").status == 404


def test_a_network_in_use_is_listed_once_and_cannot_be_removed(cluster, manager):
    cluster.create_network("back")
    cluster.create_service("db", "--network back", on=manager).wait_task()
    assert manager.docker("network ls --filter name=back --format '{{.Name}} {{.Driver}}'").lines == ["back overlay"]
    assert "in use" in manager.docker("network rm back", check=False).error


def test_networks_get_subnets_of_their_own(cluster, manager):
    cluster.create_network("one")
    cluster.create_network("two")

    def subnets():
        return {config["Subnet"] for network in manager.docker("network inspect ingress one two").json
                for config in network["IPAM"]["Config"] or []}

    wait_until_equal(lambda: len(subnets()), 3, "the number of different subnets")


def test_tasks_reach_each_other_from_their_own_addresses(cluster):
    cluster.create_network("back", "--subnet 10.77.0.0/24")
    tasks = cluster.create_service("web", "--network back --replicas 4").wait_running(4)

    addresses = {task: task.addresses["back"] for task in tasks}
    assert len(set(addresses.values())) == 4
    for source in tasks:
        assert ipaddress.ip_address(addresses[source]) in ipaddress.ip_network("10.77.0.0/24")
        for target in tasks:
            answer = wait_until(lambda: source.net.ask(addresses[target]), f"{target} to answer {source}")
            assert (answer.host, answer.client) == (target.host, addresses[source])
            assert source.net.ask_udp(addresses[target]) == answer


def test_full_size_packets_cross_between_nodes(cluster):
    cluster.create_network("back")
    server = cluster.create_service("files", "--network back", on=cluster.nodes[1]).wait_task()
    client = cluster.create_service("client", "--network back", on=cluster.nodes[2]).wait_task()
    server.run("sh -c 'head -c 4000000 /dev/urandom >/tmp/big && httpd -p 81 -h /tmp'")

    download = wait_until(lambda: client.net.get(server.addresses["back"], 81, "/big"), "the download")
    assert (download.status, len(download.body)) == (200, 4_000_000)


@pytest.mark.shoal_only
@pytest.mark.smoke
def test_a_vip_balances_over_the_running_tasks(cluster, manager):
    cluster.create_network("back")
    web = cluster.create_service("web", "--network back --replicas 3")
    client = cluster.create_service("client", "--network back").wait_task()
    vip = web.vip("back")

    for replicas in (3, 4, 1):
        manager.docker(f"service scale --detach web={replicas}")
        hosts = {task.host for task in web.wait_running(replicas)}
        wait_until_equal(lambda: client.net.hosts_behind(vip), hosts, "the tasks behind the VIP")
    assert client.net.ask(vip).client == client.addresses["back"]
    assert client.net.ask_udp(vip).host in hosts
    assert client.run("wget -qO- http://web").json["host"] in hosts


@pytest.mark.shoal_only
def test_a_task_reaches_itself_through_its_vip(cluster):
    cluster.create_network("back")
    web = cluster.create_service("web", "--network back")
    task = web.wait_task()
    assert wait_until(lambda: task.net.ask(web.vip("back")), "the VIP to answer").host == task.host


@pytest.mark.core
@pytest.mark.smoke
def test_only_a_task_on_both_networks_reaches_both(cluster, manager, worker):
    cluster.create_network("front")
    cluster.create_network("back")
    db_service = cluster.create_service("db", "--network back --mode global --constraint node.role==worker")
    web = cluster.create_service("web", "--network front", on=worker).wait_task()
    app = cluster.create_service("app", "--network front --network back", on=manager).wait_task()
    databases = db_service.wait_running(2)  # One beside web, and one on another node.

    for network, target in [("front", web), *[("back", db) for db in databases]]:
        answer = wait_until(lambda: app.net.ask(target.addresses[network]), f"{target} to answer")
        assert (answer.host, answer.client) == (target.host, app.addresses[network])

    for address in [*[db.addresses["back"] for db in databases], app.addresses["back"], db_service.vip("back")]:
        assert not web.net.accepts(address)
    assert web.resolve("db") == set()


@pytest.mark.shoal_only
def test_a_subnet_is_used_again_while_the_old_task_stops_and_the_two_stay_apart(cluster, manager, worker):
    cluster.create_network("old", "--subnet 10.77.0.0/24")
    stubborn = cluster.create_service("old", "--network old --stop-grace-period 1m", on=worker, image=BUSYBOX,
                                      command="httpd -f").wait_task()
    manager.docker("service rm old")
    manager.docker("network rm old")
    cluster.create_network("new", "--subnet 10.77.0.0/24")
    source, peer = cluster.create_service("new", "--network new --replicas 2", on=worker).wait_running(2)

    assert source.net.ask(peer.addresses["new"]).host == peer.host
    assert stubborn.net.accepts("127.0.0.1")
    assert not source.net.accepts(stubborn.addresses["old"])
    assert not stubborn.net.accepts(source.addresses["new"])
    worker.engine.docker(f"kill {stubborn.container_id}")


def test_a_host_outside_cannot_route_its_way_to_a_task(cluster, worker):
    cluster.create_network("back")
    task = cluster.create_service("db", "--network back", on=worker).wait_task()
    route = f"{task.addresses['back']} via {worker.address}"
    cluster.client.run(f"ip route add {route}")
    assert not cluster.client.net.accepts(task.addresses["back"])
    cluster.client.run(f"ip route delete {route}")


@pytest.mark.parametrize("flags", ["--network back", ""], ids=["on a network", "on none"])
def test_a_task_reaches_the_outside_from_its_nodes_address(cluster, worker, flags):
    cluster.switch.serve_outside()
    cluster.create_network("back")
    task = cluster.create_service("web", flags, on=worker).wait_task()
    answer = wait_until(lambda: task.run(f"timeout 2 wget -qO- http://{OUTSIDE_NAME}"), "the outside to answer").json
    assert answer == {"host": "switch", "client": worker.address}


def test_a_task_on_an_internal_network_reaches_only_that(cluster, manager, worker):
    cluster.switch.serve_outside()
    cluster.create_network("vault", "--internal")
    db = cluster.create_service("db", "--network vault", on=worker).wait_task()
    app = cluster.create_service("app", "--network vault", on=manager).wait_task()
    assert wait_until(lambda: app.run("timeout 2 wget -qO- http://tasks.db"), "an answer").json["host"] == db.host
    assert not app.net.accepts(OUTSIDE_ADDRESS)


def test_a_task_reaches_its_host_but_not_the_hosts_other_containers(cluster, worker):
    cluster.create_network("back")
    task = cluster.create_service("web", "--network back --host node:host-gateway", on=worker).wait_task()
    worker.docker(f"run --detach --network host {WHOAMI}")
    answer = wait_until(lambda: task.run("timeout 2 wget -qO- http://node"), "the host to answer").json
    assert answer["host"] == worker.name

    worker.docker(f"run --detach --name plain --publish 9000:80 {WHOAMI}")
    wait_until(lambda: task.net.ask(worker.address, 9000), "the container's port to answer")
    assert not task.net.accepts(worker.docker("inspect plain").json[0]["NetworkSettings"]["IPAddress"])


@pytest.mark.core
@pytest.mark.shoal_only
def test_each_interface_has_its_networks_mtu_and_eth0_has_the_default_route(cluster):
    cluster.create_network("small", "--opt com.docker.network.driver.mtu=1400")
    cluster.create_network("inner", "--internal")
    task = cluster.create_service("web", "--network inner --network small").wait_task()
    assert task.run("cat /sys/class/net/eth0/mtu /sys/class/net/eth1/mtu").lines == ["1350", "1450"]
    assert "dev eth0" in task.run("ip route list 0/0").stdout
