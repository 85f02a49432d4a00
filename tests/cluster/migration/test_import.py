"""A Swarm of three managers and a worker moves to Shoal under load, and back."""

import time

import pytest

from lab import BUSYBOX, POSTGRES, TRAEFIK, WHOAMI, Client, Load, Release, wait_until, wait_until_equal
from lab.swarm import enrol, form_swarm, is_in_swarm, processes
from lab.switch import REGISTRY_PASSWORD, REGISTRY_USER
from lab.terraform import PROVIDERS, Terraform, preamble

pytestmark = [pytest.mark.shoal_only, pytest.mark.timeout(1200)]

SECRET = "only the tasks know this"
STACK = f"""
version: "3.8"
services:
  proxy:
    image: {TRAEFIK}
    command: --entrypoints.web.address=:80 --providers.swarm.exposedByDefault=false --providers.swarm.refreshSeconds=1
      --global.checkNewVersion=false
    ports: [{{target: 80, published: 80, mode: host}}]
    networks: [front]
    volumes: ["/var/run/docker.sock:/var/run/docker.sock:ro"]
    deploy: {{placement: {{constraints: [node.hostname == n2]}}}}
  web:
    image: {WHOAMI}
    networks: [front]
    secrets: [key]
    configs: [note]
    deploy:
      replicas: 2
      placement: {{max_replicas_per_node: 1}}
      labels: [traefik.enable=true, traefik.http.services.web.loadbalancer.server.port=80,
               "traefik.http.routers.web.rule=PathPrefix(`/`)"]
  db:
    image: {POSTGRES}
    networks: [front]
    volumes: ["rows:/var/lib/postgresql/data"]
    deploy: {{restart_policy: {{delay: 1s}}}}
networks: {{front: {{external: true}}}}
secrets: {{key: {{external: true}}}}
configs: {{note: {{external: true}}}}
volumes: {{rows: }}
"""
TERRAFORM = preamble("unix:///run/shoal/shoal.sock") + f"""
resource "docker_network" "tf" {{
  name   = "tf"
  driver = "overlay"
}}
resource "docker_secret" "tf" {{
  name = "tf"
  data = base64encode("from OpenTofu")
}}
resource "docker_service" "tf" {{
  name = "tf"
  task_spec {{
    container_spec {{
      image = "{WHOAMI}:latest"
      secrets {{
        secret_id   = docker_secret.tf.id
        secret_name = docker_secret.tf.name
        file_name   = "password"
      }}
    }}
    networks_advanced {{ id = docker_network.tf.id }}
  }}
  endpoint_spec {{
    ports {{
      target_port    = 80
      published_port = 8080
    }}
  }}
}}
"""


def without_false(value):
    """An old engine leaves out the flags that it does not know."""
    if isinstance(value, dict):
        return {key: without_false(item) for key, item in value.items() if item is not False}
    return list(map(without_false, value)) if isinstance(value, list) else value


def shown_state(manager):
    """What must read the same before and after."""
    api = manager.api
    swarm = api.get("/swarm")
    services = api.get("/services")
    return {
        "swarm": (swarm["ID"], swarm["JoinTokens"], swarm["TLSInfo"]["TrustRoot"]),
        "nodes": {node["ID"]: node["Spec"] for node in api.get("/nodes")},
        "networks": {network["Id"]: (network["Name"], [(each["Subnet"], each["Gateway"])
                                                       for each in network["IPAM"]["Config"]])
                     for network in api.get("/networks", filters={"scope": ["swarm"]})},
        "blobs": {blob["ID"]: blob["Spec"] for kind in ("secrets", "configs") for blob in api.get(f"/{kind}")},
        "services": {each["ID"]: without_false([each["Spec"], each.get("PreviousSpec"), each["Endpoint"].get("Ports")])
                     for each in services},
        "tasks": {task["ID"]: (task["NodeID"], task["Status"]["State"]) for task in api.get("/tasks")},
    }


def sql(task, statement):
    return task.run("psql -U postgres -tAc", statement).stdout


