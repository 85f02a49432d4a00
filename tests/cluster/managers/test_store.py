"""The managers' store: large commits, etcd's faults, other programs' folders, and the store's key."""

import base64
import json
from pathlib import Path

import pytest

from lab import RELEASED_BINARY, wait_until, wait_until_equal
from lab.api import Api
from lab.daemon import default_binary
from lab.managers import etcd_api, wait_for_leader
from lab.wait import in_parallel

pytestmark = pytest.mark.shoal_only

ETCD_3_5 = Path("/var/cache/shoal/etcd-3.5/usr/bin/etcd")  # Unpacked by `scripts/deps test`.
SYSTEMD_PATH = "/usr/local/sbin:/usr/local/bin:/usr/sbin:/usr/bin"
LARGE_CONFIG = base64.b64encode(b"x" * 990 * 1024).decode()
LARGE_VARIABLE = "A=" + "x" * (5 << 19)
REPLICAS = 200
MANY = 20_000
SLOW = 180  # Seconds for a call that moves many megabytes under a sanitizer.


def slow_api(node):
    return Api(node.api.socket_path, SLOW)


def create(node, kind, spec):
    """Retries as the API asks, because a manager that gets too little CPU for a large write can lose the lead."""
    wait_until(lambda: slow_api(node).request("POST", f"/{kind}/create", spec).status in (201, 409), spec["Name"], SLOW)


def create_large_configs(node, count):
    names = [f"large-{number}" for number in range(count)]
    in_parallel(lambda name: create(node, "configs", {"Name": name, "Data": LARGE_CONFIG}), names)
    return names


def create_large_service(node):
    """One command that needs several transactions: the service and its tasks' template each hold the variable."""
    template = {"ContainerSpec": {"Image": "none", "Env": [LARGE_VARIABLE]},
                "Placement": {"Constraints": ["node.labels.absent==yes"]}}
    mode = {"Replicated": {"Replicas": REPLICAS}}
    create(node, "services", {"Name": "large", "TaskTemplate": template, "Mode": mode})


def has_large_service(node):
    (service,) = slow_api(node).get("/services", status="true", filters={"name": ["large"]})
    return (service["Spec"]["TaskTemplate"]["ContainerSpec"]["Env"] == [LARGE_VARIABLE]
            and service["ServiceStatus"]["DesiredTasks"] == REPLICAS)


def create_many_tasks(node):
    template = {"ContainerSpec": {"Image": "none"}, "Placement": {"Constraints": ["node.labels.absent==yes"]}}
    create(node, "services", {"Name": "many", "TaskTemplate": template, "Mode": {"Replicated": {"Replicas": MANY}}})
    wait_until(lambda: has_many_tasks(node), "the last of the tasks", timeout=SLOW)


def has_many_tasks(node):
    return bool(slow_api(node).get("/tasks", filters={"name": [f"many.{MANY}"]}))


def create_config(node, name):
    return node.api.request("POST", "/configs/create", {"Name": name, "Data": "eA=="})


def restart_all(nodes):
    for node in nodes:
        node.daemon.kill()
    for node in nodes:
        node.daemon.start()


def largest_log_entry(node):
    largest = 0
    for path in node.daemon.data_dir.glob("etcd/member/wal/*.wal"):
        with path.open("rb") as file:
            while (prefix := file.read(8)).strip(b"\0"):
                size = int.from_bytes(prefix[:7], "little") + (prefix[7] & 7)
                largest = max(largest, size)
                file.seek(size, 1)
    return largest


def identity_file(node):
    return node.daemon.data_dir / "node.json"


def is_sealed(node):
    return "Sealed" in json.loads(identity_file(node).read_text())


def test_two_managers_restart_and_recover_after_large_commits(boot):
    cluster = boot(2)
    n1, n2 = managers = cluster.form_with_managers(2)
    configs = create_large_configs(n1, 10)
    create_large_service(n1)
    create_many_tasks(n1)
    assert all(1 << 20 < largest_log_entry(node) < 5 << 20 for node in managers)

    restart_all(managers)
    backup = cluster.folder / "cluster.backup"
    wait_until(lambda: n2.shoal("backup", backup, timeout=SLOW), "a backup", timeout=SLOW)
    assert backup.stat().st_size > 15 << 20

    n1.daemon.kill()
    n2.docker("swarm init --force-new-cluster", timeout=SLOW)
    assert all(slow_api(n2).get(f"/configs/{name}")["Spec"]["Data"] == LARGE_CONFIG for name in configs)
    assert has_large_service(n2) and has_many_tasks(n2)


def test_a_recovery_keeps_the_write_from_the_moment_before_it(boot):
    cluster = boot(2)
    leader = wait_for_leader(cluster.form_with_managers(2))
    # etcd flushes every 100 ms, so nothing slow may come between these two.
    assert create_config(leader, "last").status == 201
    slow_api(leader).post("/swarm/init", {"ForceNewCluster": True})
    assert leader.docker("config ls --format {{.Name}}").lines == ["last"]


