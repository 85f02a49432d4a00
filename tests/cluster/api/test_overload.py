"""No request, and no number of them, takes a manager's memory or holds it for ever."""

import contextlib
import http.client
import io
import json
import re
import signal
import socket
import tarfile
from pathlib import Path

import pytest

from lab import RELEASED_BINARY, WHOAMI, wait_until, wait_until_equal
from lab.wait import TIMEOUT

pytestmark = pytest.mark.shoal_only

MIB = 1 << 20
LARGE_LABEL = {"big": "x" * 3_900_000}


def unplaced(name, container=None, replicas=0, **members):
    """A service whose tasks fit on no node."""
    return {"Name": name, "Mode": {"Replicated": {"Replicas": replicas}},
            "TaskTemplate": {"ContainerSpec": {"Image": WHOAMI, **(container or {})},
                             "Placement": {"Constraints": ["node.hostname==none-such"]}}, **members}


def job(name, completions):
    return unplaced(name, Mode={"ReplicatedJob": {"MaxConcurrent": 1, "TotalCompletions": completions}})


def publishing(name, ports):
    return unplaced(name, EndpointSpec={"Ports": [{"TargetPort": 80, "PublishedPort": port, "PublishMode": "host"}
                                                  for port in ports]})


def refusal(node, spec):
    response = node.api.request("POST", "/services/create", spec)
    assert response.status in (400, 413), response.body[:200]
    return response.message


def send(held, node, data):
    connection = held.enter_context(socket.socket(socket.AF_UNIX))
    connection.settimeout(TIMEOUT)
    connection.connect(str(node.api.socket_path))
    connection.sendall(data)
    return connection


def read_until(connection, wanted):
    received = b""
    while wanted not in received:
        more = connection.recv(65536)
        assert more, f"the connection ended after {received[-500:]}"
        received += more
    return received


def response_on(connection):
    response = http.client.HTTPResponse(connection)
    response.begin()
    return response


def chunk(data):
    return b"%x\r\n%s\r\n" % (len(data), data)


def archive_of_empty_file(name):
    packed = io.BytesIO()
    with tarfile.open(fileobj=packed, mode="w") as archive:
        archive.addfile(tarfile.TarInfo(name))
    return packed.getvalue()


def peak_memory(node):
    return int(re.search(r"VmHWM:\s*(\d+)", Path(f"/proc/{node.daemon.pid}/status").read_text())[1]) * 1024


def test_large_specs_lists_and_bodies_leave_a_manager_small_and_load_again(node):
    node.docker("swarm init")
    variables = [f"V{i}={{{{.Service.Labels.big}}}}" for i in range(2000)]
    assert "in all" in refusal(node, unplaced("expands", {"Env": variables}, Labels={"big": "x" * MIB}))
    assert "JSON values" in refusal(node, unplaced("mounts", {"Mounts": [{}] * 200_000}))

    node.api.post("/services/create", unplaced("large", {"Labels": LARGE_LABEL}, replicas=500))
    wait_until(lambda: node.api.get("/tasks", filters={"name": ["large.500."]}), "the last task")
    with contextlib.ExitStack() as held:
        lists = [response_on(send(held, node, b"GET /tasks HTTP/1.1\r\n\r\n")) for _ in range(4)]
        assert all(len(listed.read(16 * MIB)) == 16 * MIB for listed in lists)

        head = f"POST /services/create HTTP/1.1\r\nExpect: 100-continue\r\nContent-Length: {4 * MIB}\r\n\r\n".encode()
        for _ in range(8):
            read_until(send(held, node, head), b"100 Continue")
        assert b"at most 32 MiB of large request bodies" in read_until(send(held, node, head), b"try again")
        node.docker("secret create small -", stdin="hush")

    assert "cannot be rolled back" in node.docker("service scale --detach large=5").stderr
    wait_until(lambda: not node.api.get("/tasks", filters={"name": ["large.500."]}), "the tasks to go")
    wait_until_equal(lambda: [task["Spec"]["ContainerSpec"]["Labels"] == LARGE_LABEL
                              for task in node.api.get("/tasks", filters={"desired-state": ["running"]})],
                     [True] * 5, "the other tasks")
    assert node.docker("service ps --quiet --filter desired-state=running large").lines

    for stored in range(40):
        response = node.api.request("POST", "/secrets/create",
                                    {"Name": f"large-{stored}", "Data": "eA==", "Labels": LARGE_LABEL})
        if response.status != 201:
            break
    assert response.status == 413 and "128 MiB" in response.message
    assert peak_memory(node) < 1024 * MIB

    node.daemon.stop()
    node.daemon.start()
    wait_until(lambda: node.api.get(f"/secrets/large-{stored - 1}"), "the store to be loaded")
    assert peak_memory(node) < 1024 * MIB
    node.docker("secret rm large-0")
    node.docker("secret create after -", stdin="hush")


