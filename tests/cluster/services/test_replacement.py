"""Objects that take over a name, and secrets and configs that are edited."""

import json

import pytest

from lab import BUSYBOX, TRAEFIK, WHOAMI, Client, Load, wait_until, wait_until_equal

pytestmark = pytest.mark.shoal_only

REPLACE = "--label shoal.replace=true --update-monitor 100ms"
# Healthy once a test says so.
ON_REQUEST = "--health-cmd 'test -e /ready' --health-interval 200ms --health-retries 9999"


def names(manager, kind="service"):
    return manager.docker(f"{kind} ls --format {{{{.Name}}}}").lines


def make_healthy(cluster, service, count):
    """Once it has that many containers."""
    label = f"com.docker.swarm.service.id={service.inspect()['ID']}"

    def containers():
        return [(node, found) for node in cluster.nodes
                for found in node.engine.docker("ps --quiet --filter", f"label={label}").lines]

    wait_until_equal(lambda: len(containers()), count, "the number of containers")
    for node, found in containers():
        node.engine.docker(f"exec {found} touch /ready")


def test_the_predecessor_serves_until_the_successor_is_healthy_even_if_it_is_deleted(cluster, manager):
    cluster.create_network("back")
    flags = "--network back --publish 8080:80 --publish 80 --replicas 2"
    web = cluster.create_service("web", flags)
    client = cluster.create_service("client", "--network back").wait_task()
    old_tasks, old, vip, net = web.wait_running(2), web.inspect(), web.vip("back"), client.net
    requests = [lambda: net.ask(vip, timeout=5),
                *(lambda node=node: cluster.client.net.ask(node.address, 8080, timeout=5) for node in cluster.nodes)]
    wait_until(lambda: all(request() for request in requests), "the service to answer")

    with Load(requests) as load:
        cluster.create_service("web", f"{flags} {REPLACE} {ON_REQUEST}")
        assert web.inspect()["ID"] != old["ID"] and web.inspect()["Endpoint"] == old["Endpoint"]
        assert [service["Spec"]["Name"] for service in manager.api.get("/services", filters={"name": ["web"]})] == [
            f"web~{old['ID'][:12]}", "web"]
        assert "has been replaced" in manager.docker(f"service scale --detach {old['ID']}=1", check=False).error

        manager.docker(f"service rm {old['ID']}")
        assert names(manager) == ["client", "web"]
        assert manager.api.request("GET", f"/services/{old['ID']}").status == 404
        load.wait_for_more()
        assert net.hosts_behind(vip) == {task.host for task in old_tasks}
        assert client.resolve("tasks.web") == {task.addresses["back"] for task in old_tasks}

        make_healthy(cluster, web, 2)
        new_tasks = web.wait_running(2)
        wait_until_equal(lambda: len(cluster.task_containers()), 3, "the number of containers")
        assert net.hosts_behind(vip) == {task.host for task in new_tasks}
        assert client.resolve("web") == {vip}
        assert net.ask(old_tasks[0].addresses["back"]).host in {task.host for task in new_tasks}
    assert load.failures == []


def test_the_predecessor_comes_back_as_it_was(cluster, manager):
    web = cluster.create_service("web", "--publish 8080:80")
    first, old = web.wait_task(), web.inspect()
    cluster.create_service("web", f"--publish 8080:80 {REPLACE}", command="false")
    manager.docker("service rm web")
    assert web.inspect() == old and web.running() == [first]

    cluster.create_service("web", f"--publish 8080:80 {REPLACE}")
    wait_until(lambda: not first.container()["State"]["Running"], "the handover")
    manager.docker("service rm web")
    assert web.inspect() == old
    third = web.wait_task(replacing=first)
    wait_until_equal(lambda: cluster.client.net.ask(manager.address, 8080).host, third.host, "the answer")


