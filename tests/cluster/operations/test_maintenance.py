"""`shoal drain`, `shoal volume move` and `shoal volume rm`."""

import os
import re
import signal
import socket
import stat
import struct
from pathlib import Path

import pytest

from lab import BUSYBOX, POSTGRES, WHOAMI, wait_until, wait_until_equal
from lab.managers import wait_for_leader

pytestmark = pytest.mark.shoal_only

ROWS = "--mount source=rows,target=/rows"


def start_on(cluster, node, name, flags, **options):
    """Without a constraint, so that the task is free to move."""
    others = [other for other in cluster.nodes if other is not node]
    for other in others:
        cluster.manager.docker(f"node update --availability pause {other}")
    task = cluster.create_service(name, flags, **options).wait_task()
    for other in others:
        cluster.manager.docker(f"node update --availability active {other}")
    return task


def data_of(node, volume="rows"):
    return Path(node.engine.api.get(f"/volumes/{volume}")["Mountpoint"])


def volumes_of(node):
    return sorted(volume["Name"] for volume in node.engine.api.get("/volumes")["Volumes"] or [])


def access_list(user):
    """Lets `user` read, in the kernel's form."""
    entries = [(1, 7, -1), (2, 4, user), (4, 5, -1), (16, 5, -1), (32, 0, -1)]
    return struct.pack("<I", 2) + b"".join(struct.pack("<HHi", *entry) for entry in entries)


def fill_with_awkward_files(root):
    (root / "private").mkdir(mode=0o700)
    (root / "private" / "new\nline -é").write_text("an odd name")
    (root / os.fsdecode(b"not utf-8 \xff")).touch()
    (root / ("long" * 60)).write_bytes(os.urandom(3 << 20))
    (root / "program").write_text("#!/bin/sh")
    os.chown(root / "program", 1234, 5678)
    (root / "program").chmod(0o4750)
    os.link(root / "program", root / "private" / "same program")
    os.setxattr(root / "program", "user.binary", b"\0\xff\n")
    os.setxattr(root / "program", "security.capability", struct.pack("<5I", 0x2000001, 1 << 10, 0, 0, 0))
    os.setxattr(root / "private", "trusted.note", b"kept")
    os.setxattr(root / "private", "system.posix_acl_access", access_list(99))
    os.setxattr(root / "private", "system.posix_acl_default", access_list(98))
    (root / "absolute").symlink_to("/etc/passwd")
    (root / "dangling").symlink_to("../nowhere")
    os.lchown(root / "dangling", 7, 7)
    os.mkfifo(root / "pipe")
    os.mknod(root / "null", stat.S_IFCHR | 0o666, os.makedev(1, 3))
    with (root / "sparse").open("wb") as sparse:
        for offset in (0, 20 << 30):
            sparse.seek(offset)
            sparse.write(b"between holes")
    os.utime(root / "sparse", ns=(0, 981_173_106_123_456_789))
    os.chown(root, 70, 71)
    root.chmod(0o2710)


def describe(root):
    def entry(path):
        status = path.lstat()
        attributes = {name: os.getxattr(path, name, follow_symlinks=False)
                      for name in os.listxattr(path, follow_symlinks=False)}
        content = os.readlink(path) if path.is_symlink() else None
        if stat.S_ISREG(status.st_mode):
            with path.open("rb") as file:
                file.seek(max(status.st_size - (4 << 20), 0))
                content = hash(file.read()), status.st_size, status.st_mtime_ns, status.st_nlink
        return status.st_mode, status.st_uid, status.st_gid, status.st_rdev, attributes, content

    return {path.relative_to(root): entry(path) for path in [root, *root.rglob("*")] if not path.is_socket()}


