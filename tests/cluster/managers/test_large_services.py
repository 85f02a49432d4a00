"""A service with more tasks than one commit holds."""

import time

import pytest

from lab import wait_until, wait_until_equal

pytestmark = pytest.mark.shoal_only

REPLICAS = 4500


def test_thousands_of_tasks_are_made_in_steps_and_a_lost_node_rewrites_none(boot):
    def tasks():
        return follower.api.get("/tasks", filters={"service": [service_id]})

    def all_tasks():
        listed = tasks()
        are_tried = all(task["Status"].get("Err") and task["DesiredState"] == "running" for task in listed)
        return listed if len(listed) == REPLICAS and are_tried else None

    def reason():
        return follower.api.get(f"/tasks/{before[-1]['ID']}")["Status"].get("Err")

    def versions(listed):
        return {task["ID"]: (task["Version"]["Index"], task["UpdatedAt"]) for task in listed}

    cluster = boot(3)
    cluster.form_with_managers(2)
    roles = cluster.manager.managers()
    follower = next(node for node in cluster.nodes if roles.get(node.name) == "reachable")
    worker = cluster.nodes[2]
    big = cluster.create_service("big", f"--replicas {REPLICAS} --constraint node.labels.disk==ssd")
    service_id = big.inspect()["ID"]
    cluster.create_service("small", on=follower).wait_task()
    before = wait_until(all_tasks, "all tasks to be made and tried")
    assert len({task["CreatedAt"] for task in before}) > 1
    wait_until_equal(reason, "no suitable node (scheduling constraints not satisfied on 3 nodes)", "the reason")
    service = big.inspect()

    lost_at = time.time()
    worker.cut_power()
    reworded = "no suitable node (scheduling constraints not satisfied on 2 nodes; 1 node not available for new tasks)"
    wait_until_equal(reason, reworded, "the reason")
    after = tasks()
    assert {task["Status"]["Err"] for task in after} == {reworded}
    assert versions(after) == versions(before)
    assert big.inspect() == service
    assert follower.docker(f"events --since {lost_at} --until {time.time()} --filter type=service").lines == []
    assert reworded in follower.docker(f"service ps --no-trunc --filter id={before[0]['ID']} big").stdout
    findings = follower.doctor("--json", check=False).json["Findings"]
    (finding,) = [finding for finding in findings if finding["Subject"].startswith("task big.")]
    assert finding["Subject"].endswith(f" and {REPLICAS - 1} more")
    assert "scheduling constraints not satisfied on 2 nodes" in finding["Cause"]

    follower.docker("service rm big small")
    wait_until_equal(lambda: len(follower.api.get("/tasks")), 0, "the number of tasks")