def test_tasks_that_share_a_host_port_or_a_volume_stop_first_and_one_at_a_time(cluster, manager):
    flags = "--mode global --publish mode=host,published=8080,target=80"
    edge = cluster.create_service("edge", flags)
    old = cluster.service(edge.inspect()["ID"])
    old.wait_running(3)
    cluster.create_service("edge", f"{flags} {REPLACE} {ON_REQUEST}")
    for left in (2, 1, 0):
        wait_until_equal(lambda: len(old.running()), left, "the number of old tasks")
        make_healthy(cluster, edge, 3 - left)
    for task in edge.wait_running(3):
        assert cluster.client.net.ask(task.node.address, 8080).host == task.host

    flags = "--mount source=rows,target=/rows"
    writer = """sh -c 'echo start >>/rows/log; trap "sleep 1; echo stop >>/rows/log; exit" TERM; sleep 999 & wait'"""
    first = cluster.create_service("db", flags, image=BUSYBOX, command=writer).wait_task()
    second = cluster.create_service("db", f"{flags} {REPLACE}", image=BUSYBOX, command=writer).wait_task()
    assert second.node is first.node
    wait_until_equal(lambda: second.run("cat /rows/log").lines, ["start", "stop", "start"], "the log")


@pytest.mark.parametrize("subnet", ["10.66.0.0/24", "10.77.0.0/24"], ids=["same subnet", "other subnet"])
def test_services_move_to_a_new_network_one_by_one(cluster, manager, worker, subnet):
    def fetch(client, name):
        return client.run("wget -qO-", name).stdout

    cluster.create_network("a-front")  # It has their default route, so nothing works by chance.
    cluster.create_network("back", "--subnet 10.66.0.0/24")
    old = manager.api.get("/networks/back")["Id"]
    flags = "--network back --network a-front"
    stays = cluster.create_service("stays", flags, on=manager).wait_task()
    web = cluster.create_service("web", flags, on=worker)
    first, vip, net = web.wait_task(), web.vip("back"), stays.net
    wait_until(lambda: net.ask(vip), "the service to answer")

    with Load([lambda: net.ask(vip, timeout=5)]) as load:
        assert "shoal.replace=true" in manager.docker("network create --driver overlay back", check=False).error
        cluster.create_network("back", f"--subnet {subnet} --label shoal.replace=true")
        assert manager.api.get("/networks/back")["Id"] != old
        predecessor = web.inspect()["ID"]
        moved = cluster.create_service("web", f"{flags} {REPLACE}", on=worker).wait_task()
        assert moved.addresses["back"].startswith(subnet[:8])
        manager.docker(f"service rm {predecessor}")
        wait_until_equal(lambda: len(cluster.task_containers()), 2, "the number of containers")
        assert net.ask(vip).host == moved.host != first.host
        assert moved.host in fetch(stays, "web.back") and stays.host in fetch(moved, "stays.back")
    assert load.failures == []

    assert "has active endpoints" in manager.docker(f"network rm {old}", check=False).error
    predecessor = cluster.service("stays").inspect()["ID"]
    cluster.create_service("stays", f"{flags} {REPLACE} {ON_REQUEST}")
    manager.docker(f"service rm {predecessor}")
    manager.docker(f"network rm {old}")
    assert names(manager, "network").count("back") == 1 and old[:12] not in manager.docker("network ls").stdout
    assert stays.host in fetch(moved, "stays.back")
    make_healthy(cluster, cluster.service("stays"), 1)
    wait_until(lambda: old not in manager.engine.docker("network ls").stdout, "the old network to go")


@pytest.mark.needs(Client.TRAEFIK)
def test_traefik_loses_no_request_though_its_labels_change(cluster, manager):
    def site(rule):
        return ("--network front --label traefik.enable=true --label traefik.http.services.site.loadbalancer.server."
                f"port=80 --label 'traefik.http.routers.site.rule={rule}'")

    def polls():
        return manager.docker("service logs traefik").stdout.count("Configuration received")

    cluster.load_image(TRAEFIK, [manager])
    cluster.create_network("front")
    socket = "/var/run/docker.sock"
    cluster.create_service(
        "traefik", f"--network front --publish 80:80 --mount type=bind,src={socket},dst={socket}",
        on=manager, image=TRAEFIK, command="--entrypoints.web.address=:80 --providers.swarm.exposedByDefault=false "
        "--providers.swarm.refreshSeconds=1 --providers.providersThrottleDuration=100ms --log.level=DEBUG "
        "--global.checkNewVersion=false")
    web = cluster.create_service("web", site("PathPrefix(`/`)"))
    old = web.inspect()["ID"]
    wait_until(lambda: cluster.client.net.ask(manager.address), "Traefik to route")

    with Load([lambda: cluster.client.net.ask(manager.address, timeout=5)]) as load:
        cluster.create_service("web", f"{site('Path(`/`)')} {REPLACE} {ON_REQUEST}")
        manager.docker(f"service rm {old}")
        before = polls()
        wait_until(lambda: polls() > before + 1, "Traefik to look again")
        make_healthy(cluster, web, 1)
        wait_until_equal(lambda: cluster.client.net.get(manager.address, path="/else").status, 404, "the new rule")
        assert cluster.client.net.ask(manager.address).host == web.wait_task().host
    assert load.failures == []


