"""Shoal and its host, as far as that needs no systemd. The rest is in tests/hosts."""

import json
import socket

import pytest

from lab import wait_until

pytestmark = pytest.mark.shoal_only


def findings(node):
    return {finding["Subject"]: finding for finding in node.doctor("--json", check=False).json["Findings"]}


def test_the_doctor_checks_a_host_before_it_joins(node):
    report = wait_until(node.doctor, "the daemon to find its engine").stdout
    assert all(f"\n{subject} " in report for subject in ("engine", "ports", "firewall", "kernel", "nftables", "etcd"))
    links = node.run("ip -brief link").lines

    with node.net.entered(), socket.socket(type=socket.SOCK_DGRAM) as other:
        other.bind(("0.0.0.0", 4789))
        assert findings(node)["ports"]["Cause"] == "another program uses 4789/udp"

    node.run("nft --file -", stdin="""table inet mine { chain input { type filter hook input priority 0; policy drop;
        iif lo accept; ct state established accept; ip saddr 192.0.2.0/24 tcp dport { 2377, 7946 } accept; }; }""")
    assert findings(node)["firewall"]["Cause"] == "the rules of inet mine keep other nodes from 4789/udp, 7946/udp"
    node.run("nft delete table inet mine")

    node.run("iptables-legacy --append INPUT --protocol udp --dport 4789 --jump DROP")
    assert findings(node)["firewall"]["Cause"] == "the rules of iptables-legacy keep other nodes from 4789/udp"
    node.run("iptables-legacy --flush INPUT")

    node.own_etc()
    node.run("sed --in-place s/^IPV6=yes/IPV6=no/ /etc/default/ufw")
    for command in ("logging off", "allow 2377/tcp", "allow 7946", "--force enable"):
        node.run(f"ufw {command}")
    assert findings(node)["firewall"]["Remedy"] == "run `ufw allow 4789/udp`"
    node.run("ufw allow 4789/udp")
    assert findings(node) == {}
    assert node.run("ip -brief link").lines == links and "shoal" not in node.run("nft list ruleset").stdout

    node.engine.docker(f"swarm init --advertise-addr {node.address}")
    assert "itself in swarm mode" in findings(node)["engine"]["Cause"]
    node.engine.stop()
    wait_until(lambda: any("cannot reach the Docker engine" in found["Cause"] for found in findings(node).values()),
               "the doctor to miss the engine")


def test_commands_take_their_defaults_from_the_flags_of_the_service(boot):
    cluster = boot(0)
    node = cluster.add_node()
    cluster.boot([node])
    cluster.form()
    node.own_etc()
    node.daemon.stop()
    assert node.run("ls /run/docker/plugins").lines == []
    flags = f"--log-level debug \\\n --data-dir={node.daemon.data_dir}"
    node.path("/etc/default/shoal").write_text(f'SHOAL_FLAGS="{flags}"\r\n')
    assert "this node is in a cluster" in node.shoal("reset", check=False).error

    node.engine.stop()
    assert "cannot reach the Docker engine" in node.shoal("reset --force", check=False).error
    node.run("mkdir tools")
    node.run("ln -s /usr/sbin/iptables tools")
    node.shoal("reset --force", env={"PATH": "/usr/bin:tools"})  # As if the engine had been uninstalled.
    assert not node.daemon.data_dir.exists()
    wait_until(lambda: "shoal" not in node.run("sh -c 'nft list ruleset; ip link; ps -e'").stdout, "all of it to go")


def test_a_socket_path_that_is_more_than_a_path_cannot_become_the_endpoint(node):
    node.own_etc()
    path = "/s\nLD_PRELOAD=x"
    assert "must be an absolute path" in node.shoal("default-endpoint on --socket", path, check=False).error
    node.shoal("default-endpoint off --socket", path)  # Or the package could not be removed.


@pytest.mark.timed  # A reconnection that takes 10 s is a warning.
def test_clean_restarts_and_a_demotion_log_no_error(boot):
    cluster = boot(0)
    for _ in range(4):
        cluster.add_node().daemon.flags += ["--log-format", "json"]
    cluster.boot(cluster.nodes)
    managers = cluster.form_with_managers(3)
    cluster.create_service("web", "--mode global --publish 8080:80").wait_running(4)

    def wait_until_settled():
        wait_until(cluster.manager.doctor, "the doctor to find nothing")

    for node in cluster.nodes:
        node.daemon.stop()
        node.daemon.start()
        wait_until_settled()
    for node in managers[1:]:
        cluster.manager.docker(f"node demote {node.name}")
        wait_until(lambda: not node.swarm_info["ControlAvailable"], f"{node} to be a worker")
        wait_until_settled()
    cluster.stop_daemons()
    entries = [json.loads(line) for node in cluster.nodes for line in node.daemon.log.read_text().splitlines()]
    assert {entry["message"] for entry in entries if entry["level"] == "error"} == set()
    assert [entry for entry in entries if entry["level"] == "warning" and "no session" in entry["message"]] == []
