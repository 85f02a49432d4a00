"""The engine's calls that show a task's container, or name a swarm network, look as they do on Swarm."""

import pytest

from lab import WHOAMI, Flavour, wait_until


@pytest.mark.core
def test_host_mode_ports_are_shown_with_the_container(cluster, worker):
    cluster.create_network("back")
    task = cluster.create_service("web", "--network back --publish mode=host,published=8081,target=80",
                                  on=worker).wait_task()
    assert "0.0.0.0:8081->80/tcp" in worker.docker("ps --format {{.Ports}}").stdout
    assert "80/tcp -> 0.0.0.0:8081" in worker.docker(f"port {task.container_id}").lines
    container = worker.api.get(f"/containers/{task.container_id}/json")
    assert container["HostConfig"]["PortBindings"] == {"80/tcp": [{"HostIp": "", "HostPort": "8081"}]}
    assert {"HostIp": "0.0.0.0", "HostPort": "8081"} in container["NetworkSettings"]["Ports"]["80/tcp"]
    for wanted, is_listed in [("publish=8081", True), ("publish=8000-8100/tcp", True), ("expose=80", True),
                              ("publish=8081/udp", False), ("publish=80", False)]:
        assert worker.docker(f"ps --quiet --filter {wanted}").lines == [task.host] * is_listed, wanted


def test_an_images_exposed_ports_are_shown_with_the_container(cluster, worker):
    worker.docker(f"create --name draft {WHOAMI}")
    worker.docker("commit --change 'EXPOSE 80' draft shoal-lab/exposing")
    cluster.create_network("back")
    task = cluster.create_service("web", "--network back", on=worker, image="shoal-lab/exposing").wait_task()
    assert worker.docker("ps --format {{.Ports}} --filter expose=80").lines == ["80/tcp"]
    assert worker.api.get(f"/containers/{task.container_id}/json")["NetworkSettings"]["Ports"] == {"80/tcp": None}


@pytest.mark.parametrize("policy", ["any", pytest.param("on-failure", marks=pytest.mark.shoal_only)])
def test_restarting_a_tasks_container_succeeds_and_replaces_the_task(cluster, worker, policy):
    cluster.create_network("back")
    cluster.create_service("other", "--network back", on=worker).wait_task()  # Or Swarm drops the network meanwhile.
    web = cluster.create_service("web", f"--network back --restart-condition {policy} --restart-delay 100ms", on=worker,
                                 command="sh -c 'trap \"exit 0\" TERM; /whoami & wait'")
    task = web.wait_task()
    wait_until(lambda: task.net.ask("127.0.0.1"), "the task to listen")
    assert worker.docker(f"restart {task.container_id}").stdout == task.container_id
    web.wait_task(replacing=task)


def test_restarting_the_container_of_a_task_that_is_never_replaced_leaves_it_running(cluster, worker):
    task = cluster.create_service("web", "--restart-condition none", on=worker).wait_task()
    restart = worker.docker(f"restart {task.container_id}", check=False)
    assert cluster.flavour is Flavour.SWARM or "service update --force" in restart.error
    assert task.container()["State"]["Running"]


def test_restarting_a_plain_container_starts_it_again(worker):
    worker.docker(f"run --detach --name tool {WHOAMI}")
    started = worker.api.get("/containers/tool/json")["State"]["StartedAt"]
    worker.docker("restart -t 0 tool")
    state = worker.api.get("/containers/tool/json")["State"]
    assert state["Running"] and state["StartedAt"] != started
    assert "No such container" in worker.docker("restart none-such", check=False).error


def test_errors_call_a_swarm_network_by_its_name(cluster, manager):
    cluster.create_network("shared", "--attachable")
    manager.docker(f"run --detach --name on --network shared {WHOAMI}")
    manager.docker(f"run --detach --name off {WHOAMI}")
    for command in ("network connect shared on", "network disconnect shared off"):
        error = manager.docker(command, check=False).error
        assert "shared" in error and "shoal." not in error


@pytest.mark.shoal_only  # Swarm keeps them from Engine 29 on.
def test_networks_in_the_deprecated_field_survive_an_update_by_a_newer_cli(cluster, manager):
    cluster.create_network("back")
    manager.api.post("/services/create", {"Name": "web", "Networks": [{"Target": "back"}],
                                          "TaskTemplate": {"ContainerSpec": {"Image": f"{WHOAMI}:latest"}}})
    web = cluster.service("web")
    first = web.wait_task()
    manager.docker("service scale --detach web=2")
    tasks = web.wait_running(2)
    assert first in tasks and all("back" in task.addresses for task in tasks)


@pytest.mark.shoal_only
def test_a_name_server_that_is_no_address_is_refused(manager):
    def create(server):
        return manager.api.request("POST", "/services/create", {
            "Mode": {"Replicated": {"Replicas": 0}},
            "TaskTemplate": {"ContainerSpec": {"Image": WHOAMI, "DNSConfig": {"Nameservers": [server]}}}})

    for server in ("dns.example", "192.0.2.1:53", " 192.0.2.1", ""):
        assert "is not an IP address" in create(server).json["message"]
    for server in ("192.0.2.1", "2001:db8::1", "fe80::1%eth0"):
        assert create(server).status == 201
    assert len(manager.docker("service ls --quiet").lines) == 3


def test_a_network_may_be_listed_twice(cluster, manager):
    cluster.create_network("back")
    networks = [{"Target": "back", "Aliases": [alias]} for alias in ("one", "two")]
    assert manager.api.request("POST", "/services/create", {
        "Name": "web", "TaskTemplate": {"ContainerSpec": {"Image": WHOAMI}, "Networks": networks}}).status == 201


@pytest.mark.shoal_only
def test_a_pull_that_the_registry_refuses_says_so(cluster):
    image = f"{cluster.switch.serve_private_registry()}/private"
    web = cluster.create_service("web", "--no-resolve-image", image=image)
    error = wait_until(web.errors, "the task's error")
    assert "refused" in error and "--with-registry-auth" in error and "No such image" not in error


def test_generic_resources_can_be_reserved_by_name(boot):
    cluster = boot(1)
    node = cluster.manager
    node.engine.config["node-generic-resources"] = ["gpu=red", "gpu=blue"]
    node.engine.restart()
    cluster.form()
    resources = [{"DiscreteResourceSpec": {"Kind": "gpu", "Value": 1}},
                 {"NamedResourceSpec": {"Kind": "gpu", "Value": "red"}}]
    node.api.post("/services/create", {"Name": "web", "Mode": {"Replicated": {"Replicas": 2}}, "TaskTemplate": {
        "ContainerSpec": {"Image": WHOAMI}, "Resources": {"Reservations": {"GenericResources": resources}}}})
    web = cluster.service("web")
    assert "insufficient resources" in wait_until(web.errors, "the reason of a task that waits")
    if cluster.flavour is Flavour.SHOAL:  # Swarm takes the request, but places no task.
        assert web.wait_task().run("sh -c 'echo $DOCKER_RESOURCE_GPU'").stdout == "red,blue"
