"""A slot with a writable named volume keeps to the node that has its data."""

import time

import pytest

from lab import WHOAMI, wait_until, wait_until_equal

pytestmark = pytest.mark.shoal_only

DATABASE = f"""
version: "3.8"
services:
  db:
    image: {WHOAMI}
    volumes: ["data:/data"]
    deploy: {{restart_policy: {{delay: 100ms}}}}
volumes:
  data:
"""


def test_a_slot_finds_its_data_after_a_crash_an_update_and_a_redeploy(cluster, manager):
    cluster.deploy("shop", DATABASE)
    db = cluster.service("shop_db")
    task = db.wait_task()
    home = task.node
    task.run("sh -c", "echo rows > /data/table")
    cluster.create_service("crowd", "--replicas 3", on=home).wait_running(3)  # Any other node would now be preferred.

    def redeploy():
        manager.docker("stack rm shop")
        wait_until_equal(lambda: len(cluster.task_containers()), 3, "the number of containers")
        manager.daemon.kill()
        manager.daemon.start()
        cluster.deploy("shop", DATABASE)

    for change in [lambda: home.engine.docker(f"kill {task.container_id}"),
                   lambda: manager.docker("service update --detach --force shop_db"), redeploy]:
        change()
        task = db.wait_task(replacing=task)
        assert (task.node, task.run("cat /data/table").stdout) == (home, "rows")


def test_a_slot_waits_for_its_lost_node_as_long_as_its_label_says(boot):
    cluster = boot(2)
    cluster.form()
    manager, worker = cluster.nodes
    manager.docker(f"node update --availability pause {manager.name}")
    labels = {"default": "", "brief": "--label shoal.failover=5s", "never": "--label shoal.failover=never"}
    services = {name: cluster.create_service(name, f"--mount source={name},target=/data {label}")
                for name, label in labels.items()}
    services["reader"] = cluster.create_service("reader", "--mount source=shelf,target=/data,readonly")
    tasks = {name: service.wait_task() for name, service in services.items()}
    manager.docker(f"node update --availability active {manager.name}")

    worker.cut_power()
    assert services["reader"].wait_task(replacing=tasks["reader"]).node is manager
    lost_at = time.monotonic()
    assert "its data (volume default) is on node n2, which is down, so it waits 60s" in services["default"].errors()
    assert services["brief"].wait_task(replacing=tasks["brief"]).node is manager
    assert services["default"].running() == []
    assert services["default"].wait_running(1, timeout=75)[0].node is manager
    assert time.monotonic() - lost_at > 55

    assert "it has shoal.failover=never" in services["never"].errors()
    worker.boot()
    assert services["never"].wait_task(replacing=tasks["never"]).node is worker
    wait_until(manager.doctor, "the doctor to find nothing")


@pytest.mark.parametrize("label", ["shoal.failover=soon", "shoal.failover=60", "shoal.forward=-1s"])
def test_a_label_that_is_no_duration_is_refused(manager, label):
    refusal = manager.docker(f"service create --detach --label {label} {WHOAMI}", check=False).error
    assert "a duration such as 90s" in refusal
