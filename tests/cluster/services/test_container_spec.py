"""Every field of a spec reaches the container. Each is looked for inside it, or else in the engine's description."""

import base64
import json
from datetime import datetime

import pytest

from lab import BUSYBOX, WHOAMI, Client, volume_plugin, wait_until, wait_until_equal
from lab.switch import REGISTRY_PASSWORD, REGISTRY_USER

CAP_CHOWN, CAP_NET_ADMIN = 1 << 0, 1 << 12


def environment(task):
    return dict(line.split("=", 1) for line in task.run("env").lines)


def process_status(task):
    """Of the container's first process."""
    return {name.rstrip(":"): values for name, *values in map(str.split, task.run("cat /proc/1/status").lines)}


def cgroup_value(task, version_1, version_2):
    return task.run("sh -c", f"cd /sys/fs/cgroup && cat {version_1} || cat {version_2}").stdout.split()[0]


def mount_options(task, target):
    (line,) = [line.split() for line in task.run("cat /proc/mounts").lines if line.split()[1] == target]
    return {line[2], *line[3].split(",")}


def test_the_process_runs_as_its_spec_says(cluster):
    task = cluster.create_service("web", """
        --entrypoint 'sh -c' --env COLOUR=blue --env 'ODD=a b=c' --workdir /tmp --hostname shop --tty --init --read-only
        --user 1000:2000 --group 3000 --group 4000 --cap-add NET_ADMIN --cap-drop CHOWN --ulimit nofile=123:456
        --sysctl net.core.somaxconn=777 --isolation default --no-healthcheck
        --limit-cpu 0.5 --limit-memory 64M --limit-pids 50""", command="'sleep 600; true'").wait_task()

    assert [line.split(None, 1)[1] for line in task.run("ps -o pid,args").lines[1:3]] == [
        "/sbin/docker-init -- sh -c sleep 600; true", "sh -c sleep 600; true"]
    assert environment(task).items() >= {"COLOUR": "blue", "ODD": "a b=c"}.items()
    assert task.run("sh -c 'pwd; hostname; ulimit -Sn; ulimit -Hn; sysctl -n net.core.somaxconn'").lines == [
        "/tmp", "shop", "123", "456", "777"]
    assert task.run("readlink /proc/1/fd/0").stdout.startswith("/dev/pts/")
    assert "Read-only" in task.run("touch /tmp/file", check=False).error

    status = process_status(task)
    assert (status["Uid"][0], status["Gid"][0]) == ("1000", "2000")
    assert {"3000", "4000"} <= set(status["Groups"])
    assert int(status["CapBnd"][0], 16) & (CAP_CHOWN | CAP_NET_ADMIN) == CAP_NET_ADMIN

    assert cgroup_value(task, "cpu/cpu.cfs_quota_us", "cpu.max") == "50000"
    assert cgroup_value(task, "memory/memory.limit_in_bytes", "memory.max") == str(64 << 20)
    assert cgroup_value(task, "pids/pids.max", "pids.max") == "50"
    assert task.container()["Config"]["Healthcheck"]["Test"] == ["NONE"]


@pytest.mark.shoal_only  # Swarm 20.10 is older than most of these.
def test_privileges_and_other_fields_without_a_flag(cluster, manager):
    profile = {"defaultAction": "SCMP_ACT_ALLOW",
               "syscalls": [{"names": ["mkdir", "mkdirat"], "action": "SCMP_ACT_ERRNO"}]}
    manager.api.post("/services/create", {"Name": "web", "TaskTemplate": {
        "ContainerSpec": {"Image": WHOAMI, "OpenStdin": True, "OomScoreAdj": 321, "Privileges": {
            "NoNewPrivileges": True,
            "Seccomp": {"Mode": "custom", "Profile": base64.b64encode(json.dumps(profile).encode()).decode()},
            "AppArmor": {"Mode": "disabled"},
            "SELinuxContext": {"Disable": True}}},
        "Resources": {"Limits": {"MemoryBytes": 64 << 20}, "SwapBytes": 16 << 20, "MemorySwappiness": 7}}})
    task = cluster.service("web").wait_task()

    assert process_status(task)["NoNewPrivs"] == ["1"]
    assert "not permitted" in task.run("mkdir /tmp/folder", check=False).error
    assert task.run("cat /proc/1/oom_score_adj").stdout == "321"
    container = task.container()
    assert container["Config"]["OpenStdin"]
    assert {"label=disable", "apparmor=unconfined"} <= set(container["HostConfig"]["SecurityOpt"])
    assert container["HostConfig"]["MemorySwap"] == 80 << 20
    if manager.api.get("/info")["CgroupVersion"] == "1":  # The engine drops it on version 2, which has no such setting.
        assert container["HostConfig"]["MemorySwappiness"] == 7


