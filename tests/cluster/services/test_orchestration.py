"""Updates, rollbacks, restarts, jobs and placement. Commands run without --detach, so each progress bar has to end."""

import re
from collections import Counter
from datetime import datetime

import pytest

from lab import BUSYBOX, WHOAMI, wait_until, wait_until_equal

QUICK = "--update-monitor 200ms --rollback-monitor 200ms --restart-delay 100ms"
BREAK = "--entrypoint /missing"


def create(cluster, flags="", *, name="web", image=WHOAMI, command=""):
    cluster.manager.docker(f"service create --name {name} {QUICK} {flags} {image} {command}")
    return cluster.service(name)


def moment(task, event):
    """When the task's container "Started" or "Finished", in seconds."""
    return datetime.fromisoformat(task.container()["State"][f"{event}At"]).timestamp()


def update_state(service):
    return service.inspect().get("UpdateStatus", {}).get("State")


def states(service):
    return Counter(task["Status"]["State"] for task in service.tasks())


def nodes_of(tasks):
    return Counter(task.node.name for task in tasks)


def roll_back(manager, command):
    """The CLI's exit status depends on whether it polls between the last task's start and the end of the rollback."""
    result = manager.docker(command, check=False)
    assert re.search("converged|rollback completed", result.stdout + result.stderr), result


def test_an_update_goes_in_batches_with_a_delay_and_stops_each_task_first(cluster, manager):
    web = create(cluster, "--replicas 4")
    old = web.running()

    manager.docker("service update --env-add VERSION=2 --update-parallelism 2 --update-delay 1s web")
    new = web.running()
    assert [task.run("sh -c 'echo $VERSION'").stdout for task in new] == ["2"] * 4
    assert all(moment(before, "Finished") < moment(after, "Started") for before, after in zip(old, new))
    stops, starts = sorted(moment(task, "Finished") for task in old), sorted(moment(task, "Started") for task in new)
    assert stops[2] >= starts[0] + 1 and stops[3] >= starts[1] + 1
    wait_until_equal(lambda: update_state(web), "completed", "the state of the update")


def test_start_first_keeps_the_old_task_until_the_new_one_is_healthy(cluster, manager, tmp_path):
    (tmp_path / "1").touch()
    web = create(cluster, f"""--update-order start-first --env VERSION=1 --mount type=bind,source={tmp_path},target=/ok
        --health-cmd 'test -e /ok/$VERSION' --health-interval 200ms --health-start-period 5m""")
    old = web.wait_task()

    update = manager.spawn_docker("service update --env-add VERSION=2 web", log="update")
    wait_until_equal(lambda: states(web), {"running": 1, "starting": 1}, "the states of the tasks")
    assert (web.running(), update.status) == ([old], None)

    (tmp_path / "2").touch()
    assert update.wait() == 0
    new = web.wait_task(replacing=old)
    wait_until(lambda: not old.container()["State"]["Running"], "the old container to stop")
    assert moment(new, "Started") < moment(old, "Finished")


def test_a_global_service_is_updated_and_a_forced_update_replaces_unchanged_tasks(cluster, manager):
    agent = create(cluster, "--mode global --update-parallelism 0")
    old = agent.running()
    manager.docker("service update --force web")
    assert nodes_of(agent.running()) == nodes_of(old) == {"n1": 1, "n2": 1, "n3": 1}
    assert not set(agent.running()) & set(old)


def test_a_failed_update_pauses_and_the_next_one_resumes(cluster, manager):
    web = create(cluster, "--replicas 3")
    old = web.running()

    assert "update paused" in manager.docker(f"service update {BREAK} web", check=False).error
    assert len(set(web.running()) & set(old)) == 2
    assert "/missing" in manager.docker("service ps --no-trunc web").stdout

    manager.docker("service update --entrypoint /whoami web")
    assert len(set(web.running()) - set(old)) == 3


@pytest.mark.parametrize("flags, state, untouched", [
    ("--update-failure-action continue", "completed", 0),
    ("--update-max-failure-ratio 0.4", "paused", 1),
], ids=["continue", "ratio"])
def test_an_update_tolerates_the_failures_that_it_is_told_to(cluster, manager, flags, state, untouched):
    web = create(cluster, f"--replicas 3 --restart-condition none {flags}")
    manager.docker(f"service update --detach {BREAK} web")
    wait_until_equal(lambda: update_state(web), state, "the state of the update")
    wait_until_equal(lambda: len(web.running()), untouched, "the number of tasks that the update left alone")


