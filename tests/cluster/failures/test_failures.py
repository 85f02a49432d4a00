"""Dead nodes, hung engines, crash loops and full disks."""

import functools
import signal
import socket
import time
from datetime import datetime

import pytest

from lab import BUSYBOX, Load, wait_until, wait_until_equal

pytestmark = pytest.mark.shoal_only


@pytest.fixture
def spread(boot):
    """Three nodes of the test's own, each with a replica that has answered through every node."""
    cluster = boot(3)
    cluster.form()
    cluster.create_network("back")
    web = cluster.create_service("web", "--network back --publish 8080:80 --replicas 3")
    tasks = {task.node: task for task in web.wait_running(3)}
    for node in cluster.nodes:
        wait_until_equal(lambda: len(cluster.client.net.hosts_behind(node.address, 8080)), 3, "the backends")
    return cluster, web, tasks


@pytest.mark.parametrize("victim", [2, 0], ids=["a worker", "the manager"])
@pytest.mark.timed
def test_after_a_power_cut_traffic_and_tasks_move_in_time(spread, victim):
    cluster, web, tasks = spread
    dead = cluster.nodes[victim]
    alive = [node for node in cluster.nodes if node is not dead]
    witness = tasks[alive[0]]
    requests = [functools.partial(cluster.client.net.ask, node.address, 8080) for node in alive]
    requests.append(functools.partial(witness.net.ask, web.vip("back")))

    # A request that draws the dead node is given up quickly, so that the last such one is seen.
    with Load(functools.partial(request, timeout=0.5) for request in requests * 3) as load:
        cut_at = time.monotonic()
        dead.cut_power()
        wait_until_equal(lambda: witness.resolve("tasks.web") & set(tasks[dead].addresses.values()), set(), "its names")
        if dead is not cluster.manager:
            web.wait_running(3, replacing=[tasks[dead]])
            replaced_after = time.monotonic() - cut_at
            print(f"replaced after {replaced_after:.1f} s")
            assert replaced_after <= 10.5
        wait_until(lambda: time.monotonic() > cut_at + 4, "the load to outlast the limit")
    last_failure = max(failure.began for failure in load.failures) - cut_at
    print(f"the last request to fail began after {last_failure:.1f} s")
    assert last_failure <= 3


def test_a_node_that_returns_drops_its_replaced_tasks_before_it_is_heard(spread):
    cluster, web, tasks = spread
    manager, _, away = cluster.nodes
    zombie, listener = tasks[away], tasks[manager]
    with listener.net.entered():
        ear = socket.socket(type=socket.SOCK_DGRAM)
    with zombie.net.entered():
        mouth = socket.socket(type=socket.SOCK_DGRAM)

    def heard():
        try:
            return ear.recv(100, socket.MSG_DONTWAIT)
        except BlockingIOError:
            return None

    with ear, mouth, Load([functools.partial(mouth.sendto, b"boo", (listener.addresses["back"], 7))]) as load:
        ear.bind(("", 7))
        wait_until(heard, "the task to be heard")
        cluster.switch.cut_off(away)
        web.wait_running(3, replacing=[zombie])
        wait_until(lambda: not heard(), "the earlier datagrams to be read")

        # With its daemon held up, the node is back on the wire for a while, and still believes in its task.
        away.daemon.kill()
        cluster.switch.reconnect(away)
        wait_until(lambda: away.net.accepts(manager.address, 2377), "the node to be back on the wire")
        load.wait_for_more()
        away.daemon.start()
        cluster.wait_ready()
        assert not zombie.container()["State"]["Running"]
        expected = {task.host for task in web.running()}
        wait_until_equal(lambda: cluster.client.net.hosts_behind(away.address, 8080), expected, "the backends")
        assert not heard()


def test_a_node_whose_engine_hangs_keeps_its_tasks_and_gets_no_new_ones(spread):
    cluster, web, tasks = spread
    manager, _, hung = cluster.nodes
    hung.engine.send(signal.SIGSTOP)
    manager.docker("service scale --detach web=6")  # At once, so that one is assigned there before anyone knows.
    assert [task for task in web.wait_running(6) if task.node is hung] == [tasks[hung]]

    assert cluster.node_state(hung) == "unknown"
    findings = manager.doctor("--json", check=False).json["Findings"]
    assert {finding["Node"] for finding in findings if "engine hangs" in finding["Cause"]} == {hung.name}
    hung.engine.send(signal.SIGCONT)
    cluster.wait_ready()
    assert tasks[hung] in web.running()


def test_crash_loops_back_off_unless_a_delay_was_set(cluster):
    def pauses(service):
        times = sorted(datetime.fromisoformat(task["CreatedAt"]) for task in service.tasks())
        return [(later - earlier).total_seconds() for earlier, later in zip(times, times[1:])]

    crashing = cluster.create_service("crashing", image=BUSYBOX, command="false")
    steady = cluster.create_service("steady", "--restart-delay 2s", image=BUSYBOX, command="false")
    missing = cluster.create_service("missing", "--no-resolve-image", image="registry.example:5000/missing",
                                     on=cluster.manager)
    wait_until(lambda: "backing off for 20s after 3 crashes in a row" in crashing.errors(), "the third crash")
    assert pauses(crashing)[1] >= 5 and pauses(crashing)[2] >= 10
    assert len(steady.tasks()) >= 5 and "backing off" not in steady.errors()
    assert len(missing.tasks()) <= 4, "a task that is rejected before it starts waits too"


def test_a_full_disk_refuses_writes_clearly_and_loses_nothing(boot):
    def names():
        return sorted(secret["Spec"]["Name"] for secret in manager.api.get("/secrets"))

    def fill(node):
        assert "No space" in node.run("dd if=/dev/zero bs=4k", f"of={node.daemon.data_dir}/filler", check=False).error

    cluster = boot(2)
    manager, worker = cluster.nodes
    for node in cluster.nodes:
        node.daemon.stop()
        node.run("mount --types tmpfs --options size=4m disk", node.daemon.data_dir)
        node.daemon.start()
    cluster.form()
    cluster.create_network("back")
    web = cluster.create_service("web", "--network back --publish 8080:80", on=worker)
    web.wait_task()

    # A worker does not need its disk to run tasks, or to give them current names.
    fill(worker)
    manager.docker("service scale --detach web=2")
    tasks = web.wait_running(2)
    wait_until_equal(lambda: tasks[0].resolve("tasks.web"), {task.addresses["back"] for task in tasks}, "tasks.web")
    wait_until(lambda: "No space left" in manager.doctor(check=False).stdout, "the doctor to say so")

    manager.docker("secret create before -", stdin="1")
    fill(manager)
    refusal = manager.docker("secret create during -", stdin="2" * 100_000, check=False).error
    assert "was not made" in refusal and "free some space" in refusal
    manager.daemon.kill()
    manager.daemon.start()
    wait_until_equal(names, ["before"], "the secrets")
    assert cluster.client.net.hosts_behind(manager.address, 8080) == {task.host for task in tasks}

    for node in cluster.nodes:
        node.run("rm", node.daemon.data_dir / "filler")
    manager.docker("secret create after -", stdin="3")
    assert names() == ["after", "before"] and web.running() == tasks
    wait_until(manager.doctor, "the doctor to find nothing")
