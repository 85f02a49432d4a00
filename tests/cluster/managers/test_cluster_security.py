"""Tokens, certificates, the CA and autolock, over a cluster's life."""

import json
import ssl
import time

import pytest

from support.certificates import make_pair
from support.clocks import FAKED_TIME
from lab import wait_until, wait_until_equal

pytestmark = pytest.mark.shoal_only


def identity(node):
    return json.loads((node.daemon.data_dir / "node.json").read_text())


def certificate_of(node):
    return identity(node)["Credentials"]["Certificate"]


def expiry_of(node):
    return ssl.cert_time_to_seconds(node.run("openssl x509 -noout -enddate", stdin=certificate_of(node)).lines[0][9:])


def trust_root(cluster):
    return cluster.manager.api.get("/swarm")["TLSInfo"]["TrustRoot"]


def restart(node, **options):
    node.daemon.stop()
    node.daemon.start(**options)


def assert_takes_new_work(cluster, node, name):
    assert cluster.create_service(name, on=node).wait_task().node is node


def test_a_rotated_token_lets_nobody_in_and_shuts_no_member_out(boot):
    cluster = boot(3)
    member, newcomer = cluster.workers
    cluster.form([member])
    old = cluster.manager.docker("swarm join-token --quiet worker").stdout.strip()
    new = cluster.manager.docker("swarm join-token --quiet --rotate worker").stdout.strip()

    assert "valid join token" in cluster.join(newcomer, old, check=False).error
    cluster.join(newcomer, new)
    restart(member)
    assert_takes_new_work(cluster, member, "web")


def test_a_removed_node_is_refused_and_gives_up_its_tasks(boot):
    cluster = boot(2)
    cluster.form()
    (worker,) = cluster.workers
    cluster.create_network("back")
    cluster.create_service("web", "--network back", on=worker).wait_task()

    cluster.manager.docker(f"node rm --force {worker.name}")
    wait_until_equal(worker.engine.containers, [], "the removed node's containers")
    restart(worker)
    assert "was removed" in wait_until(lambda: worker.swarm_info["Error"], "the node to say why it is out")
    assert list(cluster.node_states()) == [cluster.manager.id]

    worker.docker("swarm leave")
    cluster.join(worker)
    assert cluster.service("web").wait_task().node is worker


def test_rotating_the_ca_reaches_every_node_and_restarts_no_task(boot):
    cluster = boot(3)
    worker, newcomer = cluster.workers
    cluster.form([worker])
    tasks = cluster.create_service("web", "--mode global").wait_running(2)
    old_root, old_token = trust_root(cluster), cluster.manager.api.get("/swarm")["JoinTokens"]["Worker"]

    printed = cluster.manager.docker("swarm ca --rotate").stdout
    new_root = trust_root(cluster)
    assert new_root != old_root and new_root.strip() in printed
    for node in (cluster.manager, worker):
        wait_until_equal(lambda: identity(node)["Credentials"]["Trusted"], new_root, f"what {node} trusts")
    assert set(cluster.service("web").running()) == set(tasks)
    assert "fingerprint" in cluster.join(newcomer, old_token, check=False).error
    cluster.join(newcomer)
    cluster.service("web").wait_running(3)


def test_a_rotation_to_the_users_ca_waits_for_a_node_that_is_down(boot):
    cluster = boot(3)
    manager, absent, newcomer = cluster.nodes
    cluster.form([absent])
    ca, other = make_pair(manager, "company"), make_pair(manager, "other")
    rotate = f"swarm ca --rotate --detach --ca-cert {ca.certificate} --ca-key"
    assert "not the certificate's" in manager.docker(rotate, other.key, check=False).error

    absent.daemon.stop()
    manager.docker(rotate, ca.key)
    cluster.join(newcomer)
    restart(manager)
    assert manager.api.get("/swarm")["RootRotationInProgress"]
    assert "in progress" in manager.docker("swarm ca --rotate --detach", check=False).error

    absent.daemon.start()
    wait_until_equal(lambda: trust_root(cluster), ca.certificate.read_text(), "the cluster's CA")
    assert "PRIVATE KEY" not in json.dumps(manager.api.get("/swarm"))
    absent.run("openssl verify -CAfile", ca.certificate, stdin=certificate_of(absent))
    assert_takes_new_work(cluster, absent, "web")


