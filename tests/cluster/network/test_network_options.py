"""Networks and ports beyond the defaults, and how they appear in replies."""

import ipaddress

import pytest

from lab import wait_until, wait_until_equal


def answer_from(source, address, port=80):
    return wait_until(lambda: source.net.ask(address, port), f"{address}:{port} to answer {source}")


def swarm_networks(manager):
    return sorted(manager.docker("network ls --filter scope=swarm --format {{.Name}}").lines)


@pytest.mark.parametrize("network", ["--network back", "--network sealed", ""],
                         ids=["on an overlay", "on an internal one", "on none"])
def test_a_host_mode_port_opens_on_the_tasks_node_alone(cluster, manager, worker, network):
    cluster.create_network("back")
    cluster.create_network("sealed", "--internal")
    web = cluster.create_service("web", f"""
        {network} --update-monitor 200ms --publish mode=host,published=8080,target=80
        --publish mode=host,published=8080,target=80,protocol=udp --publish mode=host,target=80""", on=worker)
    task, client = web.wait_task(), cluster.client
    ports = {(port["PublishedPort"], port["Protocol"]) for port in task.json["Status"]["PortStatus"]["Ports"]}
    ((chosen, _),) = ports - {(8080, "tcp"), (8080, "udp")}

    answer = answer_from(client, worker.address, 8080)
    assert (answer.host, answer.client) == (task.host, client.address)
    assert client.net.ask_udp(worker.address, 8080) == client.net.ask(worker.address, chosen) == answer
    assert not client.net.accepts(manager.address, 8080)

    manager.docker("service update --force web")
    assert answer_from(client, worker.address, 8080).host == web.wait_task(replacing=task).host


def test_a_node_has_one_task_for_each_host_mode_port(cluster):
    web = cluster.create_service("web", "--replicas 4 --publish mode=host,published=8080,target=80")
    for task in web.wait_running(3):
        assert answer_from(cluster.client, task.node.address, 8080).host == task.host
    assert "host-mode port already in use on 3 nodes" in web.errors()


def test_a_task_on_the_host_network_listens_on_its_node(cluster, worker):
    task = cluster.create_service("web", "--network host", on=worker).wait_task()
    answer = answer_from(cluster.client, worker.address)
    assert (answer.host, answer.client) == (worker.name, cluster.client.address)
    assert task.container()["HostConfig"]["NetworkMode"] == "host"


@pytest.mark.shoal_only
def test_a_macvlan_network_takes_its_settings_from_each_node(cluster, manager):
    ranges = {node: f"192.0.2.{64 + 16 * index}/28" for index, node in enumerate(cluster.nodes)}
    for node, addresses in ranges.items():
        node.docker(f"network create --config-only --subnet 192.0.2.0/24 --ip-range {addresses} -o parent=eth0 plan")
    manager.docker("network create --driver macvlan --scope swarm --config-from plan lan")
    cluster.create_network("back")
    tasks = cluster.create_service("web", "--mode global --network lan --network back").wait_running(3)

    for task in tasks:
        networks = task.node.api.get(f"/containers/{task.container_id}/json")["NetworkSettings"]["Networks"]
        assert ipaddress.ip_address(networks["lan"]["IPAddress"]) in ipaddress.ip_network(ranges[task.node])
        answer = answer_from(cluster.client, networks["lan"]["IPAddress"])
        assert (answer.host, answer.client) == (task.host, cluster.client.address)
        assert answer_from(tasks[0], networks["back"]["IPAddress"]).host == task.host


@pytest.mark.core
@pytest.mark.shoal_only
def test_macvlan_replicas_get_different_addresses_from_a_range_that_the_nodes_share(cluster, manager):
    for node in cluster.nodes:
        node.docker("network create --config-only --subnet 192.0.2.0/24 --gateway 192.0.2.1 --ip-range 192.0.2.200/29 "
                    "-o parent=eth0 plan")
    manager.docker("network create --driver macvlan --scope swarm --config-from plan lan")
    tasks = cluster.create_service("web", "--replicas 5 --network lan").wait_running(5)
    addresses = [settings["IPAddress"] for task in tasks
                 for settings in task.container()["NetworkSettings"]["Networks"].values()]
    assert len({cluster.client.address, *addresses}) == 6, "the range starts with the client's address"
    assert [answer_from(cluster.client, address).host for address in addresses] == [task.host for task in tasks]


def test_a_bridge_network_of_swarm_scope_is_made_on_the_node_that_needs_it(cluster, manager, worker):
    manager.docker("network create --driver bridge --scope swarm --subnet 172.30.0.0/24 near")
    db = cluster.create_service("db", "--network name=near,alias=store", on=worker).wait_task()
    web = cluster.create_service("web", "--network near", on=worker).wait_task()
    answer = web.run("wget -qO- http://store").json
    assert answer["host"] == db.host and answer["client"].startswith("172.30.0.")


