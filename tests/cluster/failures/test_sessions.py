"""Sessions between nodes and the leader: slow links, nodes that lag, clones, and a store that has gone back in time."""

import base64
import os
import shutil
from datetime import datetime
from itertools import count
from pathlib import Path
from tempfile import mkdtemp

import pytest

from lab import RELEASED_BINARY, wait_until, wait_until_equal
from lab.cluster import TASK_LABEL

pytestmark = pytest.mark.shoal_only


def findings(node):
    return node.doctor("--json", check=False).json["Findings"]


def wait_for_finding(node, cause, on):
    return wait_until(lambda: next((finding for finding in findings(node)
                                    if finding["Node"] == on.name and cause in finding["Cause"]), None),
                      f"the doctor on {node} to say '{cause}' of {on}")


def create_config(manager, name, data=b"x"):
    manager.api.post("/configs/create", {"Name": name, "Data": base64.b64encode(data).decode()})
    return manager.api.get(f"/configs/{name}")


def running_containers(node):
    return {container["Id"] for container in node.engine.containers(TASK_LABEL) if container["State"] == "running"}


def test_a_worker_behind_a_slow_link_gets_large_configs(boot):
    cluster = boot(2, RELEASED_BINARY)
    manager, worker = cluster.nodes
    worker.daemon.upgrade()
    cluster.form()
    cluster.switch.throttle(worker, "2mbit")
    data = os.urandom(1_000_000)
    for number in range(4):
        create_config(manager, f"part{number}", data)
    service = cluster.create_service("big", " ".join(f"--config part{number}" for number in range(4)), on=worker)
    task = service.wait_task()
    assert task.path("/part3").read_bytes() == data

    # The new leader sends the whole view again. Its heartbeats and calls pass that, so the doctor gets its answer.
    manager.daemon.upgrade()
    assert "smaller configs" in wait_for_finding(manager, "its link is slow", worker)["Remedy"]
    cluster.switch.throttle(worker, "1gbit")
    wait_until_equal(lambda: findings(manager), [], "the doctor's findings")
    assert service.wait_task().id == task.id
    assert "hearing from the other node took longer" not in worker.daemon.log.read_text()


def test_a_node_that_cannot_apply_its_view_delays_no_other_nodes_tasks(cluster, manager, worker):
    broken = cluster.nodes[2]
    web = cluster.create_service("web", "--publish 8080:80 --stop-grace-period 0s", on=worker)
    web.wait_task()
    replicas = count(2)

    def starts_without_waiting():
        """A task that waits for a node is started 2 s after its container was created, at the earliest."""
        earlier = {task.id for task in web.running()}
        wanted = next(replicas)
        manager.docker(f"service scale --detach web={wanted}")
        (container,) = [task.container() for task in web.wait_running(wanted) if task.id not in earlier]
        created, started = map(datetime.fromisoformat, (container["Created"], container["State"]["StartedAt"]))
        return (started - created).total_seconds() < 2

    topology = broken.path("/run/shoal/topology.json")
    wait_until(lambda: topology.unlink(missing_ok=True) or topology.mkdir() or True, "the file to be in the way")
    try:
        starts_without_waiting()
        wait_for_finding(manager, "topology.json", broken)
        wait_until(starts_without_waiting, "a task to start without waiting for the broken node")
    finally:
        topology.rmdir()
    wait_until_equal(lambda: findings(manager), [], "the doctor's findings")


def test_a_clone_is_refused_but_the_original_never_is(boot):
    cluster = boot(2)
    manager, original = cluster.nodes
    cluster.form()
    node_id = original.id
    web = cluster.create_service("web", "--publish 8080:80 --restart-delay 0s", on=original)
    task = web.wait_task()

    # The released daemon is refused too, and it goes on asking.
    clone = cluster.add_node()
    shutil.copytree(original.daemon.data_dir, clone.daemon.data_dir)
    clone.daemon.binary = RELEASED_BINARY
    cluster.boot([clone])
    assert f"`docker swarm leave` on the machine at {clone.address}" in wait_for_finding(
        manager, "same identity", original)["Remedy"]
    clone.daemon.upgrade()
    wait_until(lambda: "docker swarm leave" in clone.swarm_info["Error"], "the clone to be refused")
    (refusal,) = [finding for finding in findings(clone) if "its own identity" in finding["Remedy"]]
    assert original.address in refusal["Cause"] and "If this is the original" in refusal["Remedy"]
    wait_until_equal(lambda: cluster.client.net.ask(manager.address, 8080).host, task.host, "the task that answers")

    # The original keeps its place while it is away, and however it comes back.
    def assert_original_is_served():
        original_starts = cluster.create_service(f"probe{next(probes)}", on=original).wait_task()
        assert original_starts.container()["Id"] in running_containers(original)
        assert original.swarm_info["Error"] == ""

    probes = count()
    original.daemon.kill()
    original.daemon.start()
    assert_original_is_served()
    assert web.wait_task().id == task.id
    original.cut_power()
    original.boot()
    assert_original_is_served()
    original.run("ip -batch -", stdin="address flush dev eth0\naddress add 192.0.2.50/24 dev eth0\n"
                                      f"route add default via {cluster.switch.address}\n")
    assert_original_is_served()
    assert clone.engine.containers(TASK_LABEL) == []
    wait_for_finding(manager, "same identity", original)

    clone.docker("swarm leave")
    cluster.join(clone)
    assert clone.id != node_id
    cluster.wait_ready()
    wait_until_equal(lambda: findings(manager), [], "the doctor's findings")


