"""Services: where their tasks go, what they run, and what happens when they end."""

from collections import Counter

import pytest

from lab import WHOAMI, wait_until, wait_until_equal


@pytest.mark.smoke
def test_create_waits_for_the_tasks_and_the_service_reads_back(cluster, manager):
    manager.docker(f"service create --name web --replicas 2 --update-monitor 1s --label tier=front {WHOAMI}")

    assert manager.docker("service ls --format '{{.Name}} {{.Mode}} {{.Replicas}}'").lines == ["web replicated 2/2"]
    assert manager.docker("service ps web --format '{{.Name}} {{.DesiredState}}'").lines == [
        "web.1 Running", "web.2 Running"]
    (service,) = manager.docker("service inspect web").json
    assert service["Spec"]["Labels"] == {"tier": "front"}
    assert service["Spec"]["TaskTemplate"]["ContainerSpec"]["Image"] == f"{WHOAMI}:latest"


def test_a_container_has_swarms_name_and_labels(cluster, worker):
    service = cluster.create_service("web", "--container-label colour=blue", on=worker)
    task = service.wait_task()
    container = task.container()
    assert container["Name"] == f"/web.1.{task.id}"
    assert container["Config"]["Labels"].items() >= {
        "colour": "blue",
        "com.docker.swarm.node.id": worker.id,
        "com.docker.swarm.service.id": service.inspect()["ID"],
        "com.docker.swarm.service.name": "web",
        "com.docker.swarm.task.id": task.id,
        "com.docker.swarm.task.name": f"web.1.{task.id}",
    }.items()


def test_replicas_spread_evenly(cluster):
    tasks = cluster.create_service("web", "--replicas 6").wait_running(6)
    assert Counter(task.node for task in tasks) == dict.fromkeys(cluster.nodes, 2)


@pytest.mark.smoke
def test_scaling_leaves_the_other_tasks_alone(cluster, manager):
    service = cluster.create_service("web")
    first = service.wait_task()

    manager.docker("service scale --detach web=3")
    three = service.wait_running(3)
    assert first in three

    manager.docker("service scale --detach web=1")
    assert service.wait_task() in three
    wait_until_equal(lambda: len(cluster.task_containers()), 1, "the number of containers")


@pytest.mark.core
@pytest.mark.smoke
def test_a_removed_service_leaves_no_task_or_container(cluster, manager):
    cluster.create_service("web", "--replicas 3").wait_running(3)
    manager.docker("service rm web")
    assert manager.docker("service ls --quiet").lines == []
    wait_until_equal(cluster.task_containers, [], "the containers")
    wait_until_equal(lambda: manager.api.get("/tasks"), [], "the tasks")


@pytest.mark.smoke
def test_a_global_service_runs_on_every_node_even_a_later_one(boot):
    cluster = boot(2)
    first, second = cluster.nodes
    cluster.form(workers=[])
    service = cluster.create_service("agent", "--mode global")
    assert service.wait_task().node is first

    cluster.join(second)
    assert {task.node for task in service.wait_running(2)} == {first, second}


@pytest.mark.parametrize("constraints, names", [
    ("--constraint node.role==worker", {"n2", "n3"}),
    ("--constraint node.hostname!=n2 --constraint node.platform.os==linux", {"n1", "n3"}),
])
def test_constraints_choose_the_nodes(cluster, constraints, names):
    tasks = cluster.create_service("web", f"--replicas 3 {constraints}").wait_running(3)
    assert {task.node.name for task in tasks} == names


def test_a_task_that_fits_nowhere_waits_and_says_why(cluster):
    service = cluster.create_service("web", "--constraint node.labels.disk==ssd")
    assert "no suitable node" in wait_until(service.errors, "the task's error")
    assert [task["Status"]["State"] for task in service.tasks()] == ["pending"]


def test_a_node_pulls_an_image_that_it_lacks(cluster, manager, worker):
    image = f"{cluster.switch.serve_registry()}/for-a-service:1"
    manager.engine.docker(f"tag {WHOAMI} {image}")
    manager.engine.docker(f"push {image}")
    task = cluster.create_service("web", image=image, on=worker).wait_task()
    assert task.container()["Image"] == manager.engine.api.get(f"/images/{image}/json")["Id"]


def test_an_image_that_does_not_exist_is_named(cluster):
    service = cluster.create_service("web", image=f"{cluster.switch.serve_registry()}/nothing:1")
    assert "nothing:1" in wait_until(service.errors, "the task's error")
    assert service.running() == []


@pytest.mark.core
@pytest.mark.smoke
def test_a_task_runs_once_it_is_healthy_and_is_replaced_once_it_is_not(cluster, worker, tmp_path):
    healthy = tmp_path / "healthy"
    service = cluster.create_service("web", f"""
        --mount type=bind,source={tmp_path},target=/state --health-cmd 'test -e /state/healthy' --health-interval 200ms
        --health-retries 1 --health-start-period 5m --restart-delay 100ms""", on=worker)
    (container,) = wait_until(worker.engine.containers, "the container")

    def failed_checks():
        return worker.engine.api.get(f"/containers/{container['Id']}/json")["State"].get("Health", {}).get("Log", [])

    wait_until(lambda: len(failed_checks()) >= 3, "three health checks")
    assert service.running() == []

    healthy.touch()
    first = service.wait_task()
    healthy.unlink()
    wait_until(lambda: not first.container()["State"]["Running"], "the unhealthy container to be stopped")
    healthy.touch()
    assert service.wait_task(replacing=first).container()["State"]["Health"]["Status"] == "healthy"


@pytest.mark.core
@pytest.mark.smoke
def test_mounts_reach_the_container(cluster, tmp_path):
    (tmp_path / "greeting").write_text("hello")
    task = cluster.create_service("web", f"""
        --mount type=bind,source={tmp_path},target=/bound,readonly
        --mount type=volume,source=data,target=/data
        --mount type=tmpfs,target=/scratch""").wait_task()

    assert task.run("cat /bound/greeting").stdout == "hello"
    assert "Read-only" in task.run("touch /bound/more", check=False).error
    assert task.run("stat -f -c %T /scratch").stdout == "tmpfs"
    task.run("touch /data/kept")
    assert task.node.run("ls", task.node.engine.api.get("/volumes/data")["Mountpoint"]).lines == ["kept"]


@pytest.mark.smoke
def test_a_task_that_exits_is_replaced_and_stays_in_the_history(cluster):
    service = cluster.create_service("web", "--restart-delay 100ms")
    first = service.wait_task()
    first.node.engine.docker(f"kill {first.container_id}")

    assert service.wait_task(replacing=first).json["Slot"] == 1
    status = cluster.manager.api.get(f"/tasks/{first.id}")["Status"]
    assert (status["State"], status["ContainerStatus"]["ExitCode"]) == ("failed", 137)
