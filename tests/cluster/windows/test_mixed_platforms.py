"""Clusters of two systems. The workers' engines are for Linux, but are reported to be for Windows."""

import threading

import pytest

from lab import WHOAMI, wait_until, wait_until_equal
from lab.engine_proxy import Mishap

pytestmark = pytest.mark.shoal_only

STACK = """
version: "3.8"
services:
  linux: {image: only-linux, deploy: {replicas: 3}}
  windows: {image: only-windows, deploy: {replicas: 3}}
"""


def pose_as_windows(node):
    node.use_engine_proxy().system = "windows"
    node.daemon.stop()
    node.daemon.start()


def test_services_settle_on_the_system_that_has_their_image(boot):
    cluster = boot(3)
    manager = cluster.manager
    manager.engine.docker(f"tag {WHOAMI} only-linux")
    for node in cluster.nodes[1:]:
        node.engine.docker(f"tag {WHOAMI} only-windows")
        pose_as_windows(node)
    cluster.form()
    wait_until_equal(lambda: sorted(node["Description"]["Platform"]["OS"] for node in manager.api.get("/nodes")),
                     ["linux", "windows", "windows"], "the nodes' systems")

    def places(service):
        return {task.node.name for task in service.wait_running(3)}

    cluster.deploy("mixed", STACK, "--resolve-image never")
    assert places(cluster.service("mixed_linux")) == {"n1"}
    assert places(cluster.service("mixed_windows")) == {"n2", "n3"}

    # Every node has this image, so only the platform that the service names keeps it off the others.
    manager.api.post("/services/create", {
        "Name": "named", "Mode": {"Replicated": {"Replicas": 3}},
        "TaskTemplate": {"ContainerSpec": {"Image": WHOAMI}, "Placement": {"Platforms": [{"OS": "linux"}]}}})
    assert places(cluster.service("named")) == {"n1"}

    manager.api.post("/services/create", {
        "Name": "agent", "Mode": {"Global": {}}, "UpdateConfig": {"Parallelism": 1, "Monitor": 200_000_000},
        "TaskTemplate": {"ContainerSpec": {"Image": WHOAMI}, "Placement": {"Platforms": [{"OS": "linux"}]}}})
    agent = cluster.service("agent")
    agent.wait_task()
    agent.edit(lambda spec: spec["TaskTemplate"].update(ForceUpdate=1))
    wait_until_equal(lambda: agent.inspect().get("UpdateStatus", {}).get("State"), "completed", "the update")
    assert {task["NodeID"] for task in agent.tasks()} == {manager.id}


def test_a_windows_engine_is_given_one_start_at_a_time(boot):
    cluster = boot(2)
    worker = cluster.nodes[1]
    pose_as_windows(worker)
    cluster.form()
    starts, may_go_on = [], threading.Event()

    def hold_starts(method, path):
        if path.endswith("/start"):
            starts.append(path)
            may_go_on.wait(300)
        return Mishap.NONE

    worker.engine_proxy.rule = hold_starts
    web = cluster.create_service("web", "--replicas 2", on=worker)
    wait_until_equal(lambda: [task["Status"]["State"] for task in web.tasks()], ["starting"] * 2, "the tasks' states")
    wait_until(lambda: starts, "the first start")
    later = cluster.create_service("later", on=worker)
    wait_until(later.tasks, "a later task")
    wait_until(lambda: later.tasks()[0]["Status"]["State"] == "starting", "its container to be created")
    assert len(starts) == 1
    may_go_on.set()
    web.wait_running(2)