@pytest.mark.shoal_only  # Swarm counts a failure only while it is still watching.
@pytest.mark.parametrize("flags, state, untouched", [
    ("--rollback-parallelism 2", "rollback_paused", 1),
    ("--rollback-max-failure-ratio 0.4", "rollback_paused", 1),
    ("--rollback-failure-action continue", "rollback_completed", 0),
], ids=["parallelism", "ratio", "continue"])
def test_a_rollback_follows_its_own_settings(cluster, manager, flags, state, untouched):
    web = create(cluster, f"--detach --replicas 3 --restart-condition none --update-parallelism 0 {BREAK} {flags}")
    wait_until_equal(lambda: states(web), {"failed": 3}, "the states of the tasks")
    manager.docker("service update --detach --entrypoint /whoami web")
    working = web.wait_running(3)
    earlier = {task["ID"] for task in web.tasks()}

    # An old task that runs proves little: a pause also spares one whose successor was not prepared yet.
    manager.docker("service rollback --detach web")
    wait_until_equal(lambda: update_state(web), state, "the state of the rollback")

    def left_alone():
        begun = {task["Slot"] for task in web.tasks() if task["ID"] not in earlier}
        return {task for task in working if task.json["Slot"] not in begun}

    # A task that was prepared ahead of its slot's turn is listed until its node has removed it.
    wait_until_equal(lambda: len(left_alone()), untouched, "the number of slots that the rollback left alone")
    assert left_alone() <= set(web.running())


@pytest.mark.smoke
def test_a_failed_update_rolls_back_by_itself(cluster, manager):
    web = create(cluster, "--replicas 2 --update-failure-action rollback")
    old, spec = web.running(), web.inspect()["Spec"]

    roll_back(manager, f"service update {BREAK} web")
    wait_until_equal(lambda: update_state(web), "rollback_completed", "the state of the update")
    assert web.inspect()["Spec"] == spec
    assert len(set(web.wait_running(2)) & set(old)) == 1


def test_a_task_that_dies_while_it_is_monitored_fails_the_update(cluster, manager):
    web = create(cluster)
    old = web.wait_task()
    update = manager.spawn_docker("service update --update-monitor 5m --force web", log="monitored")
    new = web.wait_task(replacing=old)

    new.node.engine.docker(f"kill {new.container_id}")
    assert update.wait() != 0
    assert f"update paused due to failure or early termination of task {new.id}" in update.output


def test_a_manual_rollback_follows_the_rollback_settings(cluster, manager):
    web = create(cluster, "--replicas 2 --env VERSION=1 --rollback-order start-first --rollback-delay 500ms")
    manager.docker("service update --env-add VERSION=2 --update-parallelism 0 web")
    second = web.running()

    roll_back(manager, "service rollback web")
    restored = web.wait_running(2, replacing=second)
    wait_until_equal(lambda: update_state(web), "rollback_completed", "the state of the update")
    wait_until_equal(lambda: states(web)["running"], 2, "the number of running tasks")
    assert [task.run("sh -c 'echo $VERSION'").stdout for task in restored] == ["1", "1"]
    assert all(moment(after, "Started") < moment(before, "Finished") for before, after in zip(second, restored))
    assert abs(moment(restored[0], "Started") - moment(restored[1], "Started")) >= 0.5


def test_a_failed_rollback_pauses(cluster, manager):
    web = cluster.create_service("web", f"{QUICK} {BREAK}")
    manager.docker("service update --entrypoint /whoami web")
    assert "rollback paused" in manager.docker("service rollback web", check=False).error
    assert update_state(web) == "rollback_paused"


