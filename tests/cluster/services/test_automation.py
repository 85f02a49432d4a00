"""The labels shoal.after, shoal.cron, shoal.autoscale and shoal.rebalance. Unit tests have their finer timing."""

import time
from collections import Counter
from datetime import datetime, timedelta, timezone

import pytest
from support.clocks import BASE_OFFSET, HOUR, FakeClock

from lab import BUSYBOX, WHOAMI, Load, wait_until, wait_until_equal
from lab.managers import wait_for_leader

pytestmark = pytest.mark.shoal_only

JOB = "--mode replicated-job --restart-condition none"
UNTIL_TOLD = "sh -c 'until [ -e /tmp/status ]; do sleep 0.1; done; exit $(cat /tmp/status)'"


def end_run(job, status):
    (task,) = wait_until(lambda: [task for task in job.tasks() if task["Status"]["State"] == "running"], "a run")
    container = task["Status"]["ContainerStatus"]["ContainerID"]
    job.nodes_by_id[task["NodeID"]].engine.docker(
        f"exec --detach {container} sh -c 'echo {status} >/tmp/new && mv /tmp/new /tmp/status'")


def test_tasks_wait_for_a_healthy_service_and_a_completed_job_and_say_so(cluster, manager):
    def expect_waiting(text):
        wait_until(lambda: text in manager.docker("service ps --no-trunc app").stdout, f"the task to say {text!r}")
        assert not any("NodeID" in task for task in app.tasks())

    app = cluster.create_service("app", "--label shoal.after=db,migrate")
    db = cluster.create_service("db", "--health-cmd 'test -e /tmp/up' --health-interval 200ms --health-retries 9999")
    migrate = cluster.create_service("migrate", JOB, image=BUSYBOX, command=UNTIL_TOLD)
    expect_waiting("waiting for service db to be healthy")
    assert "db after app after db" in manager.docker("service update -d --label-add shoal.after=app db",
                                                     check=False).error
    wait_until(db.starting, "db to start")[0].run("touch /tmp/up")
    expect_waiting("waiting for job migrate to complete")
    end_run(migrate, 1)
    expect_waiting("which has failed")
    manager.shoal("job run --detach migrate")
    end_run(migrate, 0)
    app.wait_task()


def test_job_run_starts_a_scheduled_job_now_and_reports_how_it_ended(cluster, manager):
    job = cluster.create_service("report", f"{JOB} --label 'shoal.cron=0 0 29 2 *'", image=BUSYBOX, command="true")
    manager.docker("service update --detach --args 'sh -c \"echo the disk is full; exit 1\"' report")
    assert "-02-29T00:00:00" in job.inspect()["JobStatus"]["NextExecution"]
    assert job.tasks() == []
    assert "| the disk is full" in manager.shoal("job run report", check=False).error
    manager.docker("service update --detach --args true report")
    manager.shoal("job run report")
    assert sorted(task["Status"]["State"] for task in job.tasks()) == ["complete", "failed"]


def test_the_overlap_rule_decides_what_a_run_does_during_another(cluster, manager):
    job = cluster.create_service("report", f"{JOB} --stop-signal KILL --label 'shoal.cron=0 0 29 2 *'", image=BUSYBOX,
                                 command=UNTIL_TOLD)

    def run_under(rule):
        manager.docker(f"service update --detach --label-add shoal.cron.overlap={rule} report")
        return manager.shoal("job run --detach report", check=False)

    def expect(*states):
        wait_until_equal(lambda: sorted(task["Status"]["State"] for task in job.tasks()), list(states), "the runs")

    run_under("skip")
    expect("running")
    assert "still running" in run_under("skip").error
    assert run_under("queue").status == 0
    end_run(job, 0)
    expect("complete", "running")
    assert run_under("replace").status == 0
    expect("complete", "running", "shutdown")


def next_end_of_summer_time():
    """The moment at which Berlin's clocks next go from 03:00 back to 02:00, for a fake clock."""
    october = datetime((datetime.now() + timedelta(seconds=BASE_OFFSET)).year + 1, 10, 31, 1, tzinfo=timezone.utc)
    return october - timedelta(days=october.isoweekday() % 7)


