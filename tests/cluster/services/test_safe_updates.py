"""Updates and drains that cannot succeed, or not in the order that was asked for. None may cost a replica or hang."""

from collections import Counter
from datetime import datetime

import pytest

from lab import BUSYBOX, WHOAMI, wait_until, wait_until_equal

pytestmark = pytest.mark.shoal_only

QUICK = "--update-monitor 200ms --rollback-monitor 200ms --stop-grace-period 0s"
HOST_PORT = "--publish mode=host,published=8080,target=80"


def moment(task, event):
    """When the task's container "Started" or "Finished"."""
    return datetime.fromisoformat(task.container()["State"][f"{event}At"])


def wait_for_update(service, state):
    """Returns the update's message."""
    wait_until_equal(lambda: service.inspect().get("UpdateStatus", {}).get("State"), state, f"{service.name}'s update")
    return service.inspect()["UpdateStatus"]["Message"]


def nodes_of(tasks):
    return Counter(task.node.name for task in tasks)


def test_an_update_whose_task_cannot_be_prepared_fails_and_stops_nothing(cluster, manager):
    cases = {"big": ("", "--reserve-cpu 4000", "paused"),
             "undone": ("--update-failure-action rollback", "--reserve-cpu 4000", "rollback_completed"),
             "typo": ("", "--image none-such", "paused"),
             "agent": (f"--mode global {HOST_PORT} --update-failure-action rollback", "--image none-such",
                       "rollback_completed"),
             "db": ("--mount source=data,target=/data", "--image none-such", "paused")}
    services = {name: cluster.create_service(name, f"{QUICK} {flags}") for name, (flags, _, _) in cases.items()}
    before = {name: service.wait_running(3 if name == "agent" else 1) for name, service in services.items()}

    for name, (_, change, _) in cases.items():
        manager.docker(f"service update --detach --no-resolve-image {change} {name}")
    for name, (_, _, outcome) in cases.items():
        wait_for_update(services[name], outcome)
        assert services[name].running() == before[name]
        assert all(task.container()["State"]["Running"] for task in before[name])
    assert "insufficient resources on 3 nodes" in wait_for_update(services["big"], "paused")
    assert "No such image" in services["typo"].errors()

    manager.docker(f"service update --detach --no-resolve-image --image {WHOAMI} --force db")
    assert moment(services["db"].wait_task(replacing=before["db"][0]), "Started") > moment(before["db"][0], "Finished")


def test_start_first_stops_only_a_task_that_is_in_the_way_and_keeps_the_spread(cluster, manager, worker):
    most_memory = manager.api.get(f"/nodes/{worker.id}")["Description"]["Resources"]["MemoryBytes"] * 2 // 3
    flags = f"{QUICK} --update-order start-first"
    limits = {"port": HOST_PORT, "place": "--replicas-max-per-node 1", "big": f"--reserve-memory {most_memory}"}
    blocked = [cluster.create_service(name, f"{flags} {limit}", on=worker) for name, limit in limits.items()]
    web = cluster.create_service("web", f"{flags} --replicas 3")
    old, spread = [service.wait_task() for service in blocked], web.wait_running(3)

    for service in [*blocked, web]:
        manager.docker(f"service update --detach --force {service.name}")
    for service, before in zip(blocked, old):
        assert "start-first was not possible for 1 task" in wait_for_update(service, "completed")
        assert moment(service.wait_task(replacing=before), "Started") > moment(before, "Finished")
    assert wait_for_update(web, "completed") == "update completed"
    assert nodes_of(web.wait_running(3, replacing=spread)) == {"n1": 1, "n2": 1, "n3": 1}


def test_each_task_is_reached_on_the_target_port_of_its_own_spec(cluster, manager):
    def answers(port):
        return {cluster.client.net.get(node.address, port).body.strip() for node in cluster.nodes for _ in range(10)}

    def serving(port):
        return f"sh -c 'echo {port} >/tmp/index.html; exec httpd -f -h /tmp -p {port}'"

    web = cluster.create_service("web", f"{QUICK} --publish 8080:80 --replicas 2 --update-delay 1h", image=BUSYBOX,
                                 command=serving(80))
    web.wait_running(2)
    wait_until_equal(lambda: answers(8080), {b"80"}, "the answers")
    manager.docker("service update --detach --publish-rm 8080:80 --publish-add 8080:81 --publish-add 8081:81 --args",
                   serving(81), "web")
    wait_until_equal(lambda: answers(8080), {b"80", b"81"}, "the answers in the middle of the update")
    wait_until_equal(lambda: answers(8081), {b"81"}, "the answers on the port that the old task lacks")


def test_resuming_an_update_tries_its_failed_slot_again_at_once(cluster, manager):
    image = f"late-{manager.id}"
    web = cluster.create_service("web", f"{QUICK} --restart-delay 1h", on=manager)
    old = web.wait_task()
    for flags in (f"--image {image}", ""):
        assert "update paused" in manager.docker(f"service update --no-resolve-image {flags} web", check=False).error
    assert web.running() == [old]

    manager.engine.docker(f"tag {WHOAMI} {image}")
    manager.docker("service update --detach --no-resolve-image web")
    wait_for_update(web, "completed")
    assert [task.json["Spec"]["ContainerSpec"]["Image"].split(":")[0] for task in web.running()] == [image]
    manager.engine.docker(f"rmi {image}")


