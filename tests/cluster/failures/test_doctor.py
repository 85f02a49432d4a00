"""`shoal doctor`."""

import re
from itertools import permutations

import pytest

from lab import ROUTER, images, wait_until, wait_until_equal
from lab.engine_proxy import Mishap

pytestmark = pytest.mark.shoal_only


def findings(node):
    result = node.doctor("--json", check=False)
    assert (result.status != 0) == bool(result.json["Findings"])
    assert all(finding["Cause"] and finding["Remedy"] for finding in result.json["Findings"])
    return result.json["Findings"]


def causes(node, on):
    return "\n".join(finding["Cause"] for finding in findings(node) if finding["Node"] == on.name)


@pytest.fixture
def web(cluster, manager):
    cluster.create_network("back")
    manager.docker("secret create token -", stdin="hush")
    service = cluster.create_service("web", "--network back --publish 8080:80 --secret token --mode global")
    service.wait_running(3)
    return service


@pytest.mark.smoke
def test_a_sound_cluster_has_no_findings(cluster, manager, worker, web):
    worker.run("nft add table ip other; delete table ip other")  # So that the tables are really compared.
    (title, *rows), _, (verdict,) = (part.splitlines() for part in manager.doctor().stdout.split("\n\n"))
    assert title.split() == "FROM TO PATH VIA ROUND TRIP MTU".split()
    for row, (source, target) in zip(rows, permutations(cluster.nodes, 2), strict=True):
        assert re.fullmatch(rf"{source} +{target} +direct +{target.address} +\d+\.\d ms +1500", row)
    assert verdict == "Examined n1, n2, n3. All is as it should be."

    own = worker.doctor("--json").json
    assert all(path.pop("RoundTrip") > 0 for path in own["Paths"])
    assert [report["Node"] for report in own.pop("FastPaths")] == ["n2"]
    assert own == {"Nodes": ["n2"], "Findings": [], "Paths": [
        {"From": "n2", "To": peer.name, "Kind": "direct", "Via": peer.address, "MTU": 1500}
        for peer in cluster.nodes if peer is not worker]}


def test_a_stuck_task_is_named_with_its_cause_and_a_remedy(cluster, manager):
    stuck = cluster.create_service("stuck", "--constraint node.labels.disk==ssd")
    wait_until(stuck.errors, "a reason")
    result = manager.doctor(check=False)
    assert "found 1 problem" in result.error
    assert (f"\ntask stuck.1.{stuck.tasks()[0]['ID']}\n"
            "  cause:  no suitable node (scheduling constraints not satisfied on 3 nodes)\n"
            "  remedy: compare the service's placement") in result.stdout


@pytest.mark.parametrize("damage, cause", [
    (f"{ROUTER} nft flush set ip shoal members", "in the router, the nftables set members has been changed"),
    ("nft delete table ip shoal", "on the host, the nftables table `ip shoal` is missing"),
    (f"{ROUTER} ip route replace 10.99.0.1 dev up0", "route to 10.99.0.1/32 in table 254 should not be there"),
    ("ip link set shoal0 down", "the link shoal0 is missing or down"),
], ids=["set", "table", "route", "link"])
def test_a_difference_in_a_workers_kernel_is_seen_from_the_manager(manager, worker, web, damage, cause):
    def is_seen():
        worker.run(damage, check=False)  # Again each time, since it is soon repaired.
        return cause in causes(manager, on=worker)

    wait_until(is_seen, "the doctor to see the damage")
    wait_until(manager.doctor, "the doctor to find it repaired")


def test_a_daemon_that_is_down_is_a_finding_there_and_on_the_manager(manager, worker):
    worker.daemon.stop()
    assert [finding["Subject"] for finding in findings(worker)] == ["daemon"]
    assert causes(manager, on=worker)
    worker.daemon.start()
    wait_until(manager.doctor, "the doctor to find nothing")


def finding_on(manager, service, phrase):
    """Waits until the service has exactly one finding, with that phrase in its cause."""
    def look():
        own = [finding for finding in findings(manager) if re.match(rf"\w+ {service.name}\b", finding["Subject"])]
        return own[0] if len(own) == 1 and phrase in own[0]["Cause"] else None

    return wait_until(look, f"the doctor to say only {phrase!r} of {service.name}")