@pytest.mark.shoal_only
def test_a_networks_driver_options_reach_the_engine_unless_it_would_ignore_them(cluster, manager):
    cluster.create_network("back")
    task = cluster.create_service("web", "--network name=back,driver-opt=colour=blue").wait_task()
    (settings,) = task.container()["NetworkSettings"]["Networks"].values()
    assert settings["DriverOpts"] == {"colour": "blue"}

    if task.node.engine.api.get("/version")["ApiVersion"] < "1.46":
        web = cluster.service("web")
        web.edit(lambda spec: spec["TaskTemplate"]["Networks"][0]["DriverOpts"].update(
            {"com.docker.network.endpoint.sysctls": "net.ipv4.conf.IFNAME.log_martians=1"}))
        wait_until(lambda: "needs Docker Engine 27" in web.errors(), "the task to be rejected")


@pytest.mark.parametrize("network", ["--network back", ""], ids=["on an overlay", "on none"])
def test_dns_settings_and_extra_hosts(cluster, network):
    cluster.create_network("back")
    task = cluster.create_service("web", f"""
        {network} --dns {cluster.switch.address} --dns-search example --dns-option ndots:2 --dns-option timeout:3
        --host printer:203.0.113.7 --host scanner:2001:db8::7""").wait_task()

    settings = {line.split()[0]: line.split()[1:] for line in task.run("cat /etc/resolv.conf").lines if line}
    assert settings["search"] == ["example"]
    assert {"ndots:2", "timeout:3"} <= set(settings["options"])
    assert cluster.switch.address in task.container()["HostConfig"]["Dns"]
    assert {"203.0.113.7\tprinter", "2001:db8::7\tscanner"} <= set(task.run("cat /etc/hosts").lines)
    cluster.switch.serve_outside()
    assert wait_until(lambda: task.run("timeout 5 wget -qO- http://outside"), "the short name").json["host"] == "switch"


@pytest.mark.needs(Client.DOCKER_29)
def test_mount_options(cluster, worker):
    worker.path("/run/shared").mkdir(exist_ok=True)
    task = cluster.create_service("web", """
        --mount type=tmpfs,target=/scratch,tmpfs-size=2m,tmpfs-mode=0750
        --mount source=fast,target=/fast,volume-label=tier=hot,volume-opt=type=tmpfs,volume-opt=device=tmpfs,\
volume-opt=o=size=3m
        --mount source=kept,target=/kept,readonly
        --mount source=bare,target=/tmp,volume-nocopy
        --mount target=/anonymous
        --mount type=bind,source=/run/shared,target=/shared,bind-propagation=rslave,bind-recursive=disabled""",
                                  on=worker).wait_task()

    assert {"tmpfs", "size=2048k", "mode=750"} <= mount_options(task, "/scratch")
    assert {"tmpfs", "size=3072k"} <= mount_options(task, "/fast")
    assert worker.engine.api.get("/volumes/fast")["Labels"] == {"tier": "hot"}
    assert "ro" in mount_options(task, "/kept")
    assert task.run("stat -c %a /tmp").stdout == "755"  # A copy would have brought the image's 1777.
    (shared,) = [mount for mount in task.container()["HostConfig"]["Mounts"] if mount["Target"] == "/shared"]
    assert shared["BindOptions"] == {"Propagation": "rslave", "NonRecursive": True}

    def volumes():
        return {volume["Name"] for volume in worker.engine.api.get("/volumes")["Volumes"]}

    assert len(volumes()) == 4
    cluster.manager.docker("service rm web")
    wait_until_equal(volumes, {"fast", "kept", "bare"}, "the volumes that outlive the service")


def test_a_task_gets_its_stop_signal_and_is_killed_after_its_grace_period(cluster, manager, tmp_path):
    script = 'trap "touch /out/signalled" USR1; touch /out/ready; while :; do sleep 600 & wait; done'
    flags = f"--stop-signal SIGUSR1 --stop-grace-period 2s --mount type=bind,source={tmp_path},target=/out"
    task = cluster.create_service("stubborn", flags, image=BUSYBOX, command=f"sh -c '{script}'").wait_task()
    wait_until((tmp_path / "ready").exists, "the trap to be set")

    manager.docker("service update --detach --force stubborn")
    wait_until(lambda: not task.container()["State"]["Running"], "the container to end")
    state = task.container()["State"]
    assert state["ExitCode"] == 137
    assert task.container()["Config"]["StopTimeout"] == 2
    assert datetime.fromisoformat(state["FinishedAt"]).timestamp() > (tmp_path / "signalled").stat().st_mtime


def test_templates_are_expanded_for_each_task(cluster):
    service = cluster.create_service("web", """
        --replicas 2 --label tier=front --hostname '{{.Node.Hostname}}-{{.Service.Name}}-{{.Task.Slot}}'
        --env 'IDS={{.Service.ID}} {{.Node.ID}} {{.Task.ID}} {{.Task.Name}}'
        --env 'TIER={{index .Service.Labels "tier"}}/{{.Node.Platform.OS}}'
        --mount 'source=data-{{.Task.Slot}},target=/data,volume-label=owner={{.Task.ID}}'""")
    for slot, task in enumerate(service.wait_running(2), start=1):
        assert environment(task).items() >= {
            "HOSTNAME": f"{task.node.name}-web-{slot}",
            "IDS": f"{service.inspect()['ID']} {task.node.id} {task.id} web.{slot}.{task.id}",
            "TIER": "front/linux"}.items()
        assert task.node.engine.api.get(f"/volumes/data-{slot}")["Labels"] == {"owner": task.id}


