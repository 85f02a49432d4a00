"""The docker CLI waits without a deadline, in loops that end only if the API shows it just the right tasks."""

import pytest

from lab import WHOAMI, Client

pytestmark = [pytest.mark.shoal_only, pytest.mark.needs(Client.DOCKER_29)]


def finish(manager, command):
    return manager.docker(command, client=Client.DOCKER_29).stdout


def test_a_global_service_converges_beside_a_drained_node(manager, worker):
    assert "converged" in finish(manager, f"service create --name agent --mode global --update-monitor 100ms {WHOAMI}")
    manager.docker(f"node update --availability drain {worker.name}")
    assert "2 out of 2 tasks" in finish(manager, "service update --label-add new=label agent")
    manager.docker(f"node update --availability active {worker.name}")


def test_removing_a_stack_waits_for_its_tasks_and_no_longer(cluster, manager):
    cluster.deploy("shop", f"{{version: '3.8', services: {{web: {{image: {WHOAMI}, deploy: {{replicas: 3}}}}}}}}")
    first = cluster.service("shop_web").wait_running(3)
    manager.docker("service update --detach --force --update-parallelism 0 shop_web")
    cluster.service("shop_web").wait_running(3, replacing=first)

    finish(manager, "stack rm --detach=false shop")
    assert manager.api.get("/tasks") == []
