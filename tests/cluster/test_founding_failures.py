"""The failures of Swarm mode that Shoal was founded to make impossible."""

import random

import pytest

from lab import TRAEFIK, WHOAMI, Client, Mesh, churn, wait_until_equal

pytestmark = pytest.mark.shoal_only

PROXIED_SITES = f"""
version: "3.8"
services:
  traefik:
    image: {TRAEFIK}
    command:
      - --api.insecure=true
      - --entrypoints.web.address=:80
      - --providers.swarm.exposedByDefault=false
      - --providers.swarm.refreshSeconds=1
      - --providers.providersThrottleDuration=100ms
      - --global.checkNewVersion=false
    ports: ["80:80", "8080:8080"]
    volumes: ["/var/run/docker.sock:/var/run/docker.sock:ro"]
    deploy:
      placement: {{constraints: [node.role == manager]}}
  site:
    image: {WHOAMI}
    deploy:
      placement: {{constraints: [node.hostname == n2]}}
      labels:
        traefik.enable: "true"
        traefik.http.routers.site.rule: PathPrefix(`/`)
        traefik.http.services.site.loadbalancer.server.port: 80
  nginx:
    image: {WHOAMI}
    deploy:
      placement: {{constraints: [node.hostname == n3]}}
      labels:
        traefik.enable: "true"
        traefik.http.routers.nginx.rule: PathPrefix(`/nginx`)
        traefik.http.services.nginx.loadbalancer.server.port: 80
"""


def seen_through(client, node):
    """Who answers each path on port 80, and which routes Traefik's API on port 8080 knows."""
    routers = client.net.get(node.address, 8080, "/api/http/routers")
    return {
        "/": client.net.ask(node.address, 80, "/").host,
        "/nginx": client.net.ask(node.address, 80, "/nginx").host,
        "routers": {router["name"] for router in routers.json if router["provider"] == "swarm"},
    }


@pytest.mark.needs(Client.TRAEFIK)
def test_founding_failure_1_stale_ports(cluster, manager):
    """In Swarm, a node keeps the load balancer of a removed stack, and stops answering after the next deploy."""
    cluster.load_image(TRAEFIK, [manager])

    for redeploys in range(4):
        if redeploys:
            manager.docker("stack rm web")
        cluster.deploy("web", PROXIED_SITES)

        traefik, site, nginx = [cluster.service(f"web_{name}").wait_task() for name in ("traefik", "site", "nginx")]
        assert [traefik.node, site.node, nginx.node] == cluster.nodes
        expected = {"/": site.host, "/nginx": nginx.host, "routers": {"site@swarm", "nginx@swarm"}}
        for node in cluster.nodes:
            wait_until_equal(lambda: seen_through(cluster.client, node), expected,
                             f"the answers through {node} after {redeploys} redeploys")

        # The old stack's teardown ends in its own time, and must not take the new one's ports with it.
        wait_until_equal(lambda: len(cluster.task_containers()), 3, "the number of containers")
        assert [seen_through(cluster.client, node) for node in cluster.nodes] == [expected] * 3


def test_founding_failure_2_stuck_teardown(boot):
    """In Swarm, containers and the network stay behind, and the next deploy ends in "Pool overlaps"."""
    cluster = boot(3)
    cluster.form()
    churn.churn(cluster, 20, [], random.Random(2))
    churn.wait_until_nothing_is_left(cluster)


def test_founding_failure_2_stuck_teardown_under_faults(boot):
    cluster = boot(3)
    for node in cluster.nodes:
        node.use_engine_proxy()
    cluster.form()
    churn.churn(cluster, 20, churn.FAULTS, random.Random(2))
    churn.wait_until_nothing_is_left(cluster)

    cluster.deploy("churn", churn.STACK)
    cluster.service("churn_stubborn").wait_running(4)


def test_founding_failure_3_floating_addresses(boot):
    """In Swarm, the worker gives its private address, and nothing crosses the overlay. Here both have the same one."""
    cluster = boot(0)
    first, second = [cluster.add_node(cluster.add_site(), floating=True) for _ in range(2)]
    cluster.boot(cluster.nodes)
    cluster.form()

    mesh = Mesh(cluster)
    mesh.wait()
    mesh.check_names()
    mesh.check_bulk()
    for node in cluster.nodes:
        peers = node.docker("network inspect ingress").json[0]["Peers"]
        assert {peer["Name"]: peer["IP"] for peer in peers} == {"n1": first.public_address, "n2": second.public_address}
    first.doctor()
