"""What `shoal import --check` refuses, what it says will restart, and that it leaves the Swarm alone."""

import pytest

from lab import BUSYBOX, WHOAMI, wait_until, wait_until_equal
from lab.capture import capture
from lab.swarm import enrol, form_swarm, is_in_swarm, processes

pytestmark = [pytest.mark.shoal_only, pytest.mark.timeout(900)]

LOCAL = "--no-resolve-image"
RESTARTED = ["agent", "bridged", "vpn"]


def refusal_of(manager):
    result = manager.shoal("import --check", check=False)
    assert result.status == 1
    return result.stdout + result.stderr


def states_of(service):
    return sorted(task["Status"]["State"] for task in service.tasks())


def test_the_check_names_each_obstacle_and_a_later_change_is_noticed(boot):
    cluster = boot(2)
    manager, worker = cluster.nodes
    assert "in no Swarm" in manager.shoal("import", check=False).error
    form_swarm(cluster)
    assert "--stop-engine COMMAND" in manager.shoal("import", check=False).error
    assert "not enrolled" in refusal_of(manager)
    enrol([manager])
    assert "node n2: it is not enrolled" in refusal_of(manager)
    enrol([worker])
    assert "one of the Swarm's managers" in refusal_of(worker)
    assert "--check` first" in manager.shoal("import --go", check=False).error

    cluster.create_service("sctp", f"{LOCAL} --publish 9000:9000/sctp --replicas 0")
    cluster.create_service("typo", f"{LOCAL} --label shoal.failovr=1m --replicas 0")
    cluster.create_service("job", f"{LOCAL} --mode replicated-job")
    cluster.create_service("slow", f"{LOCAL} --replicas 2 --update-delay 1h").wait_running(2)
    manager.docker("service update --detach --env-add A=1 slow")
    cluster.create_network("misread", "--opt encrypted=false")
    wait_until(lambda: cluster.service("slow").inspect().get("UpdateStatus"), "the update to begin")
    worker.path("/etc/docker/daemon.json").write_text("{,}")
    report = refusal_of(manager)
    for obstacle in ("service sctp:", "service typo:", "service job: the job is running", "service slow: it is being",
                     "network misread:", "node n2: /etc/docker/daemon.json is not valid JSON"):
        assert obstacle in report
    manager.docker("service rm sctp typo job slow")
    manager.docker("network rm misread")
    worker.path("/etc/docker/daemon.json").write_bytes(b'\xef\xbb\xbf{"no-such-setting": 1}\r\n')

    web = cluster.create_service("web", f"{LOCAL} --mode global").wait_running(2)
    manager.shoal("import --check")
    manager.docker("secret create late -", stdin="late")
    assert "since the check, secret late was added" in manager.shoal("import --go", check=False).error

    # An engine that cannot reload its file is found out before any task has noticed.
    manager.shoal("import --check")
    stopped = manager.shoal("import --go", check=False)
    assert "node n2: the engine has not reloaded" in stopped.error and "The Swarm is as it was." in stopped.stdout
    assert worker.path("/etc/docker/daemon.json").read_bytes().startswith(b"\xef\xbb\xbf")
    assert {node["Spec"]["Availability"] for node in manager.api.get("/nodes")} == {"active"}
    assert cluster.service("web").running() == web

    (log,) = manager.folder.glob("docker/swarm/raft/wal-v3-encrypted/*.wal")
    with log.open("r+b") as file:
        file.seek(2000)
        file.write(b"damage")
    assert "cannot read" in refusal_of(manager)
    for node in cluster.nodes:
        node.daemon.stop()
        node.shoal("reset --data-dir", node.daemon.data_dir)
        assert is_in_swarm(node) and not node.daemon.data_dir.exists()
    assert len(processes(cluster)) == 2


