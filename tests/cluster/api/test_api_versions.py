"""Old and new clients."""

import pytest

from lab import BUSYBOX, Client


def test_a_client_fixed_at_api_1_24_is_served(cluster, manager):
    cluster.create_network("back")
    task = cluster.create_service("web", "--network back").wait_task()

    # What Traefik asks, up to its version 3.6.0.
    assert "ApiVersion" in manager.api.get("/v1.24/version")
    (service,) = manager.api.get("/v1.24/services")
    (listed,) = manager.api.get("/v1.24/tasks", filters={"service": [service["ID"]], "desired-state": ["running"]})
    networks = manager.api.get("/v1.24/networks", filters={"scope": {"swarm": True}})
    assert listed["ID"] == task.id
    assert listed["NetworksAttachments"][0]["Network"]["ID"] in [network["Id"] for network in networks]

    assert manager.docker(f"run --rm {BUSYBOX} echo old", env={"DOCKER_API_VERSION": "1.24"}).stdout == "old"


@pytest.mark.needs(Client.DOCKER_29)
def test_a_client_newer_than_the_engine_is_served(manager):
    assert manager.docker(f"run --rm {BUSYBOX} echo new", client=Client.DOCKER_29).stdout == "new"
    assert len(manager.docker("node ls --quiet", client=Client.DOCKER_29).lines) == 3


@pytest.mark.parametrize("version, complaint", [("1.11", "too old"), ("1.99", "too new")])
def test_a_version_out_of_range_is_refused(manager, version, complaint):
    response = manager.api.request("GET", f"/v{version}/services")
    assert response.status == 400
    assert complaint.encode() in response.body


def test_ping_and_version_agree(manager):
    ping = manager.api.request("GET", "/_ping")
    assert (ping.status, ping.body) == (200, b"OK")
    assert ping.headers["Api-Version"] == manager.api.get("/version")["ApiVersion"]


@pytest.mark.shoal_only
def test_ping_tells_the_nodes_role(manager, worker):
    assert manager.api.request("HEAD", "/_ping").headers["Swarm"] == "active/manager"
    assert worker.api.request("HEAD", "/_ping").headers["Swarm"] == "active/worker"
