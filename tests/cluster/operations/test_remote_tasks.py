"""The stock CLI's container commands, on a task of another node."""

import hashlib
import os
import subprocess

import pytest

from lab import BUSYBOX, Client, wait_until, wait_until_equal
from lab.clients import DEFAULT_CLIENT
from lab.managers import raft_term, wait_for_leader
from support.terminal import Terminal

pytestmark = pytest.mark.shoal_only

IDLE = """sh -c 'trap exit TERM; trap "echo got USR1" USR1; echo started; while :; do sleep 600 & wait; done'"""


def idle_task(cluster, node, name="app", flags=""):
    return cluster.create_service(name, flags, on=node, image=BUSYBOX, command=IDLE).wait_task()


@pytest.mark.core
@pytest.mark.parametrize("client", [Client.DOCKER, DEFAULT_CLIENT], ids=["installed_cli", "default_cli"])
def test_each_command_reaches_the_task(cluster, manager, worker, tmp_path, client):
    cluster.create_network("back")
    task = idle_task(cluster, worker, flags="--network back --restart-delay 1ms")

    def docker(command, **options):
        return manager.docker(command, client=client, **options)

    for name in ("app.1", f"app.1.{task.id}", f"app.1.{task.id[:12]}", task.container_id, task.host):
        assert docker(f"exec {name} hostname").stdout == task.host
    assert docker("exec --interactive app.1 tr a-z A-Z", stdin="piped").stdout == "PIPED"
    failed = docker("exec app.1 sh -c 'echo wrong >&2; exit 7'", check=False)
    assert (failed.status, failed.stdout, failed.stderr) == (7, "", "wrong\n")

    (tmp_path / "sent").write_text("there and back")
    docker(f"cp {tmp_path}/sent app.1:/tmp/file")
    assert task.run("cat /tmp/file").stdout == "there and back"
    docker(f"cp app.1:/tmp/file {tmp_path}/received")
    assert (tmp_path / "received").read_text() == "there and back"

    shown = docker("inspect app.1").json[0]
    assert (shown["Id"], list(shown["NetworkSettings"]["Networks"])) == (task.container_id, ["back"])
    assert "sleep 600" in docker("top app.1").stdout
    assert docker("stats --no-stream --format {{.Name}} app.1").stdout == f"app.1.{task.id}"
    assert docker("ps --quiet").lines == []

    docker("kill --signal USR1 app.1")
    wait_until_equal(lambda: docker("logs app.1").lines, ["started", "got USR1"], "the log")
    docker("kill app.1")
    successor = cluster.service("app").wait_task(replacing=task)
    assert docker("exec app.1 hostname").stdout == successor.host
    assert "got USR1" in docker(f"logs app.1.{task.id}").stdout


def test_a_terminal_takes_input_and_follows_its_size(cluster, manager, worker):
    idle_task(cluster, worker)
    cluster.create_service("shell", "--tty", on=worker, image=BUSYBOX)
    cluster.service("shell").edit(lambda spec: spec["TaskTemplate"]["ContainerSpec"].update(OpenStdin=True))
    wait_until(lambda: cluster.service("shell").wait_task().container()["Config"]["OpenStdin"], "the task with input")

    for command in ("exec -it app.1 sh", "attach shell.1"):
        with Terminal(manager, f"{DEFAULT_CLIENT.path} {command}", {"DOCKER_HOST": manager.docker_host}) as terminal:
            for rows, columns in ((24, 100), (50, 132)):
                terminal.resize(rows, columns)
                wait_until(lambda: terminal.type("stty size\n") or f"{rows} {columns}" in terminal.output, "its size")
            terminal.type("exit 5\n")
            assert terminal.wait() == 5


