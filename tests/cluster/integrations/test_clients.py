"""Other clients and engines than the ones that the remaining tests use."""

import json

import pytest

from lab import BUSYBOX, WHOAMI, Client, Release, wait_until, wait_until_equal

SHOP = f"""
version: "3.8"
services:
  web:
    image: {WHOAMI}
    ports: ["8080:80"]
    secrets: [key]
    configs: [site]
    environment: {{COLOUR: blue}}
    deploy:
      replicas: 2
      update_config: {{monitor: 200ms, parallelism: 0}}
      rollback_config: {{monitor: 200ms, parallelism: 0}}
  db:
    image: {WHOAMI}
    command: sh -c 'echo ready; exec /whoami'
    deploy: {{placement: {{constraints: [node.role==worker]}}}}
secrets: {{key: {{external: true}}}}
configs: {{site: {{external: true}}}}
"""

needs_cli_29 = pytest.mark.needs(Client.DOCKER_29)
needs_engine_26 = pytest.mark.skipif(not Release.ENGINE_26.value.exists(), reason="run `sudo scripts/deps test`")


def boot_with(boot, size, release):
    cluster = boot(size, release=release)
    cluster.form()
    return cluster


@pytest.mark.shoal_only
@pytest.mark.parametrize("client, release", [
    pytest.param(Client.DOCKER_29, Release.INSTALLED, marks=needs_cli_29),
    pytest.param(Client.DOCKER_29, Release.ENGINE_26, marks=[needs_cli_29, needs_engine_26]),
    (Client.DOCKER, Release.INSTALLED),
    (Client.DOCKER, Release.ENGINE_28),
], ids=lambda value: value.name)
def test_the_life_of_a_stack(boot, client, release):
    cluster = boot_with(boot, 2, release)
    manager, worker = cluster.nodes

    def docker(command, **options):
        return manager.docker(command, client=client, **options)

    version = worker.engine.api.get("/version")["Version"]
    assert release is Release.INSTALLED or version.startswith(release.name.removeprefix("ENGINE_"))
    assert docker("node ls --format '{{.Hostname}} {{.Status}} {{.EngineVersion}}'").lines == [
        f"n1 Ready {version}", f"n2 Ready {version}"]
    docker("secret create key -", stdin="hunter2")
    docker("config create site -", stdin=" and more")
    cluster.deploy("shop", SHOP, client=client)
    web = cluster.service("shop_web")
    tasks, db = web.wait_running(2), cluster.service("shop_db").wait_task()

    for node in cluster.nodes:
        wait_until_equal(lambda: cluster.client.net.hosts_behind(node.address, 8080), {task.host for task in tasks},
                         f"the tasks behind {node}")
    assert cluster.client.net.ask(manager.address, 8080).client == cluster.client.address
    cluster.switch.serve_outside()
    for task in tasks:
        assert task.run("cat /run/secrets/key /site").stdout == "hunter2 and more"
        assert wait_until(lambda: task.run("timeout 2 wget -qO- http://db"), "db to answer").json["host"] == db.host
        assert task.run("wget -qO- http://outside.example").json["client"] == task.node.address
    assert docker("service logs --raw shop_db").stdout == "ready"
    assert "Replicas:\t2" in docker("service inspect --pretty shop_web").stdout
    assert docker("network inspect --format {{.Scope}} shop_default").stdout == "swarm"

    docker("service update --env-add COLOUR=green shop_web")
    green = web.running()
    assert [task.run("sh -c 'echo $COLOUR'").stdout for task in green] == ["green"] * 2
    docker("service rollback --detach shop_web")
    assert [task.run("sh -c 'echo $COLOUR'").stdout for task in web.wait_running(2, replacing=green)] == ["blue"] * 2
    docker("service scale shop_web=1")
    assert "job complete" in docker(f"service create --name once --mode replicated-job {BUSYBOX} true").stdout
    wait_until_equal(lambda: sorted(docker("stack services shop --format '{{.Name}} {{.Replicas}}'").lines),
                     ["shop_db 1/1", "shop_web 1/1"], "the stack's services")

    docker("service rm once")
    docker("stack rm shop" + (" --detach=false" if client is Client.DOCKER_29 else ""))
    wait_until_equal(cluster.task_containers, [], "the containers")
    worker.docker("swarm leave", client=client)
    wait_until_equal(lambda: worker.engine.api.get("/networks", filters={"type": ["custom"]}), [], "its networks")


