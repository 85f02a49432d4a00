"""Placement by operating system. The workers' engines are for Linux, but are reported to be for Windows."""

import pytest

from lab import WHOAMI, wait_until_equal

pytestmark = pytest.mark.shoal_only

STACK = """
version: "3.8"
services:
  linux: {image: only-linux, deploy: {replicas: 3}}
  windows: {image: only-windows, deploy: {replicas: 3}}
"""


def test_services_settle_on_the_system_that_has_their_image(boot):
    cluster = boot(3)
    manager = cluster.manager
    manager.engine.docker(f"tag {WHOAMI} only-linux")
    for node in cluster.nodes[1:]:
        node.engine.docker(f"tag {WHOAMI} only-windows")
        node.use_engine_proxy().system = "windows"
        node.daemon.stop()
        node.daemon.start()
    cluster.form()
    wait_until_equal(lambda: sorted(node["Description"]["Platform"]["OS"] for node in manager.api.get("/nodes")),
                     ["linux", "windows", "windows"], "the nodes' systems")

    def places(service):
        return {task.node.name for task in service.wait_running(3, timeout=90)}

    cluster.deploy("mixed", STACK, "--resolve-image never")
    assert places(cluster.service("mixed_linux")) == {"n1"}
    assert places(cluster.service("mixed_windows")) == {"n2", "n3"}

    # Every node has this image, so only the platform that the service names keeps it off the others.
    manager.api.post("/services/create", {
        "Name": "named", "Mode": {"Replicated": {"Replicas": 3}},
        "TaskTemplate": {"ContainerSpec": {"Image": WHOAMI}, "Placement": {"Platforms": [{"OS": "linux"}]}}})
    assert places(cluster.service("named")) == {"n1"}