@pytest.mark.core
def test_each_kind_of_task_moves_as_the_check_says(boot, older_engine):
    cluster = boot(2, release=older_engine)
    manager, worker = cluster.nodes
    form_swarm(cluster)
    manager.docker("swarm update --snapshot-interval 20")  # So that the Raft files have a snapshot too.
    cluster.create_network("back", "--attachable")
    cluster.create_network("inside", "--internal")
    manager.docker("network create --driver bridge --scope swarm own")
    manager.docker("secret create --template-driver golang key -", stdin="for {{.Service.Name}}")
    adopted = {"both": "--network back --network inside --secret key", "bare": "--publish mode=host,target=80",
               "host": "--network host", "published": "--publish 80", "dnsrr": "--network back --endpoint-mode dnsrr",
               "checked": "--network back --health-cmd true --health-interval 1s"}
    for name, flags in adopted.items():
        cluster.create_service(name, f"{LOCAL} {flags}", on=worker if name == "both" else manager)
    cluster.create_service("bridged", f"{LOCAL} --network own --network back", on=worker)
    cluster.create_service("agent", f"{LOCAL} --mount type=bind,source=/run,target=/host-run", on=worker)
    cluster.create_service("vpn", f"{LOCAL} --network back --cap-add NET_ADMIN", on=worker)
    done = cluster.create_service("done", f"{LOCAL} --restart-condition none --mount source=done,target=/done",
                                  image=BUSYBOX, command="echo finished")
    job = cluster.create_service("job", f"{LOCAL} --mode global-job", image=BUSYBOX, command="true")
    waiting = cluster.create_service("waiting", f"{LOCAL} --constraint node.labels.gpu==yes")
    worker.docker(f"create --name stopped --network back {WHOAMI}")
    worker.docker(f"run --detach --name fixed --network back --ip 10.0.1.200 --publish 8081:80 {WHOAMI}")
    before = {name: cluster.service(name).wait_task() for name in [*adopted, *RESTARTED]}
    wait_until_equal(lambda: states_of(done) + states_of(job), ["complete"] * 3, "the tasks that end")
    running = processes(cluster)
    ports = [cluster.service("published").inspect()["Endpoint"]["Ports"][0]["PublishedPort"],
             before["bare"].json["Status"]["PortStatus"]["Ports"][0]["PublishedPort"]]
    assert list(manager.folder.glob("docker/swarm/raft/snap-v3-encrypted/*.snap"))

    enrol(cluster.nodes)
    restarts = manager.shoal("import --check").stdout.partition("What will restart:")[2].partition("\n\n")[0]
    assert sorted(line.split()[1] for line in restarts.strip().splitlines()) == [f"{name}:" for name in RESTARTED]
    assert "Warning" not in manager.shoal("import --go", timeout=600).stdout

    for name in RESTARTED:
        assert cluster.service(name).wait_task(replacing=before[name]).node is worker
    assert {name for name, process in processes(cluster).items() if process != running[name]} == {
        f"{name}.1.{before[name].id}" for name in RESTARTED}
    assert [cluster.client.net.ask(manager.address, port).host for port in ports] == [
        before["published"].host, before["bare"].host]
    assert cluster.client.net.accepts(worker.address, 8081)
    assert before["dnsrr"].resolve("fixed") == {"10.0.1.200"} and before["dnsrr"].net.accepts("10.0.1.200")
    assert f"{before['dnsrr'].addresses['back']}\t{before['dnsrr'].host}" in before["dnsrr"].run("cat /etc/hosts").lines
    assert before["both"].resolve("dnsrr") == {before["dnsrr"].addresses["back"]}
    assert states_of(done) + states_of(job) == ["complete"] * 3 and states_of(waiting) == ["pending"]
    assert "finished" in manager.docker("service logs done").stdout
    worker.docker("start stopped")
    worker.docker("restart --time 0 fixed")
    wait_until(lambda: before["dnsrr"].resolve("stopped") and before["dnsrr"].net.accepts("10.0.1.200"), "both again")
    manager.docker("service update --detach --force both")
    assert cluster.service("both").wait_task(replacing=before["both"]).run("cat /run/secrets/key").stdout == "for both"
    manager.docker("service rm waiting")
    wait_until(manager.doctor, "the doctor to find nothing")

    worker.docker(f"run --detach --rm --name fleeting {WHOAMI}")
    assert "on node n2, container fleeting is removed" in manager.shoal("import --undo --force", timeout=600).stdout
    assert processes(cluster)["fixed"][1] == {"back": "10.0.1.200"}
    assert states_of(done) + states_of(job) == ["complete"] * 3


