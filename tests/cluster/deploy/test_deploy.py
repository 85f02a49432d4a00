"""`shoal deploy`, `shoal history` and `shoal rollback`."""

import json
import signal
from concurrent.futures import ThreadPoolExecutor

import pytest
from support.compose import NEEDS_COMPOSE, Project

from lab import BUSYBOX, WHOAMI, Client, wait_until, wait_until_equal
from lab.access import Grantee

pytestmark = NEEDS_COMPOSE

WEB = {"image": WHOAMI, "init": True}


@pytest.fixture
def shop(manager, tmp_path):
    return Project(manager, tmp_path)


def versions(manager):
    return {(kind, item["Spec"]["Name"]): item["Version"]["Index"]
            for kind in ("services", "secrets", "configs") for item in manager.api.get(f"/{kind}")}


@pytest.mark.parametrize("client", [Client.DOCKER, Client.DOCKER_29], ids=["installed_cli", "default_cli"])
def test_the_whole_compose_specification_is_read_and_a_second_deploy_changes_nothing(cluster, manager, tmp_path,
                                                                                     client):
    shop = Project(manager, tmp_path, client=client)
    (tmp_path / ".env").write_text("GREETING=hello\n")
    (tmp_path / "base.yml").write_text(f"services: {{base: {{image: {WHOAMI}, init: true, mem_limit: 64m}}}}")
    (tmp_path / "debug.yml").write_text(f"services: {{debug: {{image: {WHOAMI}, profiles: [debug]}}}}")
    (tmp_path / "override.yml").write_text("services: {web: {environment: {STAGE: production}}}")
    shop.file.write_bytes("""\ufeffinclude: [debug.yml]
services:
  web:
    extends: {file: base.yml, service: base}
    container_name: front
    restart: unless-stopped
    environment: {GREETING: "${GREETING}", PRICE: $$5, STAGE: test}
    tmpfs: /scratch:size=1m
    shm_size: 16m
    configs: [note]
    deploy: {update_config: {monitor: 200ms}}
configs: {note: {content: "costs $$5"}}
""".replace("\n", "\r\n").encode())

    assert "create service shop_web: starts 1 task" in shop.deploy(f"-c {tmp_path}/override.yml").lines
    (task,) = cluster.service("shop_web").running()
    assert task.run("sh -c 'echo $GREETING $PRICE $STAGE; cat /note'").lines == ["hello $5 production", "costs $5"]
    host_config = task.container()["HostConfig"]
    assert (host_config["Memory"], host_config["ShmSize"]) == (64 << 20, 16 << 20)
    assert "size=1024k" in task.run("grep /scratch /proc/mounts").stdout
    assert task.resolve("front") == task.resolve("web") != set()

    before = versions(manager)
    assert ("services", "shop_debug") not in before
    assert "Nothing changes." in shop.deploy(f"-c {tmp_path}/override.yml").lines
    assert versions(manager) == before


def test_print_shows_a_file_that_the_stock_cli_takes_with_labels_for_what_swarm_lacks(cluster, manager, shop):
    shop.write({"db": WEB, "web": WEB | {
        "ports": ["127.0.0.1:8080:80", "[::1]:8080:80"], "shm_size": "1m", "security_opt": ["no-new-privileges:true"],
        "gpus": [{"count": 2}], "depends_on": {"db": {"condition": "service_healthy"}}}})
    printed = shop.deploy("--print").stdout
    assert versions(manager) == {}
    cluster.deploy("shop", printed, "--resolve-image never")
    labels = cluster.service("shop_web").inspect()["Spec"]["Labels"]
    assert {key: value for key, value in labels.items() if key.startswith("shoal.")} == {
        "shoal.after": "db", "shoal.gpus": "2", "shoal.publish.8080.address": "127.0.0.1,::1",
        "shoal.security-opt": "no-new-privileges:true", "shoal.shm-size": "1048576"}

    shop.write({"web": WEB | {"devices": ["/dev/fuse:/dev/f:rw"], "privileged": True}})
    printed = shop.deploy("--print").stdout
    assert 'shoal.devices: "/dev/fuse:/dev/f:rw"' in printed and 'shoal.privileged: "true"' in printed


