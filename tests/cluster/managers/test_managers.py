"""Several managers: becoming them, serving through any, and changing who they are."""

import json
import os
import signal
import ssl
from pathlib import Path

import pytest

from lab import BUSYBOX, Load, Mesh, wait_until, wait_until_equal
from lab.managers import etcd_api, wait_for_leader
from lab.wait import in_parallel

pytestmark = pytest.mark.shoal_only

PEER_PORT = 7946


def identity(node):
    return json.loads((node.daemon.data_dir / "node.json").read_text())


def stores(node):
    return {name for name in ("store", "etcd") if (node.daemon.data_dir / name).exists()}


def objects(node):
    return {path: node.api.get(path) for path in ("/services", "/secrets", "/configs", "/networks/back")}


def fill(cluster, tasks):
    cluster.create_network("back")
    cluster.manager.docker("secret create password -", stdin="open sesame")
    return cluster.create_service("web", "--mode global --network back --secret password").wait_running(tasks)


def passes_as_peer(client, manager, certificate, key):
    """Whether the manager's port for other managers takes this certificate."""
    pair = client.folder / "pair.pem"
    pair.write_text(certificate + key)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.maximum_version = ssl.TLSVersion.TLSv1_2  # In which the client learns of a refusal within the handshake.
    context.load_cert_chain(pair)
    with client.net.connect(manager.address, PEER_PORT) as plain:
        try:
            context.wrap_socket(plain).close()
        except (ssl.SSLError, ConnectionError):
            return False
    return True


@pytest.mark.smoke
def test_further_managers_move_the_store_unnoticed_and_each_serves_the_api(boot):
    cluster = boot(4)
    n1, n2, n3, worker = cluster.nodes
    cluster.form([n3, worker])
    tasks = fill(cluster, 3)
    before = objects(n1)
    names = []

    def write():
        names.append(name := f"meanwhile-{len(names)}")
        n1.api.post("/configs/create", {"Name": name, "Data": "eA=="})

    with Load([write]) as load:
        assert "as a manager" in cluster.join_as_manager(n2).stdout
        n2.docker("node promote n3")
    assert n3.managers() == {"n1": "leader", "n2": "reachable", "n3": "reachable"}
    assert load.failures == []
    assert [stores(node) for node in cluster.nodes] == [{"etcd"}] * 3 + [set()]
    assert {config["Spec"]["Name"] for config in n3.api.get("/configs")} == set(names)
    assert objects(n2) | {"/configs": [], "/networks/back": None} == before | {"/networks/back": None}
    assert set(tasks) < set(cluster.service("web").wait_running(4))
    assert {entry["NodeID"] for entry in worker.swarm_info["RemoteManagers"]} == {n1.id, n2.id, n3.id}
    assert n3.swarm_info["Managers"] == 3

    events = n3.spawn_docker("events --since 1m --filter type=service --format {{.Action}}", log="events")
    n2.docker("service create --quiet --update-monitor 1ms --name talker --constraint node.hostname==n4 --init",
              BUSYBOX, "sh", "-c", "echo hello; sleep 1000")
    assert "hello" in n3.docker("service logs talker").stdout
    wait_until(lambda: "create" in events.output, "a follower's event")
    assert "Examined n1, n2, n3, n4." in n3.doctor().stdout
    assert "out of sequence" in n2.api.request("POST", "/swarm/update", {}, version=0).message

    worker.docker("swarm leave")
    cluster.manager = n3
    cluster.join(worker)
    assert cluster.node_states()[worker.id] == "ready"


def test_only_current_managers_reach_etcd(boot):
    cluster = boot(3)
    n1, n2 = cluster.form_with_managers(2)
    worker = cluster.nodes[2]
    n1.docker("secret create password -", stdin="open sesame")
    credentials, papers = identity(worker)["Credentials"], identity(n2)["Manager"]
    assert passes_as_peer(worker, n1, papers["PeerCertificate"], papers["PeerKey"])
    assert not passes_as_peer(worker, n1, credentials["Certificate"], credentials["Key"])

    assert '"etcd"' not in n1.run("ss --listening --tcp --udp --processes").stdout
    status = "curl --silent --data {} --unix-socket /run/shoal/etcd/client:0 http://etcd/v3/maintenance/status"
    assert "leader" in n1.run(status).json
    nobody = "setpriv --reuid nobody --regid nogroup --clear-groups"
    assert n1.run(f"{nobody} {status}", check=False).status != 0
    assert "Permission denied" in n1.run(f"{nobody} ls", n1.daemon.data_dir / "etcd", check=False).error
    assert n1.run("grep --recursive --quiet password", n1.daemon.data_dir / "etcd", check=False).status == 1

    n1.docker("node demote n2")
    wait_until(lambda: not passes_as_peer(worker, n1, papers["PeerCertificate"], papers["PeerKey"]), "it to be refused")
    wait_until(lambda: "Manager" not in identity(n2) and not stores(n2), "the demoted node to keep nothing")
    wait_until(lambda: "swarm-worker" in n2.run("openssl x509 -noout -subject",
                                                stdin=identity(n2)["Credentials"]["Certificate"]).stdout,
               "it to have a worker's certificate")


