"""A damaged node.json or state.db: the cause is named, the remedy works, and nothing is deleted."""

import json
import shutil

import pytest

from lab import wait_until, wait_until_equal

pytestmark = pytest.mark.shoal_only

BOM = b"\xef\xbb\xbf"


def contents(folder):
    return {str(path.relative_to(folder)): path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def put(path, content):
    """None removes the file. A directory in its place makes it unreadable even to root."""
    if path.is_dir():
        path.rmdir()
    path.unlink(missing_ok=True)
    if content == "directory":
        path.mkdir()
    elif content is not None:
        path.write_bytes(content)


def restart_with(node, files):
    node.daemon.kill()
    for path, content in files.items():
        put(path, content)
    node.daemon.start()


def assert_is_named(node, cause):
    info = node.swarm_info
    assert info["LocalNodeState"] == "error" and cause in info["Error"]
    assert cause in node.docker("service ls", check=False).error
    findings = node.doctor("--json", check=False).json["Findings"]
    assert any(cause in finding["Cause"] and "swarm leave --force" in finding["Remedy"] for finding in findings)


def test_a_damaged_identity_is_replaced_by_its_spare_or_else_named(boot):
    cluster = boot(2)
    cluster.form()
    manager, worker = cluster.nodes
    web = cluster.create_service("web", "--mode global")
    tasks = set(web.wait_running(2))
    data = manager.daemon.data_dir
    identity, spare = data / "node.json", data / "node.json.spare"
    intact = identity.read_bytes()

    edited = BOM + json.dumps(json.loads(intact), indent=2).replace("\n", "\r\n").encode() + b"\r\n"
    restart_with(manager, {identity: edited, spare: None})
    assert web.inspect() and spare.exists() and not (data / "damaged").exists()

    for content, cause in [(b"", "is empty"), (intact[:500], "is cut short"), (bytes(range(200)), "is not JSON"),
                           (intact.replace(b"2377", b"2378"), "checksum is wrong"), ("directory", "Is a directory"),
                           (None, "node.json is missing")]:
        restart_with(manager, {identity: content, spare: content})
        assert_is_named(manager, cause)
        assert cause in manager.docker("swarm init", check=False).error
    restart_with(manager, {spare: intact})
    assert f"put a copy of {spare} in its place" in manager.swarm_info["Error"]
    restart_with(manager, {identity: spare.read_bytes()})
    assert web.inspect()

    data = worker.daemon.data_dir
    identity, spare = data / "node.json", data / "node.json.spare"
    former_id = worker.id
    restart_with(worker, {identity: b"{garbage"})
    assert worker.id == former_id and contents(data / "damaged") == {"1/node.json": b"{garbage"}
    wait_until(lambda: f"kept in {data}/damaged" in manager.doctor(check=False).stdout, "the doctor to name the file")
    assert set(web.wait_running(2)) == tasks

    restart_with(worker, {identity: b"first", spare: b"second"})
    assert "--force" in worker.docker("swarm leave", check=False).error
    worker.docker("swarm leave --force")
    assert contents(data / "damaged" / "2") == {"node.json": b"first", "node.json.spare": b"second"}
    cluster.join(worker)
    manager.docker(f"node rm --force {former_id}")
    shutil.rmtree(data / "damaged")
    web.wait_running(2)
    wait_until(lambda: manager.doctor(), "the doctor to be content")


def test_a_damaged_store_is_named_and_kept_and_either_remedy_works(boot):
    cluster = boot(1)
    cluster.form()
    node = cluster.manager
    web = cluster.create_service("web")
    task = web.wait_task()
    backup = cluster.folder / "cluster.backup"
    node.shoal("backup", backup)
    store = node.daemon.data_dir / "store"
    database, log = store / "state.db", store / "state.db-wal"

    # After a kill, the latest changes are only in the write-ahead log.
    node.daemon.kill()
    intact, logged = database.read_bytes(), log.read_bytes()
    for content, cause in [(None, "is missing"), (b"", "is empty"), (b"x" * 8192, "is not a SQLite database"),
                           (BOM + intact, "as if it were text"), ("directory", "cannot be read")]:
        put(database, content)
        before = contents(store)
        node.daemon.start()
        assert_is_named(node, cause)
        node.daemon.stop()
        assert contents(store) == before and before[log.name] == logged

    node.daemon.start()
    database.rmdir()
    (store / "copy").write_bytes(intact)
    (store / "copy").rename(database)
    wait_until_equal(lambda: node.swarm_info["LocalNodeState"], "active", "the state with the file put back")
    assert web.wait_task() == task

    node.docker("config create later -", stdin="x")
    node.daemon.stop()
    database.write_bytes(database.read_bytes()[:4096].ljust(database.stat().st_size, b"\xff"))
    damaged = database.read_bytes()
    node.daemon.start()
    assert_is_named(node, "has damaged or missing pages")
    assert "damaged or missing pages" in node.docker("swarm init --force-new-cluster", check=False).error
    node.docker("swarm leave --force")
    kept = contents(node.daemon.data_dir / "damaged" / "1")
    assert kept["store/state.db"] == damaged and b"StoreKey" in kept["node.json"]
    node.shoal("restore", backup)
    web.wait_task(replacing=task)
