"""What any released version stored opens, whole, in this one.

Each folder in formats/ holds the data folder or the backup of a throwaway cluster, with the API's replies about it.
Never edit one. When a format changes, add NAME, NAME-backup and NAME-etcd:

    sudo PYTHONPATH=. python3 tests/cluster/operations/test_stored_formats.py NAME
"""

import json
import shutil
import sys
import tarfile
from pathlib import Path

import pytest

from lab import Cluster, wait_until, wait_until_equal

FORMATS = Path(__file__).parents[1] / "formats"
SECRET = "kept through every upgrade"

pytestmark = pytest.mark.shoal_only


def replies(node):
    paths = ["/swarm", "/services", "/tasks", "/secrets", "/configs", "/networks/back", "/networks/ingress"]
    return {path: node.api.get(path) for path in paths}


def keeps(stored, now):
    """A later version may say more, but not less or otherwise."""
    if isinstance(stored, dict):
        return isinstance(now, dict) and all(key in now and keeps(value, now[key]) for key, value in stored.items())
    if isinstance(stored, list):
        return isinstance(now, list) and len(now) == len(stored) and all(map(keeps, stored, now))
    return stored == now


def install(folder, node):
    if (folder / "backup").exists():
        node.shoal("restore", folder / "backup")
        return
    node.daemon.stop()
    if (folder / "data").exists():
        shutil.copytree(folder / "data", node.daemon.data_dir, dirs_exist_ok=True)
    else:
        shutil.unpack_archive(folder / "data.tar.xz", node.daemon.data_dir)
    node.daemon.start()


@pytest.mark.parametrize("folder", sorted(FORMATS.iterdir()), ids=lambda folder: folder.name)
def test_a_stored_cluster_opens_and_runs(node, folder):
    install(folder, node)
    now = wait_until(lambda: replies(node), "the store to open")
    for path, stored in json.loads((folder / "replies.json").read_text()).items():
        assert keeps(stored, now[path]), f"{path} was {stored}\nand is {now[path]}"

    node.docker(f"node update --label-add run=yes {node.id}")
    wait_until_equal(lambda: len(node.docker("ps --quiet").lines), 2, "the number of containers")
    container = node.docker("ps --quiet").lines[0]
    assert node.docker(f"exec {container} cat /run/secrets/password").stdout == SECRET
    node.docker("service update --quiet --update-monitor 1ms --replicas 1 web")
    wait_until_equal(lambda: len(node.docker("ps --quiet").lines), 1, "the number of containers")


def test_a_newer_format_is_refused_and_left_alone(node):
    node.daemon.stop()
    identity = node.daemon.data_dir / "node.json"
    identity.write_text('{"Format": 99}')
    refusal = node.run(node.daemon.binary, "daemon", "--data-dir", node.daemon.data_dir, check=False, timeout=20)
    assert "format 99" in refusal.error and "upgrade Shoal" in refusal.error
    assert identity.read_text() == '{"Format": 99}'


def new_folder(name, node):
    folder = FORMATS / name
    folder.mkdir()
    (folder / "replies.json").write_text(json.dumps(replies(node), indent=1) + "\n")
    return folder


def record(name):
    with Cluster(2) as cluster:
        cluster.form([])
        node, second = cluster.nodes
        cluster.create_network("back", "--attachable --label tier=back")
        node.docker("secret create password -", stdin=SECRET)
        node.docker("config create settings -", stdin="colour = blue")
        # What a task leaves behind: the place of its volume, and an address that forwards.
        cluster.create_service("db", "--network back --mount source=rows,target=/rows --label shoal.forward=800000h")
        cluster.service("db").wait_task()
        node.docker("service scale --detach db=0")
        wait_until_equal(cluster.task_containers, [], "the containers")
        cluster.create_service("web", "--constraint node.labels.run==yes --network back --publish 8080:80 --secret "
                                      "password --config settings --env A=1 --mount source=data,target=/data")
        node.docker("service update --detach --replicas 2 web")
        # Content that only a pin keeps, and a predecessor of each kind.
        secret = node.api.get("/secrets/password")
        node.api.post("/secrets/password/update", secret["Spec"] | {"Data": "bmV3"}, version=secret["Version"]["Index"])
        node.docker("config create --label shoal.replace=true settings -", stdin="colour = red")
        cluster.create_network("back", "--label shoal.replace=true")
        cluster.create_service("db", "--network back --replicas 0 --label shoal.replace=true")
        node.shoal("backup", new_folder(f"{name}-backup", node) / "backup")

        folder = new_folder(name, node)
        node.daemon.stop()
        shutil.copytree(node.daemon.data_dir, folder / "data", ignore=shutil.ignore_patterns("*.lock"))
        node.daemon.start()

        cluster.join_as_manager(second)
        second.docker("swarm leave --force")
        node.docker(f"node rm {second}")
        folder = new_folder(f"{name}-etcd", node)
        node.daemon.stop()
        with tarfile.open(folder / "data.tar.xz", "w:xz") as archive:  # etcd's log is 64 MB, nearly all zeros.
            archive.add(node.daemon.data_dir, ".", filter=lambda entry: None if entry.name.endswith(".tmp") else entry)


if __name__ == "__main__":
    record(sys.argv[1])