def test_a_node_that_cannot_be_a_manager_is_told_why(boot):
    cluster = boot(3)
    manager, worker, newcomer = cluster.nodes
    cluster.form([worker])
    hide, show = "mount --bind /dev/null /usr/bin/etcd", "umount /usr/bin/etcd"
    nodes = manager.api.get("/nodes")

    for lacking in ([worker, newcomer], [manager]):
        for node in lacking:
            node.run(hide)
        assert "apt install etcd-server" in manager.docker("node promote n2", check=False).error
        assert "apt install etcd-server" in cluster.join_as_manager(newcomer, check=False).error
        for node in lacking:
            node.run(show)
    assert [(node["Spec"], node["Version"]) for node in manager.api.get("/nodes")] == [
        (node["Spec"], node["Version"]) for node in nodes]
    assert (stores(manager), newcomer.swarm_info["LocalNodeState"]) == ({"store"}, "inactive")

    worker.run(f"iptables --insert INPUT --protocol tcp --dport {PEER_PORT} --jump DROP")
    assert "open its port 7946/tcp" in manager.docker("node promote n2", check=False).error
    assert manager.managers() == {"n1": "leader"}
    assert manager.api.get("/nodes/n2")["Spec"]["Role"] == "worker"
    worker.run("iptables --delete INPUT 1")
    manager.docker("node promote n2")
    assert worker.managers() == {"n1": "leader", "n2": "reachable"}


def test_a_kill_at_any_point_of_the_move_leaves_one_whole_store(boot):
    cluster = boot(2)
    cluster.form()
    manager = cluster.manager
    tasks = fill(cluster, 2)
    before = objects(manager)
    data = manager.daemon.data_dir

    def etcd_has(text):
        return any(text in path.open("rb").read(1 << 20) for path in data.glob("etcd/member/wal/*.wal"))

    moments = [(data / "etcd").exists, (data / "etcd/member/wal").exists, lambda: etcd_has(b"state/"),
               lambda: "Replicated" in identity(manager)["Manager"]]
    for number, has_come in enumerate(moments):
        cluster.wait_ready()
        if stores(manager) != {"store"}:  # The kill came late.
            manager.docker("swarm init --force-new-cluster")
        promotion = manager.spawn_docker("node promote n2", log=f"promotion-{number}")
        while not has_come():  # As fast as can be, for the moments are short.
            assert promotion.status is None, promotion.output
        manager.daemon.kill()
        manager.daemon.start()
        wait_until_equal(lambda: objects(manager), before, "the objects")
        assert len(stores(manager)) == 1
        assert set(cluster.service("web").running()) == set(tasks)

    manager.docker("node promote n2")
    wait_for_leader(cluster.nodes)


def test_every_manager_is_replaced_in_turn_with_no_waits(boot):
    cluster = boot(5)
    n1, n2, n3, spare, worker = cluster.nodes
    cluster.form([worker])
    in_parallel(cluster.join_as_manager, [n2, n3])
    cluster.create_network("back")
    task = cluster.create_service("web", "--network back", on=worker).wait_task()
    first_ids = {node.id for node in (n1, n2, n3)}

    cluster.join_as_manager(spare)
    n1.docker("node demote n1")  # The leader, through itself.
    n1.docker("swarm leave")
    n2.docker("node rm n1")

    cluster.manager = spare
    cluster.join(n1)
    spare.docker("node promote n1")
    n2.docker("swarm leave --force")
    n1.docker("node rm n2")

    cluster.join_as_manager(n2)
    n2.docker("node demote n3")
    n2.docker("node rm --force n3")

    wait_for_leader([n1, n2, spare])
    assert not first_ids & set(cluster.node_states())
    worker.daemon.stop()
    worker.daemon.start()  # It has never dialled these managers by hand.
    cluster.create_service("late", on=worker).wait_task()
    assert cluster.service("web").running() == [task]

    results = in_parallel(lambda node: node.docker(f"node demote {node}", check=False), [n1, n2, spare])
    ((last, refusal),) = [(node, result.stderr) for node, result in zip([n1, n2, spare], results) if result.status]
    assert "last manager" in refusal
    assert last.managers() == {last.name: "leader"}


