"""Real PostgreSQL keeps its rows through maintenance and outages, under default settings."""

import time

import pytest

from lab import POSTGRES, volume_plugin, wait_until, wait_until_equal

pytestmark = [pytest.mark.shoal_only, pytest.mark.timeout(600)]


class Database:
    """One replica with a named volume. It adds a row after each step, and must always have them all."""

    def __init__(self, cluster, node):
        self.cluster = cluster
        self.node = node
        self.rows = 0
        cluster.load_image(POSTGRES)
        cluster.create_service("db", "--mount source=rows,target=/var/lib/postgresql/data", image=POSTGRES, on=node)
        self.task = self.service.wait_task()
        self.sql("create table steps (step serial)")
        cluster.manager.docker(f"service update --detach --constraint-rm node.hostname=={node} db")

    @property
    def service(self):
        return self.cluster.service("db")

    def sql(self, statement):
        return self.task.run("psql -U postgres -tAc", statement).stdout

    def expect_waiting(self, cause):
        wait_until(lambda: f"is on node {self.node}, which {cause}" in self.service.errors(), "db to wait")
        assert self.service.running() == []

    def expect_back(self):
        self.task = self.service.wait_task(replacing=self.task)
        assert self.task.node is self.node
        self.sql("insert into steps default values")
        self.rows += 1
        assert self.sql("select count(*) from steps") == str(self.rows)
        others = [node for node in self.cluster.nodes if node is not self.node]
        assert not any(node.engine.api.get("/volumes")["Volumes"] for node in others)


def test_postgresql_keeps_its_rows_through_every_kind_of_maintenance(boot):
    cluster = boot(2)
    cluster.form()
    manager, worker = cluster.nodes
    db = Database(cluster, worker)

    manager.docker(f"node update --availability drain {worker}")
    db.expect_waiting("is drained")
    manager.docker(f"node update --availability active {worker}")
    db.expect_back()

    worker.daemon.stop()
    wait_until_equal(lambda: cluster.node_state(worker), "unknown", "the state of the worker")
    worker.daemon.start()
    cluster.wait_ready()
    assert db.service.running() == [db.task]

    # A cache beside it shows that the manager has had the time to give up on the node.
    manager.docker(f"node update --availability pause {manager}")
    cache = cluster.create_service("cache", "--mount type=bind,source=/tmp,target=/data --label shoal.failover=3s")
    cached = cache.wait_task()
    manager.docker(f"node update --availability active {manager}")
    worker.cut_power()
    assert cache.wait_task(replacing=cached).node is manager
    db.expect_waiting("is down")
    assert "has the data of db.1" in manager.docker(f"node rm {worker}", check=False).error
    assert "docker node rm" not in manager.doctor(check=False).stdout
    worker.boot()
    db.expect_back()

    old_id = worker.id
    worker.docker("swarm leave")
    db.expect_waiting("is down")
    cluster.join(worker)
    db.expect_back()
    manager.docker(f"node rm {old_id}")

    manager.docker(f"node rm --force {worker}")
    db.expect_waiting("was removed")
    worker.docker("swarm leave --force", check=False)
    cluster.join(worker)
    db.expect_back()
    wait_until(manager.doctor, "the doctor to find nothing")


def test_postgresql_keeps_its_rows_through_a_restore_at_a_new_address(boot):
    cluster = boot(2)
    lost, fresh = cluster.nodes
    cluster.form([])
    db = Database(cluster, lost)
    backup = cluster.folder / "backup"
    lost.shoal("backup", backup)
    lost.cut_power()

    fresh.shoal(f"restore --advertise-addr {fresh.address}", backup)
    cluster.manager = fresh
    db.expect_waiting("is down")

    lost.boot()
    lost.docker("swarm leave --force")
    cluster.join(lost)
    db.expect_back()


@pytest.mark.timeout(900)
def test_a_long_outage_moves_shared_storage_after_a_minute_and_never_a_local_volume(boot, tmp_path):
    """The two outages overlap, because each takes minutes in which nothing happens."""
    cluster = boot(3)
    cluster.form()
    manager, silent, lost = cluster.nodes
    db = Database(cluster, silent)
    silent.daemon.stop()

    plugin = volume_plugin.pack(tmp_path)

    def install_plugin(node):
        node.docker("plugin create folders", plugin)
        node.docker("plugin enable folders")

    install_plugin(lost)
    shared = cluster.create_service("shared", "--mount source=files,target=/data,volume-driver=folders")
    task = shared.wait_task()
    assert task.node is lost
    install_plugin(manager)
    outage_began = time.monotonic()
    lost.cut_power()
    wait_until(lambda: "before it starts elsewhere" in shared.errors(), "shared to wait", timeout=240)
    (moved,) = shared.wait_running(1, replacing=[task], timeout=240)
    assert moved.node is manager and time.monotonic() - outage_began > 60

    wait_until(lambda: "silent for minutes" in manager.api.get(f"/nodes/{silent}")["Status"]["Message"],
               "the time after which other silent nodes are given up", timeout=600)
    assert cluster.node_state(silent) == "unknown"
    db.sql("insert into steps default values")
    silent.daemon.start()
    wait_until_equal(lambda: cluster.node_state(silent), "ready", "the state of the database's node")
    assert db.service.running() == [db.task] and db.sql("select count(*) from steps") == "1"
    assert [volume["Name"] for volume in manager.engine.api.get("/volumes")["Volumes"]] == ["files"]
