"""What people do to a task's container behind the orchestrator's back."""

import pytest

from lab import wait_until, wait_until_equal

pytestmark = pytest.mark.shoal_only


def make_the_agent_look(cluster, node):
    """A daemon that starts looks at every container before it runs anything new."""
    node.daemon.stop()
    node.daemon.start()
    cluster.create_service("later", "--network back", on=node).wait_task()


def test_a_container_that_is_paused_or_renamed_stays_its_tasks(cluster, worker):
    cluster.create_network("back")
    web = cluster.create_service("web", "--network back --health-cmd true --health-interval 200ms", on=worker)
    task = web.wait_task()

    worker.docker(f"rename {task.container_id} mine")
    worker.docker("pause mine")
    make_the_agent_look(cluster, worker)
    worker.docker("unpause mine")
    assert cluster.service("later").wait_task().net.ask(web.vip("back")).host == task.host
    assert web.running() == [task]


def test_an_unhealthy_task_gets_no_traffic_while_it_is_slow_to_stop(cluster, manager, worker):
    flags = """--replicas 2 --publish 8080:80 --stop-signal SIGCONT --stop-grace-period 1m
               --health-cmd 'test ! -e /tmp/sick' --health-interval 200ms --health-retries 1"""
    sick, well = cluster.create_service("web", flags).wait_running(2)
    wait_until(lambda: sick.net.ask("127.0.0.1"), "the task to listen")

    sick.run("touch /tmp/sick")
    wait_until_equal(lambda: cluster.client.net.hosts_behind(manager.address, 8080), {well.host}, "the backends")
    assert sick.container()["State"]["Running"]
    manager.docker("service rm web")
    for node in cluster.nodes:
        for container in node.engine.containers():
            node.engine.api.request("DELETE", f"/containers/{container['Id']}", force=True)