def test_no_change_of_membership_costs_the_quorum(boot):
    cluster = boot(3)
    n1, n2, n3 = cluster.form_with_managers(3)
    assert "must be demoted" in n1.docker("node rm --force n3", check=False).error
    n3.cut_power()
    for node, command in [(n1, "node demote n2"), (n2, "node demote n1"), (n2, "swarm leave --force")]:
        assert "loss of quorum" in node.docker(command, check=False).error
    assert n2.managers() == {"n1": "leader", "n2": "reachable", "n3": "unreachable"}
    assert "does not count towards the quorum" in n2.doctor(check=False).stdout

    n2.docker("node demote n3")
    n2.docker("node demote n1")
    assert n2.managers() == {"n2": "leader"}
    n3.boot()
    cluster.manager = n2
    cluster.wait_ready()
    wait_until(lambda: not stores(n3) and not n3.swarm_info["ControlAvailable"], "n3 to learn that it is a worker")


def test_managers_behind_floating_addresses_elect_each_other(boot):
    cluster = boot(0)
    shared, other = cluster.add_site(), cluster.add_site()
    n1, n2, n3 = [cluster.add_node(site, floating=True) for site in (other, shared, shared)]
    hidden = cluster.add_node(cluster.add_site())
    cluster.boot(cluster.nodes)
    cluster.switch.narrow(shared, 1280)
    n1.docker("swarm init")  # So it advertises an address that is of no use to the others, and that n2 has too.
    cluster.manager = n1
    cluster.join_as_manager(n2)
    cluster.join(n3)
    cluster.join(hidden)
    n2.docker("node promote n3")
    mesh = Mesh(cluster)
    mesh.wait()

    for _ in range(2):
        leader = wait_for_leader([n1, n2, n3])
        rest = [node for node in (n1, n2, n3) if node is not leader]
        leader.daemon.kill()
        wait_for_leader(rest, absent=[leader])
        leader.daemon.start()
        wait_for_leader([n1, n2, n3])
        cluster.wait_ready()
        for node in (n1, n2, n3):
            node.docker(f"config create large-{leader}-{node} -", stdin="x" * 100_000)
        mesh.wait()
    assert mesh.is_undisturbed()


def test_autolock_guards_every_manager(boot):
    cluster = boot(3)
    managers = cluster.form_with_managers(3, "--autolock")
    n1, n2, n3 = managers
    assert all(set(identity(node)) == {"Format", "Sealed", "Checksum"} for node in managers)
    sealed = identity(n3)
    key = n2.docker("swarm unlock-key --quiet --rotate").stdout
    wait_until(lambda: identity(n3) != sealed, "every manager to follow the new key")

    cluster.stop_daemons()
    for node in managers:
        node.daemon.start()
        assert node.swarm_info["LocalNodeState"] == "locked" and node.daemon.etcd_pid is None
    in_parallel(lambda node: node.docker("swarm unlock", stdin=key), managers)
    wait_for_leader(managers)

    n1.docker("node demote n3")
    wait_until(lambda: "Credentials" in identity(n3), "a worker to need no key")
    assert not any(key.strip() in node.daemon.log.read_text() for node in managers)


def test_etcd_is_restarted_and_kept_small(boot):
    cluster = boot(2)
    n1, n2 = cluster.form_with_managers(2)
    for deaths in (1, 2):
        os.kill(n2.daemon.etcd_pid, signal.SIGKILL)
        wait_until_equal(lambda: n2.daemon.log.read_text().count("etcd is serving again"), deaths, "etcd's returns")
        assert n2.daemon.log.read_text().count("error   etcd stopped") == deaths
        wait_for_leader([n1, n2])

    hanging = n2.daemon.etcd_pid
    os.kill(hanging, signal.SIGSTOP)
    wait_until(lambda: "This manager's etcd does not answer" in n2.docker("node ls", check=False).error, "the cause")
    os.kill(hanging, signal.SIGCONT)
    wait_for_leader([n1, n2])

    def sizes():
        return [(node.daemon.data_dir / "etcd/member/snap/db").stat().st_size >> 20 for node in (n1, n2)]

    for number in range(30):
        n1.api.post("/configs/create", {"Name": f"large-{number}", "Data": "eHh4" * 160_000})
    wait_until(lambda: min(sizes()) > 16, "both databases to grow")
    for number in range(30):
        n2.api.delete(f"/configs/large-{number}")
    wait_until(lambda: max(sizes()) < 2, "both databases to shrink", timeout=180)

    # Writes that change no object, as an idle leader makes once a minute.
    etcd, key = etcd_api(n1), {"key": "eA=="}
    revisions = [etcd.post("/v3/kv/put", key)["header"]["revision"] for _ in range(120)]
    wait_until(lambda: b"compacted" in etcd.request("POST", "/v3/kv/range", key | {"revision": revisions[0]}).body,
               "the history of an idle cluster to be compacted")

    second = n2.daemon.etcd_pid
    n2.daemon.kill()
    wait_until(lambda: not Path(f"/proc/{second}").exists(), "etcd to go with its daemon")