def test_a_released_manager_follows_a_commit_that_is_written_in_parts(boot):
    cluster = boot(2, RELEASED_BINARY)
    leader, released = cluster.nodes
    leader.daemon.upgrade()
    cluster.form_with_managers(2)
    assert wait_for_leader(cluster.nodes) is leader
    # It could not read the store under a new key.
    assert "upgrade it first" in leader.docker("swarm update --autolock", check=False).error
    assert not is_sealed(leader)

    create_large_service(leader)
    wait_until(lambda: has_large_service(released), "the released manager to show the service")
    # It does not know the service's text for pending tasks, and shows the summary in the task.
    last = {"name": [f"large.{REPLICAS}"]}
    wait_until_equal(lambda: [task["Status"].get("Err") for task in slow_api(released).get("/tasks", filters=last)],
                     ["no suitable node"], "the reason of the last task")
    logs = released.daemon.data_dir.glob("etcd/member/wal/*.wal")
    assert any(b"journal/blueprint/" in path.read_bytes() for path in logs)
    assert "reading etcd" not in released.daemon.log.read_text()


def test_a_log_that_the_release_made_too_large_opens_with_the_etcd_that_the_error_names(boot):
    cluster = boot(2, RELEASED_BINARY)
    managers = cluster.form_with_managers(2)
    n1, n2 = managers
    create_config(n1, "before")
    # The release lets its etcd take a transaction of any size. This one stands for a large commit, and costs less.
    junk = {"key": base64.b64encode(b"junk").decode(), "value": base64.b64encode(b"x" * (11 << 20)).decode()}
    n1.run("curl --fail --silent --data @- --unix-socket /run/shoal/etcd/client:0 http://etcd/v3/kv/put",
           stdin=json.dumps(junk))
    assert all(largest_log_entry(node) > 10 << 20 for node in managers)
    for node in managers:
        node.daemon.stop()
        node.daemon.binary = default_binary()
        node.daemon.start(env={"PATH": SYSTEMD_PATH})

    for node in managers:
        wait_until(lambda: "3.5.6 or a later 3.5 in /usr/local/bin" in node.swarm_info["Error"], "the way out")
    assert "/usr/local/bin" in n1.docker("swarm init --force-new-cluster", check=False).error
    for node in managers:
        node.run("mount --bind", ETCD_3_5.parent, "/usr/local/bin")
    wait_for_leader(managers)
    assert n2.api.get("/configs/before") and create_config(n2, "after").status == 201
    n2.shoal("backup", cluster.folder / "cluster.backup")
    n1.daemon.kill()
    n2.docker("swarm init --force-new-cluster")
    assert n2.docker("config ls --format {{.Name}}").lines == ["after", "before"]


def test_an_etcd_that_is_too_old_for_the_others_is_named_with_the_one_to_install(boot):
    cluster = boot(3)
    n1, n2, n3 = managers = cluster.nodes
    advice = "3.5.6 or a later 3.5 in that node's /usr/local/bin"

    def install_3_5(node):
        node.run("mount --bind", ETCD_3_5, "/usr/bin/etcd")

    def is_named(text):
        return "is too old for the managers' store" in text and advice in text

    install_3_5(n1)
    install_3_5(n2)
    cluster.form([])
    cluster.join_as_manager(n2)
    wait_until_equal(lambda: etcd_api(n1).get("/version")["etcdcluster"], "3.5.0", "the version of the store")
    assert is_named(cluster.join_as_manager(n3, check=False).error)
    assert is_named(n1.docker("node promote n3", check=False).error)
    install_3_5(n3)
    n1.docker("node promote n3")
    wait_for_leader(managers)

    # A manager that goes back to the old etcd keeps its copy of the store.
    n3.daemon.stop()
    n3.run("umount /usr/bin/etcd")
    n3.daemon.start()
    wait_until(lambda: is_named(n3.swarm_info["Error"]), "the cause")
    report = wait_until(lambda: advice in (text := n3.doctor(check=False).stdout) and text, "the doctor's remedy")
    assert "--force-new-cluster" not in report
    install_3_5(n3)
    wait_for_leader(managers)
    assert n3.daemon.log.read_text().rfind("copying the store") < n3.daemon.log.read_text().rfind("stopping;")


