"""shoal.exe under Wine, as worker n2 of a Linux manager. Its engine is a real one, but for Linux."""

import signal

import pytest

from support import proxied_sites
from support import relay_checks
from lab import BUSYBOX, Client, churn, wait_until, wait_until_equal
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


def test_teardown_finishes(cluster, manager, worker):
    stack = churn.STACK.replace("dnsrr}", "dnsrr, placement: {constraints: [node.role == worker]}}")
    cluster.deploy("churn", stack)
    cluster.service("churn_stubborn").wait_running(4)

    # The first removal of each container fails, the second hangs, and the answer to the third is lost.
    tries = {}

    def botch(method, path):
        if method != "DELETE":
            return Mishap.NONE
        return next(tries.setdefault(path, iter([Mishap.FAILS, Mishap.HANGS, Mishap.LOSES_ITS_ANSWER])), Mishap.NONE)

    worker.engine_proxy.rule = botch
    manager.docker("stack rm churn")
    wait_until_equal(worker.engine.containers, [], "the containers")
    assert len(tries) >= 4
    wait_until_equal(lambda: manager.api.get("/tasks"), [], "the tasks")
    worker.engine_proxy.heal()

    cluster.deploy("churn", stack)
    cluster.service("churn_stubborn").wait_running(4)


def test_published_ports_answer_on_every_node_wherever_the_task_runs(cluster):
    relay_checks.check_published_ports(cluster)


def test_tasks_reach_each_other(cluster, manager):
    """Wine cannot bind a UDP socket to an alias."""
    relay_checks.check_tasks_reach_each_other(cluster, sends_udp=lambda node: node is manager)


def test_secrets_and_configs_are_copied_in(cluster, worker):
    relay_checks.check_secrets(cluster, worker)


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


def test_it_runs_as_a_service_refuses_to_be_a_manager_and_can_be_reset(boot):
    cluster = boot(1)
    node = cluster.add_node()
    daemon = node.use_wine()
    cluster.boot([node])
    cluster.form([])
    daemon.stop()

    daemon.wine(PROGRAM, "daemon", "--register-service", *ADDRESS_FLAGS)
    assert "exists already" in daemon.wine(PROGRAM, "daemon", "--register-service", check=False).error
    daemon.wine("net", "start", "shoal")
    wait_until(daemon.api.answers, "the service to answer")
    relay_checks.check_managers_token_is_refused(cluster, node)
    cluster.join(node)
    cluster.create_service("web", on=node).wait_task()

    daemon.wine(PROGRAM, "daemon", "--unregister-service")
    wait_until(lambda: not daemon.api.answers(), "the service to stop")
    assert "stopping; containers go on running" in (daemon.data_dir / "shoal.log").read_text()

    daemon.wine(PROGRAM, "reset", "--force", *ENGINE_FLAGS)
    assert node.engine.containers() == []
    assert "shoal-relay" not in node.engine.docker("network ls").stdout
    assert not daemon.data_dir.exists()
