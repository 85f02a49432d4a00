"""Granting and revoking access, and the audit trail."""

import re
import stat
from datetime import datetime, timezone

import pytest

from lab import BUSYBOX, WHOAMI, wait_until, wait_until_equal
from lab.access import Grantee
from lab.clients import DEFAULT_CLIENT
from lab.managers import wait_for_leader

pytestmark = pytest.mark.shoal_only


def lines_of(entries):
    """Without the login user, which depends on who runs the tests."""
    return [(entry["Kind"], entry["Actor"]["Name"].partition(",")[0], entry["Action"], entry.get("Target", ""))
            for entry in entries]


def test_a_grant_is_a_file_for_its_owner_and_ends_with_its_ttl(cluster, manager, tmp_path):
    assert "docker context import" in manager.shoal("access grant ana@example.org --role ' View ' --ttl 30D").stdout
    file = manager.folder / "ana@example.org.dockercontext"
    assert stat.S_IMODE(file.stat().st_mode) == 0o600
    file.unlink()
    manager.run("sh -c", f"{cluster.binary} access grant ci --role deploy --stack shop,blog --network proxy -o - | "
                         f"{DEFAULT_CLIENT.path} context import ci - && {DEFAULT_CLIENT.path} -c ci node ls",
                env={"DOCKER_CONFIG": str(tmp_path)})
    listed = manager.shoal("access ls").stdout
    assert re.search(r"ana@example.org +view +all +\S+ +\S+Z +valid +-\nci +deploy +blog,shop +\S+ +never +valid +"
                     "network proxy", listed), listed

    for arguments, advice in [("ci --role view", "revoke ci"), ("new --role root", "view, deploy or admin"),
                              ("new --role deploy", "--stack"), ("new --role admin --stack shop", "leave out --stack"),
                              ("new --role view --secret key", "only the role deploy"), ("a/b --role view", "letters"),
                              ("new --role view --ttl soon", "such as 90m"), ("new --role view --ttl 0", "a second"),
                              ("new --role view --stack ''", "no name of a stack"),
                              ("new --role view --host 'a,DNS:b'", "HOST:PORT"),
                              ("new --role deploy --stack shop --network host", "only an admin"),
                              ("new --role view -o /etc/passwd", "exists"),
                              ("new --role view -o /no/folder/file", "nothing was granted")]:
        assert advice in manager.shoal(f"access grant {arguments}", check=False).error, arguments
    assert "`shoal access ls`" in manager.shoal("access revoke new", check=False).error

    brief = Grantee(cluster, "brief", "--role view --ttl 5s")
    brief.spawn_docker("events", log="events", via=manager).wait()
    assert "the grant brief has expired" in brief.docker("node ls", check=False).error
    assert {grant["Name"]: grant["State"] for grant in manager.shoal("access ls --json").json}["brief"] == "expired"
    assert Grantee(cluster, "brief", "--role view").docker("node ls --quiet").lines
    assert "was revoked" in brief.docker("node ls", check=False).error


