"""The labels for devices, GPUs, privileges and /dev/shm."""

import os

import pytest

from lab import WHOAMI, wait_until, wait_until_equal
from lab.engine_proxy import Mishap

pytestmark = pytest.mark.shoal_only


@pytest.mark.parametrize("label", ["privileged=true", "devices=/dev/fuse", "security-opt=seccomp=unconfined"])
def test_what_amounts_to_root_is_refused_by_default(manager, label):
    error = manager.docker(f"service create --detach --label shoal.{label} {WHOAMI}", check=False).error
    assert "shoal settings set privileged=true" in error


def test_the_size_of_shm_and_no_new_privileges_need_no_setting(cluster, manager):
    web = cluster.create_service("web", "--label shoal.shm-size=8M --label shoal.security-opt=no-new-privileges")
    task = web.wait_task()
    assert "size=8192k" in task.run("grep /dev/shm /proc/mounts").stdout
    assert task.run("grep NoNewPrivs /proc/1/status").stdout.split() == ["NoNewPrivs:", "1"]
    manager.docker("service update --detach --label-add shoal.shm-size=9m web")
    assert "size=9216k" in web.wait_task(replacing=task).run("grep /dev/shm /proc/mounts").stdout


def test_tasks_go_to_the_node_that_has_their_device_and_get_their_privileges(boot):
    cluster = boot(2)
    manager, worker = cluster.nodes
    # The lab's nodes share this machine's /dev, so each gets a folder of its own in it.
    for node in cluster.nodes:
        node.run("mount -t tmpfs tmpfs /dev/shm")
    cluster.form()
    manager.shoal("settings set privileged=true")
    fuse = cluster.create_service("fuse", "--replicas 2 --label shoal.devices=/dev/shm/fuse:/dev/fuse")
    wait_until(lambda: "missing device on 2 nodes" in fuse.errors(), "the tasks to say what they lack")
    os.mknod(worker.path("/dev/shm/fuse"), os.stat("/dev/fuse").st_mode, os.stat("/dev/fuse").st_rdev)
    for task in fuse.wait_running(2):
        assert task.node is worker
        task.run("sh -c 'test -c /dev/fuse && exec 3<>/dev/fuse'")

    plain, privileged, unconfined = [
        cluster.create_service(name, flags).wait_task() for name, flags in [
            ("plain", ""), ("privileged", "--label shoal.privileged=true"),
            ("unconfined", "--label shoal.security-opt=seccomp=unconfined,systempaths=unconfined")]]
    assert plain.run("mount -t tmpfs tmpfs /tmp", check=False).status != 0
    privileged.run("mount -t tmpfs tmpfs /tmp")
    assert "seccomp=unconfined" in unconfined.container()["HostConfig"]["SecurityOpt"]
    assert " /proc/sys " in plain.run("cat /proc/mounts").stdout
    assert " /proc/sys " not in unconfined.run("cat /proc/mounts").stdout
    assert "fuse, privileged, unconfined" in manager.shoal("settings set privileged=false", check=False).error


def test_each_gpu_is_in_one_request_to_the_engine(node):
    """The lab has no GPU, so the engine only claims to have two, and never gets to start these containers."""
    gpus = ["GPU-0a0a0a0a-1111", "GPU-0b0b0b0b-2222"]
    node.engine.config["node-generic-resources"] = [f"gpu={gpu}" for gpu in gpus]
    node.engine.restart()
    node.use_engine_proxy().rule = lambda method, path: Mishap.HANGS if path.endswith("/start") else Mishap.NONE
    node.docker(f"swarm init --advertise-addr {node.address}")
    node.docker(f"service create --detach --name train --replicas 3 --label shoal.gpus=1,capabilities=compute {WHOAMI}")

    def requests():
        containers = [node.engine.api.get(f"/containers/{listed['Id']}/json") for listed in node.engine.containers()]
        return sorted((request["DeviceIDs"], request["Capabilities"])
                      for container in containers for request in container["HostConfig"]["DeviceRequests"])

    wait_until_equal(requests, [([gpu], [["compute", "gpu"]]) for gpu in gpus], "the requests for GPUs")
    assert node.docker("service ps --no-trunc train").stdout.count("too few free GPUs") == 1
