"""Workloads outlive the control plane, and come back by themselves when they cannot."""

import contextlib
import functools
import shutil
import signal
import socket
import time

import pytest

from lab import BUSYBOX, Load, wait_until, wait_until_equal
from lab.api import exchange
from lab.wait import in_parallel

pytestmark = pytest.mark.shoal_only

QUERY = b"\0\1\1\0\0\1\0\0\0\0\0\0\5tasks\3web\0\0\1\0\1"


def containers(cluster):
    return {(container["Id"], node.engine.api.get(f"/containers/{container['Id']}/json")["State"]["StartedAt"])
            for node in cluster.nodes for container in node.engine.containers()}


def look_up(net, server):
    with net.entered(), socket.socket(type=socket.SOCK_DGRAM) as udp:
        udp.settimeout(3)
        udp.connect((server, 53))
        udp.send(QUERY)
        assert udp.recv(512)[7] > 0, "no address in the answer"


def look_up_as(net, resolv_conf):
    """As the C library does: a server that fails is passed over, if there is another."""
    *others, last = [line.split()[1] for line in resolv_conf.read_text().splitlines() if line.startswith("nameserver")]
    for server in others:
        with contextlib.suppress(OSError, AssertionError):
            return look_up(net, server)
    return look_up(net, last)


def deploy_web(cluster):
    """A replica on every node, and one client."""
    cluster.create_network("back")
    web = cluster.create_service("web", f"--network back --publish 8080:80 --replicas {len(cluster.nodes)}")
    tasks = web.wait_running(len(cluster.nodes))
    client = cluster.create_service("client", "--network back", on=cluster.nodes[-1]).wait_task()
    for net, address, port in [(client.net, web.vip("back"), 80), (cluster.client.net, client.node.address, 8080)]:
        wait_until_equal(lambda: net.hosts_behind(address, port), {task.host for task in tasks}, "the backends")
    return web, client


@contextlib.contextmanager
def manager_paused(cluster):
    cluster.manager.daemon.send(signal.SIGSTOP)
    yield
    cluster.manager.daemon.send(signal.SIGCONT)


@contextlib.contextmanager
def manager_cut_off(cluster):
    cluster.switch.cut_off(cluster.manager)
    yield
    cluster.switch.reconnect(cluster.manager)


@contextlib.contextmanager
def workers_daemon_killed(cluster):
    cluster.nodes[-1].daemon.kill()
    yield
    assert cluster.node_state(cluster.nodes[-1]) == "unknown"
    cluster.nodes[-1].daemon.start()


@contextlib.contextmanager
def engine_stopped_with_live_restore(cluster):
    cluster.nodes[-1].engine.stop()
    yield
    cluster.nodes[-1].engine.start()


@pytest.mark.timed
def test_a_minute_without_the_control_plane_changes_no_container_and_breaks_no_connection(boot):
    """Each outage has a cluster of its own, so that they can share the minute."""
    outages = [(manager_paused, 2), (manager_cut_off, 3), (manager_cut_off, 2), (workers_daemon_killed, 2),
               (engine_stopped_with_live_restore, 2)]
    clusters = [boot(size) for _, size in outages]
    clusters[-1].nodes[-1].engine.config["live-restore"] = True
    clusters[-1].nodes[-1].engine.restart()
    in_parallel(lambda cluster: cluster.form(), clusters)
    deployed = [deploy_web(cluster) for cluster in clusters]

    def sit_out(number):
        outage, cluster, (web, client) = outages[number][0], clusters[number], deployed[number]
        before, tasks, vip, net = containers(cluster), web.running(), web.vip("back"), client.net
        requests = [functools.partial(look_up_as, net, client.path("/etc/resolv.conf"))]
        if outage is not manager_cut_off:  # That takes the manager's own replica away.
            requests += [functools.partial(net.ask, vip),
                         functools.partial(cluster.client.net.ask, client.node.address, 8080)]
        with net.connect(vip, 80) as idle, Load(requests) as load:
            with outage(cluster):
                time.sleep(60)  # The length of the outage.
            cluster.wait_ready()
            cluster.create_service("later", "--network back --mode global").wait_running(len(cluster.nodes))
            wait_until_equal(lambda: net.hosts_behind(vip), {task.host for task in tasks}, "the backends")
            idle.settimeout(10)
            assert exchange(idle, "web", "GET", "/").status == 200, outage
        assert load.failures == [], outage
        assert web.running() == tasks and before <= containers(cluster), outage

    in_parallel(sit_out, range(len(outages)))