def test_the_trail_has_changes_execs_and_refusals_and_no_secret(cluster, manager, worker):
    hidden, start = "hunter2", datetime.now(timezone.utc).isoformat()
    ci = Grantee(cluster, "ci", "--role deploy --stack shop")
    label = "--label com.docker.stack.namespace=shop"
    ci.docker(f"secret create {label} shop_key -", stdin=hidden)
    ci.docker(f"service create --detach {label} --name shop_web --env KEY={hidden} "
              f"--constraint node.hostname==n2 {WHOAMI}")
    task = cluster.service("shop_web").wait_task()
    name = f"shop_web.1.{task.id}"
    ci.docker(f"exec --env KEY={hidden} shop_web.1 echo {hidden}")
    assert ci.docker(f"exec shop_web.1 KEY={hidden}", check=False).status != 0
    ci.docker("cp shop_web.1:/whoami -")
    ci.docker("service ls")
    assert ci.docker(f"run --env KEY={hidden} {BUSYBOX}", check=False).error
    manager.docker(f"service update --detach --replicas 0 --env-add KEY={hidden}2 shop_web")
    manager.shoal("access revoke ci")
    assert ci.api.request("GET", "/nodes").status == 401
    worker.docker(f"volume create --opt type=tmpfs --opt device={hidden} scratch")

    wait_until_equal(lambda: lines_of(manager.audit(f"--since {start}")), [
        ("change", "uid 0", "access grant", "ci"),
        ("change", "ci", "secret create", "shop_key"),
        ("change", "ci", "service create", "shop_web"),
        ("call", "ci", "POST /containers/shop_web.1/exec", name),
        ("call", "ci", "POST /containers/shop_web.1/exec", name),
        ("call", "ci", "GET /containers/shop_web.1/archive", name),
        ("refusal", "ci", "POST /containers/create", ""),
        ("change", "uid 0", "service update", "shop_web"),
        ("change", "uid 0", "access revoke", "ci"),
        ("refusal", "ci", "GET /nodes", ""),
        ("call", "uid 0", "POST /volumes/create", ""),
    ], "the trail")
    text = manager.shoal("audit --since 1h").stdout
    for line in (rf"Z +grant ci +{cluster.client.address} via n1 +call +POST \S+/exec {name} \(echo\)",
                 r"socket uid 0.* +n1 +change +service update shop_web \(0 replicas, environment\)",
                 "socket uid 0.* +n2 +call +POST /volumes/create"):
        assert re.search(line, text), text
    assert "audit: change by grant ci" in (log := manager.daemon.log.read_text())
    assert hidden not in text + manager.shoal("audit --json").stdout + log
    assert manager.audit("--since 2099-01-01") == []
    assert "adit" in manager.shoal("adit", check=False).error
    assert "such as 2h" in manager.shoal("audit --since yesterday", check=False).error


def test_grants_and_the_trail_hold_on_every_manager(boot):
    cluster = boot(3)
    managers = cluster.form_with_managers(3)
    cluster.create_service("web", image=BUSYBOX, command="sh -c 'echo ready; sleep 600'").wait_task()
    ops, kept = Grantee(cluster, "ops", "--role admin"), Grantee(cluster, "kept", "--role view")
    commands = ["service logs --follow web", "exec web.1 sh -c 'echo ready; sleep 600'"]
    streams = [ops.spawn_docker(command, log=f"stream-{manager}-{number}", via=manager) for manager in managers
               for number, command in enumerate(commands)]
    wait_until(lambda: all("ready" in stream.output for stream in streams), "the streams to open")
    managers[1].shoal("access revoke ops")
    assert [ops.api_at(manager).request("GET", "/nodes").status for manager in managers] == [401] * 3
    for stream in streams:
        stream.wait(30)

    # A manager that is cut off from the others could miss a revocation.
    leader = wait_for_leader(managers)
    others = [manager for manager in managers if manager is not leader]
    trail = leader.audit()
    assert [entry["Target"] for entry in trail if entry["Action"] == "node join"] in (["n2", "n3"], ["n3", "n2"])
    stream = kept.spawn_docker("service logs --follow web", log="cut-off", via=leader)
    wait_until(lambda: "ready" in stream.output, "the stream to open")
    for manager in others:
        manager.daemon.kill()
    stream.wait()
    assert kept.api_at(leader).request("GET", "/nodes").status == 503
    leader.docker("volume create meanwhile")
    for manager in others:
        manager.daemon.start()
    wait_until(lambda: lines_of(others[0].audit())[-1][2] == "POST /volumes/create", "the queued entry")
    leader.daemon.kill()
    wait_for_leader(others, absent=[leader])
    leader.daemon.start()
    wait_for_leader(managers)
    for manager in managers:
        assert manager.audit()[:len(trail)] == trail
        assert len(kept.api_at(manager).get("/nodes")) == 3

    cluster.manager.docker("swarm ca --rotate --quiet")
    wait_until(lambda: "ca rotated" in cluster.manager.shoal("access ls").stdout, "the rotation to end the grant")
    assert "grant kept" in cluster.manager.doctor(check=False).stdout
    assert Grantee(cluster, "kept", "--role view").docker("node ls --quiet").lines
