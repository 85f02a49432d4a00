"""The role `deploy`: all that CI needs in its own stacks, and no way out of them."""

import pytest

from lab import BUSYBOX, WHOAMI, Client, wait_until, wait_until_equal
from lab.access import Grantee
from lab.clients import DEFAULT_CLIENT

pytestmark = pytest.mark.shoal_only

IN_SHOP = "--label com.docker.stack.namespace=shop"
STACK = f"""
version: "3.8"
services:
  web:
    image: {WHOAMI}
    environment: {{COLOUR: blue}}
    networks: [default, proxy]
    secrets: [key, certificate]
    configs: [note]
    volumes: ["rows:/rows", "archive:/archive", {{type: tmpfs, target: /scratch}}]
    cap_drop: [ALL]
    cap_add: [NET_BIND_SERVICE]
    logging: {{options: {{max-size: 1m}}}}
    ports: ["8080:80"]
    deploy: {{placement: {{constraints: [node.role == worker]}}}}
networks: {{proxy: {{external: true}}}}
secrets: {{key: {{file: text}}, certificate: {{external: true}}}}
configs: {{note: {{file: text}}}}
volumes: {{rows: , archive: {{external: true}}}}
"""
OTHER_STACK = f"""
version: "3.8"
services: {{db: {{image: {WHOAMI}, volumes: ["rows:/rows"], secrets: [key], configs: [note]}}}}
secrets: {{key: {{file: text}}}}
configs: {{note: {{file: text}}}}
volumes: {{rows: }}
"""


@pytest.mark.parametrize("client", [Client.DOCKER, DEFAULT_CLIENT], ids=["installed_cli", "default_cli"])
def test_ci_deploys_debugs_and_removes_its_stack(cluster, manager, tmp_path, client):
    cluster.create_network("proxy")
    manager.docker("secret create certificate -", stdin="shared")
    ci = Grantee(cluster, "ci", "--role deploy --stack shop --network proxy --secret certificate --volume archive")
    (tmp_path / "text").write_text("first ")
    (tmp_path / "stack.yml").write_text(STACK)

    def docker(command, **options):
        return ci.docker(command, client=client, **options)

    docker(f"stack deploy --compose-file {tmp_path}/stack.yml shop")
    web = cluster.service("shop_web")
    task = web.wait_task()
    assert docker("exec shop_web.1 cat /run/secrets/key /run/secrets/certificate").stdout == "first shared"
    docker(f"cp {tmp_path}/text shop_web.1:/rows/")
    assert docker("exec --interactive shop_web.1 cat - /rows/text", stdin="the ").stdout == "the first "

    (tmp_path / "text").write_text("second")
    docker(f"stack deploy --prune --compose-file {tmp_path}/stack.yml shop")
    task = web.wait_task(replacing=task)
    docker("service update --detach --env-add SIZE=2 shop_web")
    task = web.wait_task(replacing=task)
    assert task.run("sh -c 'cat /note; echo $COLOUR $SIZE'").stdout == "secondblue 2"
    docker("service rollback --detach shop_web")
    web.wait_task(replacing=task).run("sh -c 'echo ready > /proc/1/fd/1'")
    wait_until(lambda: "ready" in docker("service logs shop_web").stdout, "the log")
    assert [row["Name"] for row in ci.shoal("top --json").json["Services"]] == ["shop_web"]

    docker("stack rm shop")
    wait_until_equal(cluster.task_containers, [], "the containers")
    assert manager.docker("secret ls --format {{.Name}}").lines == ["certificate"]


