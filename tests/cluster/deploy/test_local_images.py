"""Images that are in no registry."""

import pytest
from support.compose import NEEDS_COMPOSE, Project

from lab import WHOAMI, Release, wait_until_equal
from lab.managers import wait_for_leader

pytestmark = [*NEEDS_COMPOSE, pytest.mark.timeout(600)]


def copies_on(node):
    return {image["Id"] for image in node.engine.api.get("/images/json", filters={"reference": ["shoal.local/image"]})}


def test_a_built_image_reaches_every_node_that_needs_it_and_a_rebuild_rolls_the_service(boot, tmp_path):
    cluster = boot(3)
    leader = wait_for_leader(managers := cluster.form_with_managers(2))
    builder = next(node for node in managers if node is not leader)
    shop = Project(builder, tmp_path).write({"web": {"build": ".", "init": True, "deploy": {"mode": "global"}}})
    web = cluster.service("shop_web")

    def deploy(version):
        (tmp_path / "Dockerfile").write_text(f"FROM {WHOAMI}\nENV VERSION={version}\n")
        return shop.deploy()

    def served():
        return [task.run("sh -c 'echo $VERSION'").stdout for task in web.running()]

    deploy(1)
    assert served() == ["1"] * 3
    assert {task.container()["Image"] for task in web.running()} == {builder.api.get("/images/shop-web/json")["Id"]}
    assert "Nothing changes." in deploy(1).lines
    assert "update service shop_web: restarts 3 tasks" in deploy(2).lines
    assert served() == ["2"] * 3

    # The other manager has kept both images, so the builder's own copies are not needed.
    builder.docker("image rm --force shop-web")
    shop.shoal("rollback shop")
    cluster.release = Release.INSTALLED
    cluster.boot([late := cluster.add_node()])
    cluster.join(late)
    wait_until_equal(served, ["1"] * 4, "the version on each node")

    leader.docker("stack rm shop")
    for node in cluster.nodes:
        wait_until_equal(lambda: copies_on(node), set(), f"the copied images on {node}")


def test_only_an_image_that_no_registry_has_is_pinned_by_its_id(cluster, manager, worker, tmp_path):
    pushed = f"{cluster.switch.serve_registry()}/pushed"
    manager.docker(f"tag {WHOAMI} {pushed}")
    manager.docker(f"push {pushed}")
    manager.docker("build --tag mine -", stdin=f"FROM {WHOAMI}\nENV MINE=yes\n", env={"DOCKER_BUILDKIT": "0"})
    on_worker = {"placement": {"constraints": [f"node.hostname=={worker}"]}}
    Project(manager, tmp_path).write({name: {"image": image, "init": True, "deploy": on_worker}
                                      for name, image in {"pushed": pushed, "mine": "mine"}.items()}).deploy()

    def image_of(name):
        return cluster.service(name).inspect()["Spec"]["TaskTemplate"]["ContainerSpec"]["Image"]

    assert image_of("shop_pushed").startswith(f"{pushed}:latest@sha256:")
    assert image_of("shop_mine") == manager.api.get("/images/mine/json")["Id"]
    assert cluster.service("shop_mine").wait_task().run("sh -c 'echo $MINE'").stdout == "yes"


def test_a_task_says_so_when_no_manager_has_its_image(cluster, worker):
    web = cluster.create_service("web", "--label shoal.image=local", image="sha256:" + "0" * 64, on=worker)
    wait_until_equal(lambda: "no manager" in web.errors(), True, "whether the task names the cause")
