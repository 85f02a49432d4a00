"""Updates, scaling and drains lose no request."""

import contextlib
import functools
import json
import socket
import time

import pytest

from lab import ROUTER, TRAEFIK, WHOAMI, Client, Load, wait_until, wait_until_equal
from lab.api import exchange
from lab.flows import tracked_connections

pytestmark = pytest.mark.shoal_only

CHECKED = "--health-cmd 'wget -q -O /dev/null 127.0.0.1' --health-interval 1s --update-monitor 1ms"


def roll(service, count):
    """Tells the new tasks by their spec, because a drain may be starting tasks of the old one."""
    def updated():
        tasks = service.running()
        return [task.json["Spec"]["ForceUpdate"] for task in tasks] == [forced] * count and tasks

    service.manager.docker(f"service update --detach --force {service.name}")
    forced = service.inspect()["Spec"]["TaskTemplate"]["ForceUpdate"]
    return wait_until(updated, f"{count} updated task(s) of {service.name}")


def wait_until_only_these_run(cluster, tasks):
    def running():
        return {container["Id"] for node in cluster.nodes for container in node.engine.containers()
                if container["State"] == "running"}

    wait_until_equal(running, {task.container_id for task in tasks}, "the running containers")


@pytest.mark.parametrize("order", ["stop-first", "start-first"])
def test_no_request_fails_during_an_update_scaling_or_a_drain(cluster, manager, worker, order):
    cluster.create_network("back")
    client = cluster.create_service("client", "--network back", on=manager).wait_task()
    web = cluster.create_service("web", f"--network back --publish 8080:80 --replicas 2 {CHECKED} "
                                        f"--update-order {order}")
    web.wait_running(2)
    ways_in = [(cluster.client.net, node.address, 8080) for node in cluster.nodes] + [(client.net, web.vip("back"), 80)]
    for net, address, port in ways_in:
        wait_until_equal(lambda: len(net.hosts_behind(address, port)), 2, f"the backends behind {address}")

    with Load(functools.partial(net.ask, address, port, path, timeout=5)
              for net, address, port in ways_in for path in ("/", "/slow")) as load:
        roll(web, 2)
        for replicas in (6, 2):
            manager.docker(f"service scale --detach web={replicas}")
            tasks = web.wait_running(replicas)

        # Both replicas end up on one node, which is then drained.
        manager.docker(f"node update --availability drain {cluster.workers[1].name}")
        manager.docker(f"node update --availability pause {manager.name}")
        tasks = roll(web, 2)
        assert [task.node for task in tasks] == [worker, worker]
        manager.docker(f"node update --availability active {manager.name}")
        manager.docker(f"node update --availability drain {worker.name}")
        tasks = web.wait_running(2, replacing=tasks)
        wait_until_only_these_run(cluster, [client, *tasks])
        load.wait_for_more()
    assert load.failures == [], f"of {load.total} requests"


@pytest.mark.core
@pytest.mark.smoke
def test_a_start_first_drain_moves_a_lone_replica_without_a_gap(cluster, manager):
    web = cluster.create_service("web", f"--publish 8080:80 --update-order start-first {CHECKED}")
    first = web.wait_task()
    requests = [functools.partial(cluster.client.net.ask, node.address, 8080) for node in cluster.nodes]
    for request in requests:
        wait_until(request, "the port to answer")
    with Load(requests) as load:
        manager.docker(f"node update --availability drain {first.node.name}")
        wait_until_only_these_run(cluster, [web.wait_task(replacing=first)])
        load.wait_for_more()
    assert load.failures == [], f"of {load.total} requests"


STOCK_TRAEFIK = f"""
version: "3.8"
services:
  traefik:
    image: {TRAEFIK}
    command: [--entrypoints.web.address=:80, --providers.swarm, --global.checkNewVersion=false]
    ports: ["80:80"]
    volumes: ["/var/run/docker.sock:/var/run/docker.sock:ro"]
    deploy:
      placement: {{constraints: [node.role == manager]}}
      labels: {{traefik.enable: "false"}}
  site:
    image: {WHOAMI}
    healthcheck: {{test: wget -q -O /dev/null 127.0.0.1, interval: 1s}}
    deploy:
      replicas: 3
      labels:
        traefik.http.routers.site.rule: PathPrefix(`/`)
        traefik.http.services.site.loadbalancer.server.port: 80
"""


@pytest.mark.needs(Client.TRAEFIK)
def test_traefik_with_stock_settings_gives_no_5xx_during_an_update(cluster, manager):
    def behind_traefik():
        return cluster.client.net.hosts_behind(manager.address)

    def forwards():
        balancers = {}
        for line in manager.path("/run/shoal/topology.json").read_text().splitlines():  # The whole, then each change.
            with contextlib.suppress(json.JSONDecodeError):  # The last line may be half written.
                balancers |= json.loads(line).get("Balancers", {})
        return [frontend["Forwards"] for balancer in balancers.values() if balancer
                for frontend in balancer["Frontends"] if "Forwards" in frontend]

    cluster.load_image(TRAEFIK, [manager])
    cluster.deploy("web", STOCK_TRAEFIK)
    site = cluster.service("web_site")
    wait_until_equal(behind_traefik, {task.host for task in site.wait_running(3)}, "the tasks behind Traefik")

    with Load(functools.partial(cluster.client.net.ask, node.address, 80, path, timeout=5)
              for node in cluster.nodes for path in ("/", "/slow")) as load:
        tasks = roll(site, 3)
        assert forwards()
        wait_until_equal(forwards, [], "the retired addresses")
        load.wait_for_more()
    assert load.failures == [], f"of {load.total} requests"
    assert behind_traefik() == {task.host for task in tasks}