def test_restart_policies(cluster):
    def run(name, flags, command):
        return cluster.create_service(name, f"--restart-delay 100ms {flags}", image=BUSYBOX, command=command)

    expected = [
        (run("never", "--restart-condition none", "false"), {"failed": 1}),
        (run("succeeds", "--restart-condition on-failure", "true"), {"complete": 1}),
        (run("fails", "--restart-condition on-failure --restart-max-attempts 2", "false"), {"failed": 3}),
        (run("always", "--restart-condition any --restart-max-attempts 1", "true"), {"complete": 2}),
    ]
    # Each attempt has left the window before the next is due, so this one goes on when the others have given up.
    forgiven = run("forgiven", "--restart-max-attempts 1 --restart-window 500ms --restart-delay 1s", "false")
    attempts = set()
    wait_until(lambda: attempts.update(task["ID"] for task in forgiven.tasks()) or len(attempts) >= 4, "four attempts")

    for service, outcome in expected:
        wait_until_equal(lambda: states(service), outcome, f"the tasks of {service.name}")
        assert {task["DesiredState"] for task in service.tasks()} == {"shutdown"}


def test_a_restart_waits_for_its_delay_and_history_is_trimmed_with_its_containers(cluster, manager):
    manager.docker("swarm update --task-history-limit 2")
    web = create(cluster, "--restart-delay 1s")
    tasks = [web.wait_task()]
    for _ in range(2):
        tasks[-1].node.engine.docker(f"kill {tasks[-1].container_id}")
        tasks.append(web.wait_task(replacing=tasks[-1]))

    assert moment(tasks[2], "Started") - moment(tasks[1], "Finished") >= 1
    wait_until_equal(lambda: {task["ID"] for task in web.tasks()}, {task.id for task in tasks[1:]}, "the history")
    wait_until_equal(lambda: len(cluster.task_containers()), 2, "the number of containers")
    manager.docker("swarm update --task-history-limit 5")


def test_a_replicated_job_runs_a_few_at_a_time_and_retries_a_failure(cluster, manager, tmp_path):
    # A task runs until the test leaves it an exit status.
    job = manager.spawn_docker(f"""
        service create --name batch --mode replicated-job --replicas 3 --max-concurrent 2 --restart-delay 100ms
        --env ID={{{{.Task.ID}}}} --mount type=bind,source={tmp_path},target=/exit {BUSYBOX}
        sh -c 'until test -s /exit/$ID; do usleep 50000; done; exit $(cat /exit/$ID)'""", log="job")
    batch = cluster.service("batch")

    def finish_one(expected, status):
        wait_until_equal(lambda: states(batch), expected, "the states of the tasks")
        task = next(task for task in batch.tasks() if task["Status"]["State"] == "running")
        (tmp_path / task["ID"]).write_text(str(status))

    finish_one({"running": 2}, 1)
    finish_one({"running": 2, "failed": 1}, 0)
    finish_one({"running": 2, "failed": 1, "complete": 1}, 0)
    finish_one({"running": 1, "failed": 1, "complete": 2}, 0)
    assert job.wait() == 0
    assert manager.docker("service ls --format '{{.Mode}} {{.Replicas}}'").lines == [
        "replicated job 0/2 (3/3 completed)"]


@pytest.mark.smoke
def test_a_global_job_runs_once_on_each_node_and_again_when_forced(cluster, manager):
    manager.docker(f"service create --name sweep --mode global-job --constraint node.role==worker {BUSYBOX} true")
    sweep = cluster.service("sweep")
    first = sweep.tasks()
    assert sorted(task["NodeID"] for task in first) == sorted(node.id for node in cluster.workers)
    assert states(sweep) == {"complete": 2}

    manager.docker("service update --force sweep")
    earlier = {task["ID"] for task in first}
    assert [task["Status"]["State"] for task in sweep.tasks() if task["ID"] not in earlier] == ["complete"] * 2


def test_a_preference_spreads_over_a_labels_values_and_a_lost_label_evicts(cluster, manager):
    for node, zone in [("n1", "east"), ("n2", "west"), ("n3", "west")]:
        manager.docker(f"node update --label-add zone={zone} {node}")
    web = create(cluster, "--replicas 4 --placement-pref spread=node.labels.zone --constraint node.labels.zone!=gone")
    assert nodes_of(web.running()) == {"n1": 2, "n2": 1, "n3": 1}

    manager.docker("node update --label-add zone=gone n2")
    wait_until_equal(lambda: nodes_of(web.running()), {"n1": 2, "n3": 2}, "the nodes of the tasks")
    manager.docker("node update --label-rm zone n2")
    assert manager.docker("node ls --filter node.label=zone --format {{.Hostname}}").lines == ["n1", "n3"]


