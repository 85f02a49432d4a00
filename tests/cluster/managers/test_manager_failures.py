"""Three managers, of which some die, stall, are cut off or lose their data."""

import os
import random
import shutil
import signal
import time

import pytest

from lab import Load, Mesh, wait_until
from lab.managers import Ledger, wait_for_leader

pytestmark = pytest.mark.shoal_only

MAX_WRITE_GAP = 7.5  # Seconds.


def create_config(node, name):
    return node.api.request("POST", "/configs/create", {"Name": name, "Data": "eA=="})


def others(managers, one):
    return [node for node in managers if node is not one]


@pytest.mark.timed
def test_writes_resume_soon_after_the_leader_loses_power(boot):
    cluster = boot(4)
    managers = cluster.form_with_managers(3)
    worker = cluster.nodes[3]
    leader = wait_for_leader(managers)
    survivors = others(managers, leader)
    cluster.manager = survivors[0]
    web = cluster.create_service("web", f"--mode global --publish 8080:80 --constraint node.hostname!={leader}")
    tasks = web.wait_running(3)

    cut_at = time.monotonic()
    leader.cut_power()
    wait_until(lambda: create_config(survivors[0], "after").status in (201, 409), "a write")
    gap = time.monotonic() - cut_at
    print(f"writes resumed after {gap:.1f} s")
    assert gap <= MAX_WRITE_GAP
    cluster.create_service("late", on=worker).wait_task()
    print(f"a new task ran after {time.monotonic() - cut_at:.1f} s")

    successor = wait_for_leader(survivors, absent=[leader])
    leader.boot()
    assert wait_for_leader(managers) is successor, "a manager that returns unseats nobody"
    cluster.wait_ready()
    assert set(web.running()) == set(tasks) and len(web.tasks()) == 3
    assert leader.api.get("/configs/after")


@pytest.mark.timed
def test_without_a_quorum_calls_fail_quickly_and_workloads_go_on(boot, tmp_path):
    cluster = boot(3)
    managers = cluster.form_with_managers(3)
    mesh = Mesh(cluster)
    mesh.wait()
    n1, n2, n3 = managers
    n2.daemon.kill()
    n3.daemon.kill()

    wait_until(lambda: "does not have a leader" in n1.swarm_info["Error"], "the loss to be noticed")
    for command in ("service ls", "node ls", "network create --driver overlay late", "service scale mesh-n1=2"):
        refusal = n1.docker(command, check=False, timeout=5).error
        assert "The swarm does not have a leader" in refusal and "--force-new-cluster" in refusal
    assert n1.docker("ps --quiet").lines and "bridge" in n1.docker("network ls").stdout
    assert "cause:  The swarm does not have a leader" in n1.doctor(check=False).stdout
    refusal = n1.shoal("backup", tmp_path / "backup", check=False).error
    assert "The swarm does not have a leader" in refusal and "rpc error" not in refusal
    assert mesh.check()
    mesh.check_names()

    n3.daemon.start()
    wait_for_leader([n1, n3], absent=[n2])
    assert mesh.is_undisturbed()


def test_no_fault_loses_an_acknowledged_write_or_lets_two_updates_win(boot):
    cluster = boot(3)
    managers = cluster.form_with_managers(3)
    web = cluster.create_service("web", "--mode global")
    tasks = web.wait_running(3)
    ledger = Ledger(managers)

    def pause(*pids):
        for pid in pids:
            os.kill(pid, signal.SIGSTOP)
        return lambda: [os.kill(pid, signal.SIGCONT) for pid in pids]

    def pause_daemon(node):
        node.daemon.send(signal.SIGSTOP)
        return lambda: node.daemon.send(signal.SIGCONT)

    def kill_daemon(node):
        node.daemon.kill()
        return node.daemon.start

    def kill_etcd(node):
        os.kill(wait_until(lambda: node.daemon.etcd_pid, "etcd"), signal.SIGKILL)
        return lambda: None

    def pause_etcd(node):
        return pause(wait_until(lambda: node.daemon.etcd_pid, "etcd"))

    def partition(node):
        """Of the control plane alone, so that no task has cause to move."""
        for chain in ("INPUT --in-interface", "OUTPUT --out-interface"):
            node.run(f"iptables --insert {chain} eth0 --protocol tcp --jump DROP")
        return lambda: [node.run(f"iptables --delete {chain} 1") for chain in ("INPUT", "OUTPUT")]

    seed = random.randrange(1 << 32)
    print(f"seed {seed}")
    chance = random.Random(seed)
    faults = [(fault, hits_leader) for fault in (kill_daemon, pause_daemon, kill_etcd, pause_etcd, partition)
              for hits_leader in (True, False)]
    chance.shuffle(faults)

    def wait_for_writes():
        created, won = len(ledger.created), len(ledger.wins)
        wait_until(lambda: len(ledger.created) > created + 10 and len(ledger.wins) > won + 3, "writes to go on")

    with Load(ledger.clients):
        for fault, hits_leader in faults:
            leader = wait_for_leader(managers)
            victim = leader if hits_leader else chance.choice(others(managers, leader))
            print(fault.__name__, victim)
            undo = fault(victim)
            try:
                wait_for_writes()
            finally:
                undo()
        wait_for_leader(managers)
        wait_for_writes()
    print(f"{len(ledger.created)} creates and {len(ledger.wins)} updates were acknowledged")
    for node in managers:
        ledger.check(node)
    assert set(web.running()) == set(tasks) and len(web.tasks()) == 3


def test_a_manager_with_lost_or_damaged_data_rejoins_from_the_others(boot):
    cluster = boot(3)
    managers = cluster.form_with_managers(3)
    n1, n2, n3 = managers
    n1.docker("node update --label-add rack=7 n3")
    task = cluster.create_service("web", on=n3).wait_task()
    first_id = n3.id

    def scramble(folder):
        for path in folder.glob("etcd/member/*/*"):
            with path.open("r+b") as file:
                file.write(os.urandom(1 << 16))

    for victim, harm in [(n1, scramble), (n2, lambda folder: shutil.rmtree(folder / "etcd")), (n3, shutil.rmtree)]:
        victim.daemon.stop()
        harm(victim.daemon.data_dir)
        cluster.manager = wait_for_leader(others(managers, victim), absent=[victim])
        assert create_config(cluster.manager, f"without-{victim}").status == 201
        victim.daemon.start()
        if harm is shutil.rmtree:
            cluster.join_as_manager(victim)
        wait_for_leader(managers)
        assert victim.api.get(f"/configs/without-{victim}")

    assert n3.id == first_id and n3.api.get("/nodes/n3")["Spec"]["Labels"] == {"rack": "7"}
    assert cluster.service("web").running() == [task]