def test_a_retired_address_forwards_until_its_label_or_a_short_subnet_ends_that(cluster, manager, worker):
    cluster.create_network("small", "--subnet 10.66.0.0/29")  # Five addresses: two VIPs, two tasks, and one more.
    client = cluster.create_service("client", "--network small", on=manager).wait_task().net
    web = cluster.create_service("web", "--network small --update-monitor 1ms", on=worker)
    first = web.wait_task()
    (second,) = roll(web, 1)
    wait_until_equal(lambda: client.ask(first.addresses["small"]).host, second.host, "who answers the first address")
    assert client.ask_udp(first.addresses["small"]).host == second.host

    (third,) = roll(web, 1)
    assert third.addresses == first.addresses
    wait_until_equal(lambda: client.ask(second.addresses["small"]).host, third.host, "who answers the second address")
    manager.docker("service update --detach --label-add shoal.forward=off web")
    wait_until(lambda: not client.accepts(second.addresses["small"]), "the forwarding to end", timeout=15)
    assert web.running() == [third]


def test_a_replica_with_data_or_a_name_of_its_own_gets_no_forwarding_by_default(cluster, manager):
    cluster.create_network("back")
    client = cluster.create_service("client", "--network back", on=manager).wait_task()
    flags = {"db": "--mount source=rows,target=/data", "member": "--hostname member-{{.Task.Slot}}",
             "plain": "--label shoal.forward=1h"}
    services = {name: cluster.create_service(name, f"--network back {flags[name]}", on=manager) for name in flags}
    retired = {name: service.wait_task().addresses["back"] for name, service in services.items()}
    tasks = {name: roll(service, 1)[0] for name, service in services.items()}
    wait_until_only_these_run(cluster, [client, *tasks.values()])

    # The plain service was updated last, so the router has had the time to forward for the others too.
    wait_until_equal(lambda: client.net.ask(retired["plain"]).host, tasks["plain"].host, "who answers for plain")
    for name in ("db", "member"):
        assert tasks[name].addresses["back"] != retired[name]
        assert not client.net.accepts(retired[name])


@pytest.mark.timed
def test_a_udp_sender_with_a_fixed_port_resumes_within_a_second(cluster, manager):
    cluster.create_network("back")
    client = cluster.create_service("client", "--network back", on=manager).wait_task()
    web = cluster.create_service("web", f"--network back --publish 8080:80/udp --replicas 2 {CHECKED}")
    web.wait_running(2)
    answered = {}

    def ask(udp):
        udp.send(b"?")
        udp.recv(1024)
        answered.setdefault(udp, []).append(time.monotonic())

    senders = []
    for net, target in [(client.net, (web.vip("back"), 80))] + [(cluster.client.net, (node.address, 8080))
                                                                for node in cluster.nodes]:
        with net.entered():
            senders.append(socket.socket(type=socket.SOCK_DGRAM))
        senders[-1].settimeout(0.05)
        senders[-1].connect(target)
    with Load(functools.partial(ask, udp) for udp in senders) as load:
        wait_until(lambda: len(answered) == len(senders), "an answer to every sender")
        victim, _ = roll(web, 2)
        victim.node.engine.api.post(f"/containers/{victim.container_id}/kill")
        web.wait_running(2, replacing=[victim])
        load.wait_for_more()
    ended = time.monotonic()
    for udp, times in answered.items():
        udp.close()
        assert max(later - earlier for earlier, later in zip(times, times[1:] + [ended])) < 1


def test_an_idle_connection_outlasts_changes_around_it_and_has_days_to_live(cluster, manager, worker):
    cluster.create_network("back")
    client = cluster.create_service("client", "--network back", on=manager).wait_task()
    web = cluster.create_service("web", "--network back --publish 8080:80", on=worker)
    server = web.wait_task()
    wait_until(lambda: cluster.client.net.ask(manager.address, 8080), "the port to answer")

    with cluster.client.net.connect(manager.address, 8080) as published, client.net.connect(web.vip("back"), 80) as vip:
        manager.docker("service scale --detach web=3")
        web.wait_running(3)
        manager.docker("service scale --detach web=1")
        wait_until_only_these_run(cluster, [client, server])
        for node in (manager, worker):
            node.daemon.kill()
            node.daemon.start()
        cluster.create_service("later", "--network back --mode global").wait_running(3)

        for node in (manager, worker):
            flows = node.run(f"{ROUTER} conntrack --dump --proto tcp --state ESTABLISHED").lines
            assert all(int(flow.split()[2]) > 4 * 86400 for flow in flows), flows
            assert sum(flow.is_established for flow in tracked_connections(node)) == 2
        for connection in (published, vip):
            assert exchange(connection, "web", "GET", "/").json["host"] == server.host