def test_it_reaches_neither_a_host_nor_another_stack(cluster, manager, worker, tmp_path):
    (tmp_path / "text").write_text("private")
    (tmp_path / "stack.yml").write_text(OTHER_STACK)
    # Its name starts like those of the grant's own objects.
    manager.docker(f"stack deploy --resolve-image never --compose-file {tmp_path}/stack.yml shop_eu")
    other = cluster.service("shop_eu_db").wait_task()
    manager.docker(f"config create {IN_SHOP} shop_script -", stdin="echo")
    privileged = cluster.create_service("shop_agent", f"{IN_SHOP} --cap-add SYS_ADMIN --config shop_script", on=worker)
    privileged.wait_task()
    manager.docker(f"run --detach --name plain {WHOAMI}")
    wait_until(lambda: "shop_eu_rows" in manager.shoal("volume ls").stdout, "the volume to be reported")
    ci = Grantee(cluster, "ci", "--role deploy --stack shop")
    create = f"service create --detach --no-resolve-image {IN_SHOP} --name shop_web"
    ci.docker(f"{create} --mount source=shop_data-{{{{.Task.Slot}}}},target=/data {WHOAMI}")
    own = cluster.service("shop_web").wait_task()
    before = {path: manager.api.get(path) for path in ("/services", "/secrets", "/configs")}

    def mount(source, **volume):
        return {"Mounts": [{"Type": "volume", "Source": source, "Target": "/x", "VolumeOptions": volume}]}

    def reference(kind, name):
        return {f"{kind}s": [{f"{kind}ID": manager.api.get(f"/{kind.lower()}s/{name}")["ID"], f"{kind}Name": name,
                              "File": {"Name": "x", "UID": "0", "GID": "0"}}]}

    host_root = {"Options": {"type": "none", "o": "bind", "device": "/"}}
    containers = [
        {"Mounts": [{"Type": "bind", "Source": "/", "Target": "/x", "ReadOnly": True}]},
        {"Mounts": [{"Source": "/", "Target": "/x"}]}, {"mounts": [{"type": "bind", "source": "/", "target": "/x"}]},
        {"Mounts": [{"Type": "npipe", "Source": r"\\.\pipe\docker_engine", "Target": r"\\.\pipe\x"}]},
        mount("shop_root", DriverConfig=host_root), mount("", DriverConfig=host_root),
        mount("shop_nas", DriverConfig={"Name": "plugin"}), mount("other"), mount("shop_eu_rows"),
        mount('shop_{{"eu"}}_rows'), mount("{{.Node.Hostname}}"),
        {"CapabilityAdd": ["CAP_SYS_ADMIN"]}, {"CapabilityAdd": ["ALL"], "CapabilityDrop": ["ALL"]},
        {"CapabilityAdd": ["net_admin"], "CapabilityDrop": ["ALL"]}, {"OomScoreAdj": -1000},
        {"Privileges": {"Seccomp": {"Mode": "unconfined"}}}, {"Privileges": {"AppArmor": {"Mode": "disabled"}}},
        {"Privileges": {"SELinuxContext": {"Disable": True}}}, {"Privileges": {"CredentialSpec": {"File": "x"}}},
        reference("Secret", "shop_eu_key"), reference("Config", "shop_eu_note")]
    templates = [{"ContainerSpec": {"Image": WHOAMI} | container} for container in containers] + [
        {"ContainerSpec": {"Image": WHOAMI}} | template for template in (
            {"Networks": [{"Target": "host"}]}, {"Networks": [{"Target": "bridge"}]},
            {"Networks": [{"Target": "shop_eu_default"}]},
            {"LogDriver": {"Name": "syslog", "Options": {"syslog-address": "unix:///var/run/docker.sock"}}},
            {"LogDriver": {"Options": {"syslog-address": "unix:///var/run/docker.sock"}}},
            {"Resources": {"Reservations": {"GenericResources": [
                {"DiscreteResourceSpec": {"Kind": "gpu", "Value": 1}}]}}})]
    current = manager.api.get("/services/shop_web")
    spec = current["Spec"]
    for changed in [{"TaskTemplate": template} for template in templates] + [
            {"Networks": [{"Target": "host"}]}, {"Labels": {}}, {"Labels": {"com.docker.stack.namespace": "shop_eu"}}]:
        assert ci.api.request("POST", "/services/create", spec | changed | {"Name": "shop_new"}).status == 403, changed
        assert ci.api.request("POST", "/services/shop_web/update", spec | changed,
                              version=current["Version"]["Index"]).status == 403, changed
    for name in ("web", "shop_eu_db"):
        assert ci.api.request("POST", "/replace/services/create", spec | {"Name": name}).status == 403

    for command in ["service rm shop_eu_db", "service scale --detach shop_eu_db=0", "service logs shop_eu_db",
                    "service inspect shop_eu_db", "config inspect shop_eu_note", "secret rm shop_eu_key",
                    "network rm shop_eu_default", "exec shop_eu_db.1 true", f"logs {other.container_id}",
                    "kill shop_eu_db.1", "exec shop_agent.1 true", "kill shop_agent.1",
                    f"service update --detach --no-resolve-image --image {BUSYBOX} shop_agent",
                    "exec --privileged shop_web.1 true", "top shop_web.1 axe", f"run --rm {BUSYBOX} true",
                    f"network create {IN_SHOP} shop_bridge", "network create --driver overlay shop_unlabelled",
                    f"network create {IN_SHOP} --scope swarm --driver macvlan shop_lan",
                    f"secret create {IN_SHOP} key {tmp_path}/text", "volume create shop_root",
                    f"node update --availability drain {worker}", "swarm join-token --rotate worker"]:
        refusal = ci.docker(command, check=False).error
        assert "grant" in refusal or "admin" in refusal or "name it shop_key" in refusal, command
    assert "--network shop_eu_default" in ci.docker("network inspect shop_eu_default", check=False).error
    assert "only some stacks" in ci.shoal("doctor", check=False).error
    assert "No such container" in ci.docker("exec plain true", check=False).error
    script = manager.api.get("/configs/shop_script")
    edited = script["Spec"] | {"Data": "eA=="}
    refusal = ci.api.request("POST", "/configs/shop_script/update", edited, version=script["Version"]["Index"])
    assert "could not deploy" in refusal.message
    foreign = own.node.docker(f"run --detach {WHOAMI}").stdout
    foreign_exec = own.node.api.post(f"/containers/{foreign}/exec", {"Cmd": ["true"]})["Id"]
    assert [ci.api.request("POST", f"/exec/{name}/start", {}).status
            for name in (foreign_exec, f"{foreign_exec}.{own.id}")] == [404, 403]

    assert {path: manager.api.get(path) for path in before} == before
    assert ci.docker("stack ls --format {{.Name}}").lines == ["shop"]
    assert ci.docker("secret ls --quiet").lines == []
    assert ci.docker("network ls --format {{.Name}}").lines == ["ingress"]
    assert {task["ServiceID"] for task in ci.api.get("/tasks")} == {current["ID"], privileged.inspect()["ID"]}
    assert "shop_eu" not in ci.docker("events --since 10m --until 0s").stdout

    # A stack's volume outlasts it, and a rollback cannot bring a privilege back.
    manager.docker("stack rm shop_eu")
    assert "--volume shop_eu_rows" in ci.docker(f"{create}2 --mount source=shop_eu_rows,target=/x {WHOAMI}",
                                                check=False).error
    ci.docker("service update --detach --cap-drop SYS_ADMIN shop_agent")
    assert "SYS_ADMIN" in ci.docker("service rollback --detach shop_agent", check=False).error