def test_names_lead_where_users_expect(cluster, manager, worker):
    task = idle_task(cluster, worker, "db")
    own = idle_task(cluster, manager, "own")
    everywhere = cluster.create_service("agent", "--mode global", image=BUSYBOX, command=IDLE).wait_running(3)
    assert manager.docker("exec own.1 hostname").stdout == own.host
    for each in everywhere:
        for node in (each.node.name, each.node.id):
            assert manager.docker(f"exec agent.{node} hostname").stdout == each.host

    # What these named before they could name a container.
    assert manager.docker("inspect db").json[0]["Spec"]["Name"] == "db"
    assert manager.docker(f"inspect {task.id}").json[0]["Slot"] == 1
    for name in ("db.2", "db.one", task.host[:6], "agent.nowhere", f"agent.{worker.id[:3]}", f"own.1.{task.id}"):
        assert "No such container" in manager.docker(f"exec {name} true", check=False).error
    assert "No such container" in worker.docker("exec own.1 true", check=False).error
    assert "No such container" in manager.docker("rm db.1", check=False).error

    manager.docker(f"run --detach --name db.1 --hostname plain {BUSYBOX} sleep 600")
    assert manager.docker("exec db.1 hostname").stdout == "plain"


def test_service_logs_are_merged_in_order_of_time(cluster, manager):
    tasks = cluster.create_service("talk", "--mode global", image=BUSYBOX, command=IDLE).wait_running(3)
    for number in range(6):
        tasks[number % 3].run("sh -c", "seq 1000 9000 > /proc/1/fd/1" if number == 3
                              else f"echo {number} > /proc/1/fd/1")
    wait_until(lambda: "5" in manager.docker("service logs --raw talk").lines, "the last line")

    def times_of(lines):
        return [line.split()[0] for line in lines]

    whole = manager.docker("service logs --raw --timestamps talk").lines
    assert len(whole) > 8 and times_of(whole) == sorted(times_of(whole))
    following = manager.spawn_docker("service logs --raw --timestamps --follow talk", log="following")
    wait_until_equal(lambda: sorted(following.output.splitlines()), sorted(whole), "the followed log")
    tasks[0].run("sh -c 'echo later > /proc/1/fd/1'")
    wait_until(lambda: following.output.endswith("later\n"), "a new line")
    following.stop()


def test_any_manager_reaches_a_node_behind_nat_and_gives_up_on_a_dead_one(boot, tmp_path):
    cluster = boot(3)
    managers = cluster.form_with_managers(3)
    hidden = cluster.add_node(cluster.add_site())
    cluster.boot([hidden])
    cluster.join(hidden)
    task = idle_task(cluster, hidden)
    leader = wait_for_leader(managers)
    follower = next(node for node in managers if node is not leader)
    for manager in managers:
        assert manager.docker("exec --interactive app.1 wc -c", stdin="four").stdout == "4"
    # Behind a load balancer, the calls of one exec reach different managers.
    created = leader.api.post("/containers/app.1/exec", {"Cmd": ["sh", "-c", "exit 3"], "AttachStdout": True})["Id"]
    assert follower.api.request("POST", f"/exec/{created}/start", {}).status == 200
    wait_until_equal(lambda: leader.api.get(f"/exec/{created}/json")["ExitCode"], 3, "the exit code")

    since, term = len(leader.daemon.log.read_text()), raft_term(leader)
    stalled = follower.popen(f"{DEFAULT_CLIENT.path} exec app.1 cat /dev/zero", {"DOCKER_HOST": follower.docker_host},
                             stdout=subprocess.PIPE, stderr=subprocess.DEVNULL)
    assert stalled.stdout.read(1) == b"\0"
    (tmp_path / "large").write_bytes(data := os.urandom(100 << 20))
    follower.docker(f"cp {tmp_path}/large app.1:/large")
    assert task.run("sha256sum /large").stdout.split()[0] == hashlib.sha256(data).hexdigest()
    assert f"the session of node {hidden.id} ended" not in leader.daemon.log.read_text()[since:]
    assert (raft_term(leader), cluster.node_state(hidden)) == (term, "ready")
    stalled.stdout.close()
    stalled.wait(60)

    following = follower.spawn_docker("logs --follow app.1", log="following")
    wait_until(lambda: "started" in following.output, "the log")
    hidden.cut_power()
    assert hidden.name in follower.docker("exec app.1 true", check=False, timeout=30).error
    following.wait()
    assert f"node {hidden}: it is down" in follower.docker(f"exec {task.host} true", check=False, timeout=30).error
