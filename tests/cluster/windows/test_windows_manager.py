"""shoal.exe under Wine, as the manager n1."""

import json
import signal

import pytest

from support import proxied_sites, relay_checks
from lab import WHOAMI, Client, churn, wait_until, wait_until_equal
from lab.engine_proxy import Mishap
from lab.images import WITH_CURL
from lab.wine import ENGINE_FLAGS, PROGRAM

pytestmark = [pytest.mark.shoal_only, pytest.mark.timeout(900),
              pytest.mark.skipif(not PROGRAM.exists(), reason="shoal.exe is not built; see docs/windows.md")]


def add_windows_node(cluster):
    node = cluster.add_node()
    node.use_wine()
    return node


def populate(cluster):
    """n2 is a Windows worker, and n3 a Linux one."""
    cluster.boot([add_windows_node(cluster), add_windows_node(cluster), cluster.add_node()])
    cluster.form()


@pytest.fixture(scope="module")
def shared_cluster(share):
    yield from share(populate)


def test_published_ports_answer_on_every_node_wherever_the_task_runs(cluster):
    relay_checks.check_published_ports(cluster)


def test_tasks_reach_each_other(cluster):
    """Wine cannot bind a UDP socket to an alias."""
    relay_checks.check_tasks_reach_each_other(cluster, sends_udp=lambda node: node is cluster.nodes[2])


@pytest.mark.needs(Client.TRAEFIK)
def test_a_redeploy_leaves_no_stale_ports(cluster):
    proxied_sites.check_redeploys(cluster, 5, proxy_node=cluster.nodes[2])


def test_it_serves_logs_exec_events_and_its_own_commands_for_the_whole_cluster(cluster, manager):
    linux = cluster.nodes[2]
    cluster.create_service("app", "--stop-signal KILL", on=linux, command="sh -c 'echo started; sleep 600'").wait_task()
    wait_until(lambda: manager.docker("service logs --raw app").stdout == "started", "the log")
    assert manager.docker("exec app.1 echo inside").stdout == "inside"
    assert "service create" in manager.docker("events --since 0 --until 0s --filter type=service").stdout
    assert "3 of 3 nodes ready" in manager.shoal("status").stdout
    assert any(entry["Action"] == "service create" for entry in manager.audit())
    wait_until(manager.doctor, "the doctor to find nothing")


def test_a_second_manager_is_refused_with_the_way_to_several(cluster, manager):
    for node in cluster.workers:
        error = manager.docker(f"node promote {node}", check=False).error
        assert "must be the only manager" in error and "shoal backup" in error
    assert list(manager.managers()) == ["n1"]


def test_its_replace_pipe_lets_a_create_take_a_name(cluster, manager):
    def create_through(pipe):
        spec = json.dumps({"Name": "web", "TaskTemplate": {"ContainerSpec": {"Image": WHOAMI, "Env": ["NEW=1"]}}})
        request = f"POST /services/create HTTP/1.0\r\nContent-Length: {len(spec)}\r\n\r\n{spec}"
        return manager.daemon.ask_pipe(pipe, request).split()[1]

    first = cluster.create_service("web").inspect()["ID"]
    assert [create_through("shoal"), create_through("shoal-replace")] == ["409", "201"]
    assert cluster.service("web").inspect()["ID"] != first


def test_a_swarm_of_one_removes_four_replicas_twenty_times_while_deletes_fail_and_hang(boot):
    cluster = boot(0)
    cluster.boot([node := add_windows_node(cluster)])
    node.docker("swarm init")
    cluster.manager = node
    tried = set()

    def botch(method, path):
        """Each fourth round has a removal that hangs, and one whose answer is lost. All have some that fail."""
        if method != "DELETE" or path in tried:
            return Mishap.NONE
        tried.add(path)
        return {3: Mishap.HANGS, 10: Mishap.LOSES_ITS_ANSWER}.get(len(tried) % 16, Mishap.FAILS)

    node.engine_proxy.rule = botch
    for _ in range(20):
        cluster.deploy("churn", churn.STACK.replace("2s", "0s"), "--resolve-image never")
        cluster.service("churn_stubborn").wait_running(4)
        node.docker("stack rm churn")
    wait_until_equal(node.engine.containers, [], "the containers")
    assert len(tried) >= 80
    wait_until_equal(lambda: node.api.get("/tasks"), [], "the tasks")
    wait_until(lambda: not (node.daemon.data_dir / "task-files").exists(), "the secrets' files to go")
    assert [network["Name"] for network in node.api.get("/networks", filters={"scope": ["swarm"]})] == ["ingress"]
    wait_until(lambda: not json.loads((node.daemon.data_dir / "relay.json").read_text())["Tasks"].get("Given"),
               "the tasks' addresses to be free")
    wait_until(node.doctor, "the doctor to find nothing")


