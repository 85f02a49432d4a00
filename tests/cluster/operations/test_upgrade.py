"""A cluster that runs the last release is upgraded to this build, one node at a time."""

from functools import partial

import pytest

from lab import RELEASED_BINARY, WHOAMI, Load, wait_until, wait_until_equal
from lab.managers import wait_for_leader

pytestmark = pytest.mark.shoal_only

FILES = "--secret password --config settings"
READ_FILES = "cat /run/secrets/password /settings"


def start_times(tasks):
    return {task: (state["Running"], state["StartedAt"]) for task in tasks for state in [task.container()["State"]]}


def start_database(cluster, home):
    """Puts it on `home` without a constraint, so that only its volume can keep it there."""
    others = [node for node in cluster.nodes if node is not home]
    for node in others:
        cluster.manager.docker(f"node update --availability pause {node}")
    task = cluster.create_service("db", "--network back --mount source=rows,target=/rows").wait_task()
    for node in others:
        cluster.manager.docker(f"node update --availability active {node}")
    assert task.node is home
    task.run("sh -c 'echo kept >/rows/table'")
    return task


def check_writes(managers, name):
    """Each manager takes a write, and all of them read it back."""
    for writer in managers:
        writer.api.post("/configs/create", {"Name": f"{name}-{writer}", "Data": "eA=="})
        assert [reader.api.get(f"/configs/{name}-{writer}")["Spec"]["Data"] for reader in managers] == ["eA=="] * 3


def check_new_tasks(cluster, through, workers, server, name):
    """A service that is created and updated through that manager runs on both workers, and reaches an older task."""
    through.docker(f"service create --detach --name {name} --mode global --constraint node.role==worker "
                   f"--network back {FILES} {WHOAMI}")
    created = cluster.service(name).wait_running(len(workers))
    through.docker(f"service update --detach --force --update-parallelism 0 {name}")
    for task in cluster.service(name).wait_running(len(workers), replacing=created):
        assert task.run(READ_FILES).stdout == "hush, blue"
        wait_until_equal(lambda: task.run("wget -qO- http://db").json["host"], server.host, f"db, from {task.node}")
    through.docker(f"service rm {name}")


def test_a_released_cluster_upgrades_node_by_node_without_replacing_a_task(boot):
    cluster = boot(5, RELEASED_BINARY)
    managers = cluster.form_with_managers(3)
    early_worker, late_worker = workers = cluster.nodes[3:]
    cluster.create_network("back")
    cluster.manager.docker("secret create password -", stdin="hush, ")
    cluster.manager.docker("config create settings -", stdin="blue")
    database = start_database(cluster, late_worker)
    web = cluster.create_service("web", f"--mode global --network back --publish 8080:80 {FILES}")
    db, replicas = cluster.service("db"), web.wait_running(5)
    ways_in = [(cluster.client.net, node.address, 8080) for node in cluster.nodes]
    ways_in.append((database.net, web.vip("back"), 80))

    def wait_for_every_replica():
        for net, address, port in ways_in:
            wait_until_equal(lambda: net.hosts_behind(address, port), {task.host for task in replicas},
                             f"the tasks behind {address}")

    wait_for_every_replica()
    before = start_times([database, *replicas])

    # One worker goes first and one after the leader, so that each version's leader has workers of both.
    with Load(partial(net.ask, address, port, timeout=5) for net, address, port in ways_in) as load:
        early_worker.daemon.upgrade()
        for number in range(len(managers)):
            leader = wait_for_leader(managers)
            manager = min((node for node in managers if node.daemon.binary == RELEASED_BINARY),
                          key=lambda node: node is leader)
            manager.daemon.upgrade()
            wait_for_leader(managers)
            cluster.wait_ready()
            check_writes(managers, f"after-{number}")
            check_new_tasks(cluster, manager, workers, database, f"after-{number}")
        late_worker.daemon.upgrade()
        cluster.wait_ready()
        check_new_tasks(cluster, cluster.manager, workers, database, "after-all")
        wait_until(cluster.manager.doctor, "the doctor to find nothing")
        load.wait_for_more()

    assert load.failures == [], f"of {load.total} requests"
    assert (set(web.running()), db.running()) == (set(replicas), [database])
    assert (len(web.tasks()), len(db.tasks())) == (5, 1)
    assert start_times(before) == before
    wait_for_every_replica()
    assert {task.run(READ_FILES).stdout for task in replicas} == {"hush, blue"}
    wait_until_equal(lambda: database.resolve("tasks.web"), {task.addresses["back"] for task in replicas}, "tasks.web")

    # The release would have moved this slot to an empty volume.
    cluster.manager.docker(f"node update --availability drain {late_worker}")
    wait_until(lambda: f"node {late_worker}" in db.errors(), "the slot to say which node it waits for")
    wait_until(lambda: not database.container()["State"]["Running"], "the drained task to stop")
    assert db.running() == []
    cluster.manager.docker(f"node update --availability active {late_worker}")
    returned = db.wait_task(replacing=database)
    assert (returned.node, returned.run("cat /rows/table").stdout) == (late_worker, "kept")