@pytest.mark.shoal_only
@needs_cli_29
@needs_engine_26
def test_a_newer_field_is_refused_by_an_old_engine_and_obeyed_after_its_upgrade(boot):
    cluster = boot_with(boot, 1, Release.INSTALLED)
    node = cluster.manager
    node.docker(f"run --rm --volume data:/data {BUSYBOX} sh -c 'mkdir /data/part && touch /data/part/file'")
    node.api.post("/services/create", {"Name": "web", "TaskTemplate": {
        "RestartPolicy": {"Delay": 200_000_000},
        "ContainerSpec": {
            "Image": WHOAMI,
            "Healthcheck": {"Test": ["CMD", "true"], "Interval": 3600 * 10**9, "StartPeriod": 3600 * 10**9,
                            "StartInterval": 10**8},
            "Mounts": [{"Type": "volume", "Source": "data", "Target": "/data",
                        "VolumeOptions": {"Subpath": "part"}}]}}})
    web = cluster.service("web")
    assert "needs Docker Engine 25 or later" in wait_until(web.errors, "the task's error")

    node.engine.release = Release.ENGINE_26
    node.engine.restart()
    assert web.wait_task().run("ls /data").lines == ["file"]
    wait_until(lambda: node.api.get("/nodes")[0]["Description"]["Engine"]["EngineVersion"].startswith("26."),
               "the node to show its new engine")


def test_prometheus_discovers_nodes_services_and_tasks(cluster, manager, worker, tmp_path, request):
    cluster.create_network("back")
    web = cluster.create_service("web", "--network back --publish 8080:80 --replicas 2 --label tier=front")
    exporter = cluster.create_service("exporter", "--publish mode=host,published=9100,target=80", on=worker)
    tasks = web.wait_running(2)
    exporter.wait_task()

    config = tmp_path / "prometheus.yml"
    config.write_text(json.dumps({"scrape_configs": [
        {"job_name": role, "dockerswarm_sd_configs": [{"host": manager.docker_host, "role": role}],
         "relabel_configs": [{"action": "drop", "source_labels": ["__address__"]}]}  # Discover, but scrape nothing.
        for role in ("nodes", "services", "tasks")]}))
    prometheus = manager.spawn("prometheus --web.listen-address 127.0.0.1:9090 --config.file", config,
                               "--storage.tsdb.path", tmp_path / "data", log="prometheus")
    request.addfinalizer(prometheus.stop)

    def targets(role, *labels):
        reply = manager.net.get("127.0.0.1", 9090, "/api/v1/targets")
        assert reply.status == 200
        found = [target["discoveredLabels"] for target in reply.json["data"]["droppedTargets"]]
        return {(target["__address__"], *(target.get(f"__meta_dockerswarm_{label}") for label in labels))
                for target in found if target["job"] == role}

    wait_until_equal(lambda: targets("nodes", "node_hostname", "node_status"),
                     {(f"{node.address}:80", node.name, "ready") for node in cluster.nodes}, "the nodes")
    wait_until(lambda: targets("services") and targets("tasks"), "services and tasks")
    assert (f"{web.vip('back')}:8080", "web", "front", "back") in targets(
        "services", "service_name", "service_label_tier", "network_name")
    assert {(f"{task.addresses['back']}:8080", "web", task.node.name) for task in tasks} | {
        (f"{worker.address}:9100", "exporter", worker.name)} <= targets("tasks", "service_name", "node_hostname")


@pytest.mark.shoal_only
@needs_engine_26
def test_the_fields_that_need_a_newer_engine_reach_the_container(boot):
    cluster = boot_with(boot, 1, Release.ENGINE_26)
    node = cluster.manager
    node.run("sh -ec 'mkdir -p /run/outer/inner; mount -t tmpfs inner /run/outer/inner'")
    second, hour = 10 ** 9, 3600 * 10 ** 9
    node.api.post("/services/create", {"Name": "web", "TaskTemplate": {"ContainerSpec": {
        "Image": WHOAMI,
        # Only the start interval can make it healthy within the hour.
        "Healthcheck": {"Test": ["CMD", "true"], "Interval": hour, "StartPeriod": hour, "StartInterval": second},
        "Mounts": [
            {"Type": "bind", "Source": "/run/missing", "Target": "/made", "BindOptions": {"CreateMountpoint": True}},
            {"Type": "bind", "Source": "/run/outer", "Target": "/outer", "ReadOnly": True,
             "BindOptions": {"ReadOnlyForceRecursive": True}}]}}})

    task = cluster.service("web").wait_task()
    task.run("touch /made/file")
    assert node.path("/run/missing/file").exists()
    assert "Read-only" in task.run("touch /outer/inner/file", check=False).error
