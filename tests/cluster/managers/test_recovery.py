"""Going on after the managers are lost: --force-new-cluster, backup and restore."""

import stat

import pytest

from lab import wait_until, wait_until_equal
from lab.managers import wait_for_leader

pytestmark = pytest.mark.shoal_only

SECRET = "open sesame"


def objects(node):
    listed = {path: node.api.get(path) for path in ("/services", "/secrets", "/configs")}
    swarm, network = node.api.get("/swarm"), node.api.get("/networks/back")
    return listed | {"/swarm": (swarm["ID"], swarm["Spec"], swarm["JoinTokens"]),
                     "/networks/back": (network["Id"], network["IPAM"])}


def fill(cluster, worker, network_flags=""):
    cluster.create_network("back", network_flags)
    cluster.manager.docker("secret create password -", stdin=SECRET)
    cluster.manager.docker("config create settings -", stdin="colour = blue")
    return cluster.create_service("web", "--network back --secret password --publish 8080:80", on=worker).wait_task()


def test_one_survivor_of_three_recovers_and_the_other_two_stay_shut_out(boot):
    cluster = boot(4)
    n1, n2, survivor = cluster.form_with_managers(3)
    worker = cluster.nodes[3]
    task = fill(cluster, worker)
    everywhere = cluster.create_service("everywhere", "--mode global")
    own = next(task for task in everywhere.wait_running(4) if task.node is survivor)
    before = objects(survivor)
    n1.cut_power()
    n2.cut_power()
    survivor.daemon.kill()
    survivor.daemon.start()  # So it has nothing but its disk to go by.

    assert "not a swarm manager" in worker.docker("swarm init --force-new-cluster", check=False).error
    assert "takes only addresses" in survivor.docker("swarm init --force-new-cluster --autolock", check=False).error
    survivor.docker("swarm init --force-new-cluster")
    cluster.manager = survivor
    assert survivor.managers() == {"n3": "leader"}
    assert objects(survivor) == before
    assert cluster.create_service("late", "--network back --secret password", on=worker).wait_task()
    assert cluster.service("web").running() == [task] and own in cluster.service("everywhere").running()

    # Together they have a quorum, of a cluster that is no more.
    for node in (n1, n2):
        node.boot()
    for node in (n1, n2):
        wait_until(lambda: "before the cluster was recovered" in node.swarm_info["Error"], f"{node} to be shut out")
        assert node.api.request("POST", "/configs/create", {"Name": "stale", "Data": "eA=="}).status == 503
        wait_until_equal(node.engine.containers, [], f"the containers of {node}")
    assert cluster.service("web").running() == [task]

    for node in (n1, n2):
        node.docker("swarm leave")
        survivor.docker(f"node rm {node}")
        cluster.join_as_manager(node)
    wait_for_leader([n1, n2, survivor])
    assert n1.api.get("/configs") == before["/configs"]


def test_a_backup_of_three_managers_restores_on_a_new_machine(boot):
    cluster = boot(5)
    n1, n2, n3, worker, fresh = cluster.nodes
    cluster.form([worker], init_flags="--autolock")
    for node in (n2, n3):
        cluster.join_as_manager(node)
    key = n1.docker("swarm unlock-key --quiet").stdout
    task = fill(cluster, worker)
    before = objects(n1)
    backup = cluster.folder / "cluster.backup"
    assert "no volume" in n2.shoal("backup", backup).stdout
    assert stat.S_IMODE(backup.stat().st_mode) == 0o600 and b"password" not in backup.read_bytes()
    for node in (n1, n2, n3):
        node.cut_power()

    assert "invalid key" in fresh.shoal("restore", backup, stdin="SWMKEY-1-" + "A" * 43, check=False).error
    assert "locked" in fresh.shoal("restore", backup, check=False).error
    assert fresh.swarm_info["LocalNodeState"] == "inactive"
    fresh.shoal("restore", backup, stdin=key)
    cluster.manager = fresh
    assert objects(fresh) == before and fresh.managers() == {"n5": "leader"}

    worker_id = worker.id
    wait_until(lambda: cluster.join(worker), "the worker to notice that its managers are gone, and follow")
    assert worker.id == worker_id
    late = cluster.create_service("late", "--network back --secret password", on=worker).wait_task()
    assert late.run("cat /run/secrets/password").stdout == SECRET
    assert cluster.service("web").running() == [task]
    assert cluster.client.net.ask(fresh.address, 8080).host == task.host

    fresh.daemon.stop()
    fresh.daemon.start()
    assert fresh.swarm_info["LocalNodeState"] == "locked"


