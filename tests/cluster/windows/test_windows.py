"""shoal.exe under Wine, as worker n2 of a Linux manager. Its engine is the lab's stand-in for a Windows one."""

import signal
import socket
import threading

import pytest

from support import proxied_sites
from support import relay_checks
from lab import BUSYBOX, Client, wait_until, wait_until_equal
from lab.access import Grantee
from lab.engine_proxy import Mishap
from lab.wine import ADDRESS_FLAGS, ENGINE_FLAGS, PROGRAM

pytestmark = [pytest.mark.shoal_only,
              pytest.mark.skipif(not PROGRAM.exists(), reason="shoal.exe is not built; see docs/windows.md")]


def populate(cluster):
    cluster.add_node()
    cluster.add_node().use_wine()
    cluster.boot(cluster.nodes)
    cluster.form()


@pytest.fixture(scope="module")
def shared_cluster(share):
    yield from share(populate)


@pytest.mark.needs(Client.TRAEFIK)
def test_a_redeploy_leaves_no_stale_ports(cluster):
    proxied_sites.check_redeploys(cluster, 5)


def test_published_ports_answer_on_every_node_wherever_the_task_runs(cluster):
    relay_checks.check_published_ports(cluster)


def test_tasks_reach_each_other(cluster, manager):
    """Wine cannot bind a UDP socket to an alias."""
    relay_checks.check_tasks_reach_each_other(cluster, sends_udp=lambda node: node is manager)


def test_tasks_keep_to_their_networks(cluster, worker):
    relay_checks.check_tasks_on_one_node_keep_to_their_networks(cluster, worker)


def test_a_task_does_not_start_beside_one_of_another_network_that_has_no_acls(cluster, manager, worker):
    for network in ("red", "blue"):
        cluster.create_network(network)
    hns = worker.daemon.windows_engine.hns
    hns.refuses_acls = True
    cluster.create_service("red", "--network red --replicas 2", on=worker).wait_running(2)
    blue = cluster.create_service("blue", "--network blue", on=worker)
    wait_until(lambda: "cannot keep it apart" in blue.errors(), "the task to say why it waits")
    wait_until(lambda: "cannot be kept to their networks" in manager.doctor(check=False).stdout, "a finding")
    assert blue.running() == []
    hns.refuses_acls = False
    blue.wait_task()


def test_secrets_and_configs_are_not_in_the_container_and_go_with_the_task(cluster, manager, worker, tmp_path):
    manager.docker("secret create token -", stdin="hush-hush")
    manager.docker("config create motd -", stdin="hello")
    task = cluster.create_service("reader", r"--secret token --config 'source=motd,target=C:\site\motd'",
                                  on=worker).wait_task()
    assert task.run("cat /ProgramData/Docker/secrets/token /site/motd").stdout == "hush-hushhello"
    worker.engine.docker(f"export --output {tmp_path}/container.tar {task.container_id}")
    assert b"hush-hush" not in (tmp_path / "container.tar").read_bytes()

    manager.docker("service update --detach --constraint-rm node.hostname==n2 --constraint-add node.hostname==n1 "
                   "--config-rm motd reader")
    wait_until(lambda: not (worker.daemon.data_dir / "task-files").exists(), "the files to go")
    assert task.container()["State"]["Status"] == "exited"


@pytest.mark.parametrize("flags, cause", [
    ("--read-only", "ReadonlyRootfs"), ("--limit-pids 9", "PidsLimit"),
    (r"--mount 'type=tmpfs,target=C:\scratch'", "mount type unknown"),
    ("--mount type=volume,source=data,target=/data", "invalid mount path")])
def test_a_task_shows_what_the_engine_refuses(cluster, worker, flags, cause):
    service = cluster.create_service("web", flags, on=worker)
    wait_until(lambda: cause in service.errors(), "the engine's refusal")


def test_a_port_that_a_program_holds_on_all_addresses_is_left_to_it(cluster, worker):
    with worker.net.entered():
        holder = socket.create_server(("", 8080))
    with holder:
        cluster.create_service("web", "--publish 8080:80", on=worker).wait_task()
        # Linux would refuse the bind anyway, so only the reason shows that it was not tried.
        wait_until(lambda: "8080" in str(worker.api.get("/info")["Warnings"]), "a warning")
        assert "holds it on all addresses" in str(worker.api.get("/info")["Warnings"])
    wait_until(lambda: cluster.client.net.ask(worker.address, 8080), "the port to be published")