def test_a_drain_says_what_will_happen_and_waits_until_the_node_is_empty(cluster, manager, worker):
    web = start_on(cluster, worker, "web", "")
    start_on(cluster, worker, "db", ROWS)
    start_on(cluster, worker, "cache", "--mount source=cache,target=/cache --label shoal.failover=1m")
    cluster.create_service("pinned", "--stop-grace-period 3s", on=worker, image=BUSYBOX,
                           command="sleep 600").wait_task()
    cluster.create_service("agent", "--mode global").wait_running(3)
    cluster.create_service("pairs", "--replicas 5 --replicas-max-per-node 2").wait_running(5)

    preview = manager.shoal(f"drain {worker} --dry-run").stdout
    for line in ("agent +stops, and gets no successor", "cache.1 +moves without its data in volume cache",
                 "db.1 +stops, and waits for its data; `shoal volume move rows", "pinned.1 +stops, and waits, since",
                 "web.1 +moves to another node", "Nothing was changed"):
        assert re.search(line, preview), preview
    # The other two nodes have room for four of the five.
    assert len(re.findall(r"pairs.\d +stops, .* no suitable node \(max replicas", preview)) == 1, preview
    assert cluster.service("web").wait_task() == web

    assert "the drain goes on" in manager.shoal(f"drain {worker} --timeout 1ms", check=False).error
    assert f"{worker} is empty" in manager.shoal(f"drain {worker}").lines[-1]
    assert worker.docker("ps --quiet").lines == []
    for name in ("web", "cache"):
        assert cluster.service(name).wait_task().node is not worker
    assert re.search("which is drained.*`shoal volume move rows", cluster.service("db").errors())
    assert "not found" in manager.shoal("drain nowhere", check=False).error

    manager.shoal(f"volume move rows --to {manager}")
    assert [task.node for task in cluster.service("db").running()] == [manager]


@pytest.mark.core
def test_a_move_keeps_every_file_as_it_is_and_leaves_the_old_copy(cluster, manager, worker):
    target = cluster.workers[1]
    db = start_on(cluster, worker, "db", f"{ROWS},volume-label=tier=gold --mount source=journal,target=/journal")
    reader = cluster.create_service("reader", f"{ROWS},readonly").wait_task()
    fill_with_awkward_files(data_of(worker))
    with socket.socket(socket.AF_UNIX) as server:
        server.bind(f"/proc/self/fd/{(folder := os.open(data_of(worker), os.O_PATH))}/socket")
        os.close(folder)
    db.run("sh -c 'echo entry > /journal/log'")
    before = describe(data_of(worker))

    output = manager.shoal(f"volume move rows --to {target}").stdout
    assert re.search(r"Copying volume rows from n2 to n3\n.*3\.\d MiB \(100%\)\nVerifying", output, re.DOTALL), output
    assert "`shoal volume rm journal rows --node n2`" in output
    (moved,) = cluster.service("db").running()
    assert (moved.node, moved.run("cat /journal/log").stdout) == (target, "entry")
    assert cluster.service("reader").wait_task(replacing=reader).node is target
    assert describe(data_of(target)) == before == describe(data_of(worker))
    assert (data_of(target) / "sparse").stat().st_blocks < 1000
    assert volumes_of(target) == ["journal", "rows"]
    assert target.engine.api.get("/volumes/rows")["Labels"] == {"tier": "gold"}

    assert "remove that with `shoal volume rm`" in manager.shoal(f"volume move rows --to {worker}", check=False).error
    assert "holds the data of db.1" in manager.shoal(f"volume rm rows --node {target}", check=False).error
    assert cluster.service("db").running() == [moved]
    wait_until(lambda: "shoal volume rm journal rows --node n2" in manager.doctor(check=False).stdout, "the finding")
    assert manager.shoal(f"volume rm journal rose rows --node {worker}", check=False).error
    assert volumes_of(worker) == []
    wait_until_equal(lambda: [entry.get("Detail") for entry in manager.audit() if "volume" in entry["Action"]][-6:],
                     ["from n2 to n3", "now on n3", "node n3, failed", "node n2", "node n2, failed", "node n2"],
                     "the audit trail")
    manager.shoal(f"volume move journal --to {worker}")
    assert describe(data_of(worker)) == before


def test_a_database_moves_with_its_rows(cluster, manager, worker):
    cluster.load_image(POSTGRES)
    db = start_on(cluster, worker, "db", "--mount source=rows,target=/var/lib/postgresql/data", image=POSTGRES)
    db.run("psql -U postgres -c 'create table rows as select generate_series(1, 5000)'")
    manager.shoal(f"volume move rows --to {manager}")
    (moved,) = cluster.service("db").running()
    assert (moved.node, moved.run("psql -U postgres -tAc 'select count(*) from rows'").stdout) == (manager, "5000")


