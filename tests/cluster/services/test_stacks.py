"""Stack files, from the first deploy to removal."""

import pytest

from lab import WHOAMI, Client, wait_until_equal

SHOP = f"""
version: "3.8"
services:
  web:
    image: {WHOAMI}
    environment: {{COLOUR: "${{COLOUR:-blue}}"}}
    deploy: {{replicas: "${{REPLICAS:-2}}", endpoint_mode: dnsrr}}
  db:
    image: {WHOAMI}
    deploy: {{endpoint_mode: dnsrr}}
"""


@pytest.mark.parametrize("client", [
    Client.DOCKER, pytest.param(Client.DOCKER_29, marks=pytest.mark.needs(Client.DOCKER_29))], ids=lambda c: c.name)
def test_a_stack_is_deployed_listed_and_removed(cluster, manager, client):
    def listed(command):
        return sorted(manager.docker(command, client=client).lines)

    cluster.deploy("shop", SHOP, client=client)
    cluster.service("shop_web").wait_running(2)
    cluster.service("shop_db").wait_task()
    assert listed("stack ls --format '{{.Name}} {{.Services}}'") == ["shop 2"]
    assert listed("stack services shop --format '{{.Name}} {{.Replicas}}'") == ["shop_db 1/1", "shop_web 2/2"]
    assert listed("stack ps shop --format '{{.Name}}'") == ["shop_db.1", "shop_web.1", "shop_web.2"]

    manager.docker("stack rm shop", client=client)
    assert listed("stack ls --format '{{.Name}}'") == []
    wait_until_equal(cluster.task_containers, [], "the containers")
    wait_until_equal(lambda: listed("network ls --quiet --filter name=shop_default"), [], "the stack's networks")


@pytest.mark.smoke
def test_a_changed_service_replaces_its_tasks_and_no_others(cluster):
    web, db = cluster.service("shop_web"), cluster.service("shop_db")
    cluster.deploy("shop", SHOP)
    old_web, old_db = web.wait_running(2), db.wait_task()

    cluster.deploy("shop", SHOP, env={"COLOUR": "green"})
    for task in web.wait_running(2, replacing=old_web):
        assert task.run("sh -c 'echo $COLOUR'").stdout == "green"
    assert [task.container()["State"]["Running"] for task in old_web] == [False, False]
    assert db.running() == [old_db]


def test_an_unchanged_redeploy_restarts_nothing(cluster):
    web, db = cluster.service("shop_web"), cluster.service("shop_db")
    cluster.deploy("shop", SHOP)
    tasks = web.wait_running(2) + db.wait_running(1)
    started = [task.container()["State"]["StartedAt"] for task in tasks]

    cluster.deploy("shop", SHOP)
    # Once a later change has taken effect, the redeploy has had whatever effect it was going to have.
    cluster.deploy("shop", SHOP, env={"REPLICAS": "3"})
    assert web.wait_running(3)[:2] + db.running() == tasks
    assert (len(web.tasks()), len(db.tasks())) == (3, 1)
    assert [task.container()["State"]["StartedAt"] for task in tasks] == started


@pytest.mark.smoke
def test_stacks_do_not_touch_each_other(cluster, manager):
    cluster.deploy("one", SHOP)
    cluster.deploy("two", SHOP)
    db = cluster.service("two_db").wait_task()
    web = cluster.service("two_web").wait_running(2)

    manager.docker("stack rm one")
    wait_until_equal(lambda: len(cluster.task_containers()), 3, "the number of containers")
    assert cluster.service("two_web").running() == web
    wait_until_equal(lambda: web[0].resolve("db"), {db.addresses["two_default"]}, "the address of db")
