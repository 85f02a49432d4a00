"""Each mistake gets an error that names the cause and the remedy, and changes nothing."""

import re
import socket

import pytest

from lab import WHOAMI, Flavour


def is_remedied(error, remedy, node):
    """Swarm names only the cause."""
    return remedy in error or node.flavour is Flavour.SWARM


def everything(manager):
    """What the cluster holds."""
    services = {service["ID"]: service["Spec"] for service in manager.api.get("/services")}
    networks = {network["Id"] for network in manager.api.get("/networks", filters={"scope": ["swarm"]})}
    return services, networks, {node["ID"] for node in manager.api.get("/nodes")}


@pytest.mark.shoal_only
@pytest.mark.parametrize("path", ["/services/create", "/networks/create"])
@pytest.mark.parametrize("body", [b'{"Name": "web", "Driver": "overlay"', b"Name=web", b"\xff\xfe"])
def test_malformed_json(manager, path, body):
    before = everything(manager)
    response = manager.api.request("POST", path, body)
    assert (response.status, response.headers["Content-Type"]) == (400, "application/json")
    assert "JSON" in response.message
    assert everything(manager) == before


@pytest.mark.shoal_only
def test_a_field_of_the_wrong_type(manager):
    spec = {"TaskTemplate": {"ContainerSpec": {"Image": WHOAMI}}, "Mode": {"Replicated": {"Replicas": "three"}}}
    response = manager.api.request("POST", "/services/create", spec)
    assert response.status == 400
    assert "Replicas" in response.message
    assert manager.api.get("/services") == []


def with_another_last_digit(text):
    return text[:-1] + ("1" if text.endswith("0") else "0")


@pytest.mark.parametrize("template", [
    "nonsense",
    "SWMTKN-1-{digest}-{wrong_secret}",
    pytest.param("SWMTKN-1-{wrong_digest}-{secret}", marks=pytest.mark.shoal_only),
])
def test_a_wrong_token(boot, template):
    cluster = boot(2)
    manager, newcomer = cluster.nodes
    cluster.form(workers=[])
    _, _, digest, secret = manager.api.get("/swarm")["JoinTokens"]["Worker"].split("-")
    token = template.format(digest=digest, wrong_digest=with_another_last_digit(digest),
                            secret=secret, wrong_secret=with_another_last_digit(secret))

    error = cluster.join(newcomer, token, check=False).error
    assert "token" in error and is_remedied(error, "docker swarm join-token", newcomer)
    assert newcomer.id == ""
    assert list(cluster.node_states()) == [manager.id]

    cluster.join(newcomer)
    cluster.wait_ready()


@pytest.mark.shoal_only
def test_an_external_ca(node):
    assert "external CAs" in node.docker("swarm init --external-ca protocol=cfssl,url=https://ca.example",
                                         check=False).error
    assert node.id == ""


def test_a_second_init(manager):
    before = manager.api.get("/swarm")["ID"]
    response = manager.api.request("POST", "/swarm/init", {"ListenAddr": "0.0.0.0:2377"})
    assert response.status == 503
    assert "swarm leave" in response.message
    assert manager.api.get("/swarm")["ID"] == before


@pytest.mark.shoal_only
def test_an_engine_that_is_down(node):
    node.engine.stop()
    for command in ("ps", "swarm init"):
        assert re.search("Docker engine.*start it", node.docker(command, check=False).error)

    node.engine.start()
    assert node.swarm_info["LocalNodeState"] == "inactive"
    node.docker("swarm init")


@pytest.mark.shoal_only
def test_an_engine_that_is_in_swarm_mode(boot):
    cluster = boot(2)
    cluster.form(workers=[])
    (node,) = cluster.workers
    node.engine.docker("swarm init")
    assert "swarm leave" in node.docker("swarm init", check=False).error
    assert "swarm leave" in cluster.join(node, check=False).error
    assert list(cluster.node_states()) == [cluster.manager.id]

    node.engine.docker("swarm leave --force")
    cluster.join(node)
    cluster.wait_ready()


def test_a_control_port_that_is_taken(node):
    with node.net.entered(), socket.create_server(("", 2377)):
        error = node.docker("swarm init", check=False).error
    assert "2377" in error and "already in use" in error and is_remedied(error, "--listen-addr", node)
    assert node.id == ""
    node.docker("swarm init")


def test_a_port_that_another_service_publishes(cluster, manager):
    cluster.create_service("first", "--publish 8080:80").wait_task()
    before = everything(manager)
    error = manager.docker(f"service create --detach --name second --publish 8080:80 {WHOAMI}", check=False).error
    assert "8080" in error and "already in use" in error and "first" in error
    assert everything(manager) == before


def test_a_name_that_is_taken(cluster, manager):
    cluster.create_network("back")
    cluster.create_service("web", "--replicas 0")
    before = everything(manager)
    assert "already exists" in manager.docker(f"service create --detach --name web {WHOAMI}", check=False).error
    assert "already exists" in manager.docker("network create --driver overlay back", check=False).error
    assert everything(manager) == before


@pytest.mark.shoal_only
def test_a_daemon_without_root(boot):
    node = boot(0).add_node()
    node.power_on()
    # Anyone may run this program and write to this folder, wherever the checkout is.
    node.run("sh -ec", 'touch /run/program; mount --bind "$0" /run/program; mkdir -m 777 /run/open', node.daemon.binary)

    result = node.run("setpriv --reuid nobody --regid nogroup --clear-groups /run/program daemon",
                      "--data-dir", "/run/open/data", "--socket", "/run/open/shoal.sock", check=False)
    assert "root" in result.error and "sudo" in result.error
    assert "Sanitizer" not in result.error
    assert node.run("ls /run/open").lines == []
