"""However many files the daemon has open, the libraries and programs that it calls go on working."""

import contextlib
import resource
import socket
from pathlib import Path

import pytest

from lab import wait_until, wait_until_equal

pytestmark = pytest.mark.shoal_only

FD_SETSIZE = 1024


def open_files(node):
    return len(list(Path(f"/proc/{node.daemon.pid}/fd").iterdir()))


def test_a_cluster_is_founded_under_600_event_followers(boot):
    cluster = boot(1)
    (node,) = cluster.nodes
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))
    with contextlib.ExitStack() as followers:
        for _ in range(600):
            follower = followers.enter_context(socket.socket(socket.AF_UNIX))
            follower.connect(str(node.api.socket_path))
            follower.sendall(b"GET /events HTTP/1.1\r\nHost: docker\r\n\r\n")
        wait_until(lambda: open_files(node) > FD_SETSIZE + 100, "the followers to be served")
        cluster.form()
    cluster.create_network("back")
    web = cluster.create_service("web", "--network back")
    task = web.wait_task()
    wait_until_equal(lambda: task.resolve("web"), {web.vip("back")}, "the address of web")


def test_a_daemon_restarts_with_a_thousand_published_ports(cluster, worker):
    web = cluster.create_service("web", "--publish 10000-11100:1-1101/udp", on=worker)
    task = web.wait_task()
    wait_until(lambda: open_files(worker) > FD_SETSIZE, "the ports to be held")
    worker.daemon.stop()
    worker.daemon.start()

    later = cluster.create_service("later", "--publish 8080:80", on=worker).wait_task()
    assert wait_until(lambda: cluster.client.net.ask(worker.address, 8080), "the new port").host == later.host
    assert cluster.client.net.ask_udp(worker.address, 10079).host == task.host
    worker.run("nft add table ip other")  # The doctor must now read Shoal's table, with one more nftables context.
    wait_until(lambda: worker.doctor(), "the doctor to find nothing")
    worker.run("nft delete table ip other")


def test_published_ports_leave_the_daemon_descriptors_to_work_with(cluster, manager, worker):
    usual = resource.prlimit(worker.daemon.pid, resource.RLIMIT_NOFILE)
    resource.prlimit(worker.daemon.pid, resource.RLIMIT_NOFILE, (400, usual[1]))
    task = cluster.create_service("web", "--publish 10000-10499:1-500/udp", on=worker).wait_task()
    wait_until(lambda: "limit on open files" in str(worker.swarm_info), "a warning")
    assert wait_until(lambda: cluster.client.net.ask_udp(worker.address, 10079), "a held port").host == task.host

    resource.prlimit(worker.daemon.pid, resource.RLIMIT_NOFILE, usual)
    wait_until(lambda: "limit on open files" not in str(worker.swarm_info), "the other ports to be published")
