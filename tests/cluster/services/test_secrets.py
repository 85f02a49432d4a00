"""Secrets and configs: how a task sees them, and everywhere that they must not be."""

import base64
import contextlib
import json
import secrets
from pathlib import Path

import pytest

from lab import WHOAMI, wait_until_equal
from lab.switch import REGISTRY_PASSWORD, REGISTRY_USER

LARGEST_HEAP_REGION = 64 << 20  # Larger ones are the sanitizer's shadow.


def spellings(text):
    """As it is, in hexadecimal, and in base64 at each of the three offsets that it may have in a longer text."""
    data = text.encode()
    return [data, data.hex().encode(), *(base64.b64encode(b"." * offset + data)[4:-4] for offset in range(3))]


def holds(content, text):
    return any(spelling in content for spelling in spellings(text))


def files_holding(folder, text):
    found = []
    for path in folder.rglob("*"):
        with contextlib.suppress(FileNotFoundError):
            if path.is_file() and not path.is_symlink() and holds(path.read_bytes(), text):
                found.append(path)
    return found


def is_in_memory(daemon, text):
    with open(f"/proc/{daemon.pid}/mem", "rb", buffering=0) as memory:
        for span, access, *_ in map(str.split, Path(f"/proc/{daemon.pid}/maps").read_text().splitlines()):
            start, end = (int(bound, 16) for bound in span.split("-"))
            if access.startswith("rw") and end - start <= LARGEST_HEAP_REGION:
                with contextlib.suppress(OSError):  # Unmapped meanwhile.
                    memory.seek(start)
                    if holds(memory.read(end - start), text):
                        return True
    return False


def files_of(node):
    return f"{node.daemon.data_dir}/task-files"


def task_folders(node):
    return sorted(folder.name for folder in node.path(files_of(node)).glob("*"))


@pytest.mark.core
@pytest.mark.smoke
def test_files_have_their_place_owner_and_mode(cluster, manager, worker, tmp_path):
    (tmp_path / "key").write_bytes(bytes(range(256)))
    manager.docker("secret create key", tmp_path / "key")
    manager.docker("config create site -", stdin="listen 80")
    task = cluster.create_service("web", """
        --read-only --user 1000 --secret key --secret source=key,target=own,uid=1000,gid=2000,mode=0400
        --secret source=key,target=/etc/ssl/root.key,mode=0600
        --config site --config source=site,target=/etc/site/site.conf,uid=5,gid=6,mode=0755""", on=worker).wait_task()

    expected = {"/run/secrets/key": "0:0 444", "/run/secrets/own": "1000:2000 400", "/etc/ssl/root.key": "0:0 600",
                "/site": "0:0 444", "/etc/site/site.conf": "5:6 755"}
    assert dict(zip(expected, task.run("stat -c '%u:%g %a'", *expected).lines)) == expected
    assert bytes.fromhex(task.run("xxd -p /run/secrets/own").stdout) == bytes(range(256))
    assert task.run("cat /etc/site/site.conf").stdout == "listen 80"
    assert "Permission denied" in task.run("cat /etc/ssl/root.key", check=False).error
    assert "Read-only" in task.run("chmod 600 /run/secrets/own", check=False).error


def test_templates_see_the_task_its_environment_and_its_other_files(cluster, manager):
    manager.docker("secret create password -", stdin="hunter2")
    manager.docker("config create host -", stdin="db.{{.Task.Slot}}")
    manager.docker("secret create --template-driver golang url -",
                   stdin='{{env "LOGIN"}}:{{secret "password"}}@{{config "host"}}')
    manager.docker("config create --template-driver golang banner -", stdin="{{.Service.Name}} {{.Task.Slot}}")
    web = cluster.create_service(
        "web", "--replicas 2 --env LOGIN=ada --secret password --secret url --config host --config banner")

    for slot, task in enumerate(web.wait_running(2), start=1):
        assert task.run("cat /run/secrets/url").stdout == "ada:hunter2@db.{{.Task.Slot}}"
        assert task.run("cat /banner").stdout == f"web {slot}"

    # A template cannot reach a secret that its service was not given.
    nosy = cluster.create_service("nosy", "--secret url --config host --restart-condition none")
    wait_until_equal(lambda: "password" in nosy.errors(), True, "the error to name the secret")
    assert nosy.running() == []


