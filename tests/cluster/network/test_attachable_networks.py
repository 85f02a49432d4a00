"""Plain containers on attachable networks."""

import pytest

from lab import BUSYBOX, OUTSIDE_NAME, WHOAMI, Client, wait_until, wait_until_equal

pytestmark = pytest.mark.shoal_only


def fetch(node, container, name):
    return node.docker(f"exec {container} timeout 5 wget -qO- http://{name}/").stdout


def address_of(node, container, network="shared"):
    settings = node.api.get(f"/containers/{container}/json")["NetworkSettings"]["Networks"][network]
    return settings["IPAMConfig"]["IPv4Address"]


def test_a_container_on_a_worker_meets_tasks_by_name_and_publishes_its_port(cluster, manager, worker):
    cluster.create_network("shared", "--attachable")
    task = cluster.create_service("web", "--network shared", on=manager).wait_task()
    worker.docker("run --detach --name tool --hostname box --network shared --network-alias helper -p 8090:80", WHOAMI)
    address = address_of(worker, "tool")

    answer = fetch(worker, "tool", "web")
    assert task.host in answer and address in answer
    for name in ("tool", "box", "helper", "tool.shared"):
        wait_until_equal(lambda: task.resolve(name), {address}, f"the addresses of {name}")
    assert wait_until(lambda: task.net.ask(address), "the container to answer").host == "box"
    assert cluster.client.net.ask(worker.address, 8090).host == "box"
    assert "0.0.0.0:8090" in worker.docker("port tool").stdout
    worker.docker(f"exec tool nslookup -type=a {OUTSIDE_NAME}")
    assert [each["Name"] for each in worker.api.get("/networks/shared")["Containers"].values()] == ["tool"]


def test_a_command_reaches_a_service_from_its_first_instruction(cluster, manager, worker):
    cluster.create_network("shared", "--attachable")
    task = cluster.create_service("web", "--network shared", on=manager).wait_task()
    wait_until(lambda: task.net.ask("127.0.0.1"), "the task to listen")
    assert task.host in worker.docker(f"run --rm --network shared {BUSYBOX} timeout 5 wget -qO- http://web/").stdout


@pytest.mark.core
def test_a_running_container_can_be_connected_and_disconnected(cluster, manager, worker):
    cluster.create_network("shared", "--attachable")
    task = cluster.create_service("web", "--network shared", on=manager).wait_task()
    worker.docker("network create local")
    for name in ("tool", "neighbour"):
        worker.docker(f"run --detach --name {name} --hostname {name} --network local {WHOAMI}")
    resolv_conf = worker.docker("exec tool cat /etc/resolv.conf").stdout

    worker.docker("network connect --alias helper shared tool")
    assert task.host in fetch(worker, "tool", "web")
    assert "neighbour" in fetch(worker, "tool", "neighbour")
    wait_until_equal(lambda: task.resolve("helper"), {address_of(worker, "tool")}, "the addresses of helper")

    worker.docker("restart --time 0 tool")
    wait_until(lambda: task.host in fetch(worker, "tool", "web"), "the service's name to resolve again")

    worker.docker("network disconnect shared tool")
    assert "::ffff:" not in worker.docker("exec tool cat /etc/hosts").stdout
    assert worker.docker("exec tool cat /etc/resolv.conf").stdout == resolv_conf
    wait_until_equal(lambda: task.resolve("helper"), set(), "the addresses of helper")


def test_an_address_is_held_until_its_container_is_removed(cluster, manager, worker):
    cluster.create_network("shared", "--attachable --subnet 10.66.0.0/24 --ip-range 10.66.0.128/25")
    fixed = f"--network shared --ip 10.66.0.9 {WHOAMI}"
    worker.docker(f"run --detach --name first {fixed}")
    assert "container first on node n2" in manager.docker("network rm shared", check=False).error

    worker.docker("stop --time 0 first")
    assert "already in use" in manager.docker(f"create --name second {fixed}", check=False).error
    worker.docker("rm first")
    wait_until(lambda: manager.docker(f"create --name second {fixed}"), "the address to be free")

    manager.docker("rm second")
    manager.docker("network rm shared")
    for node in cluster.nodes:
        wait_until_equal(lambda: node.engine.docker("network ls --quiet --filter name=shared").lines, [],
                         f"the backing networks of {node}")