def test_a_full_disk_or_an_unsafe_etcd_is_named_and_costs_no_data(boot):
    cluster = boot(2)
    n1, n2 = cluster.nodes
    n2.daemon.stop()
    n2.run("mount -t tmpfs -o size=400m tmpfs", n2.daemon.data_dir)
    n2.daemon.start()
    cluster.form()

    unsafe = n2.folder / "etcd"
    unsafe.write_text("#!/bin/sh\necho 'etcd Version: 3.5.2'\n")
    unsafe.chmod(0o755)
    n2.run("mount --bind", unsafe, "/usr/bin/etcd")
    assert "etcd 3.5.2 is known to lose or corrupt data" in n1.docker("node promote n2", check=False).error
    n2.run("umount /usr/bin/etcd")
    n1.docker("node promote n2")
    create_config(n1, "before")

    filler = n2.daemon.data_dir / "filler"
    assert "No space left" in n2.run(f"dd if=/dev/zero of={filler} bs=1M", check=False).error
    # n2 may fail before it has voted for this write, or after.
    slow_api(n1).request("POST", "/configs/create", {"Name": "large", "Data": LARGE_CONFIG})
    wait_until(lambda: "is full" in n2.swarm_info["Error"], "the full disk to be named")
    for node, cause in [(n2, "free some space"), (n1, "2 of its 2 managers are running")]:
        report = wait_until(lambda: cause in (text := node.doctor(check=False).stdout) and text, f"{node}'s doctor")
        assert "--force-new-cluster" not in report

    n2.run("rm", filler)
    wait_for_leader([n1, n2])
    assert n2.api.get("/configs/before") and "removing node" not in n1.daemon.log.read_text()


def test_no_command_deletes_a_folder_that_shoal_did_not_make(boot):
    cluster = boot(2)
    n1, n2 = cluster.nodes
    cluster.form([])
    backup = cluster.folder / "cluster.backup"
    n1.shoal("backup", backup)
    data = n2.daemon.data_dir
    files = [data / "store/state.db", data / "etcd/member/wal/0.wal"]
    for file in files:
        file.parent.mkdir(parents=True)
        file.write_text("not Shoal's")

    assert f"{data}/store, which exists and was not made by Shoal" in n2.docker("swarm init", check=False).error
    assert "not made by Shoal" in n2.shoal("restore", backup, check=False).error
    assert f"{data}/etcd, which exists" in cluster.join_as_manager(n2, check=False).error
    cluster.join(n2)
    assert "not made by Shoal" in n1.docker("node promote n2", check=False).error
    n2.docker("swarm leave")

    (data / "store").rename(data / "moved")
    n2.docker("swarm init")
    restart_all([n2])
    n2.docker("swarm leave --force")
    (data / "moved").rename(data / "store")
    n2.daemon.stop()
    n2.shoal("reset --data-dir", data)
    assert [file.read_text() for file in files] == ["not Shoal's"] * 2


def test_a_locked_manager_of_the_release_takes_its_store_along_when_it_leaves(boot):
    (node,) = boot(1, RELEASED_BINARY).nodes
    node.docker("swarm init --autolock")
    node.daemon.upgrade()
    node.docker("swarm leave --force")
    assert not (node.daemon.data_dir / "store").exists()
    node.docker("swarm init")


def test_autolock_replaces_a_lone_managers_key(node):
    node.docker("swarm init")
    node.docker("secret create password -", stdin="open sesame")
    earlier, key = identity_file(node).read_text(), ""
    for command in ("swarm update --autolock", "swarm unlock-key --rotate"):
        node.docker(command)
        old_key, key = key, node.docker("swarm unlock-key --quiet").stdout
        current = identity_file(node).read_text()

        node.daemon.kill()
        identity_file(node).write_text(earlier)
        node.daemon.start()
        if old_key:
            node.docker("swarm unlock", stdin=old_key)
        assert "sealed with another key" in node.docker("secret ls", check=False).error

        node.daemon.kill()
        identity_file(node).write_text(earlier := current)
        node.daemon.start()
        node.docker("swarm unlock", stdin=key)
        assert node.docker("secret ls --format {{.Name}}").lines == ["password"]


def test_autolock_replaces_the_key_of_several_managers_even_of_one_that_is_down(boot):
    cluster = boot(3)
    n1, n2, n3 = cluster.form_with_managers(3)
    create_config(n1, "before")
    earlier = identity_file(n2).read_text()
    n3.daemon.stop()
    n2.docker("swarm update --autolock")
    key = n2.docker("swarm unlock-key --quiet").stdout

    # n3 has to get the key from a manager that did not make it, and neither can do without the other's vote.
    n1.daemon.kill()
    n3.daemon.start()
    wait_for_leader([n2, n3], absent=[n1])
    wait_until_equal(lambda: is_sealed(n3), True, "whether n3 is locked")
    assert create_config(n3, "after").status == 201
    create_config(n3, "last")  # etcd stores that a write is committed only with the next one, or a moment later.

    for node in (n2, n3):
        node.daemon.kill()
    identity_file(n2).write_text(earlier)
    n2.daemon.start()
    assert "sealed with another key" in n2.docker("swarm init --force-new-cluster", check=False).error
    n2.daemon.kill()
    n3.daemon.start()
    n3.docker("swarm unlock", stdin=key)
    n3.docker("swarm init --force-new-cluster")
    assert n3.docker("config ls --format {{.Name}}").lines[:2] == ["after", "before"]