def test_a_secret_is_rotated_and_cannot_be_removed_while_in_use(cluster, manager):
    for name in ("old", "new"):
        manager.docker(f"secret create --label age={name} {name} -", stdin=f"the {name} one")
    web = cluster.create_service("web", "--update-monitor 200ms --secret source=old,target=key")
    first = web.wait_task()
    assert "in use" in manager.docker("secret rm old", check=False).error
    assert "Data" not in manager.docker("secret inspect old").json[0]["Spec"]

    manager.docker("service update --secret-rm old --secret-add source=new,target=key web")
    assert web.wait_task(replacing=first).run("cat /run/secrets/key").stdout == "the new one"
    manager.docker("secret rm old")
    assert manager.docker("secret ls --format '{{.Name}} {{.Labels}}'").lines == ["new age=new"]


@pytest.mark.shoal_only
def test_data_is_on_no_disk_and_only_in_the_memory_of_a_consumers_node(cluster, manager):
    _, consumer, bystander = cluster.nodes
    secret, config = secrets.token_hex(16), secrets.token_hex(16)
    manager.docker("secret create key -", stdin=secret)
    manager.docker("config create site -", stdin=config)
    cluster.create_network("back")
    web = cluster.create_service("web", "--network back --secret key --config site --restart-delay 100ms", on=consumer)
    task = web.wait_task()
    neighbour = cluster.create_service("neighbour", "--network back", on=bystander).wait_task()
    wait_until_equal(lambda: neighbour.resolve("tasks.web"), {task.addresses["back"]}, "the bystander's idea of web")

    assert consumer.run(f"stat -f -c %T {files_of(consumer)}").stdout == "tmpfs"
    assert [task_folders(node) for node in cluster.nodes] == [[], [task.id], []]
    assert is_in_memory(consumer.daemon, secret) and not is_in_memory(bystander.daemon, secret)
    for text in (secret, config):
        assert len(files_holding(consumer.path(files_of(consumer)), text)) == 1
        assert files_holding(cluster.folder, text) == []  # Every data folder, engine and log.

    # The container of a task that has ended stays, for its logs. Its files do not.
    consumer.engine.docker(f"kill {task.container_id}")
    successor = web.wait_task(replacing=task)
    wait_until_equal(lambda: task_folders(consumer), [successor.id], "the tasks with files")
    manager.docker("service rm web")
    wait_until_equal(lambda: task_folders(consumer), [], "the tasks with files")


@pytest.mark.shoal_only
def test_a_registry_login_is_on_no_disk(cluster, manager, worker, tmp_path):
    registry = cluster.switch.serve_private_registry()
    login = base64.b64encode(f"{REGISTRY_USER}:{REGISTRY_PASSWORD}".encode()).decode()
    (tmp_path / "config.json").write_text(json.dumps({"auths": {registry: {"auth": login}}}))
    worker.docker(f"tag {WHOAMI} {registry}/local-only")
    manager.docker(f"""service create --detach --name web --constraint node.hostname=={worker.name}
        --with-registry-auth {registry}/local-only""", env={"DOCKER_CONFIG": str(tmp_path)})
    cluster.service("web").wait_task()

    assert is_in_memory(worker.daemon, REGISTRY_PASSWORD)
    assert files_holding(cluster.folder, REGISTRY_PASSWORD) == []


@pytest.mark.shoal_only
def test_a_secret_outlasts_a_killed_daemon_and_a_power_cut(boot):
    cluster = boot(1)
    cluster.form()
    node = cluster.manager
    node.docker("secret create key -", stdin="hunter2")
    web = cluster.create_service("web", "--secret key --restart-delay 100ms")
    first = web.wait_task()

    node.daemon.kill()
    node.daemon.start()
    second = cluster.create_service("other", "--secret key").wait_task()
    assert web.running() == [first]
    assert [task.run("cat /run/secrets/key").stdout for task in (first, second)] == ["hunter2"] * 2

    node.cut_power()
    node.boot()
    assert web.wait_task(replacing=first).run("cat /run/secrets/key").stdout == "hunter2"


@pytest.mark.shoal_only
def test_no_get_gives_a_secret(manager):
    secret = secrets.token_hex(16)
    manager.docker("secret create key -", stdin=secret)
    for path in ("/shoal/backup", "/v1.44/shoal/backup", "/replace/shoal/%62ackup"):
        refusal = manager.api.request("GET", path)
        assert (refusal.status, refusal.headers["Allow"]) == (405, "POST") and "POST /shoal/backup" in refusal.message
    for path in ("/secrets", "/secrets/key", "/shoal/secrets/key/history", "/shoal/doctor", "/info"):
        reply = manager.api.request("GET", path)
        assert reply.status == 200 and not holds(reply.body, secret)
    assert manager.api.request("POST", "/shoal/backup").status == 200
