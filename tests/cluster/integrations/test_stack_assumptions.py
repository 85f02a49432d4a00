"""What published stacks and the tools in them take for granted about Swarm."""

import contextlib

import pytest

from lab import OUTSIDE_NAME, Api, images, wait_until, wait_until_equal
from lab.name_server import NameServer


@pytest.mark.parametrize("network", ["--network back", ""], ids=["on an overlay", "on none"])
def test_host_gateway_reaches_the_node(cluster, worker, network):
    cluster.create_network("back")
    server = worker.spawn(images.whoami_program(), log="whoami")
    task = cluster.create_service("web", f"{network} --host host.docker.internal:host-gateway", on=worker).wait_task()
    answer = wait_until(lambda: task.run("timeout 2 wget -qO- http://host.docker.internal"), "the node to answer")
    assert answer.json["host"] == worker.name
    server.stop()


def test_a_task_may_be_its_own_name_server(cluster):
    cluster.create_network("back")
    db = cluster.create_service("db", "--network back")
    task = cluster.create_service("blocker", "--network back --dns 127.0.0.1").wait_task()
    with contextlib.closing(NameServer(task.net, "127.0.0.1", {"ads.example": "203.0.113.9"})):
        assert task.resolve("ads.example") == {"203.0.113.9"}
        assert task.resolve(OUTSIDE_NAME) == set()  # Only the node's name server knows it.
        db.wait_task()
        wait_until_equal(lambda: task.resolve("db"), {db.vip("back")}, "the address of db")


@pytest.mark.parametrize("folder", ["/var/run", "/run/"])
def test_a_mounted_run_folder_leads_to_the_cluster(cluster, manager, folder):
    task = cluster.create_service("ui", f"--mount type=bind,source={folder},target=/host,ro", on=manager).wait_task()
    assert len(Api(task.path("/host/docker.sock")).get("/nodes")) == 3


@pytest.mark.shoal_only
def test_a_run_folder_that_shares_its_mounts_leaves_the_nodes_own_socket_alone(cluster, manager):
    cluster.create_service("ui", "--mount type=bind,source=/var/run,target=/host,bind-propagation=rshared",
                           on=manager).wait_task()
    assert Api(manager.path("/run/docker.sock")).get("/info")["Swarm"]["LocalNodeState"] == "inactive"


@pytest.mark.shoal_only
def test_a_label_makes_clients_appear_to_be_on_the_tasks_network(cluster, worker):
    cluster.create_network("back", "--subnet 10.77.0.0/24")
    task = cluster.create_service("vpn", "--network back --publish 8080:80 --label shoal.publish.source=node",
                                  on=worker).wait_task()
    worker.run(f"nsenter --target {task.container()['State']['Pid']} --net ip route delete default")  # As a VPN does.

    for node in cluster.nodes:
        answer = wait_until(lambda: cluster.client.net.ask(node.address, 8080), f"{node} to answer")
        assert answer.host == task.host and answer.client.startswith("10.77.0.")


def test_the_questions_of_portainers_agent(cluster, manager):
    cluster.create_network("agents")
    network_id = manager.api.get("/networks/agents")["Id"]
    tasks = cluster.create_service("agent", """
        --mode global --network agents --mount type=bind,source=/var/run/docker.sock,target=/docker.sock""",
                                   ).wait_running(3)

    for task in tasks:
        api = Api(task.path("/docker.sock"))
        assert api.get("/info")["Swarm"]["NodeID"] == task.json["NodeID"]
        itself = api.get(f"/containers/{task.host}/json")
        (listed,) = api.get("/containers/json", filters={"network": ["agents"]})
        for container in (itself, listed):
            ((name, attachment),) = container["NetworkSettings"]["Networks"].items()
            assert (name, attachment["NetworkID"], attachment["IPAddress"]) == (
                "agents", network_id, task.addresses["agents"])

        network = api.get(f"/networks/{network_id}")
        assert (network["Name"], network["Scope"], network["Driver"], network["Ingress"]) == (
            "agents", "swarm", "overlay", False)
        assert [item["Name"] for item in api.get("/networks") if "agents" in item["Name"]] == ["agents"]
        peers = f"tasks.{itself['Config']['Labels']['com.docker.swarm.service.name']}"
        wait_until_equal(lambda: task.resolve(peers), {peer.addresses["agents"] for peer in tasks}, "the agents")
