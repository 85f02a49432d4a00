"""`docker service logs`, across nodes."""

import re
import socket

import pytest

from lab import BUSYBOX, Client, wait_until, wait_until_equal

# Prints one line on each stream and stays, ending at once when told to.
SPEAK = """sh -c 'trap exit TERM; echo out $WHO; echo err $WHO >&2; sleep 600 & wait'"""


def speakers(cluster, flags="--mode global"):
    return cluster.create_service("talk", f"--env WHO={{{{.Node.Hostname}}}} {flags}", image=BUSYBOX, command=SPEAK)


def has_spoken(task):
    """Asks the engine, so that the test's own first question to Shoal can expect the whole answer."""
    logs = task.node.engine.docker("logs", task.container_id)
    return "out" in logs.stdout and "err" in logs.stdout + logs.stderr


def speaking(service, count=1):
    tasks = service.wait_running(count)
    wait_until(lambda: all(map(has_spoken, tasks)), "the tasks' first lines")
    return tasks


def say(task, text):
    task.run("sh -c", f"echo {text} > /proc/1/fd/1")


@pytest.mark.core
@pytest.mark.smoke
def test_logs_come_from_every_node(cluster, manager):
    tasks = speaking(speakers(cluster), 3)
    logs = manager.docker("service logs --no-trunc talk")
    for stream, text in (("out", logs.stdout), ("err", logs.stderr)):
        found = re.findall(r"^talk\.0\.(\w+)@(\w+) +\| (.*)$", text, re.MULTILINE)
        assert sorted(found) == sorted((task.id, task.node.name, f"{stream} {task.node.name}") for task in tasks)

    assert manager.docker(f"service logs --raw {tasks[0].id}").stdout == f"out {tasks[0].node.name}"


def test_every_flag_is_obeyed(cluster, manager, worker):
    flags = f"--constraint node.hostname=={worker.name} --container-label tier=back --log-driver json-file"
    (task,) = speaking(speakers(cluster, f"{flags} --log-opt labels=tier"))
    say(task, "later")

    def logs(flags):
        return manager.docker(f"service logs --raw {flags} talk").lines

    wait_until_equal(lambda: logs(""), ["out n2", "later"], "the log")
    assert logs("--tail 1") == ["later"]
    time, line = logs("--timestamps")[1].split(" ")
    assert line == "later" and re.fullmatch(r"[\d-]+T[\d:]+\.\d{9}Z", time)
    assert logs(f"--since {time}") == ["later"]
    assert manager.docker("service logs --details --tail 1 talk").stdout.endswith("| tier=back later")
    assert manager.api.request("GET", "/services/talk/logs", stderr=True).body == b"\2\0\0\0\0\0\0\7err n2\n"


@pytest.mark.needs(Client.DOCKER_29)
def test_a_service_with_a_terminal_has_no_frames(cluster, manager):
    speaking(speakers(cluster, "--tty"))
    logs = manager.docker("service logs --raw talk", client=Client.DOCKER_29)
    assert [line.split()[0] for line in logs.lines] == ["out", "err"]


@pytest.mark.shoal_only
def test_following_takes_in_new_tasks_and_ends_with_the_service(cluster, manager):
    service = speakers(cluster, "--replicas 1")
    first = service.wait_task()
    follower = manager.spawn_docker("service logs --follow talk", log="follow-new")
    wait_until(lambda: "talk.1." in follower.output, "the first task's log")
    manager.docker("service scale --detach talk=2")
    wait_until(lambda: "talk.2." in follower.output, "the new task's log")
    say(first, "later")
    wait_until(lambda: "later" in follower.output, "a new line")

    manager.docker("service rm talk")
    assert follower.wait() == 0
    assert sorted(re.findall(r"\| (\w+)", follower.output)) == ["err", "err", "later", "out", "out"]


@pytest.mark.shoal_only
def test_a_reader_that_stalls_holds_up_nobody(cluster, manager, worker):
    """The log is 4 MiB, far more than the buffers on its way hold."""
    flood = f"""sh -c 'trap exit TERM; seq -w 8000 | sed "s/.*/{"&" * 128}/"; echo end; sleep 600 & wait'"""
    cluster.create_service("flood", on=worker, image=BUSYBOX, command=flood).wait_task()
    wait_until_equal(lambda: manager.docker("service logs --raw --tail 1 flood").stdout, "end", "the last line")

    with socket.socket(socket.AF_UNIX) as stalled:
        stalled.connect(str(manager.api.socket_path))
        stalled.sendall(b"GET /services/flood/logs?stdout=1&follow=1&details=1 HTTP/1.1\r\nHost: docker\r\n\r\n")
        assert manager.docker("service logs --raw flood").lines == [*(f"{n:04}" * 128 for n in range(1, 8001)), "end"]
        cluster.create_service("web", on=worker).wait_task()


@pytest.mark.shoal_only
def test_a_missing_node_is_named_and_its_log_resumes(boot):
    cluster = boot(2)
    cluster.form()
    manager, worker = cluster.nodes
    (remote,) = [task for task in speakers(cluster).wait_running(2) if task.node is worker]
    follower = manager.spawn_docker("service logs --follow talk", log="follow-lost")
    wait_until(lambda: "err n2" in follower.output and "out n2" in follower.output, "the worker's log")

    worker.daemon.kill()
    wait_until(lambda: "node n2 are not available" in follower.output, "the follower to be told")
    say(remote, "meanwhile")
    worker.daemon.start()
    wait_until(lambda: "meanwhile" in follower.output, "the log to resume")
    assert follower.output.count("out n2") == 1

    worker.cut_power()
    logs = manager.docker("service logs talk", check=False, timeout=20)
    assert "out n1" in logs.stdout
    assert "node n2 are not available" in logs.error
