"""`shoal status` and `shoal top`, and how Shoal's commands find their daemon."""

import re

import pytest

from lab import BUSYBOX, WHOAMI, Load, wait_until
from lab.access import Grantee
from lab.clients import DEFAULT_CLIENT
from support.terminal import Terminal

pytestmark = pytest.mark.shoal_only

ESCAPE = "\x1b["


def test_status_shows_nodes_stacks_and_what_is_wrong(cluster, manager, worker):
    cluster.deploy("shop", f"services: {{web: {{image: {WHOAMI}, deploy: {{replicas: 2}}}}}}", "--resolve-image never")
    cluster.service("shop_web").wait_running(2)
    wait_until(lambda: "The doctor finds nothing wrong" in manager.shoal("status").stdout, "a good status")
    summary = manager.shoal("status").lines[0]
    assert summary == "3 of 3 nodes ready, on Shoal 0.2.0. 1 service with 2 of 2 tasks running."

    cluster.create_service("nowhere", "--constraint node.id==none")
    manager.docker(f"node update --availability pause {worker}")
    wait_until(lambda: manager.shoal("status --json").json["Findings"], "a finding")
    text = manager.shoal("status").stdout
    for line in (r"n1 +leader +ready +active +0\.2\.0 +\d+\.\d+", "n2 +worker +ready +pause", "shop +1 +2/2 +-",
                 r"\(none\) +1 +0/1 +nowhere 0/1", "cause: .*no suitable node"):
        assert re.search(line, text), text
    assert ESCAPE not in text and len(text.splitlines()) <= 24
    status = manager.shoal("status --json").json
    assert [(node["Hostname"], node["Role"]) for node in status["Nodes"]] == [
        ("n1", "leader"), ("n2", "worker"), ("n3", "worker")]
    assert status["Stacks"][1] == {"Name": "shop", "Services": 1, "RunningTasks": 2, "DesiredTasks": 2, "Notes": []}

    for env, is_coloured in (({}, True), ({"NO_COLOR": "1"}, False)):
        with Terminal(manager, f"{cluster.binary} status", env) as terminal:
            assert (terminal.wait(), ESCAPE in terminal.output) == (0, is_coloured)
    assert "not a swarm manager" in worker.shoal("status", check=False).error


@pytest.mark.core
def test_top_measures_tasks_and_sums_them(cluster, manager, worker):
    cluster.create_service("busy", "--limit-cpu 0.2 --limit-memory 64M --stop-signal KILL", on=worker, image=BUSYBOX,
                           command="sh -c 'while :; do :; done'").wait_task()
    cluster.create_service("web", "--publish 8080:80 --replicas 2", on=manager).wait_running(2)

    def rows(kind, report):
        return {row["Name"]: row for row in report[kind]}

    def report_with_traffic():
        report = manager.shoal("top --json").json
        web = rows("Services", report)["web"]["Usage"]
        has_traffic = web["ReceivedBytesPerSecond"] and web["SentBytesPerSecond"]
        return has_traffic and report["Tasks"][0]["Node"] == "n2" and report

    with Load([lambda: cluster.client.net.ask(manager.address, 8080)]):
        report = wait_until(report_with_traffic, "figures for the traffic")
    busy = report["Tasks"][0]
    assert busy["Name"].startswith("busy.1.") and (busy["CPULimit"], busy["MemoryLimitBytes"]) == (0.2, 64 << 20)
    assert 0 < busy["Usage"]["CPU"] < 0.5 and 0 < busy["Usage"]["MemoryBytes"] < 64 << 20
    nodes = rows("Nodes", report)
    assert (nodes["n2"]["Usage"], nodes["n3"]["Tasks"]) == (busy["Usage"], 0)
    assert rows("Services", report)["web"]["Usage"] == nodes["n1"]["Usage"] and nodes["n1"]["Tasks"] == 2

    text = manager.shoal("top").stdout
    assert re.search(r"^busy\.1\.\w+ +n2 +[\d.]+% / 20% .* / 64\.0 MiB", text, re.MULTILINE) and ESCAPE not in text
    with Terminal(manager, f"{cluster.binary} top") as terminal:
        wait_until(lambda: terminal.output.count("SERVICE") >= 2, "a second screen")
        terminal.type("\x03")
        terminal.wait()


def test_commands_follow_docker_host_and_contexts(cluster, manager, worker, tmp_path):
    laptop = Grantee(cluster, "laptop", "--role admin")

    def shoal(command, env, **options):
        return cluster.client.run(f"{cluster.binary} {command}", env=env, **options)

    for command in ("status", "volume ls", "settings get", "audit", "access ls", f"backup {tmp_path}/backup"):
        assert laptop.shoal(command).stdout
    assert laptop.shoal("doctor --json", check=False).json["Nodes"] == ["n1", "n2", "n3"]
    assert shoal("settings get encrypt", laptop.env_for(manager)).stdout == "false"
    assert shoal("settings get encrypt", {"DOCKER_HOST": manager.docker_host}).stdout == "false"
    laptop.docker("context use default")
    assert "/run/shoal/shoal.sock" in laptop.shoal("status", check=False).error
    for command, env in [("--context cluster status", {}), ("volume ls -c cluster", {"DOCKER_HOST": "unix:///none"}),
                         ("status", {"DOCKER_CONTEXT": "cluster"})]:
        shoal(command, laptop.env | env)
    manager.shoal("status --socket /run/shoal/shoal.sock", env={"DOCKER_HOST": "unix:///none"})

    # A stand-in for ssh that runs the real remote command.
    (ssh := tmp_path / "ssh").write_text(f"""#!/bin/sh
        while [ "$1" != -- ]; do shift; done
        [ "$2" = ssh://ops@n1:2222 ] || {{ echo "no such host" >&2; exit 255; }}
        shift 3; DOCKER_HOST={manager.docker_host} exec {DEFAULT_CLIENT.path} "$@"\n""")
    ssh.chmod(0o755)
    over_ssh = {"PATH": f"{tmp_path}:/usr/bin", "DOCKER_HOST": "ssh://ops@n1:2222"}
    assert "encrypt=false" in shoal("settings get", over_ssh).lines

    for env, advice in [({"DOCKER_CONTEXT": "missing"}, "`docker context ls`"),
                        ({"DOCKER_HOST": f"unix://{worker.engine.api.socket_path}"}, "is not Shoal; check DOCKER_HOST"),
                        ({"PATH": f"{tmp_path}:/usr/bin", "DOCKER_HOST": "ssh://other"}, "no such host"),
                        (laptop.env_for(manager) | {"DOCKER_CERT_PATH": str(tmp_path)}, "ca.pem is missing")]:
        assert advice in shoal("status", env, check=False).error
    # The manager answers on loopback too, but its certificate is not for that address.
    elsewhere = laptop.env_for(manager) | {"DOCKER_HOST": "tcp://127.0.0.1:2377"}
    assert "certificate verify failed" in manager.shoal("status", env=elsewhere, check=False).error