def test_every_key_that_cannot_be_honoured_is_named_at_once(manager, shop):
    shop.write({"a": WEB | {"pid": "host", "networks": {"default": {"ipv4_address": "10.0.0.5"}}},
                "b": WEB | {"volumes_from": ["a"]}})
    error = shop.deploy(check=False).error
    for key in ("services.a.pid", "services.a.networks.default.ipv4_address", "services.b.volumes_from"):
        assert key in error
    assert versions(manager) == {}


def test_diff_shows_what_would_restart_masks_secrets_and_changes_nothing(manager, shop):
    def write(password, replicas):
        (shop.folder / "key").write_text(password)
        shop.write({"web": WEB | {"environment": {"PASSWORD": password}, "secrets": ["key"], "deploy": {"replicas": 2}},
                    "worker": WEB | {"deploy": {"replicas": replicas}}}, secrets={"key": {"file": "key"}})

    write("hunter2", 1)
    shop.deploy()
    before = versions(manager)
    write("hunter3", 3)
    diff = shop.deploy("--diff")
    assert {"update secret shop_key", "update service shop_web: restarts 2 tasks", "    ~ ContainerSpec.Env.PASSWORD",
            "update service shop_worker: restarts nothing, starts 2 tasks"} <= set(diff.lines)
    assert "hunter" not in diff.stdout + diff.stderr
    assert versions(manager) == before


def test_one_bad_service_leaves_nothing_behind(cluster, manager, shop):
    cluster.create_service("other", "--publish 8080:80 --replicas 0")
    before = versions(manager)
    shop.write({"a": WEB | {"configs": ["note"]}, "z": WEB | {"ports": ["8080:80"]}},
               configs={"note": {"content": "x"}})
    error = shop.deploy(check=False).error
    assert "nothing was changed" in error and "shop_z" in error and "8080" in error
    assert versions(manager) == before
    assert manager.api.get("/networks", filters={"name": ["shop_default"]}) == []


def test_two_services_swap_ports_and_one_changes_its_mode(cluster, manager, shop):
    def write(port_of_a, port_of_b, mode_of_b):
        shop.write({"a": WEB | {"hostname": "a", "ports": [f"{port_of_a}:80"]},
                    "b": WEB | {"hostname": "b", "ports": [f"{port_of_b}:80"], "deploy": {"mode": mode_of_b}}})

    def answers():
        return [cluster.client.net.ask(manager.address, port).host for port in (8081, 8082)]

    write(8081, 8082, "replicated")
    shop.deploy()
    wait_until_equal(answers, ["a", "b"], "who answers")
    write(8082, 8081, "global")
    shop.deploy()
    assert {task.node for task in cluster.service("shop_b").running()} == set(cluster.nodes)
    wait_until_equal(answers, ["b", "a"], "who answers")


@pytest.mark.parametrize("action", ["rollback", "pause"])
def test_a_failed_update_exits_non_zero_with_the_last_log_lines(cluster, shop, action):
    def write(command, monitor):
        shop.write({"web": {"image": BUSYBOX, "init": True, "command": ["sh", "-c", command], "deploy": {
            "update_config": {"failure_action": action, "monitor": monitor}, "rollback_config": {"monitor": "200ms"}}}})

    write("exec sleep 1000", "200ms")
    shop.deploy()
    write("echo cannot open the database >&2; exit 3", "1m")
    failed = shop.deploy(check=False)
    assert "| cannot open the database" in failed.error and "non-zero exit (3)" in failed.stdout
    if action == "pause":
        shop.shoal("rollback shop")
    (task,) = cluster.service("shop_web").running()
    assert task.container()["Config"]["Cmd"][-1] == "exec sleep 1000"


def test_a_deploy_gives_up_waiting_at_its_timeout_and_says_what_it_waited_for(shop):
    shop.write({"web": WEB | {"healthcheck": {"test": "false", "start_period": "1h"}}})
    assert "the time is up, and Shoal goes on with shop_web" in shop.deploy("--timeout 1s", check=False).error


def test_a_deploy_gives_up_at_its_timeout_when_the_daemon_stops_answering(boot, tmp_path):
    cluster = boot(1)
    cluster.form()
    shop = Project(cluster.manager, tmp_path)
    shop.write({"web": WEB | {"healthcheck": {"test": "false", "start_period": "1h"}}})
    with ThreadPoolExecutor() as pool:
        deploy = pool.submit(shop.deploy, "--timeout 5s", check=False, timeout=100)
        wait_until(lambda: cluster.service("shop_web").starting(), "the task to start")
        cluster.manager.daemon.send(signal.SIGSTOP)
        try:
            assert "the time is up" in deploy.result().error
        finally:
            cluster.manager.daemon.send(signal.SIGCONT)