def files_holding(node, text):
    places = [node.daemon.data_dir, node.daemon.log, node.folder / "etc-docker"]
    return node.run("grep --recursive --files-with-matches --fixed-strings", text, *places, check=False).lines


def populate(cluster, docker_config):
    manager, worker = cluster.nodes[0], cluster.nodes[3]
    cluster.load_image(TRAEFIK, [cluster.nodes[1]])
    cluster.load_image(POSTGRES)
    manager.docker(f"node update --label-add disk=ssd {worker}")
    cluster.create_network("front", "--attachable")
    manager.docker("secret create key -", stdin=SECRET)
    manager.docker("config create note -", stdin="a note")
    cluster.deploy("app", STACK, "--resolve-image never")
    job = cluster.create_service("once", "--mode replicated-job --no-resolve-image", image=BUSYBOX, command="true")

    registry, logged_in = cluster.switch.serve_private_registry(), {"DOCKER_CONFIG": str(docker_config)}
    manager.docker(f"login --username {REGISTRY_USER} --password-stdin {registry}", stdin=REGISTRY_PASSWORD,
                   env=logged_in)
    manager.docker(f"tag {WHOAMI} {registry}/private")
    manager.docker(f"push {registry}/private", env=logged_in)
    manager.docker(f"service create --detach --with-registry-auth --name private --constraint node.hostname==n1 "
                   f"{registry}/private", env=logged_in)
    manager.docker("service update --detach --label-add edited=yes private")
    worker.docker(f"run --detach --restart always --name tool --network name=front,alias=toolbox {WHOAMI}")
    for name, count in {"app_proxy": 1, "app_web": 2, "app_db": 1, "private": 1}.items():
        cluster.service(name).wait_running(count)
    wait_until(lambda: any(task["Status"]["State"] == "complete" for task in job.tasks()), "the job to end")