def test_a_running_node_renews_halfway_through_its_certificates_life(node):
    clock = node.folder / "clock"
    clock.write_text("+0")
    restart(node, env=FAKED_TIME | {"FAKETIME_TIMESTAMP_FILE": str(clock), "FAKETIME_CACHE_DURATION": "1"})
    node.docker("swarm init --cert-expiry 2h --dispatcher-heartbeat 1s")
    first = expiry_of(node)
    assert abs(first - time.time() - 2 * 3600) < 600

    clock.write_text("+61m")
    wait_until(lambda: expiry_of(node) > first + 3600, "a new certificate")


def test_a_cluster_that_was_off_past_its_certificates_expiry_comes_back_with_new_ones(boot):
    cluster = boot(2)
    cluster.form()
    (worker,) = cluster.workers
    expiries = {node: expiry_of(node) for node in cluster.nodes}
    stale_identity = (worker.daemon.data_dir / "node.json").read_text()
    cluster.stop_daemons()

    later = FAKED_TIME | {"FAKETIME": "+200d"}
    for node in cluster.nodes:
        node.daemon.start(env=later)
    for node in cluster.nodes:
        wait_until(lambda: expiry_of(node) > expiries[node] + 199 * 24 * 3600, f"{node} to renew its certificate")
    assert_takes_new_work(cluster, worker, "web")

    worker.daemon.stop()
    (worker.daemon.data_dir / "node.json").write_text(stale_identity)
    worker.daemon.start(env=later)
    assert "newer certificate" in wait_until(lambda: worker.swarm_info["Error"], "the replaced key to be refused")


def test_a_locked_manager_keeps_its_tasks_and_opens_only_to_the_current_key(boot):
    cluster = boot(2)
    cluster.form()
    manager = cluster.manager
    tasks = cluster.create_service("web", "--mode global --publish 8080:80").wait_running(2)
    manager.docker("swarm update --autolock")
    assert set(identity(manager)) == {"Format", "Sealed", "Checksum"}
    spare = manager.daemon.data_dir / "node.json.spare"
    wait_until(lambda: json.loads(spare.read_text()) == identity(manager), "the spare to be sealed too")
    old_key = manager.docker("swarm unlock-key --quiet").stdout
    key = manager.docker("swarm unlock-key --quiet --rotate").stdout

    restart(manager)
    assert manager.swarm_info["LocalNodeState"] == "locked"
    for command in ("service ls", "swarm init"):
        assert "needs to be unlocked" in manager.docker(command, check=False).error
    assert "--force" in manager.docker("swarm leave", check=False).error
    assert cluster.client.net.hosts_behind(manager.address, 8080) == {task.host for task in tasks}
    assert manager.api.request("POST", "/swarm/unlock", {"UnlockKey": old_key.strip()}).status == 401
    assert manager.api.request("POST", "/swarm/unlock", {"UnlockKey": "open sesame"}).status == 400

    manager.docker("swarm unlock", stdin=key)
    assert set(cluster.service("web").running()) == set(tasks)
    assert key.strip() not in manager.daemon.log.read_text()

    manager.docker("swarm update --autolock=false")
    restart(manager)
    assert set(cluster.service("web").running()) == set(tasks)


def test_a_cluster_can_be_locked_from_the_start_and_left_without_its_key(node):
    assert "SWMKEY-1-" in node.docker("swarm init --autolock").stdout
    restart(node)
    assert node.swarm_info["LocalNodeState"] == "locked"
    node.docker("swarm leave --force")
    node.docker("swarm init")
    assert node.docker("node ls --format {{.Status}}").lines == ["Ready"]