def test_a_create_that_fails_gives_its_address_back(cluster, worker):
    cluster.create_network("shared", "--attachable --subnet 10.66.0.0/24")
    fixed = "--network shared --ip 10.66.0.9"
    assert "invalid" in worker.docker(f"create {fixed} --stop-signal NONSENSE {WHOAMI}", check=False).error.lower()
    wait_until(lambda: worker.docker(f"create {fixed} {WHOAMI}"), "the address to be free")


def test_what_cannot_be_attached_is_refused(cluster, worker):
    cluster.create_network("closed")
    cluster.create_network("shared", "--attachable --subnet 10.66.0.0/24")
    for flags, reason in [("--network closed", "not manually attachable"),
                          ("--network missing", "not found"),
                          ("--network shared --ip 10.66.0.1", "invalid address"),
                          ("--network shared --ip 10.67.0.9", "invalid address")]:
        assert reason in worker.docker(f"run --rm {flags} {BUSYBOX} true", check=False).error


def test_a_container_on_an_internal_network_has_no_way_out(cluster, manager, worker):
    cluster.create_network("shared", "--attachable --internal")
    task = cluster.create_service("web", "--network shared", on=manager).wait_task()
    worker.docker(f"run --detach --name tool --network shared {WHOAMI}")
    assert task.host in fetch(worker, "tool", "web")
    assert "default" not in worker.docker("exec tool ip route").stdout
    assert worker.docker(f"exec tool nslookup -type=a {OUTSIDE_NAME}", check=False).status != 0


@pytest.mark.needs(Client.COMPOSE)
def test_compose_joins_swarm_networks_and_replaces_a_container_at_a_fixed_address(cluster, manager, worker):
    cluster.create_network("shared", "--attachable --subnet 10.66.0.0/24")
    cluster.create_network("other", "--attachable")
    web, db = [cluster.create_service(name, f"--network {network}", on=manager).wait_task()
               for name, network in [("web", "shared"), ("db", "other")]]

    def compose(command, hostname):
        worker.docker(f"--project-name app --file - {command}", client=Client.COMPOSE, stdin=f"""
            services:
              tool:
                image: {WHOAMI}
                container_name: tool
                hostname: {hostname}
                stop_grace_period: 0s
                networks: {{default: {{}}, other: {{}}, shared: {{ipv4_address: 10.66.0.200}}}}
            networks: {{shared: {{external: true}}, other: {{external: true}}}}
        """)

    for hostname in ("one", "two"):
        compose("up --detach", hostname)
        assert web.host in fetch(worker, "tool", "web") and db.host in fetch(worker, "tool", "db")
        assert wait_until(lambda: web.net.ask("10.66.0.200"), "the container to answer").host == hostname
    compose("down", "two")
    wait_until_equal(lambda: web.resolve("tool"), set(), "the addresses of tool")


def test_a_container_that_always_restarts_survives_a_reboot_without_its_manager(boot):
    cluster = boot(3)
    cluster.form()
    worker, other = cluster.workers
    cluster.create_network("shared", "--attachable")
    task = cluster.create_service("web", "--network shared", on=other).wait_task()
    worker.docker(f"run --detach --restart always --name tool --hostname box --network shared {WHOAMI}")
    address = address_of(worker, "tool")

    cluster.manager.daemon.stop()
    worker.cut_power()
    worker.boot()
    assert wait_until(lambda: task.net.ask(address), "the container to answer again").host == "box"
    assert task.host in fetch(worker, "tool", "web")

    worker.docker("swarm leave")
    assert worker.engine.docker("network ls --quiet --filter driver=shoal").lines == []
    assert worker.api.get("/containers/tool/json")["State"]["Running"]