class OlderCopy:
    """A copy of a directory of the manager's, from the time when this object was made."""

    def __init__(self, cluster, directory):
        self.manager, self.directory, self.copy = cluster.manager, directory, Path(mkdtemp(dir=cluster.folder), "copy")
        self.lost_revision = 0
        self.manager.daemon.stop()
        shutil.copytree(directory, self.copy)
        self.manager.daemon.start()
        for _ in range(30):  # More than the copy will write by itself before its nodes have dialled.
            self._write()

    def put_back(self, *, reboot=False):
        """Swaps the directory and the copy, so a second call brings back the current data."""
        manager = self.manager
        self.lost_revision = self._write()
        stop, start = (manager.cut_power, manager.boot) if reboot else (manager.daemon.stop, manager.daemon.start)
        stop()
        swapped = self.directory.rename(self.copy.with_name("swapped"))
        self.copy.rename(self.directory)
        swapped.rename(self.copy)
        start()

    def catch_up(self):
        while self._write() <= self.lost_revision:
            pass

    def _write(self):
        return create_config(self.manager, f"filler-{os.urandom(8).hex()}")["Version"]["Index"]


def test_nodes_refuse_an_older_copy_of_the_store_until_a_recovery(boot):
    cluster = boot(3, RELEASED_BINARY)
    manager, worker, released = cluster.nodes
    worker.daemon.upgrade()
    cluster.form()

    def run_forgotten_service(node):
        return {cluster.create_service("forgotten", "--stop-grace-period 0s", on=node).wait_task().container()["Id"]}

    def recover():
        manager.docker("swarm init --force-new-cluster")
        wait_until_equal(cluster.task_containers, [], "the containers that the copy does not know")
        cluster.wait_ready()

    # Under a released manager, a node remembers that it saw the older revision, also across its own restart.
    copy = OlderCopy(cluster, manager.daemon.data_dir / "store")
    containers = run_forgotten_service(worker)
    copy.put_back()
    wait_until(lambda: "RefusedEpoch" in (worker.daemon.data_dir / "node.json").read_text(), "the node to refuse")
    copy.catch_up()
    worker.daemon.stop()
    worker.daemon.start()
    wait_until(lambda: any("older copy" in finding["Cause"] for finding in findings(worker)), "the node to say why")
    manager.daemon.upgrade()
    assert "--force-new-cluster" in wait_for_finding(manager, "older copy", worker)["Remedy"]
    assert running_containers(worker) == containers
    recover()

    # The manager's whole disk goes back, and the node is away until the revision has caught up.
    copy = OlderCopy(cluster, manager.daemon.data_dir)
    containers = run_forgotten_service(worker)
    worker.daemon.stop()
    copy.put_back(reboot=True)
    copy.catch_up()
    worker.daemon.start()
    wait_for_finding(manager, "older copy", worker)
    assert cluster.node_state(worker) == "unknown" and running_containers(worker) == containers

    # With the current data back, the node is served again, and its task has never stopped.
    copy.put_back()
    manager.docker("swarm init --force-new-cluster")
    cluster.create_service("later", "--stop-grace-period 0s", on=worker).wait_task()
    assert running_containers(worker) > containers
    manager.docker("service rm forgotten later")

    # The copy is from before a recovery.
    copy = OlderCopy(cluster, manager.daemon.data_dir)
    recover()
    containers = run_forgotten_service(worker)
    copy.put_back(reboot=True)
    wait_for_finding(manager, "older copy", worker)
    assert cluster.node_state(worker) == "unknown" and running_containers(worker) == containers
    recover()

    # The manager's own agent has seen what the store lacks, which protects a released worker too.
    copy = OlderCopy(cluster, manager.daemon.data_dir / "store")
    containers = run_forgotten_service(released)
    copy.put_back()
    wait_for_finding(manager, "older copy", manager)
    copy.catch_up()
    released.daemon.stop()
    released.daemon.start()
    wait_until(lambda: "older copy" in released.swarm_info["Error"], "the released worker to be refused")
    assert running_containers(released) == containers
    recover()
    wait_until_equal(lambda: findings(manager), [], "the doctor's findings")