def test_a_move_that_cannot_work_stops_nothing(cluster, manager, worker):
    target = cluster.workers[1]
    db = start_on(cluster, worker, "db", f"{ROWS} --constraint node.role==worker")
    wait_until(lambda: "db.1" in manager.shoal("volume ls").stdout, "the slot's record")

    def refusal(arguments):
        return manager.shoal(f"volume move {arguments}", check=False).error

    assert "no slot has its data in a volume rose" in refusal(f"rose --to {target}")
    assert "node n9 not found" in refusal("rows --to n9")
    assert "is on node n2 already" in refusal(f"rows --to {worker}")
    assert "placement of service db rules out node n1" in refusal(f"rows --to {manager}")
    manager.docker(f"node update --availability drain {target}")
    assert "node n3 cannot take db.1" in refusal(f"rows --to {target}")
    manager.docker(f"node update --availability active {target}")
    worker.docker(f"run --detach --volume rows:/rows {BUSYBOX} sleep 600")
    assert "stop that container first" in refusal(f"rows --to {target}")
    manager.docker(f"service update --detach --constraint-add node.hostname=={target} db")
    assert "placement of service db rules out node n2" in refusal(f"rows --to {target}")
    assert cluster.service("db").running() == [db] and volumes_of(target) == []


def test_a_slot_that_cannot_start_on_the_new_node_goes_back(cluster, manager, worker):
    target = cluster.workers[1]
    worker.engine.docker(f"tag {WHOAMI} only-here")
    db = start_on(cluster, worker, "db", f"{ROWS} --no-resolve-image --restart-delay 1ms", image="only-here")
    db.run("sh -c 'echo kept > /rows/file'")
    failed = manager.shoal(f"volume move rows --to {target}", check=False)
    assert "db.1 could not start on n3" in failed.error and "The data of db.1 stays on n2" in failed.stdout
    back = cluster.service("db").wait_task(replacing=db)
    assert (back.node, back.run("cat /rows/file").stdout, volumes_of(target)) == (worker, "kept", [])
    wait_until_equal(lambda: manager.audit()[-1]["Detail"], "failed, still on n2", "the audit trail")


def test_a_failure_in_the_middle_of_a_copy_leaves_the_slot_on_the_old_one(boot):
    cluster = boot(5)
    managers = cluster.form_with_managers(3)
    source, target = cluster.nodes[3:]
    cluster.manager = leader = wait_for_leader(managers)
    driver = next(node for node in managers if node is not leader)
    start_on(cluster, source, "db", f"{ROWS} --constraint node.role==worker")
    (data_of(source) / "large").write_bytes(data := os.urandom(20 << 20))
    db = cluster.service("db")

    def restart(node):
        node.daemon.kill()
        node.daemon.start()

    def change_the_original(_):
        (data_of(source) / "large").chmod(0o600)
        cluster.switch.run(f"tc qdisc delete dev {target} root")

    faults = {"client": lambda move: move.send(signal.SIGINT), "source": lambda _: restart(source),
              "target": lambda _: restart(target), "manager": lambda _: restart(driver), "write": change_the_original}
    cluster.switch.throttle(target, "2mbit")
    for name, fault in faults.items():
        cluster.wait_ready()
        task, earlier = db.wait_task(), set(volumes_of(target))
        move = driver.spawn(f"{cluster.binary} volume move rows --to {target}", log=f"move-{name}")
        wait_until(lambda: [(data_of(target, new) / "large").stat() for new in set(volumes_of(target)) - earlier],
                   "the copy to be under way")
        assert db.running() == [] and "is being moved to node n5" in db.errors()
        fault(move)
        assert move.wait() != 0, move.output
        back = db.wait_task(replacing=task)
        assert (back.node, "rows" in volumes_of(target)) == (source, False), move.output
    assert re.search("differs from the original|broke off", move.output)

    driver.shoal(f"volume move rows --to {target}")
    wait_until_equal(lambda: volumes_of(target), ["rows"], "the volumes of the new node")
    assert (db.wait_task().node, (data_of(target) / "large").read_bytes()) == (target, data)