@pytest.mark.smoke
def test_an_upgrade_of_every_daemon_fails_no_request_and_no_lookup(boot):
    def resolver(node):
        return node.run("pgrep --full", f"^{node.daemon.binary} resolver").lines

    cluster = boot(2)
    cluster.form()
    web, client = deploy_web(cluster)
    before = containers(cluster)
    upgrade = shutil.copy(cluster.binary, cluster.folder / "shoal-next")

    with Load([functools.partial(look_up, client.net, "127.0.0.11"), functools.partial(client.net.ask, web.vip("back")),
               *[functools.partial(cluster.client.net.ask, node.address, 8080) for node in cluster.nodes]]) as load:
        for node in cluster.nodes:
            node.daemon.stop()
            node.daemon.binary = upgrade
            node.daemon.start()
            wait_until(lambda: resolver(node), "the new release's resolver")
            wait_until_equal(lambda: node.run("pgrep --count --full", " resolver ").stdout, "1", "the resolvers")
        wait_until(cluster.manager.doctor, "the doctor to find nothing")
        load.wait_for_more()
    assert load.failures == []
    assert containers(cluster) == before


@pytest.mark.parametrize("mount", ["source=/var/run/docker.sock,target=/var/run/docker.sock,readonly",
                                   "source=/var/run,target=/var/run"], ids=["the socket", "its folder"])
def test_a_mounted_api_socket_works_again_after_the_daemon_is_killed(cluster, manager, mount):
    def services_seen():
        with socket.socket(socket.AF_UNIX) as connected:
            connected.connect(str(task.path("/var/run/docker.sock")))
            response = exchange(connected, "docker", "GET", "/services")
        assert response.status == 200, "before Linux 6.5, the engine's socket shows for an instant"
        return [service["Spec"]["Name"] for service in response.json]

    def mounts():
        return sorted(line.split()[1:4:2] for line in task.run("cat /proc/mounts").lines)

    tool = cluster.create_service("tool", f"--read-only --mount type=bind,{mount}", on=manager, image=BUSYBOX,
                                  command="httpd -f")
    task = tool.wait_task()
    before = mounts()
    for _ in range(2):
        manager.daemon.kill()
        manager.daemon.start()
        wait_until_equal(services_seen, ["tool"], "what the task sees through its socket")
    assert tool.running() == [task] and mounts() == before
    assert "Shoal" not in manager.engine.api.request("GET", "/_ping").headers["Server"]


@pytest.mark.parametrize("ending", ["power cut", "shutdown"])
def test_everything_returns_after_a_reboot_of_every_node(boot, ending):
    cluster = boot(3)
    cluster.form()
    cluster.create_network("back")
    cluster.manager.docker("secret create token -", stdin="kept")
    # It exits with 0 when the engine shuts down, which is no reason to leave it stopped.
    web = cluster.create_service("web", "--network back --publish 8080:80 --secret token --replicas 3 "
                                        "--restart-condition on-failure --restart-delay 1s")
    before = web.wait_running(3)

    if ending == "shutdown":
        cluster.stop_daemons()
        in_parallel(lambda node: node.engine.stop(), cluster.nodes)
    in_parallel(lambda node: node.cut_power(), cluster.nodes)
    in_parallel(lambda node: node.boot(), cluster.nodes)

    cluster.wait_ready()
    tasks = web.wait_running(3, replacing=before)
    for node in cluster.nodes:
        wait_until_equal(lambda: cluster.client.net.hosts_behind(node.address, 8080), {task.host for task in tasks},
                         f"the tasks behind {node}")
    assert tasks[0].resolve("tasks.web") == {task.addresses["back"] for task in tasks}
    assert tasks[0].run("cat /run/secrets/token").stdout == "kept"
    wait_until(cluster.manager.doctor, "the doctor to find nothing")
