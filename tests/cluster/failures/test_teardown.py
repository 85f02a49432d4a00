"""Removal goes on until it is seen to hold, and one container that will not go holds up nothing else."""

import pytest

from lab import churn, wait_until, wait_until_equal
from lab.engine_proxy import Mishap, is_removal

pytestmark = pytest.mark.shoal_only


@pytest.fixture
def proxied(boot):
    cluster = boot(1)
    proxy = cluster.manager.use_engine_proxy()
    cluster.form()
    return cluster, proxy


def test_a_stuck_container_holds_up_nothing_else_and_the_doctor_names_it(proxied):
    cluster, proxy = proxied
    node = cluster.manager
    cluster.deploy("churn", churn.STACK)
    stuck, *_ = cluster.service("churn_stubborn").wait_running(4)
    proxy.rule = lambda *call: Mishap.HANGS if is_removal(*call) and stuck.container_id in call[1] else Mishap.NONE

    node.docker("stack rm churn")
    cluster.deploy("churn", churn.STACK)
    fresh = cluster.service("churn_stubborn").wait_running(4)
    assert stuck.addresses["churn_small"] not in {task.addresses["churn_small"] for task in fresh}
    node.docker("stack rm churn")
    wait_until_equal(lambda: [container["Id"] for container in node.engine.containers()], [stuck.container_id],
                     "the containers that are left")

    (finding,) = wait_until(lambda: node.doctor("--json", check=False).json["Findings"], "a finding")
    assert stuck.id in finding["Subject"] and "stopping its container" in finding["Cause"] and finding["Remedy"]
    proxy.heal()
    churn.wait_until_nothing_is_left(cluster)


def test_a_container_that_cannot_be_stopped_is_killed_and_failed_removals_are_retried(proxied):
    cluster, proxy = proxied
    node = cluster.manager
    cluster.deploy("churn", churn.STACK)
    cluster.service("churn_stubborn").wait_running(4)
    proxy.rule = lambda method, path: Mishap.FAILS if method == "DELETE" or path.endswith("/stop") else Mishap.NONE

    node.docker("stack rm churn")
    wait_until_equal(lambda: [container["State"] for container in node.engine.containers()], ["exited"] * 4,
                     "the containers' states")

    def stuck():
        findings = node.doctor("--json", check=False).json["Findings"]
        return sorted(finding["Subject"].split()[0] for finding in findings if "resource busy" in finding["Cause"])

    wait_until_equal(stuck, ["container", "network"], "what the doctor finds")
    wait_until(lambda: " and 3 more\n" in node.doctor(check=False).stdout, "the doctor to count the containers")
    proxy.heal()
    churn.wait_until_nothing_is_left(cluster)


def test_the_engine_keeps_no_network_for_ingress_once_its_tasks_are_gone(cluster, manager, worker):
    cluster.create_service("web", "--publish 8080:80", on=worker).wait_task()
    manager.docker("service rm web")
    wait_until_equal(lambda: worker.engine.api.get("/networks", filters={"driver": ["shoal"]}), [], "our networks")
