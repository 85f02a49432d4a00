"""Where the cluster's networks meet the engine's containers, networks and volumes."""

import socket

import pytest

from lab import BUSYBOX, Client

pytestmark = pytest.mark.shoal_only


def test_a_worker_shows_a_tasks_network_as_the_clusters(cluster, manager, worker):
    cluster.create_network("back")
    task = cluster.create_service("web", "--network back", on=worker).wait_task()
    network_id = manager.api.get("/networks/back")["Id"]
    (backing,) = task.container()["NetworkSettings"]["Networks"].values()

    shown = worker.api.get(f"/containers/{task.container_id}/json")
    assert shown["HostConfig"]["NetworkMode"] == "back"
    assert shown["NetworkSettings"]["Networks"]["back"]["NetworkID"] == network_id
    for reference in ("back", network_id):
        assert worker.docker(f"ps --filter network={reference} --format '{{{{.Networks}}}}'").lines == ["back"]
    assert worker.docker("network ls --format '{{.Name}}'").lines == ["back", "bridge", "host", "ingress", "none"]

    for reference in ("back", network_id, backing["NetworkID"]):
        network = worker.api.get(f"/networks/{reference}", verbose=True)
        assert (network["Id"], network["Scope"], network["Driver"]) == (network_id, "swarm", "overlay")
        assert list(network["Containers"]) == [task.container_id]
        assert network["Peers"] == [{"Name": worker.name, "IP": worker.address}]
        assert network["Services"]["web"]["VIP"] == cluster.service("web").vip("back")


@pytest.mark.needs(Client.DOCKER_29)
def test_a_client_that_parses_addresses_strictly_reads_everything(cluster, manager):
    cluster.create_network("back")
    task = cluster.create_service("web", "--network back --publish 80", on=manager).wait_task()
    cluster.create_service("near", "--network back --endpoint-mode dnsrr", on=manager).wait_task()
    for command in ("network inspect --verbose back ingress", "network ls", "service inspect --pretty web near",
                    "service ps web near", "service ls", "node inspect --pretty self", "info", "version", "ps",
                    f"container inspect {task.container_id}"):
        assert manager.docker(command, client=Client.DOCKER_29).stdout


def test_prune_takes_only_what_nothing_uses(cluster, manager):
    for name, flags in [("used", ""), ("unused", ""), ("kept", "--label keep")]:
        cluster.create_network(name, flags)
    manager.docker("network create local")
    task = cluster.create_service("web", "--network used", on=manager).wait_task()

    assert manager.api.post("/networks/prune", filters={"until": ["1h"]}) == {"NetworksDeleted": None}
    assert manager.api.post("/networks/prune", filters={"label!": ["keep"]}) == {"NetworksDeleted": ["local", "unused"]}
    assert list(manager.api.get("/networks/used")["Containers"]) == [task.container_id]


def test_a_plain_container_is_refused_on_a_network_that_is_not_attachable(cluster, manager):
    cluster.create_network("closed")
    manager.docker(f"create --name plain {BUSYBOX}")
    for command in (f"run --network closed {BUSYBOX} true", "network connect closed plain"):
        assert "not manually attachable" in manager.docker(command, check=False).error


@pytest.mark.needs(Client.DOCKER_29)
def test_a_new_client_gets_its_networks_from_an_old_engine(manager):
    manager.docker("network create one")
    manager.docker("network create two")
    mac = "02:00:00:00:00:07"
    links = manager.docker(f"run --rm --network name=one,mac-address={mac} --network two {BUSYBOX} ip -o link",
                           client=Client.DOCKER_29).stdout
    assert "eth1" in links and mac in links
    assert "already exists" in manager.docker("network create one", client=Client.DOCKER_29, check=False).error


def test_a_cluster_volume_is_refused_by_name(manager):
    response = manager.api.request("POST", "/volumes/create", {"Name": "data", "ClusterVolumeSpec": {}})
    assert response.status == 501 and "CSI" in response.message
    assert manager.docker("volume ls --quiet").lines == []


def test_a_body_that_is_too_large_is_refused_before_it_is_sent(manager):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.settimeout(10)
        connection.connect(str(manager.api.socket_path))
        connection.sendall(b"POST /configs/create HTTP/1.1\r\nHost: docker\r\nContent-Length: 5000000\r\n\r\n")
        reply = connection.makefile("rb").read()
    assert reply.startswith(b"HTTP/1.1 413") and b"4 MiB" in reply


def test_the_cluster_can_be_managed_while_the_engine_is_down(boot):
    cluster = boot(1)
    cluster.form()
    manager = cluster.manager
    cluster.deploy("shop", f"{{version: '3.8', services: {{web: {{image: {BUSYBOX}, deploy: {{replicas: 0}}}}}}}}")
    manager.engine.stop()

    assert manager.api.request("GET", "/_ping").headers["Swarm"] == "active/manager"
    assert manager.docker("service ls --format '{{.Name}}'").lines == ["shop_web"]
    manager.docker("stack rm shop")
    assert manager.docker("network ls --filter scope=swarm --format '{{.Name}}'").lines == ["ingress"]
    for path in ("/info", "/version", "/networks", "/events", "/images/json"):
        response = manager.api.request("GET", path)
        assert response.status == 503 and "engine" in response.message
