"""The failures of Swarm mode that Shoal was founded to make impossible."""

import random

import pytest

from support import proxied_sites
from lab import Client, Mesh, churn

pytestmark = pytest.mark.shoal_only


@pytest.mark.needs(Client.TRAEFIK)
def test_a_redeploy_leaves_no_stale_ports(cluster):
    """In Swarm, a node keeps the load balancer of a removed stack, and stops answering after the next deploy."""
    proxied_sites.check_redeploys(cluster, 3)


def test_teardown_finishes(boot):
    """In Swarm, containers and the network stay behind, and the next deploy ends in "Pool overlaps"."""
    cluster = boot(3)
    cluster.form()
    churn.churn(cluster, 20, [], random.Random(2))
    churn.wait_until_nothing_is_left(cluster)


def test_teardown_finishes_under_faults(boot):
    cluster = boot(3)
    for node in cluster.nodes:
        node.use_engine_proxy()
    cluster.form()
    churn.churn(cluster, 20, churn.FAULTS, random.Random(2))
    churn.wait_until_nothing_is_left(cluster)

    cluster.deploy("churn", churn.STACK)
    cluster.service("churn_stubborn").wait_running(4)


def test_overlays_work_behind_floating_addresses(boot):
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
