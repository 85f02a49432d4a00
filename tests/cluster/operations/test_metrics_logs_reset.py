"""Metrics, logs and `shoal reset`."""

import json
import re

import pytest

from lab import BUSYBOX, WHOAMI, churn, wait_until, wait_until_equal
from lab.engine_proxy import Mishap, is_removal

pytestmark = pytest.mark.shoal_only

METRICS_PORT = 9324


def pair_with(boot, *flags):
    cluster = boot(0)
    for _ in range(2):
        cluster.add_node().daemon.flags += flags
    cluster.boot(cluster.nodes)
    return cluster


def test_metrics_follow_the_cluster(boot):
    cluster = pair_with(boot, "--metrics-addr", f":{METRICS_PORT}")
    manager, worker = cluster.nodes
    proxy = worker.use_engine_proxy()

    def page(node):
        return cluster.client.net.get(node.address, METRICS_PORT, "/metrics").body.decode()

    def samples(node):
        return {name: float(value) for name, value in re.findall(r"^shoal_(\S+) (\S+)$", page(node), re.MULTILINE)}

    def wait_for(node, expected):
        wait_until_equal(lambda: {name: samples(node).get(name) for name in expected}, expected, "the metrics")

    wait_for(manager, {'local_state{state="inactive"}': 1, "leader": None})
    cluster.form()
    cluster.create_network("small", "--subnet 10.5.0.0/28")
    cluster.create_service("web", "--network small --replicas 2", on=worker)
    cluster.create_service("nowhere", "--constraint node.id==none")
    wait_for(manager, {"leader": 1, 'nodes{state="ready"}': 2, 'nodes{state="down"}': 0, "stuck_removals": 0,
                       'tasks{state="running"}': 2, 'tasks{state="pending"}': 1,
                       'service_converged{service="web"}': 1, 'service_converged{service="nowhere"}': 0,
                       'network_addresses{network="small"}': 13, 'network_addresses_used{network="small"}': 3,
                       'pool_subnets{pool="10.0.0.0/8"}': 65536, 'pool_subnets_used{pool="10.0.0.0/8"}': 2})
    assert 0 < samples(manager)['service_convergence_seconds{service="web"}'] < 45
    wait_for(worker, {'paths{kind="direct"}': 1, 'paths{kind="none"}': 0, "leader": None})
    manager.run("promtool check metrics", stdin=page(manager))
    assert cluster.client.net.get(manager.address, METRICS_PORT, "/secrets").status == 404

    proxy.rule = lambda *call: Mishap.FAILS if is_removal(*call) else Mishap.NONE
    manager.docker("service rm web")
    wait_for(manager, {"stuck_removals": 2})
    proxy.heal()
    wait_for(manager, {"stuck_removals": 0, 'network_addresses_used{network="small"}': 0})


def test_a_bad_metrics_address_is_refused(node):
    assert "write HOST:PORT" in node.shoal("daemon --metrics-addr 9324", check=False).error


def test_logs_are_json_on_request_and_hold_no_secret(boot):
    cluster = pair_with(boot, "--log-format", "json")
    manager, worker = cluster.nodes
    cluster.form([], init_flags="--autolock")
    tokens = manager.api.get("/swarm")["JoinTokens"]
    wrong_token = tokens["Worker"][:-4] + "0000"
    assert cluster.join(worker, wrong_token, check=False).error
    cluster.join(worker)
    manager.docker("secret create key -", stdin="hush-secret")
    cluster.create_service("web", "--secret key --env PASSWORD=hush-env", on=worker).wait_task()
    broken = cluster.create_service("broken", "--secret key --env PASSWORD=hush-env", image=BUSYBOX, command='/no\\"ne')
    wait_until(broken.errors, "the task to fail")
    unlock_key = manager.api.get("/swarm/unlockkey")["UnlockKey"]

    for node in cluster.nodes:
        text = node.daemon.log.read_text()
        lines = [json.loads(line) for line in text.splitlines()]
        assert all(line.keys() == {"time", "level", "message"} for line in lines)
        assert {"debug", "info"} <= {line["level"] for line in lines}
        for secret in ["hush-", "PRIVATE KEY", unlock_key, *(token[-25:] for token in [wrong_token, *tokens.values()])]:
            assert secret not in text


@pytest.mark.parametrize("data_plane", ["router", "relay"])
def test_reset_removes_all_that_shoal_made_and_no_volume_or_image(boot, data_plane):
    cluster = boot(1)
    node = cluster.add_node()
    node.daemon.flags += ["--dataplane", data_plane]
    cluster.boot([node])
    node.own_etc()
    links = node.run("ip -brief link").lines
    cluster.form()
    cluster.deploy("churn", churn.STACK)
    cluster.create_service("web", "--publish 8080:80 --mount source=kept,target=/data --mount target=/anonymous",
                           on=node).wait_task()

    def reset(*flags, **options):
        return node.shoal("reset --data-dir", node.daemon.data_dir, *flags, **options)

    assert "stop that one first" in reset("--force", check=False).error
    node.daemon.stop()
    assert "--force" in reset(check=False).error
    assert "--data-dir" in node.shoal("reset --data-dir elsewhere", check=False).error
    assert "no daemon has used" in node.shoal("reset --force --data-dir docker", check=False).error
    node.shoal("default-endpoint on")
    (node.daemon.data_dir / "node.json").write_text("damaged")
    reset("--force")

    assert node.engine.containers() == []
    assert sorted(node.engine.docker("network ls --format {{.Name}}").lines) == ["bridge", "host", "none"]
    assert node.run("ip -brief link").lines == links
    assert "shoal" not in node.run("nft list ruleset").stdout.lower()
    assert "shoal" not in node.run("ps -e -o comm").lines
    assert not node.daemon.data_dir.exists()
    assert node.run("find /run -name shoal* -not -path /run/docker/netns/* -not -path /run/containerd/*").lines == []
    assert "DOCKER_HOST" not in node.path("/etc/environment").read_text()
    assert len(node.engine.docker("volume ls --quiet").lines) == 2
    node.engine.docker(f"image inspect {WHOAMI}")

    node.daemon.start()
    assert node.swarm_info["LocalNodeState"] == "inactive"