@pytest.mark.needs(Client.TOFU)
@pytest.mark.needs(Client.TRAEFIK)
@pytest.mark.parametrize("release", [Release.ENGINE_28, Release.INSTALLED], ids=["engine_28", "engine_20"])
def test_a_swarm_moves_with_all_that_it_has_and_comes_back(boot, tmp_path, release):
    cluster = boot(4, release=release)
    manager, proxy_node, _, worker = cluster.nodes
    form_swarm(cluster, managers=3)
    assert "run `sudo shoal import` here" in worker.docker("info").stderr
    populate(cluster, tmp_path)
    terraform = Terraform(manager, PROVIDERS[-1])
    terraform.apply(TERRAFORM)
    cluster.service("tf").wait_task()
    terraform.assert_no_changes()
    db, web = cluster.service("app_db").wait_task(), cluster.service("app_web").running()
    sql(db, "create table rows as select 'before' as written")
    # The connection that is held through the move never logs in, and PostgreSQL would close it after a minute.
    sql(db, "alter system set authentication_timeout = '10min'")
    sql(db, "select pg_reload_conf()")
    wait_until(lambda: cluster.client.net.ask(proxy_node.address), "Traefik to route")
    before, running, vip = shown_state(manager), processes(cluster), cluster.service("app_web").vip("front")
    configs = [node.path("/etc/docker/daemon.json").read_text() for node in cluster.nodes]

    enrol(cluster.nodes)
    assert "import --check" in worker.docker("info").stderr
    report = manager.shoal("import --check").stdout
    assert "4 nodes, 6 services, 6 tasks, 3 networks, 2 secrets and 1 config will move" in report
    assert "No task will restart" in report and "container tool on n4" in report and "service app_db" in report
    assert shown_state(manager) == before
    client = next(task for task in web if task.node is not db.node)
    with client.net.connect(db.addresses["front"], 5432, timeout=60) as connection:
        with Load([lambda: cluster.client.net.ask(proxy_node.address, timeout=5),
                   lambda: cluster.client.net.ask(worker.address, 8080, timeout=5)]) as load:
            assert manager.shoal("import --go", timeout=600).lines[-1] == "This cluster runs on Shoal."
            # Traefik drops a service whose tasks it was listing when Swarm stopped, until its next poll succeeds.
            wait_until(lambda: cluster.client.net.ask(proxy_node.address), "Traefik to route")
            moved = time.monotonic()
            load.wait_for_more()
        assert [failure for failure in load.failures if failure.began > moved] == []
        connection.sendall(bytes.fromhex("0000000804d2162f"))  # Asks PostgreSQL for TLS, which it lacks.
        assert connection.recv(1) == b"N"

    assert not any(map(is_in_swarm, cluster.nodes))
    for part, shown in shown_state(manager).items():
        assert shown == before[part]
    assert processes(cluster) == running
    assert sorted(manager.managers().values()) == ["leader", "reachable", "reachable"]
    assert [node.path("/etc/docker/daemon.json").read_text() for node in cluster.nodes] == configs
    assert not any(node.engine.api.get("/info")["LiveRestoreEnabled"] for node in cluster.nodes)
    assert [files_holding(node, SECRET) for node in cluster.nodes] == [[]] * 4
    assert web[0].resolve("web") == {vip} and web[0].net.hosts_behind(vip) == {task.host for task in web}
    assert web[0].resolve("toolbox") == {running["tool"][1]["front"]}
    for node in cluster.nodes:
        assert cluster.client.net.ask(node.address, 8080).client == cluster.client.address
    terraform.assert_no_changes()
    wait_until(manager.doctor, "the doctor to find nothing")

    # What was adopted is like any other task or container.
    manager.docker("service update --detach --force --update-parallelism 0 app_web")
    web = cluster.service("app_web").wait_running(2, replacing=web)
    assert web[0].run("cat /run/secrets/key /note").stdout == SECRET + "a note"
    wait_until_equal(lambda: {cluster.client.net.ask(proxy_node.address).host for _ in range(4)},
                     {task.host for task in web}, "the tasks behind Traefik")
    private = cluster.service("private").wait_task()
    manager.docker("service update --detach --constraint-rm node.hostname==n1 --constraint-add node.labels.disk==ssd "
                   "private")
    assert cluster.service("private").wait_task(replacing=private).node is worker
    db.node.engine.docker(f"kill {db.container_id}")
    restarted = cluster.service("app_db").wait_task(replacing=db)
    assert restarted.node is db.node
    sql(restarted, "insert into rows values ('under Shoal')")
    worker.docker("restart --time 0 tool")
    wait_until(lambda: vip in worker.docker("exec tool nslookup -type=a web").stdout, "the container to have names")
    manager.docker("service rm tf")
    wait_until(lambda: not any(name.startswith("/tf.") for name in cluster.task_containers()), "its container to go")
    assert len(cluster.service("once").tasks()) == 1

    refused = manager.shoal("import --undo", check=False)
    assert "service private was changed" in refused.stdout and "service tf was removed" in refused.stdout
    assert "nothing was changed" in refused.error and not any(map(is_in_swarm, cluster.nodes))
    assert proxy_node.shoal("import --undo", stdin="Y\r\n", timeout=600).lines[-1] == "This cluster runs on Swarm."
    assert all(map(is_in_swarm, cluster.nodes))
    after = shown_state(manager)
    assert [after[part] for part in ("swarm", "nodes", "networks", "blobs")] == [
        before[part] for part in ("swarm", "nodes", "networks", "blobs")]
    returned = cluster.service("app_db").wait_task(replacing=restarted)
    assert (returned.node, sql(returned, "select count(*) from rows")) == (db.node, "2")
    assert cluster.service("app_web").wait_running(2, replacing=web)[0].run("cat /run/secrets/key").stdout == SECRET
    wait_until(lambda: cluster.client.net.ask(proxy_node.address), "Traefik to route again")
    assert "front" in worker.engine.api.get("/containers/tool/json")["NetworkSettings"]["Networks"]
    assert "tool" in processes(cluster) and len(cluster.service("once").tasks()) == 1
    terraform.assert_no_changes()