def test_small_chunked_requests_that_wait_for_the_engine_leave_room_for_more(node):
    head = (b"POST /volumes/create HTTP/1.1\r\nContent-Type: application/json\r\nExpect: 100-continue\r\n"
            b"Transfer-Encoding: chunked\r\n\r\n")
    node.api.get("/info")
    with contextlib.ExitStack() as held:
        waiting = []
        node.engine.send(signal.SIGSTOP)
        try:
            for _ in range(20):
                waiting.append(connection := send(held, node, head))
                assert b"100 Continue" in read_until(connection, b"\r\n\r\n")
                connection.sendall(chunk(b"{}") + chunk(b""))
        finally:
            node.engine.send(signal.SIGCONT)
        assert [response_on(connection).status for connection in waiting] == [201] * 20


def test_stalled_clients_are_dropped_and_patient_ones_are_not(cluster, manager):
    task = cluster.create_service("web", on=manager).wait_task()
    container = task.container()["Id"]
    run = manager.api.post(f"/containers/{container}/exec", {"Cmd": ["cat"], "AttachStdin": True, "AttachStdout": True})
    config = json.dumps({"Name": "slow", "Data": "eA=="}).encode().ljust(1000)
    archive = archive_of_empty_file("empty")
    with contextlib.ExitStack() as held:
        events = send(held, manager, b'GET /events?filters={"type":["config"]} HTTP/1.1\r\n\r\n')
        logs = send(held, manager, b"GET /services/web/logs?stdout=1&follow=1 HTTP/1.1\r\n\r\n")
        shell = send(held, manager, f"POST /exec/{run['Id']}/start HTTP/1.1\r\nConnection: Upgrade\r\nUpgrade: tcp\r\n"
                                    "Content-Type: application/json\r\nContent-Length: 2\r\n\r\n{}".encode())
        for connection in (events, logs, shell):
            read_until(connection, b"\r\n\r\n")
        waiter = send(held, manager, f"POST /containers/{container}/wait HTTP/1.1\r\n\r\n".encode())
        # The body of `docker import`, `load` or `build` pauses whenever its producer does.
        paused = send(held, manager, b"POST /images/create?fromSrc=-&repo=imported HTTP/1.1\r\n"
                                     b"Transfer-Encoding: chunked\r\n\r\n" + chunk(archive[:100]))
        upload = send(held, manager, b"POST /configs/create HTTP/1.1\r\nContent-Length: 1000\r\n\r\n")
        silent = send(held, manager, b"")
        half_head = send(held, manager, b"GET /services HTTP/1.1\r\nHo")
        half_body = send(held, manager, b"POST /services/create HTTP/1.1\r\nContent-Length: 100\r\n\r\n{")

        sent = 0
        half_body.settimeout(1)
        while sent < TIMEOUT:
            with contextlib.suppress(TimeoutError):
                half_body.recv(1, socket.MSG_PEEK)
                break
            sent += upload.send(config[sent:sent + 1])
        assert [response_on(connection).status for connection in (half_body, half_head)] == [408, 408]
        assert silent.recv(1) == b""

        upload.sendall(config[sent:])
        assert response_on(upload).status == 201
        read_until(events, b'"slow"')
        paused.sendall(chunk(archive[100:]) + chunk(b""))
        assert b"sha256:" in response_on(paused).read()
        manager.docker("image rm imported")
        shell.sendall(b"still attached\n")
        read_until(shell, b"still attached")
        task.run("sh -c 'echo still followed >/proc/1/fd/1'")
        read_until(logs, b"still followed")
        manager.docker("service rm web")
        read_until(waiter, b"StatusCode")


def test_a_released_cluster_past_the_limits_opens_and_shrinks(boot):
    cluster = boot(1, RELEASED_BINARY)
    cluster.form()
    node = cluster.manager
    for spec in (job("job-1", 100_000), job("job-2", 100_000), unplaced("web", replicas=2),
                 publishing("ports-1", range(1000, 11_500)), publishing("ports-2", range(12_000, 22_500))):
        node.api.post("/services/create", spec)
    node.api.post("/configs/create", b'{"Name": "old", "Data": "eA==", "Labels": {"word": "caf\xe9"}}')

    node.daemon.upgrade()
    wait_until(lambda: node.api.get("/services/web"), "the store to be loaded")
    assert "at most 150000 tasks" in node.docker("service scale --detach web=3", check=False).error
    assert "at most 20000 ports" in refusal(node, publishing("more", [80]))
    node.docker("service scale --detach web=1")
    node.docker("service update --detach --publish-rm published=1000,target=80,mode=host ports-1")
    node.docker("service rm job-1 ports-2")
    node.docker("service scale --detach web=3")
    node.api.post("/services/create", publishing("more", [80]))

    # Python refuses JSON that is not UTF-8.
    node.api.post("/configs/create", b'{"Name": "new", "Data": "eA==", "Labels": {"word": "caf\xe9"}}')
    for config in (*node.api.get("/configs"), node.api.get("/configs/old")):
        assert config["Spec"]["Labels"] == {"word": "caf\ufffd"}
    assert "none-such\ufffd" in node.api.request("GET", "/services/none-such%FF").message
