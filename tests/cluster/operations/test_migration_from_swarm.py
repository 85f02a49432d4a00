"""The steps of docs/from-swarm.md, there and back, on the same engines."""

import pytest

from lab import WHOAMI, Flavour, wait_until, wait_until_equal

pytestmark = pytest.mark.shoal_only

STACK = f"""
version: "3.8"
services:
  web:
    image: {WHOAMI}
    ports: ["8080:80"]
    secrets: [key]
    configs: [note]
    volumes: ["data:/data"]
    deploy: {{placement: {{constraints: [node.hostname == n2]}}}}
secrets: {{key: {{external: true}}}}
configs: {{note: {{external: true}}}}
volumes: {{data: }}
"""


def put_in_charge(cluster, flavour):
    for node in cluster.nodes:
        node.flavour = flavour


def join(manager, worker):
    token = manager.docker("swarm join-token --quiet worker").stdout
    worker.docker(f"swarm join --token {token} {manager.address}")


def deploy(cluster, secret, config):
    manager, worker = cluster.nodes
    manager.docker(f"swarm init --advertise-addr {manager.address}")
    join(manager, worker)
    manager.docker("secret create key -", stdin=secret)
    manager.docker("config create note -", stdin=config)
    cluster.deploy("app", STACK)


def in_task(worker, script):
    (container,) = wait_until(lambda: worker.docker("ps --quiet --filter name=app_web").lines, "the task to run")
    return worker.docker(f"exec {container} sh -c", script).stdout


def leave(cluster):
    for node in reversed(cluster.nodes):
        node.docker("swarm leave --force")
    wait_until_equal(cluster.task_containers, [], "the containers of the cluster that was left")


def test_a_stack_moves_from_swarm_and_back_with_its_data(boot):
    cluster = boot(2)
    manager, worker = cluster.nodes
    read_all = "cat /run/secrets/key /note /data/file"
    for node in cluster.nodes:
        node.daemon.stop()
        node.own_etc()
    put_in_charge(cluster, Flavour.SWARM)
    deploy(cluster, "a secret, ", "a config,\n")
    in_task(worker, "echo data >/data/file")
    everything = in_task(worker, read_all)
    assert everything == "a secret, a config,\ndata"

    manager.run("sh -c", "docker config inspect --format '{{printf \"%s\" .Spec.Data}}' note | head -c -1 >note.config")
    manager.engine.stop()
    manager.run("cp -a docker/swarm way-back")
    manager.engine.start()
    wait_until(lambda: manager.docker("stack rm app"), "Swarm to remove the stack")
    leave(cluster)

    put_in_charge(cluster, Flavour.SHOAL)
    for node in cluster.nodes:
        node.daemon.start()
    deploy(cluster, "a secret, ", (manager.folder / "note.config").read_text())
    assert in_task(worker, read_all) == everything
    for node in cluster.nodes:
        wait_until(lambda: cluster.client.net.ask(node.address, 8080), f"the port to answer on {node}")
    wait_until(manager.doctor, "the doctor to find nothing")

    leave(cluster)
    for node in cluster.nodes:
        node.daemon.stop()
        node.shoal("reset --data-dir", node.daemon.data_dir)
    put_in_charge(cluster, Flavour.SWARM)
    manager.engine.stop()
    manager.run("sh -c 'rm -rf docker/swarm && mv way-back docker/swarm'")
    manager.engine.start()
    manager.docker(f"swarm init --force-new-cluster --advertise-addr {manager.address}")
    manager.docker("node rm --force n2")
    join(manager, worker)
    assert in_task(worker, read_all) == everything
