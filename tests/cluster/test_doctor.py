"""`shoal doctor`."""

import re
from itertools import permutations

import pytest

from lab import ROUTER, wait_until

pytestmark = pytest.mark.shoal_only


def findings(node):
    result = node.doctor("--json", check=False)
    assert (result.status != 0) == bool(result.json["Findings"])
    assert all(finding["Cause"] and finding["Remedy"] for finding in result.json["Findings"])
    return result.json["Findings"]


def causes(node, on):
    return "\n".join(finding["Cause"] for finding in findings(node) if finding["Node"] == on.name)


@pytest.fixture
def web(cluster, manager):
    cluster.create_network("back")
    manager.docker("secret create token -", stdin="hush")
    service = cluster.create_service("web", "--network back --publish 8080:80 --secret token --mode global")
    service.wait_running(3)
    return service


def test_a_sound_cluster_has_no_findings(cluster, manager, worker, web):
    worker.run("nft add table ip other; delete table ip other")  # So that the tables are really compared.
    title, *rows, verdict = filter(None, manager.doctor().lines)
    assert title.split() == "FROM TO PATH VIA ROUND TRIP MTU".split()
    for row, (source, target) in zip(rows, permutations(cluster.nodes, 2), strict=True):
        assert re.fullmatch(rf"{source} +{target} +direct +{target.address} +\d+\.\d ms +1500", row)
    assert verdict == "Examined n1, n2, n3. All is as it should be."

    own = worker.doctor("--json").json
    assert all(path.pop("RoundTrip") > 0 for path in own["Paths"])
    assert own == {"Nodes": ["n2"], "Findings": [], "Paths": [
        {"From": "n2", "To": peer.name, "Kind": "direct", "Via": peer.address, "MTU": 1500}
        for peer in cluster.nodes if peer is not worker]}


def test_a_stuck_task_is_named_with_its_cause_and_a_remedy(cluster, manager):
    stuck = cluster.create_service("stuck", "--constraint node.labels.disk==ssd")
    wait_until(stuck.errors, "a reason")
    result = manager.doctor(check=False)
    assert "found 1 problem" in result.error
    assert (f"\ntask stuck.1.{stuck.tasks()[0]['ID']}\n"
            "  cause:  no suitable node (scheduling constraints not satisfied on 3 nodes)\n"
            "  remedy: compare the service's placement") in result.stdout


@pytest.mark.parametrize("damage, cause", [
    (f"{ROUTER} nft flush set ip shoal members", "in the router, the nftables set members has been changed"),
    ("nft delete table ip shoal", "on the host, the nftables table `ip shoal` is missing"),
    (f"{ROUTER} ip route replace 10.99.0.1 dev up0", "route to 10.99.0.1/32 in table 254 should not be there"),
    ("ip link set shoal0 down", "the link shoal0 is missing or down"),
], ids=["set", "table", "route", "link"])
def test_a_difference_in_a_workers_kernel_is_seen_from_the_manager(manager, worker, web, damage, cause):
    def is_seen():
        worker.run(damage, check=False)  # Again each time, since it is soon repaired.
        return cause in causes(manager, on=worker)

    wait_until(is_seen, "the doctor to see the damage")
    wait_until(manager.doctor, "the doctor to find it repaired")


def test_a_daemon_that_is_down_is_a_finding_there_and_on_the_manager(manager, worker):
    worker.daemon.stop()
    assert [finding["Subject"] for finding in findings(worker)] == ["daemon"]
    assert causes(manager, on=worker)
    worker.daemon.start()
    wait_until(manager.doctor, "the doctor to find nothing")
