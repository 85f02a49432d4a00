"""A slot with a writable named volume keeps to the node that has its data."""

import re
import shutil

import pytest

from lab import BUSYBOX, WHOAMI, wait_until, wait_until_equal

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


def copies(manager, volume):
    listed = {entry["Name"]: entry["Copies"] for entry in manager.shoal("volume ls --json").json}
    return {copy["Node"]: (copy["State"], copy["Slots"]) for copy in listed.get(volume, [])}


def wait_for_error(service, text):
    wait_until(lambda: text in service.errors(), f"{service.name} to say '{text}'")


@pytest.mark.smoke
def test_a_new_service_finds_its_volume_and_leaves_it_only_when_released(cluster, manager, worker):
    worker.engine.docker(f"run --rm --network none --volume rows-1:/data {BUSYBOX} touch /data/table")
    wait_until_equal(lambda: copies(manager, "rows-1"), {worker.name: ("unused", [])}, "the volume's copies")
    cluster.create_service("crowd", on=worker).wait_task()
    store = cluster.create_service("store", "--mount source=rows-{{.Task.Slot}},target=/data")
    task = store.wait_task()
    assert (task.node, task.run("ls /data").stdout) == (worker, "table")
    assert "store.1 is not waiting" in manager.shoal("volume release store.1", check=False).error

    manager.docker(f"node update --availability drain {worker}")
    wait_for_error(store, f"its data (volume rows-1) is on node {worker}, which is drained")
    assert "store.1 starts on an empty volume" in manager.shoal("volume release store.1").stdout
    moved = store.wait_task(replacing=task)
    wait_until_equal(lambda: copies(manager, "rows-1"),
                     {worker.name: ("stray", []), moved.node.name: ("in use", ["store.1"])}, "the volume's copies")
    assert f"rows-1 {worker} local - stray" in [" ".join(line.split()) for line in manager.shoal("volume ls").lines]
    assert f"its data in volume rows-1 stays behind on node {worker}" in manager.daemon.log.read_text()
    manager.docker(f"node update --availability active {worker}")

    findings = manager.doctor("--json", check=False).json["Findings"]
    (finding,) = [each for each in findings if "rows-1" in each["Subject"]]
    assert finding["Node"] == worker.name
    manager.shoal(re.search("`shoal (.*?)` on a manager", finding["Remedy"])[1])
    wait_until(manager.doctor, "the doctor to find nothing")


@pytest.mark.core
@pytest.mark.parametrize("removal", ["volume rm shop_data", "volume prune --force"])
def test_a_stack_starts_afresh_once_its_volume_has_been_removed(cluster, manager, removal):
    cluster.deploy("shop", DATABASE)
    task = cluster.service("shop_db").wait_task()
    task.run("touch /data/table")
    manager.docker("stack rm shop")
    wait_until_equal(cluster.task_containers, [], "the containers")
    wait_until_equal(lambda: copies(manager, "shop_data"), {task.node.name: ("kept", ["shop_db.1"])}, "its copies")

    def is_removed():  # The engine lets go of a volume a moment after its container has left the list.
        task.node.engine.docker(removal, check=False)
        return not task.node.engine.api.get("/volumes")["Volumes"]

    wait_until(is_removed, "the engine to remove the volume")

    cluster.deploy("shop", DATABASE)
    assert cluster.service("shop_db").wait_task().run("ls /data").stdout == ""


def test_a_writer_does_not_take_the_empty_copy_that_a_reader_has_caused(cluster, manager):
    home, other = cluster.workers
    home.engine.docker(f"run --rm --network none --volume ledger:/data {BUSYBOX} touch /data/table")
    cluster.create_service("backup", "--mount source=ledger,target=/data,readonly", on=other).wait_task()
    wait_until_equal(lambda: set(copies(manager, "ledger")), {home.name, other.name}, "the nodes with a copy")
    db = cluster.create_service("db", "--mount source=ledger,target=/data --stop-grace-period 0s")
    wait_until(lambda: all(node.name in db.errors() for node in cluster.workers), "db to wait and name both nodes")

    manager.docker(f"service update --detach --constraint-add node.id=={home.id} db")
    first = db.wait_task()
    manager.docker(f"service update --detach --constraint-rm node.id=={home.id} db")
    manager.docker("service update --detach --mount-add source=legder,target=/data db")
    mistyped = db.wait_task(replacing=first)
    manager.docker("service rollback --detach db")
    restored = db.wait_task(replacing=mistyped)
    assert (restored.node, restored.run("ls /data").stdout) == (home, "table")


