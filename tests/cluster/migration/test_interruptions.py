"""Whatever fails at whichever step of an import, `--go` finishes it and `--undo` returns."""

import time

import pytest

from lab import BUSYBOX, wait_until, wait_until_equal
from lab.swarm import enrol, form_swarm, is_in_swarm, processes

pytestmark = [pytest.mark.shoal_only, pytest.mark.timeout(1500)]

POLL_PAUSE = 0.005  # Some steps take only milliseconds.
OUTCOMES = {"--go": "This cluster runs on Shoal.", "--undo": "This cluster runs on Swarm."}
# A writer that sees another's lines between its own has shared the volume.
WRITER = "sh -c 'trap exit TERM; while true; do hostname >>/data/writers; sleep 0.2; done'"


class Swarm:
    """A manager and a worker, with a published service, and a writer whose volume is on the worker."""

    def __init__(self, cluster, init_flags=""):
        self.cluster = cluster
        self.manager, self.worker = cluster.nodes
        form_swarm(cluster, init_flags=init_flags)
        cluster.create_network("back")
        self.manager.docker("secret create key -", stdin="hush")
        flags = "--no-resolve-image --network back --restart-delay 1s"
        cluster.create_service("web", f"{flags} --mode global --publish 8080:80 --secret key").wait_running(2)
        cluster.create_service("writer", f"{flags} --mount source=data,target=/data", image=BUSYBOX, command=WRITER,
                               on=self.worker).wait_task()
        self.manager.docker("service update --detach --constraint-rm node.hostname==n2 writer")
        enrol(cluster.nodes)
        self.manager.shoal("import --check")

    def interrupt(self, command, victim, line, fault, once=lambda: True):
        """Repeats the command until the victim's daemon has logged the line, and then causes the fault."""
        cli, deadline = None, time.monotonic() + 300
        while line not in victim.daemon.log.read_text() or not once():
            assert time.monotonic() < deadline, f"{victim} never logged: {line}"
            if cli is None or cli.status is not None:
                cli = self.manager.spawn(self.manager.daemon.binary, "import", command, log="import")
            time.sleep(POLL_PAUSE)
        fault(victim)

    def finish(self, command):
        def attempt():
            return self.manager.shoal(f"import {command}", timeout=600).lines[-1]

        wait_until_equal(attempt, OUTCOMES[command], "the outcome", 600)

    def expect_working(self, on_shoal):
        cluster = self.cluster
        # A node that lost power just after its last step may still be starting its engine.
        wait_until_equal(lambda: [is_in_swarm(node) for node in cluster.nodes], [not on_shoal] * 2, "who is in Swarm")
        web = cluster.service("web")
        wait_until_equal(lambda: {task.run("cat /run/secrets/key").stdout for task in web.wait_running(2)}, {"hush"},
                         "the secret")
        wait_until(lambda: cluster.service("writer").wait_task().run("true"), "the writer to run")
        assert [len(node.engine.api.get("/volumes")["Volumes"] or []) for node in cluster.nodes] == [0, 1]
        writers = (self.worker.folder / "docker/volumes/data/_data/writers").read_text().split()
        assert writers == sorted(writers, key=writers.index)
        assert {node["Spec"]["Availability"] for node in self.manager.api.get("/nodes")} == {"active"}
        for node in cluster.nodes:
            assert not node.engine.api.get("/info")["LiveRestoreEnabled"]
            assert [path.name for path in (node.folder / "etc-docker").iterdir()] == ["daemon.json"]
            assert "live-restore" not in node.path("/etc/docker/daemon.json").read_text()
        wait_until_equal(lambda: len(processes(cluster)), 3, "the number of running containers")
        if on_shoal:
            wait_until(self.manager.doctor, "the doctor to find nothing")
            assert len(cluster.client.net.hosts_behind(self.worker.address, 8080)) == 2
        else:
            assert not any("shoal0" in node.run("ip link").stdout for node in cluster.nodes)


def has_left_swarm(node):
    return (node.folder / "docker/swarm.before-shoal").exists()


def kill_daemon(node):
    node.daemon.kill()
    node.daemon.start()


def cut_power(node):
    node.cut_power()
    node.power_on()
    node.daemon.start()
    node.engine.start_by_shell()


