"""Starting, stopping and restarting the daemon."""

import pytest

from lab import BUSYBOX, wait_until, wait_until_equal

pytestmark = pytest.mark.shoal_only


@pytest.mark.parametrize("order", [("daemon", "engine"), ("engine", "daemon")], ids=" then ".join)
def test_the_daemon_starts_before_or_after_its_engine(boot, order):
    cluster = boot(0)
    node = cluster.add_node()
    node.power_on()
    for service in order:
        getattr(node, service).start()

    cluster.load_image(BUSYBOX)
    cluster.form()
    cluster.create_network("back")
    task = cluster.create_service("web", "--network back", image=BUSYBOX, command="httpd -f").wait_task()
    assert task.container()["State"]["Running"]


@pytest.mark.parametrize("ending", ["stop", "kill"])
def test_a_restart_of_every_daemon_keeps_the_state_and_the_containers(cluster, manager, ending):
    def identity():
        return manager.api.get("/swarm")["JoinTokens"], [node.id for node in cluster.nodes], web.inspect()["Spec"]

    cluster.create_network("back")
    web = cluster.create_service("web", "--network back --publish 8080:80 --replicas 3")
    tasks = web.wait_running(3)
    before = identity()
    started = [task.container()["State"]["StartedAt"] for task in tasks]

    for node in cluster.nodes:
        getattr(node.daemon, ending)()
    for node in cluster.nodes:
        node.daemon.start()
    cluster.wait_ready()
    wait_until_equal(identity, before, "the cluster's tokens, nodes and service")

    # A new task on each node shows that each daemon is back at work, and so has had its chance to do harm.
    manager.docker("service scale --detach web=6")
    after = web.wait_running(6)
    assert after[:3] == tasks
    assert [task.container()["State"]["StartedAt"] for task in tasks] == started
    wait_until_equal(lambda: tasks[0].resolve("tasks.web"), {task.addresses["back"] for task in after}, "tasks.web")
    for node in cluster.nodes:
        wait_until_equal(lambda: cluster.client.net.hosts_behind(node.address, 8080), {task.host for task in after},
                         f"the tasks behind {node}")


def test_a_task_that_died_while_its_daemon_was_down_is_replaced(cluster, worker):
    web = cluster.create_service("web", "--restart-delay 100ms", on=worker)
    first = web.wait_task()
    worker.daemon.stop()
    worker.engine.docker(f"kill {first.container_id}")
    worker.daemon.start()
    assert web.wait_task(replacing=first).node is worker


def test_the_daemon_carries_on_when_its_engine_restarts(cluster, worker):
    cluster.create_network("back")
    web = cluster.create_service("web", "--network back --publish 8080:80 --restart-delay 100ms", on=worker)
    first = web.wait_task()
    worker.engine.stop()
    worker.engine.start()
    second = web.wait_task(replacing=first)
    assert wait_until(lambda: cluster.client.net.ask(worker.address, 8080), "the port to answer").host == second.host