def test_a_reader_does_not_create_the_volume_that_a_writer_waits_for(boot):
    cluster = boot(2)
    cluster.form()
    manager, worker = cluster.nodes
    mount = "--restart-delay 100ms --mount source=rows,target=/data"
    db = cluster.create_service("db", mount, on=worker)
    first = db.wait_task()
    first.run("touch /data/table")
    backup = cluster.create_service("backup", f"--mode global {mount},readonly", on=worker)
    reader = backup.wait_task()
    wait_until(lambda: worker.name in copies(manager, "rows"), "the volume to be listed")

    def expect_both_to_wait(cause):
        wait_for_error(db, cause)
        wait_for_error(backup, f"an empty volume rows on node {worker}, where db.1 waits for its data")
        assert not worker.engine.api.get("/volumes")["Volumes"]

    volumes, elsewhere = worker.folder / "docker/volumes", worker.folder / "docker/unmounted"
    worker.engine.stop()
    volumes.rename(elsewhere)
    worker.engine.start()
    expect_both_to_wait("whose engine no longer has it")
    worker.engine.stop()
    shutil.rmtree(volumes)
    elsewhere.rename(volumes)
    worker.engine.start()
    assert db.wait_task(replacing=first).run("ls /data").stdout == "table"
    assert backup.wait_task(replacing=reader).run("ls /data").stdout == "table"

    worker.docker("swarm leave")
    manager.docker(f"node rm --force {worker}")
    wait_until(lambda: worker.engine.docker("volume rm rows"), "the engine to remove the volume")
    cluster.join(worker)
    expect_both_to_wait("the new node of that name lacks the volume")


def test_a_release_that_a_rollback_leaves_unused_ends(cluster, manager):
    db = cluster.create_service("db", "--mount source=accounts,target=/data")
    task = db.wait_task()
    manager.docker("service update --detach --constraint-add node.hostname==mistyped db")
    wait_for_error(db, "the service's placement rules out")
    manager.shoal("volume release db.1")
    manager.docker("service rollback --detach db")
    manager.docker(f"node update --availability drain {task.node}")
    wait_for_error(db, f"is on node {task.node}, which is drained")


def test_a_reader_in_the_same_stack_sees_what_the_writer_writes(cluster):
    reader = f"""  backup: {{image: {WHOAMI}, volumes: ["data:/data:ro"]}}\n"""
    cluster.deploy("books", DATABASE.replace("services:\n", "services:\n" + reader))
    cluster.service("books_db").wait_task().run("touch /data/table")
    assert cluster.service("books_backup").wait_task().run("ls /data").stdout == "table"


def test_a_task_does_not_mount_a_volume_that_has_other_options(cluster, worker):
    worker.engine.docker("volume create scratch")
    mount = "source=scratch,target=/data,volume-opt=type=tmpfs,volume-opt=device=tmpfs"
    service = cluster.create_service("picky", f"--restart-delay 500ms --mount {mount}", on=worker)
    wait_for_error(service, "volume scratch exists on this node with other driver options (device, type)")
    worker.engine.docker("volume rm scratch")
    assert "tmpfs /data" in service.wait_task().run("cat /proc/mounts").stdout


def test_a_deploy_warns_of_two_writers(cluster):
    stack = DATABASE.replace("deploy: {", "deploy: {update_config: {order: start-first}, ")
    cluster.deploy("shop", DATABASE)
    assert "write to volume shop_data at the same time" in cluster.deploy("shop", stack).stderr


@pytest.mark.parametrize("label", ["shoal.failover=soon", "shoal.failover=60", "shoal.forward=-1s"])
def test_a_label_that_is_no_duration_is_refused(manager, label):
    refusal = manager.docker(f"service create --detach --label {label} {WHOAMI}", check=False).error
    assert "a duration such as 90s" in refusal


@pytest.mark.parametrize("label, cause", [("Shoal.failover=never", "as shoal.failover"),
                                          ("shoal.failover=never", "would have no effect")])
def test_a_label_that_would_be_ignored_is_refused(manager, label, cause):
    assert cause in manager.docker(f"service create --detach --label {label} {WHOAMI}", check=False).error


def test_a_drain_moves_a_cache_that_has_a_failover_delay(cluster, manager):
    cache = cluster.create_service("cache", "--mount source=cache,target=/data --label shoal.failover=1h")
    task = cache.wait_task()
    manager.docker(f"node update --availability drain {task.node}")
    assert cache.wait_task(replacing=task).node is not task.node


def test_a_writable_bind_mount_prefers_its_last_node_but_does_not_wait_for_it(cluster, manager):
    files = cluster.create_service("files", "--mount type=bind,source=/tmp,target=/data")
    task = files.wait_task()
    home = task.node
    cluster.create_service("crowd", "--replicas 2", on=home).wait_running(2)  # Any other node would now be preferred.
    manager.docker("service update --detach --force files")
    task = files.wait_task(replacing=task)
    assert task.node is home

    manager.docker(f"node update --availability drain {home}")
    assert files.wait_task(replacing=task).node is not home