def test_two_services_exchange_their_host_ports(cluster, manager, worker):
    def port(number):
        return f"mode=host,published={number},target=80"

    moves = {"blue": (8080, 8081), "green": (8081, 8080)}
    services = [cluster.create_service(name, f"{QUICK} --publish {port(old)}", on=worker)
                for name, (old, _) in moves.items()]
    before = [service.wait_task() for service in services]
    for name, (old, new) in moves.items():
        manager.docker(f"service update --detach --publish-rm {port(old)} --publish-add {port(new)} {name}")
    for service, replaced, (_, new) in zip(services, before, moves.values()):
        host = service.wait_task(replacing=replaced).host
        wait_until_equal(lambda: cluster.client.net.ask(worker.address, new).host, host, f"who answers on {new}")


def test_stop_first_waits_for_a_slow_task_and_says_so(cluster, manager):
    slow = cluster.create_service("slow", "--stop-grace-period 10m", image=BUSYBOX, command="sleep 3600")
    old = slow.wait_task()
    manager.docker("service update --detach --force --stop-grace-period 0s slow")
    wait_until(lambda: f"waiting for task slow.1.{old.id} to stop" in slow.errors(), "the new task to say why it waits")
    assert slow.running() == []

    old.node.engine.docker(f"kill {old.container_id}")
    assert moment(slow.wait_task(replacing=old), "Started") > moment(old, "Finished")


def test_a_task_that_takes_over_a_volume_gets_its_container_only_once_the_old_one_has_stopped(cluster, manager):
    """To create a container, the engine may mount its volumes. Block storage allows that on one node at a time."""
    script = 'trap "test -e /data/stay || exit" TERM; touch /data/up; while :; do sleep 600 & wait; done'
    store = cluster.create_service("store", "--mount source=disk,target=/data --label shoal.failover=1h "
                                   "--stop-grace-period 10m", image=BUSYBOX, command=f"sh -c '{script}'")
    old = store.wait_task()
    old.run("touch /data/stay")
    manager.docker(f"node update --availability drain {old.node.name}")
    wait_until_equal(lambda: {(task["DesiredState"], task["Status"]["State"]) for task in store.tasks()},
                     {("shutdown", "running"), ("ready", "ready")}, "the states of the tasks")
    assert len(cluster.task_containers()) == 1

    old.node.engine.docker(f"kill {old.container_id}")
    new = store.wait_task(replacing=old)
    wait_until(lambda: new.run("test -e /data/up"), "the new task to set its trap")


def test_a_global_update_goes_on_without_a_silent_node_which_catches_up_later(cluster, manager, worker):
    agent = cluster.create_service("agent", f"{QUICK} --mode global --update-failure-action rollback")
    old = agent.wait_running(3)
    worker.daemon.stop()
    wait_until_equal(lambda: cluster.node_state(worker), "unknown", "the state of the worker")
    manager.docker("service update --detach --force agent")
    wait_for_update(agent, "completed")
    assert [task.node for task in agent.running() if task in old] == [worker]

    worker.daemon.start()
    agent.wait_running(3, replacing=old)


def test_an_image_on_one_node_is_found_there_and_keeps_its_task_through_a_drain(cluster, manager):
    _, later, first = cluster.nodes
    image = f"only-on-{first.id}"
    first.engine.docker(f"tag {WHOAMI} {image}")
    web = cluster.create_service("web", f"{QUICK} --no-resolve-image", image=image)
    created = web.wait_task()
    manager.docker("service update --detach --no-resolve-image --force web")
    wait_for_update(web, "completed")
    task = web.wait_task(replacing=created)
    assert task.node == created.node == first

    manager.docker(f"node update --availability drain {first.name}")
    wait_until(lambda: "nodes keep rejecting its tasks" in manager.doctor(check=False).stdout, "the doctor's finding")
    assert web.running() == [task] and "crash" not in web.errors()

    later.engine.docker(f"tag {WHOAMI} {image}")
    assert web.wait_task(replacing=task).node == later
    for node in (first, later):
        node.engine.docker(f"rmi {image}")


def test_all_nodes_pull_an_updates_image_and_the_next_container_is_made_during_the_wait(cluster, manager):
    image = f"{cluster.switch.serve_registry()}/pulled-ahead"
    manager.engine.docker(f"tag {WHOAMI} {image}")
    manager.engine.docker(f"push {image}")
    manager.engine.docker(f"rmi {image}")
    web = cluster.create_service("web", f"--replicas 3 {QUICK}")
    old = web.wait_running(3)
    manager.docker(f"service update --detach --image {image} --health-cmd 'test -e /tmp/go' --health-interval 100ms "
                   "--health-retries 100000 web")
    (first,) = wait_until(web.starting, "the first new task")
    for node in cluster.nodes:
        wait_until(lambda: image in node.engine.docker("images --format {{.Repository}}").lines, f"{node} to pull it")
    (standby,) = wait_until(lambda: [task for task in web.tasks()
                                     if (task["Slot"], task["Status"]["State"]) == (2, "ready")], "a prepared task")
    assert web.running() == old[1:]
    first.run("touch /tmp/go")
    wait_until_equal(lambda: [task.container_id for task in web.starting()],
                     [standby["Status"]["ContainerStatus"]["ContainerID"]], "the second new task")