@pytest.mark.parametrize("flag, resource, unit", [("cpu", "NanoCPUs", 1e9), ("memory", "MemoryBytes", 1)])
def test_a_reservation_keeps_others_off_a_node_until_it_is_given_up(cluster, manager, worker, flag, resource, unit):
    capacity = manager.api.get(f"/nodes/{worker.id}")["Description"]["Resources"][resource]
    most = f"--reserve-{flag} {capacity * 3 // 4 / unit:.2f}"
    cluster.create_service("first", most, on=worker).wait_task()
    second = cluster.create_service("second", most, on=worker)
    wait_until(lambda: "insufficient resources" in second.errors(), "the second task to say why it waits")

    manager.docker("service rm first")
    second.wait_task()


def test_an_engines_generic_resources_and_labels_are_scheduled_on(boot):
    cluster = boot(1)
    engine = cluster.manager.engine
    engine.config |= {"node-generic-resources": ["gpu=red", "gpu=blue", "licence=5"], "labels": ["room=lab"]}
    engine.restart()
    cluster.form()
    service = cluster.create_service("render", """
        --replicas 3 --generic-resource gpu=1 --generic-resource licence=2 --constraint engine.labels.room==lab""")

    shares = [environment(task) for task in service.wait_running(2)]
    assert sorted((share["DOCKER_RESOURCE_GPU"], share["DOCKER_RESOURCE_LICENCE"]) for share in shares) == [
        ("blue", "2"), ("red", "2")]
    assert "insufficient resources" in service.errors()


def test_a_services_log_driver_comes_before_the_clusters_default(cluster, manager):
    def set_task_defaults(defaults):
        swarm = manager.api.get("/swarm")
        manager.api.post("/swarm/update", swarm["Spec"] | {"TaskDefaults": defaults}, version=swarm["Version"]["Index"])

    set_task_defaults({"LogDriver": {"Name": "local", "Options": {"max-file": "7"}}})
    plain = cluster.create_service("plain")
    own = cluster.create_service("own", "--log-driver json-file --log-opt max-size=1m")
    absent = cluster.create_service("absent", "--log-driver carrier-pigeon")

    assert plain.wait_task().container()["HostConfig"]["LogConfig"] == {"Type": "local", "Config": {"max-file": "7"}}
    assert own.wait_task().container()["HostConfig"]["LogConfig"] == {"Type": "json-file", "Config": {"max-size": "1m"}}
    assert "missing plugin on 3 nodes" in wait_until(absent.errors, "the task's error")
    set_task_defaults({})


@pytest.mark.shoal_only  # Swarm takes up to 20 s to notice a plugin.
def test_a_task_waits_for_its_volume_plugin_and_goes_where_it_is(cluster, manager, worker, tmp_path, request):
    service = cluster.create_service(
        "db", "--mount 'source=data,target=/data,volume-driver=folders,volume-opt=owner={{.Service.Name}}'")
    assert "missing plugin on 3 nodes" in wait_until(service.errors, "the task's error")

    worker.docker("plugin create folders", volume_plugin.pack(tmp_path))
    worker.docker("plugin enable folders")
    request.addfinalizer(lambda: worker.docker("plugin rm --force folders"))
    task = service.wait_task()
    assert task.node is worker
    assert task.run("cat /data/owner").stdout == "db"

    manager.docker("service rm db")
    wait_until(lambda: worker.docker("volume rm data"), "the volume to be free")


def test_a_login_travels_with_the_service_and_is_shown_to_nobody(cluster, manager, tmp_path):
    registry = cluster.switch.serve_private_registry()
    image, logged_in = f"{registry}/private:1", {"DOCKER_CONFIG": str(tmp_path)}
    manager.docker(f"login --username {REGISTRY_USER} --password-stdin {registry}", stdin=REGISTRY_PASSWORD,
                   env=logged_in)
    manager.docker(f"tag {WHOAMI} {image}")
    manager.docker(f"push {image}", env=logged_in)

    service = cluster.create_service("web", "--restart-delay 200ms --update-monitor 200ms", image=image,
                                     on=cluster.nodes[1])
    assert image in wait_until(service.errors, "the pull to be refused")
    manager.docker(f"service update --detach --with-registry-auth --image {image} web", env=logged_in,
                   client=Client.DOCKER)  # CLI 29 does not pin the digest of an image that has not changed.
    first = service.wait_task()
    template = service.inspect()["Spec"]["TaskTemplate"]
    assert template["ContainerSpec"]["Image"].startswith(f"{image}@sha256:")
    assert [platform["OS"] for platform in template["Placement"]["Platforms"]] == ["linux"]

    # A later update that brings no login keeps the old one, for a node that has yet to pull.
    manager.docker("service update --constraint-rm node.hostname==n2 --constraint-add node.hostname==n3 web")
    assert service.wait_task(replacing=first).node is cluster.nodes[2]
    assert "RegistryAuth" not in json.dumps([service.inspect(), service.tasks()])