def test_a_limit_of_replicas_for_each_node(cluster, manager):
    web = cluster.create_service("web", f"""
        {QUICK} --replicas 3 --replicas-max-per-node 1 --constraint node.role==worker""")
    assert nodes_of(web.wait_running(2)) == {"n2": 1, "n3": 1}
    assert "max replicas per node" in web.errors()

    manager.docker("service update --replicas-max-per-node 2 web")
    assert sorted(nodes_of(web.running()).values()) == [1, 2]
    manager.docker("service scale web=0")
    assert web.running() == []


def test_a_task_runs_only_on_one_of_its_platforms(cluster, manager):
    def allow(*platforms):
        web.edit(lambda spec: spec["TaskTemplate"]["Placement"].update(Platforms=platforms))

    web = cluster.create_service("web", "--replicas 0")
    foreign = [{"OS": "windows", "Architecture": "amd64"}, {"OS": "linux", "Architecture": "s390x"}]
    allow(*foreign)
    manager.docker("service scale --detach web=1")
    assert "unsupported platform on 3 nodes" in wait_until(web.errors, "the task's error")

    allow(*foreign, {"OS": "linux", "Architecture": manager.engine.api.get("/version")["Arch"]})
    web.wait_task()


@pytest.mark.smoke
def test_a_paused_node_keeps_its_tasks_and_a_drained_one_gives_them_up(cluster, manager):
    web, agent = create(cluster, "--replicas 3"), create(cluster, "--mode global", name="agent")
    before = web.running()

    manager.docker("node update --availability pause n2")
    manager.docker("service scale web=5")
    assert nodes_of(web.running()) == {"n1": 2, "n2": 1, "n3": 2}
    assert set(before) < set(web.running()) and len(agent.running()) == 3

    manager.docker("node update --availability drain n2")
    wait_until_equal(lambda: cluster.nodes[1].docker("ps --quiet").lines, [], "the containers of the drained node")
    assert "n2" not in nodes_of(web.wait_running(5) + agent.wait_running(2))

    manager.docker("node update --availability active n2")
    agent.wait_running(3)
    assert "n2" not in nodes_of(web.running())


def test_a_node_is_removed_once_it_has_left_or_by_force(boot):
    cluster = boot(3)
    cluster.form()
    manager, leaver, _ = cluster.nodes
    web, agent = create(cluster, "--replicas 3"), create(cluster, "--mode global", name="agent")

    assert "is not down" in manager.docker("node rm n2", check=False).error
    leaver.docker("swarm leave")
    wait_until(lambda: manager.docker("node rm n2"), "the node that left to be removable")
    manager.docker("node rm --force n3")

    assert manager.docker("node ls --format {{.Hostname}}").lines == ["n1"]
    wait_until_equal(lambda: nodes_of(web.running()), {"n1": 3}, "the nodes of the tasks")
    wait_until_equal(lambda: nodes_of(agent.running()), {"n1": 1}, "the nodes of the global tasks")
    wait_until_equal(lambda: manager.docker("service ls --format {{.Replicas}}").lines, ["1/1", "3/3"], "the counts")


@pytest.mark.shoal_only
def test_only_an_edit_makes_a_version_stale(cluster, manager, worker):
    web = create(cluster, "--publish 80", name="web")
    old = web.wait_task()
    manager.docker("service update --detach --force web")
    read = {path: manager.api.get(path) for path in ("/services/web", f"/nodes/{worker.id}", "/swarm")}

    # An update runs its course, a task fails and is replaced, and a node goes and comes back.
    new = web.wait_task(replacing=old)
    wait_until_equal(lambda: update_state(web), "completed", "the state of the update")
    new.node.engine.docker(f"kill {new.container_id}")
    web.wait_task(replacing=new)
    worker.daemon.stop()
    worker.daemon.start()
    cluster.create_service("later", on=worker).wait_task()

    for path, item in read.items():
        def write(labels):
            spec = item["Spec"] | {"Labels": labels}
            return manager.api.request("POST", f"{path}/update", spec, version=item["Version"]["Index"])

        assert write({"edited": "once"}).status == 200, path
        assert "update out of sequence" in write({"edited": "twice"}).message