def test_a_change_that_has_timed_out_keeps_its_turn_while_the_engine_may_be_at_it(cluster, manager, worker):
    old = cluster.create_service("old", "--stop-signal KILL", on=worker).wait_task()
    is_removing, may_go_on, events = threading.Event(), threading.Event(), []

    def hold_removal(method, path):
        if method == "DELETE" and old.container_id in path:
            is_removing.set()
            may_go_on.wait(300)
        if path.endswith(f"{old.container_id}/json") and is_removing.is_set() and not may_go_on.is_set():
            events.append("asked")
            return Mishap.FAILS
        if path.endswith("/start"):
            events.append("started")
        return Mishap.NONE

    worker.engine_proxy.rule = hold_removal
    manager.docker("service rm old")
    wait_until(is_removing.is_set, "the removal to begin")
    new = cluster.create_service("new", on=worker)
    wait_until(lambda: events.count("asked") >= 4, "the removal to have timed out")
    assert "started" not in events
    may_go_on.set()
    new.wait_task()
    worker.engine_proxy.heal()


def test_the_manager_reaches_its_tasks(cluster, manager, worker, tmp_path):
    task = cluster.create_service("app", "--stop-signal KILL", on=worker, image=BUSYBOX,
                                  command="sh -c 'echo started; sleep 600'").wait_task()
    piped = manager.docker("exec --interactive app.1 sh -c 'tr a-z A-Z; exit 3'", stdin="piped", check=False)
    assert (piped.stdout, piped.status) == ("PIPED", 3)
    (tmp_path / "file").write_text("copied")
    manager.docker(f"cp {tmp_path}/file app.1:/file")
    assert task.run("cat /file").stdout == "copied" and manager.docker("logs app.1").stdout == "started"
    assert [row["Node"] for row in manager.shoal("top --json").json["Tasks"]] == [worker.name]

    # shoal.exe is also a client of the cluster.
    viewer = Grantee(cluster, "viewer", "--role view")
    status = worker.run("wine", PROGRAM, "status", env=worker.daemon.env | {"DOCKER_CONFIG": f"Z:{viewer.folder}"})
    assert "2 of 2 nodes ready" in status.stdout


def test_its_keys_are_protected_and_outlast_a_kill(cluster, worker):
    task = cluster.create_service("web", "--publish 8080:80", on=worker).wait_task()
    worker.daemon.kill()
    files = [path for path in worker.daemon.data_dir.iterdir() if path.is_file()]
    assert files and not any(b"PRIVATE KEY" in path.read_bytes() for path in files)
    worker.daemon.start()
    for node in cluster.nodes:
        wait_until_equal(lambda: cluster.client.net.ask(node.address, 8080).host, task.host, f"the port of {node}")


def test_it_serves_a_named_pipe_and_reaches_an_engine_by_one(cluster, worker):
    """A second shoal.exe has the pipe of the first as its engine."""
    assert "Findings" in worker.daemon.wine(PROGRAM, "doctor", "--json", check=False).json
    second = worker.spawn("wine", PROGRAM, "daemon", "--data-dir", r"C:\second", "--socket", "npipe:////./pipe/second",
                          "--engine", "npipe:////./pipe/shoal", "--listen", "tcp://127.0.0.1:2400", log="second",
                          env=worker.daemon.env)
    docker = f"{Client.DOCKER.path} --host tcp://127.0.0.1:2400"
    wait_until(lambda: worker.run(f"{docker} version"), "the second daemon to answer")
    # `cat` ends only once the half-close has passed through the pipe.
    assert worker.run(f"{docker} run --rm --interactive {BUSYBOX} cat", stdin="through").stdout == "through"
    assert second.stop(signal.SIGINT) == 0


def test_it_runs_as_a_service_with_a_bounded_log_and_can_be_reset(boot):
    cluster = boot(1)
    node = cluster.add_node()
    daemon = node.use_wine()
    cluster.boot([node])
    cluster.form([])
    daemon.stop()

    daemon.wine(PROGRAM, "daemon", "--register-service", *ADDRESS_FLAGS)
    assert "exists already" in daemon.wine(PROGRAM, "daemon", "--register-service", check=False).error
    (daemon.data_dir / "shoal.log").write_bytes(full_log := bytes(10 << 20))
    daemon.wine("net", "start", "shoal")
    wait_until(daemon.api.answers, "the service to answer")
    relay_checks.check_managers_token_is_refused(cluster, node)
    cluster.join(node)
    cluster.create_service("web", on=node).wait_task()

    daemon.wine(PROGRAM, "daemon", "--unregister-service")
    wait_until(lambda: not daemon.api.answers(), "the service to stop")
    assert "stopping; containers go on running" in (daemon.data_dir / "shoal.log").read_text()
    assert (daemon.data_dir / "shoal.log").stat().st_size < len(full_log)
    assert (daemon.data_dir / "shoal.1.log").read_bytes() == full_log

    daemon.wine(PROGRAM, "reset", "--force", *ENGINE_FLAGS)
    assert node.engine.containers() == []
    assert "shoal-relay" not in node.engine.docker("network ls").stdout
    assert not daemon.data_dir.exists()