def test_history_and_a_paused_update_may_name_what_has_been_removed(boot):
    cluster = boot(1)
    manager = cluster.manager
    form_swarm(cluster)
    for name in ("old", "new"):
        cluster.create_network(name)
        manager.docker(f"secret create {name} -", stdin=name)
    web = cluster.create_service("web", f"{LOCAL} --network old --secret old --update-monitor 1s")
    first = web.wait_task()
    manager.docker(f"service update {LOCAL} --network-rm old --network-add new --secret-rm old --secret-add new web")
    paused = cluster.create_service("paused", f"{LOCAL} --replicas 2 --secret old --restart-delay 1h")
    paused.wait_running(2)
    # Without a delay, Swarm may stop the second task before it acts on the failure of the first.
    manager.docker(f"service update --detach {LOCAL} --update-delay 1h --secret-rm old --entrypoint /missing paused")
    wait_until_equal(lambda: paused.inspect().get("UpdateStatus", {}).get("State"), "paused", "the update")
    manager.docker("secret rm old")
    wait_until(lambda: manager.docker("network rm old"), "the network to be free")
    running = processes(cluster)

    enrol(cluster.nodes)
    report = manager.shoal("import --check").stdout
    assert "No task will restart" in report and "service paused: its update is paused" in report
    manager.shoal("import --go")
    assert "service paused starts all its replicas" in manager.shoal("import --undo", check=False).stdout
    manager.daemon.stop()
    manager.daemon.start()
    cluster.wait_ready()
    assert processes(cluster) == running and paused.inspect()["UpdateStatus"]["State"] == "paused"
    assert first.id[:12] in manager.docker("service ps web").stdout
    manager.docker("service logs web")
    assert "not found" in manager.docker("service rollback web", check=False).error
    outdated = paused.running()
    manager.docker(f"service update --detach {LOCAL} --update-delay 0s --entrypoint '' paused")
    paused.wait_running(2, replacing=outdated)
    manager.docker("service rm web paused")
    wait_until_equal(cluster.task_containers, [], "the containers")
    wait_until(manager.doctor, "the doctor to find nothing")


def test_a_service_that_was_scaled_to_zero_does_not_return_to_an_old_copy_of_its_volume(boot):
    cluster = boot(2)
    manager, worker = cluster.nodes
    form_swarm(cluster)
    db = cluster.create_service("db", f"{LOCAL} --mount source=data,target=/data", on=manager)
    first = db.wait_task()
    (pin,) = db.inspect()["Spec"]["TaskTemplate"]["Placement"]["Constraints"]
    manager.docker(f"node update --availability drain {manager}")
    manager.docker(f"service update --detach {LOCAL} db --constraint-rm", pin)
    last = db.wait_task(replacing=first)
    assert last.node is worker
    manager.docker(f"node update --availability active {manager}")
    manager.docker("service scale --detach db=0")
    wait_until(lambda: last.id not in [task["ID"] for task in db.tasks()], "Swarm to delete the last task")

    enrol(cluster.nodes)
    manager.shoal("import --check")
    manager.shoal("import --go")
    manager.docker("service scale --detach db=1")
    wait_until(lambda: "could be on any of the nodes" in str(db.tasks()), "the replica to name both copies")
    assert states_of(db) == ["pending"]


def test_an_encrypted_network_is_encrypted_while_swarm_still_has_its_port(boot):
    cluster = boot(2)
    manager, worker = cluster.nodes
    form_swarm(cluster)
    cluster.create_network("secret", "--opt encrypted")
    client, server = cluster.create_service("web", f"{LOCAL} --network secret --mode global").wait_running(2)
    enrol(cluster.nodes)
    stop, start = worker.engine.shell_commands()
    worker.shoal("import --stop-engine", f"until [ -e go-on ]; do sleep 0.1; done; {stop}", "--start-engine", start)
    assert "network secret: it will be encrypted by WireGuard" in manager.shoal("import --check").stdout
    net = client.net

    def expect_encrypted():
        with capture(worker) as packets:
            wait_until(lambda: net.ask(server.addresses["secret"], path="/?eyes-only"), "an answer")
        assert packets and not any(b"eyes-only" in packet.data for packet in packets)

    going = manager.spawn(manager.daemon.binary, "import", "--go", log="import")
    wait_until(lambda: "now committing" in worker.daemon.log.read_text(), "the commit to begin")
    expect_encrypted()
    (worker.folder / "go-on").touch()
    assert going.wait(600) == 0
    wait_until(manager.doctor, "the doctor to find nothing")
    expect_encrypted()