@pytest.mark.shoal_only
def test_a_port_answers_through_any_node_when_a_local_network_has_the_default_route(cluster, manager, worker):
    manager.docker("network create --driver bridge --scope swarm a-bridge")  # The engine prefers the first name.
    task = cluster.create_service("web", "--network a-bridge --publish 8080:80", on=worker).wait_task()
    for node in cluster.nodes:
        assert answer_from(cluster.client, node.address, 8080).host == task.host


@pytest.mark.shoal_only
def test_addresses_come_from_the_users_range(cluster):
    cluster.create_network(
        "back", "--subnet 172.28.0.0/16 --ip-range 172.28.5.0/29 --gateway 172.28.0.254 --aux-address nas=172.28.5.2")
    web = cluster.create_service("web", "--network back --replicas 3")
    tasks = web.wait_running(3)

    addresses = {web.vip("back"), *(task.addresses["back"] for task in tasks)}
    assert len(addresses) == 4 and addresses <= {f"172.28.5.{last}" for last in range(8) if last != 2}
    assert f"inet {tasks[0].addresses['back']}/16" in tasks[0].run("ip address show eth0").stdout
    assert "default via 172.28.0.254" in tasks[0].run("ip route").stdout
    assert answer_from(tasks[0], tasks[1].addresses["back"]).host == tasks[1].host


@pytest.mark.shoal_only
def test_a_full_subnet_is_named_and_tasks_go_on_when_there_is_room(cluster, manager):
    cluster.create_network("tiny", "--subnet 10.77.0.0/29")  # Five addresses, besides the gateway's.
    cluster.create_service("first", "--network tiny --replicas 2").wait_running(2)
    second = cluster.create_service("second", "--network tiny --replicas 3")
    second.wait_running(1)
    errors = manager.docker("service ps --no-trunc --format {{.Error}} second").stdout
    assert errors.count("network tiny (10.77.0.0/29) has no free address") == 2

    manager.docker("service rm first")
    tasks = second.wait_running(3)
    assert second.errors() == ""
    wait_until_equal(lambda: tasks[0].net.hosts_behind(second.vip("tiny")), {task.host for task in tasks},
                     "the tasks behind the VIP")


@pytest.mark.shoal_only
def test_the_ingress_network_is_replaced(boot):
    cluster = boot(2)
    cluster.form()
    manager, worker = cluster.nodes
    cluster.create_service("web", "--publish 8080:80", on=worker).wait_task()
    assert "depends on it" in manager.docker("network rm ingress", stdin="y\n", check=False).error

    manager.docker("service rm web")
    manager.docker("network rm ingress", stdin="y\n")
    assert swarm_networks(manager) == []
    assert "no ingress network" in manager.docker("service create -d --publish 80 web", check=False).error

    cluster.create_network("door", "--ingress --subnet 10.99.0.0/24 --opt com.docker.network.driver.mtu=1200")
    task = cluster.create_service("web", "--publish 8080:80", on=worker).wait_task()
    assert task.addresses["door"].startswith("10.99.0.")
    assert task.run("cat /sys/class/net/eth0/mtu").stdout == "1150"  # Less the header of VXLAN.
    for node in cluster.nodes:
        assert answer_from(cluster.client, node.address, 8080).host == task.host


def test_prune_takes_the_unused_networks_that_match(cluster, manager, worker):
    cluster.create_network("used")
    cluster.create_network("idle")
    cluster.create_network("spared", "--label keep")
    manager.docker("network create local")
    cluster.create_service("web", "--network used", on=worker).wait_task()

    assert {"idle", "local"} <= set(manager.docker("network prune --force --filter label!=keep").lines)
    assert worker.docker("network prune --force").stdout == ""
    assert swarm_networks(manager) == ["ingress", "spared", "used"]


@pytest.mark.shoal_only
def test_a_verbose_inspect_lists_the_tasks_of_all_nodes(cluster):
    cluster.create_network("back")
    web = cluster.create_service("web", "--network back --replicas 3")
    tasks = web.wait_running(3)

    for local in tasks:
        def shown():
            (network,) = local.node.docker("network inspect --verbose back").json
            service = network["Services"]["web"]
            assert (service["VIP"], list(network["Containers"])) == (web.vip("back"), [local.container_id])
            assert {peer["IP"] for peer in network["Peers"]} == {node.address for node in cluster.nodes}
            return {(task["Name"], task["EndpointIP"], task["Info"]["Host IP"]) for task in service["Tasks"]}

        wait_until_equal(shown, {(f"web.{task.json['Slot']}.{task.id}", task.addresses["back"], task.node.address)
                                 for task in tasks}, f"the tasks that {local.node} shows")