def test_failing_services_are_one_finding_each_until_the_remedy_is_followed(cluster, manager, worker):
    def create(name, flags):
        return cluster.create_service(name, f"--restart-delay 1s --stop-grace-period 0s --env BROKEN=1 {flags}",
                                      image=images.BUSYBOX, on=worker,
                                      command="""sh -c 'test -z "$BROKEN" || exit 3; test -n "$JOB" || sleep 1000'""")

    troubles = {"used up its restart attempts": create("spent", "--restart-max-attempts 1"),
                "crash loop": create("looping", ""),
                "job has failed": create("job", "--mode replicated-job --restart-condition none --env JOB=1")}
    for phrase, service in troubles.items():
        finding = finding_on(manager, service, phrase)
        assert "non-zero exit (3)" in finding["Cause"] and f"docker service logs {service.name}" in finding["Remedy"]
        manager.docker(f"service update --detach --env-rm BROKEN {service.name}")
    wait_until(manager.doctor, "the doctor to find nothing")


def test_a_crash_loop_is_reported_while_its_newest_task_runs(cluster, manager, worker):
    web = cluster.create_service("web", "--restart-delay 100ms", on=worker)
    task = web.wait_task()
    for _ in range(2):
        worker.engine.docker(f"kill {task.container_id}")
        task = web.wait_task(replacing=task)
    assert "non-zero exit (137)" in finding_on(manager, web, "crash loop")["Cause"]
    assert web.running() == [task]


def test_an_automatic_rollback_is_reported_until_it_is_accepted(cluster, manager):
    web = cluster.create_service("web", "--update-failure-action rollback --rollback-monitor 1s --restart-delay 1s")
    web.wait_task()
    manager.docker("service update --detach --entrypoint /missing web")
    wait_until_equal(lambda: web.inspect().get("UpdateStatus", {}).get("State"), "rollback_completed", "the update")
    task = web.wait_task()
    assert "`docker service update web`" in finding_on(manager, web, "rolled back")["Remedy"]

    manager.docker("service update --detach web")
    wait_until(manager.doctor, "the doctor to find nothing")
    assert web.running() == [task]


def test_the_pending_tasks_of_a_service_are_one_finding(cluster, manager):
    stuck = cluster.create_service("stuck", "--constraint node.labels.disk==ssd --replicas 500")
    assert finding_on(manager, stuck, "no suitable node")["Subject"].endswith(" and 499 more")


def test_an_unhealthy_task_gets_no_traffic_while_its_engine_fails_and_then_shows_its_checks_output(boot):
    def backends():
        return cluster.client.net.hosts_behind(node.address, 8080)

    def status():
        return node.api.get(f"/tasks/{sick.id}")["Status"]

    cluster = boot(1)
    node = cluster.manager
    proxy = node.use_engine_proxy()
    cluster.form()
    check = r"test ! -e /tmp/sick || { seq 500; printf \"no\\ndatabase \\377\\n\"; exit 1; }"
    web = cluster.create_service("web", f"""--replicas 2 --publish 8080:80 --restart-condition none
                                 --health-cmd "{check}" --health-interval 500ms --health-retries 1""")
    sick, well = web.wait_running(2)
    wait_until_equal(backends, {sick.host, well.host}, "the backends")

    proxy.rule = lambda method, path: Mishap.FAILS if path.endswith(("/stop", "/kill")) else Mishap.NONE
    sick.run("touch /tmp/sick")
    wait_until(lambda: "still runs: stopping its container" in causes(node, on=node), "the stop to fail")
    wait_until_equal(backends, {well.host}, "the backends")

    proxy.rule = lambda method, path: Mishap.FAILS if sick.container_id in path else Mishap.NONE
    wait_until(lambda: re.search("still runs: (?!stopping).*resource busy", causes(node, on=node)), "a failed inspect")
    assert backends() == {well.host}
    assert status()["Err"] == "unhealthy; stopping it", "a leader of release 0.1 compares this text"
    assert "Unhealthy" not in status()

    proxy.heal()
    wait_until_equal(lambda: status()["State"], "failed", "the task's state")
    assert re.fullmatch(r"task: non-zero exit \(\d+\): unhealthy container: \.\.\.[\d ]{200,256}no database \ufffd",
                        status()["Err"])


def test_a_lone_managers_full_disk_is_reported_with_a_safe_remedy(boot):
    cluster = boot(1)
    node = cluster.manager
    node.daemon.stop()
    node.run("mount --types tmpfs --options size=8m disk", node.daemon.data_dir)
    node.daemon.start()
    cluster.form()
    filler = node.daemon.data_dir / "filler"
    assert "No space" in node.run("dd if=/dev/zero bs=4k", f"of={filler}", check=False).error

    report = node.doctor(check=False).stdout
    assert "is full" in report and "free some space" in report and "--force-new-cluster" not in report
    node.run("rm", filler)
    wait_until(node.doctor, "the doctor to find nothing")
