"""All that is not swarm goes through to the node's engine, as a stream."""

import os
import random
import select

import pytest

from lab import BUSYBOX, WHOAMI, Api, Client, wait_until


@pytest.fixture
def box(worker):
    """The name of a plain container that runs on the worker."""
    worker.docker(f"run --detach --name box {WHOAMI}")
    return "box"


@pytest.mark.smoke
def test_run_returns_both_streams_and_the_exit_code(worker):
    result = worker.docker(f"run --rm {BUSYBOX} sh -c 'echo out; echo err >&2; exit 7'", check=False)
    assert (result.stdout, result.stderr, result.status) == ("out", "err\n", 7)


def test_output_keeps_coming_after_the_input_has_ended(worker):
    lines = [f"{number:07}" for number in range(200_000)]
    result = worker.docker(f"run --rm --interactive {BUSYBOX} sort", stdin="\n".join(reversed(lines)))
    assert result.lines == lines


def test_exec_gives_an_interactive_terminal(worker, box):
    keyboard, terminal = os.openpty()
    device = os.ttyname(terminal)
    shell = worker.spawn("sh -c", f"exec {Client.DOCKER.path} exec -it {box} sh <{device} >{device}", log="exec",
                         env={"DOCKER_HOST": worker.docker_host})
    screen = bytearray()

    def expect(text):
        def appeared():
            while select.select([keyboard], [], [], 0)[0]:
                screen.extend(os.read(keyboard, 4096))
            assert text in screen
            return True

        wait_until(appeared, f"{text} on the terminal")

    expect(b"# ")
    os.write(keyboard, b"test -t 0 && echo $((6 * 7))-on-a-terminal\r")
    expect(b"42-on-a-terminal")
    os.write(keyboard, b"exit 7\r")
    assert shell.wait() == 7
    os.close(keyboard)
    os.close(terminal)


def test_build_sends_its_context(worker, tmp_path):
    (tmp_path / "greeting").write_text("hello")
    (tmp_path / "Dockerfile").write_text(f"FROM {BUSYBOX}\nCOPY greeting /\nRUN tr a-z A-Z </greeting >/loud\n")
    worker.docker("build --tag built", tmp_path)
    assert worker.docker("run --rm built cat /loud").stdout == "HELLO"


def test_cp_carries_a_large_file_both_ways(worker, box, tmp_path):
    content = random.Random(1).randbytes(32 * 2**20)
    (tmp_path / "sent").write_bytes(content)
    worker.docker(f"cp {tmp_path}/sent {box}:/tmp/file")
    worker.docker(f"cp {box}:/tmp/file {tmp_path}/returned")
    assert (tmp_path / "returned").read_bytes() == content


def test_logs_follow_delivers_each_line_as_it_is_written(worker, box):
    follower = worker.spawn_docker(f"logs --follow {box}", log="follow")
    for line in ("first", "second"):
        worker.docker(f"exec {box} sh -c 'echo {line} >/proc/1/fd/1'")
        wait_until(lambda: line in follower.output, f"the {line} line")
    worker.docker(f"stop {box}")
    assert follower.wait() == 0


def test_an_image_is_pushed_from_one_node_and_pulled_on_another(cluster, manager, worker):
    image = f"{cluster.switch.serve_registry()}/by-hand:1"
    manager.docker(f"tag {BUSYBOX} {image}")
    manager.docker(f"push {image}")
    worker.docker(f"pull {image}")
    assert worker.engine.api.get(f"/images/{image}/json")["Id"] == manager.engine.api.get(f"/images/{image}/json")["Id"]


def test_the_engines_errors_come_through_unchanged(worker):
    through, direct = [api.request("GET", "/v1.41/containers/nothing/json") for api in (worker.api, worker.engine.api)]
    assert (through.status, through.body) == (404, direct.body)


@pytest.mark.needs(Client.COMPOSE)
def test_compose_brings_a_project_up_and_down(cluster, worker):
    project = f"""
        services:
          web: {{image: {WHOAMI}, hostname: composed, ports: ["8090:80"]}}
    """
    worker.docker("--project-name app --file - up --detach", client=Client.COMPOSE, stdin=project)
    assert wait_until(lambda: cluster.client.net.ask(worker.address, 8090), "the port to answer").host == "composed"
    worker.docker("--project-name app --file - down", client=Client.COMPOSE, stdin=project)
    assert worker.engine.containers() == []


def mounted_api(node, container):
    return Api(node.path(f"/proc/{container['State']['Pid']}/root/api.sock"))


@pytest.mark.parametrize("mount", [
    "--volume /var/run/docker.sock:/api.sock",
    "--volume /run/docker.sock:/api.sock:ro",
    "--mount type=bind,source=/var/run/docker.sock,target=/api.sock",
])
def test_a_container_that_mounts_the_engines_socket_finds_the_cluster(manager, mount):
    manager.docker(f"run --detach --name tool {mount} {WHOAMI}")
    assert len(mounted_api(manager, manager.engine.api.get("/containers/tool/json")).get("/nodes")) == 3


@pytest.mark.parametrize("source", ["/var/run/docker.sock", "/run/docker.sock"])
def test_a_task_that_mounts_the_engines_socket_finds_its_node(cluster, worker, source):
    task = cluster.create_service("tool", f"--mount type=bind,source={source},target=/api.sock", on=worker).wait_task()
    assert mounted_api(worker, task.container()).get("/info")["Swarm"]["NodeID"] == worker.id