@pytest.mark.parametrize("victim_number", [0, 1], ids=["manager", "worker"])
@pytest.mark.parametrize("fault", [kill_daemon, cut_power])
def test_a_fault_at_each_step_of_the_move_and_of_the_undo(boot, fault, victim_number):
    swarm = Swarm(boot(2))
    victim, running = swarm.cluster.nodes[victim_number], processes(swarm.cluster)
    if fault is cut_power:  # Swarm itself would move the writer to an empty volume while its node is down.
        swarm.manager.docker("service update --detach --constraint-add node.hostname==n2 writer")
        swarm.manager.shoal("import --check")

    swarm.interrupt("--go", victim, "taking the step prepare", fault)
    swarm.interrupt("--go", victim, "taking the step swap", fault)
    swarm.interrupt("--go", victim, "this node is now committing", fault)
    swarm.interrupt("--go", victim, "taking the step commit", fault, once=lambda: has_left_swarm(victim))
    swarm.interrupt("--go", victim, "taking the step join", fault)
    swarm.finish("--go")
    swarm.expect_working(on_shoal=True)
    if fault is kill_daemon:
        assert processes(swarm.cluster) == running

    for step in ("leave", "restore", "unlock", "resume") if victim is swarm.manager else ("leave", "restore", "resume"):
        swarm.interrupt("--undo", victim, f"taking the step {step}", fault)
    swarm.finish("--undo")
    swarm.expect_working(on_shoal=False)


def test_a_move_that_is_stuck_halfway_is_undone_or_mended(boot):
    swarm = Swarm(boot(2))
    manager, worker = swarm.cluster.nodes
    stop, start = worker.engine.shell_commands()

    def get_stuck(stop, start, problem):
        worker.shoal("import --stop-engine", stop, "--start-engine", start)
        manager.shoal("import --check")
        manager.spawn(manager.daemon.binary, "import", "--go", log="import")
        wait_until(lambda: problem in manager.api.get("/shoal/import").get("Problem", ""), "the move to be stuck")
        assert "is moving to Shoal" in manager.docker("service rm web", check=False).error
        assert len(swarm.cluster.client.net.hosts_behind(manager.address, 8080)) == 2

    get_stuck("echo not today; false", start, "not today")
    assert not is_in_swarm(manager)
    swarm.finish("--undo")
    swarm.expect_working(on_shoal=False)

    running = processes(swarm.cluster)
    get_stuck(stop, "false", "give another command with --start-engine")
    worker.shoal("import --stop-engine", stop, "--start-engine", start)
    swarm.finish("--go")
    swarm.expect_working(on_shoal=True)
    assert processes(swarm.cluster) == running

    worker.daemon.stop()
    assert "node n2: it is not connected" in manager.shoal("import --undo", check=False).error
    worker.daemon.start()
    for node in swarm.cluster.nodes:
        node.shoal("import --forget")
        assert not list(node.folder.glob("docker/swarm.*")) and "shoal-import" not in node.run("nft list tables").stdout
    assert "not enrolled" in manager.shoal("import --undo", check=False).error
    swarm.expect_working(on_shoal=True)


def test_an_autolocked_swarm_keeps_its_key_there_and_back(boot):
    swarm = Swarm(boot(2), init_flags="--autolock")
    manager = swarm.manager
    key = manager.docker("swarm unlock-key --quiet").stdout
    swarm.interrupt("--go", manager, "this node is now committing", kill_daemon)
    wait_until_equal(lambda: manager.swarm_info["LocalNodeState"], "locked", "the state of the manager")
    assert manager.run("grep --recursive --files-with-matches -e hush -e", key, manager.daemon.data_dir,
                       check=False).lines == []
    manager.docker("swarm unlock", stdin=key)
    swarm.finish("--go")
    swarm.expect_working(on_shoal=True)

    manager.docker("swarm unlock-key --rotate")
    assert "give the unlock key that it had" in manager.shoal("import --undo --force", check=False).error
    assert "the unlock key was changed" in manager.shoal("import --undo --force", stdin=key, timeout=600).stdout
    assert manager.docker("swarm unlock-key --quiet").stdout == key
    swarm.expect_working(on_shoal=False)