def test_traefik_finds_tasks_if_the_traffic_moves_between_its_two_requests(cluster, manager, worker):
    def tasks_shown_to(client):
        filters = json.dumps({"service": [old], "desired-state": ["running"]})
        listed = manager.run("curl --silent --fail --get http://docker/tasks --unix-socket", manager.api.socket_path,
                             "--user-agent", client, "--data-urlencode", f"filters={filters}")
        return [task["ID"] for task in listed.json]

    web = cluster.create_service("web", "--stop-grace-period 10m", on=worker, image=BUSYBOX, command="sleep 9999")
    old, stopping = web.inspect()["ID"], web.wait_task().container()["Id"]
    cluster.create_service("web", REPLACE)
    new = web.wait_task()
    wait_until_equal(lambda: tasks_shown_to("curl/8.0"), [], "the predecessor's running tasks")
    assert tasks_shown_to("Traefik 3.1.0") == [new.id]
    worker.engine.docker(f"kill {stopping}")


@pytest.mark.parametrize("kind", ["secret", "config"])
def test_a_secret_or_config_is_succeeded(cluster, manager, kind):
    def content(task):
        return task.run("cat /file").stdout

    (old,) = manager.docker(f"{kind} create key -", stdin="first").lines
    first = cluster.create_service("first", f"--{kind} src=key,target=/file").wait_task()
    assert "shoal.replace=true" in manager.docker(f"{kind} create key -", stdin="second", check=False).error
    manager.run(Client.DOCKER.path, "--host", "unix:///run/shoal/replace.sock", kind, "create", "key", "-",
                stdin="second")
    second = cluster.create_service("second", f"--{kind} src=key,target=/file").wait_task()
    manager.docker("service update --detach --force first")
    assert (content(cluster.service("first").wait_task(replacing=first)), content(second)) == ("first", "second")
    assert sorted(names(manager, kind)) == ["key", f"key~{old[:12]}"]

    manager.docker("service rm second")
    manager.docker(f"{kind} rm key")
    assert manager.api.get(f"/{kind}s/key")["ID"] == old


def test_editing_a_stacks_files_rolls_only_their_consumers(cluster, manager):
    def deploy(**files):
        for name, text in files.items():
            (manager.folder / name).write_text(text)
        cluster.deploy("app", f"""
version: "3.8"
services:
  vault: {{image: {WHOAMI}, secrets: [password], deploy: {{update_config: {{monitor: 1ms}}}}}}
  site: {{image: {WHOAMI}, configs: [page]}}
secrets:
  password: {{file: {manager.folder}/password}}
configs:
  page: {{file: {manager.folder}/page}}
""")

    vault, site = cluster.service("app_vault"), cluster.service("app_site")
    deploy(password="first", page="hello")
    first, page = vault.wait_task(), site.wait_task()
    deploy()
    assert len(vault.tasks()) == len(site.tasks()) == 1

    deploy(password="second")
    second = vault.wait_task(replacing=first)
    assert second.run("cat /run/secrets/password").stdout == "second"
    assert len(site.tasks()) == 1 and names(manager, "secret") == ["app_password"]

    manager.daemon.stop()
    manager.daemon.start()
    manager.docker("service rollback --detach app_vault")
    assert vault.wait_task(replacing=second).run("cat /run/secrets/password").stdout == "first"

    # An edit alone rolls nothing, and a task that restarts gets what its service pins.
    config = manager.api.get("/configs/app_page")
    manager.api.post(f"/configs/{config['ID']}/update", config["Spec"] | {"Data": "Ynll"},
                     version=config["Version"]["Index"])
    assert manager.api.get("/configs/app_page")["Spec"]["Data"] == "Ynll" and len(site.tasks()) == 1
    page.node.engine.docker(f"kill {page.container_id}")
    page = site.wait_task(replacing=page)
    assert page.run("cat /page").stdout == "hello"
    deploy(page="bye")
    assert site.wait_task(replacing=page).run("cat /page").stdout == "bye"