def test_after_a_restore_no_address_is_given_out_while_a_forgotten_task_has_it(boot):
    cluster = boot(2)
    cluster.form()
    manager, worker = cluster.nodes
    manager.docker("node update --label-add role=edge n1")
    kept = fill(cluster, worker, "--subnet 10.9.0.0/29")  # Room for three more.
    cluster.create_service("late", "--network back --endpoint-mode dnsrr --replicas 0", on=manager)
    backup = cluster.folder / "cluster.backup"
    manager.shoal("backup", backup)
    flags = "--network back --endpoint-mode dnsrr --stop-signal CONT --stop-grace-period 1h"
    forgotten = cluster.create_service("forgotten", flags, on=worker).wait_task()

    for attempt in range(2):  # The second goes back behind the first.
        worker.daemon.stop()
        manager.docker("swarm leave --force")
        manager.shoal("restore", backup)
        assert manager.api.get("/nodes/n1")["Spec"]["Labels"] == {"role": "edge"}
        late = cluster.service("late")
        manager.docker("service scale --detach late=3")
        assert "node n2 has not reported the addresses" in wait_until(late.errors, "a reason")
        assert late.running() == []

        worker.daemon.start()
        if attempt == 0:
            addresses = {task.addresses["back"] for task in late.wait_running(2)}
            assert forgotten.container()["State"]["Running"] and forgotten.addresses["back"] not in addresses
            worker.engine.docker(f"kill {forgotten.container_id}")
        late.wait_running(3)
        assert cluster.service("web").running() == [kept]


def test_a_file_that_is_no_whole_backup_is_refused_before_anything_is_touched(boot):
    cluster = boot(2)
    cluster.form([])
    manager, fresh = cluster.nodes
    file = cluster.folder / "cluster.backup"
    assert "not a swarm manager" in fresh.shoal("backup", file, check=False).error
    assert "not a regular file" in manager.shoal("backup", cluster.folder, check=False).error
    manager.shoal("backup", file)
    whole = file.read_bytes()
    assert "already part of a swarm" in manager.shoal("restore", file, check=False).error

    files = set(fresh.daemon.data_dir.rglob("*"))
    flipped = whole[:-20] + bytes([whole[-20] ^ 1]) + whole[-19:]
    for content, cause in [(whole[:-1], "truncated"), (whole[:20], "truncated"), (flipped, "damaged"),
                           (b"", "not a backup"), (b"SQLite format 3\0", "not a backup"),
                           (whole.replace(b'"Format":1', b'"Format":9'), "upgrade Shoal")]:
        file.write_bytes(content)
        assert cause in fresh.shoal("restore", file, check=False).error
        assert cause in fresh.api.request("POST", "/shoal/restore", content).message
    assert fresh.swarm_info["LocalNodeState"] == "inactive" and set(fresh.daemon.data_dir.rglob("*")) == files


@pytest.mark.shoal_only
def test_a_worker_that_restores_the_cluster_takes_over_its_own_record(boot):
    cluster = boot(2)
    cluster.form()
    manager, worker = cluster.nodes
    worker_id, backup = worker.id, cluster.folder / "backup"
    before = cluster.create_service("web", "--publish 8080:80 --restart-delay 100ms", on=worker).wait_task()
    manager.shoal("backup", backup)
    manager.docker("swarm leave --force")
    worker.docker("swarm leave")
    worker.shoal("restore", backup, "--advertise-addr", worker.address)
    cluster.manager = worker
    assert worker.id == worker_id
    worker.docker(f"node rm {manager}")
    cluster.service("web").wait_task(replacing=before)
    cluster.join_as_manager(manager)
    wait_until(worker.doctor, "the doctor to find nothing")