@pytest.mark.timeout(600)
def test_a_tick_in_the_repeated_hour_gives_one_run_though_the_leader_dies(boot):
    change = next_end_of_summer_time()
    at_change = round(change.timestamp() - time.time()) - BASE_OFFSET
    cluster = boot(3)
    clocks = [FakeClock(node, at_change - 2 * HOUR) for node in cluster.nodes]
    leader = wait_for_leader(managers := cluster.form_with_managers(3))
    cluster.manager = next(node for node in managers if node is not leader)

    def create(name, schedule):
        return cluster.create_service(name, f"{JOB} --label 'shoal.cron={schedule}' "
                                            "--label shoal.cron.timezone=Europe/Berlin", image=BUSYBOX, command="true",
                                      on=cluster.manager)

    def states(job):
        return [task["Status"]["State"] for task in job.tasks()]

    nightly, hourly = create("nightly", "30 2 * * *"), create("hourly", "30 * * * *")
    for clock in clocks:
        clock.set(at_change - HOUR // 2)  # 02:30 in summer time.
    for job in (nightly, hourly):
        wait_until_equal(lambda: states(job), ["complete"], f"the runs of {job.name}")

    leader.daemon.kill()
    for clock in clocks:
        clock.set(at_change + HOUR // 2)  # 02:30 again.
    wait_until_equal(lambda: states(hourly), ["complete"] * 2, "the runs of the hourly job")
    assert states(nightly) == ["complete"]
    tomorrow = change + timedelta(days=1, minutes=30)
    assert nightly.inspect()["JobStatus"]["NextExecution"].startswith(f"{tomorrow:%Y-%m-%dT%H:%M}")


@pytest.mark.timeout(600)
def test_replicas_follow_the_cpu_within_their_bounds_and_outlast_a_redeploy(cluster):
    stack = f"""
        version: "3.8"
        services:
          web:
            image: {WHOAMI}
            deploy:
              replicas: 1
              labels: {{shoal.autoscale: "min=1,max=2,cpu=20%,cooldown=5s"}}
              resources: {{limits: {{cpus: "0.1"}}}}
        """
    cluster.deploy("shop", stack, "--resolve-image never")
    web = cluster.service("shop_web")
    busy = web.wait_task()
    busy.run("touch /tmp/busy")
    busy.node.engine.docker(f"exec --detach {busy.container_id} sh -c 'while [ -e /tmp/busy ]; do :; done'")
    web.wait_running(2, timeout=180)
    cluster.deploy("shop", stack, "--resolve-image never")
    assert web.inspect()["Spec"]["Mode"]["Replicated"]["Replicas"] == 2
    busy.run("rm /tmp/busy")
    web.wait_running(1, timeout=180)


@pytest.mark.timeout(600)
def test_services_spread_to_a_new_node_without_losing_a_request_and_volumes_stay(boot):
    cluster = boot(2)
    manager, late = cluster.nodes
    cluster.form([])
    flags = ("--replicas 4 --init --update-order start-first --update-monitor 200ms --health-interval 500ms "
             "--health-cmd 'wget -qO /dev/null http://127.0.0.1' --health-retries 100")
    automatic = cluster.create_service("automatic", f"{flags} --label shoal.rebalance=true --publish 8080:80")
    manual = cluster.create_service("manual", flags)
    db = cluster.create_service("db", "--replicas 2 --label shoal.rebalance=true --mount source=rows,target=/rows")
    with_rows = db.wait_running(2)
    for service in (automatic, manual):
        service.wait_running(4)

    def spread(service):
        return Counter(task.node for task in service.running())

    wait_until(lambda: cluster.client.net.ask(manager.address, 8080), "the port to answer")
    with Load([lambda: cluster.client.net.ask(manager.address, 8080, timeout=30)]) as load:
        cluster.join(late)
        wait_until_equal(lambda: spread(automatic), {manager: 2, late: 2}, "the spread", timeout=180)
    assert load.failures == []

    dry_run = manager.shoal("rebalance --dry-run").stdout
    assert dry_run.count("manual.") == 2 and "db stays uneven, because its slots stay with their local" in dry_run
    assert spread(manual) == {manager: 4}
    manager.shoal("rebalance", timeout=180)
    assert spread(manual) == {manager: 2, late: 2}
    assert db.running() == with_rows

    manager.docker(f"node update --availability drain {late}")
    wait_until_equal(lambda: spread(automatic), {manager: 4}, "the spread without the node")
    manager.docker(f"node update --availability active {late}")
    wait_until_equal(lambda: spread(automatic), {manager: 2, late: 2}, "the spread once it is back", timeout=180)