def test_a_deploy_that_somebody_rolls_back_meanwhile_fails(cluster, shop):
    shop.write({"web": WEB}).deploy()
    shop.write({"web": WEB | {"healthcheck": {"test": "false", "start_period": "1h"}}})
    with ThreadPoolExecutor() as pool:
        deploy = pool.submit(shop.deploy, check=False)
        wait_until(cluster.service("shop_web").starting, "the new task to start")
        shop.shoal("rollback shop")
        assert "revision 3 has taken its place" in deploy.result().error


def test_a_deploy_takes_no_secret_of_another_stack_and_warns_of_a_missing_external_volume(manager, shop):
    manager.docker("secret create --label com.docker.stack.namespace=bank key -", stdin="theirs")
    (shop.folder / "key").write_text("ours")
    shop.write({"web": WEB | {"secrets": ["key"]}}, secrets={"key": {"name": "key", "file": "key"}})
    assert "does not belong to stack shop" in shop.deploy(check=False).error
    shop.write({"web": WEB | {"volumes": ["own:/own", "typo:/data"]}}, volumes={"own": {}, "typo": {"external": True}})
    warnings = shop.deploy("--detach").stderr
    assert "no node has the external volume typo" in warnings and "shop_own" not in warnings


def test_a_rollback_restores_services_and_secrets_of_any_of_the_last_ten_deploys(cluster, manager, shop):
    def deploy(version, services):
        (shop.folder / "key").write_text(f"key {version}")
        shop.write({name: WEB | {"environment": {"VERSION": str(version)}, "secrets": ["key"]} for name in services},
                   secrets={"key": {"file": "key"}}).deploy("--prune --detach")

    for version in range(1, 12):
        deploy(version, ["web", "old"] if version == 2 else ["web", "new"])
    assert [revision["Revision"] for revision in shop.history()] == list(range(2, 12))
    assert "shoal history shop" in shop.shoal("rollback shop 1", check=False).error

    assert "remove service shop_new" in shop.shoal("rollback shop 2").stdout
    assert {name for kind, name in versions(manager) if kind == "services"} == {"shop_web", "shop_old"}
    (task,) = cluster.service("shop_web").running()
    assert task.run("sh -c 'echo $VERSION; cat /run/secrets/key'").lines == ["2", "key 2"]
    assert "back to 2" in shop.shoal("history shop").lines[-1]


def test_a_stock_deploy_makes_a_private_port_public_only_if_it_says_so(cluster, manager, shop):
    shop.write({"web": WEB | {"ports": ["127.0.0.1:8080:80"]}}).deploy()
    wait_until(lambda: manager.net.ask("127.0.0.1", 8080), "the port to answer")
    stock = {"version": "3.8", "services": {"web": WEB | {"ports": ["8080:80"]}}}
    assert "would make port 8080 public" in cluster.deploy("shop", json.dumps(stock), check=False).error
    assert not cluster.client.net.accepts(manager.address, 8080)

    stock["services"]["web"]["deploy"] = {"labels": {"shoal.publish.8080.address": "all"}}
    cluster.deploy("shop", json.dumps(stock))
    wait_until(lambda: cluster.client.net.ask(manager.address, 8080), "the port to be public")


def test_ci_deploys_from_another_machine_within_its_grant(cluster, manager, tmp_path):
    ci = Grantee(cluster, "ci", "--role deploy --stack shop")
    shop = Project(cluster.client, tmp_path, docker_config=ci.folder, binary=cluster.binary)
    for version in "12":
        shop.write({"web": WEB | {"environment": {"VERSION": version}}}).deploy()
    shop.shoal("rollback shop")
    assert cluster.service("shop_web").wait_task().run("sh -c 'echo $VERSION'").stdout == "1"
    assert all("ci" in revision["Author"] for revision in shop.history())

    before = versions(manager)
    for escape in ({"volumes": ["/:/host"]}, {"privileged": True}, {"gpus": "all"}):
        assert "admin" in shop.write({"a": WEB, "web": WEB | escape}).deploy(check=False).error
    shop.write({"web": WEB}).stack = "bank"
    assert "bank" in shop.deploy(check=False).error
    assert versions(manager) == before
