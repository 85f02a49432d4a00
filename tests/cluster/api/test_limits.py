"""Past each documented limit there is a quick refusal, and the daemon goes on serving."""

import contextlib
import resource
import socket

import pytest

from lab import WHOAMI, wait_until

pytestmark = pytest.mark.shoal_only

CONNECTIONS = 4096


def test_a_request_past_a_limit_is_refused_and_changes_nothing(manager):
    spec = {"Name": "web", "TaskTemplate": {"ContainerSpec": {"Image": WHOAMI}}}
    for body, status, words in [(spec | {"Labels": {"big": "x" * (4 << 20)}}, 413, "4 MiB"),
                                (b"[" * 100_000, 400, "64 levels"),
                                (spec | {"Mode": {"Replicated": {"Replicas": 2 ** 63}}}, 400, "replicas")]:
        refusal = manager.api.request("POST", "/services/create", body)
        assert (refusal.status, words in refusal.message) == (status, True), refusal.message
    assert manager.api.get("/services") == []


def test_a_connection_past_the_limit_is_refused(node):
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with contextlib.ExitStack() as held:
        def reply_on_a_new_connection():
            connection = held.enter_context(socket.socket(socket.AF_UNIX))
            connection.connect(str(node.api.socket_path))
            connection.settimeout(10)
            connection.sendall(b"GET /swarm HTTP/1.1\r\n\r\n")
            return connection.recv(4096).decode()

        assert all("not a swarm manager" in reply_on_a_new_connection() for _ in range(CONNECTIONS))
        assert f"at most {CONNECTIONS} connections" in reply_on_a_new_connection()
    wait_until(lambda: node.api.get("/info"), "the daemon to take connections again")