def test_it_outlasts_a_reboot_and_its_swarm_moves_by_backup_to_windows_and_to_linux_managers(boot):
    cluster = boot(0)
    windows, worker, linux = add_windows_node(cluster), cluster.add_node(), cluster.add_node()
    cluster.boot(cluster.nodes)
    cluster.form([worker])
    assert "must be the only manager" in cluster.join_as_manager(linux, check=False).error
    windows.docker("secret create key -", stdin="hush")
    local = cluster.create_service("local", "--publish 8081:80 --secret key --restart-condition on-failure",
                                   on=windows)
    remote = cluster.create_service("remote", "--publish 8082:80", on=worker).wait_task()

    def expect_ports(node):
        for port in (8081, 8082):
            wait_until(lambda: cluster.client.net.ask(node.address, port), f"port {port} of {node} to answer")

    before = local.wait_task()
    windows.daemon.stop()
    windows.engine.stop()  # The task exits with 0, which must not count as having completed.
    windows.cut_power()
    windows.boot()
    local.wait_task(replacing=before)
    assert "stopped along with" in local.errors()
    expect_ports(windows)

    backup = windows.daemon.data_dir.parents[1] / "swarm.backup"
    windows.shoal(r"backup 'C:\swarm.backup'")
    windows.docker("swarm leave --force")
    windows.shoal(rf"restore 'C:\swarm.backup' --advertise-addr {windows.address}")
    cluster.wait_ready()
    expect_ports(worker)

    windows.shoal(r"backup 'C:\swarm.backup'")
    former = windows.id
    windows.docker("swarm leave --force")
    linux.shoal("restore", backup, "--advertise-addr", linux.address)
    cluster.manager = linux
    wait_until(lambda: cluster.join(worker), "the worker to follow")
    linux.docker(f"node rm {former}")
    cluster.join(windows)
    assert cluster.service("local").wait_task().run("cat /ProgramData/Docker/secrets/key").stdout == "hush"
    linux.docker(f"node promote {worker}")
    expect_ports(linux)
    assert cluster.service("remote").running() == [remote]


def test_a_linux_node_carries_traffic_between_nodes_that_cannot_reach_each_other(boot):
    cluster = boot(0)
    manager = add_windows_node(cluster)
    office, home, public = [cluster.add_node(site) for site in (cluster.add_site(), cluster.add_site(), None)]
    cluster.boot(cluster.nodes)
    cluster.form()
    cluster.create_network("mesh")
    source, target = [cluster.create_service(f"on-{node}", "--network mesh", on=node).wait_task()
                      for node in (office, home)]
    assert wait_until(lambda: source.net.ask(target.addresses["mesh"]), "the task to answer").host == target.host
    (path,) = manager.paths()[office.name, home.name]
    assert (path["Kind"], path["Via"]) == ("relayed", public.name)


def test_the_self_test_passes_what_wine_can_show_names_the_rest_and_leaves_nothing(boot):
    cluster = boot(0)
    cluster.boot([node := add_windows_node(cluster)])

    def selftest(**options):
        return node.shoal(f"selftest {WITH_CURL}", *ENGINE_FLAGS, timeout=600, **options)

    def expect_nothing_left():
        assert node.engine.containers() == [] and "shoal-relay" not in node.engine.docker("network ls").stdout
        assert not node.daemon.data_dir.with_name("Shoal-selftest").exists()

    assert f"docker pull {WITH_CURL}" in selftest(check=False).error
    cluster.load_image(WITH_CURL)
    report = selftest().stdout
    assert report.count("\npassed ") == 10 and report.count("\nnot shown ") == report.count("Wine has no ") == 4
    assert "SWMTKN" not in report
    expect_nothing_left()

    interrupted = node.spawn("wine", PROGRAM, "selftest", WITH_CURL, *ENGINE_FLAGS, log="selftest", env=node.daemon.env)
    wait_until(node.engine.containers, "the test to be under way")
    assert interrupted.stop(signal.SIGINT) != 0
    expect_nothing_left()

    cluster.form()
    wait_until(lambda: "shoal-relay" in node.engine.docker("network ls").stdout, "the node's network")
    assert "this node is in a swarm" in selftest(check=False).error
