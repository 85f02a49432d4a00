"""Forming a cluster, looking at it, and leaving it."""

import re

import pytest

from lab import wait_until_equal

ANONYMOUS_VOLUME = "--mount type=volume,target=/data"


def volumes_on(node):
    return {volume["Name"] for volume in node.engine.api.get("/volumes")["Volumes"] or []}


def test_node_ls_shows_one_leader_and_its_workers(manager):
    listing = manager.docker("node ls --format '{{.Hostname}} {{.Status}} {{.Availability}} {{.ManagerStatus}}'")
    assert [line.split() for line in listing.lines] == [
        ["n1", "Ready", "Active", "Leader"], ["n2", "Ready", "Active"], ["n3", "Ready", "Active"]]


def test_node_inspect_describes_the_host_and_its_engine(manager, worker):
    (node,) = manager.docker(f"node inspect {worker.name}").json
    engine = worker.engine.api.get("/info")
    assert node["ID"] == worker.id
    assert node["Spec"]["Role"] == "worker"
    assert node["Status"]["Addr"] == worker.address
    assert node["Description"]["Platform"] == {"OS": "linux", "Architecture": engine["Architecture"]}
    assert node["Description"]["Resources"]["NanoCPUs"] == engine["NCPU"] * 10**9
    assert node["Description"]["Engine"]["EngineVersion"] == engine["ServerVersion"]


def test_info_on_a_manager_describes_the_cluster(manager):
    info = manager.docker("info --format '{{json .}}'").json
    swarm = info["Swarm"]
    assert info["Name"] == manager.name
    assert (swarm["LocalNodeState"], swarm["ControlAvailable"]) == ("active", True)
    assert (swarm["Nodes"], swarm["Managers"]) == (3, 1)
    assert swarm["Cluster"]["ID"] == manager.api.get("/swarm")["ID"]


def test_info_on_a_worker_names_its_manager(manager, worker):
    swarm = worker.docker("info --format '{{json .Swarm}}'").json
    assert (swarm["LocalNodeState"], swarm["ControlAvailable"]) == ("active", False)
    assert swarm["NodeAddr"] == worker.address
    assert swarm["RemoteManagers"] == [{"NodeID": manager.id, "Addr": f"{manager.address}:2377"}]


def test_version_reports_the_engine(manager):
    server = manager.docker("version --format '{{json .Server}}'").json
    assert server["Version"] == manager.engine.api.get("/version")["Version"]


def test_join_token_prints_the_command_to_join_with(manager):
    token = manager.docker("swarm join-token --quiet worker").stdout
    assert re.fullmatch("SWMTKN-1-[0-9a-z]{50}-[0-9a-z]{25}", token)
    assert f"swarm join --token {token} {manager.address}:2377" in manager.docker("swarm join-token worker").stdout
    assert manager.docker("swarm join-token --quiet manager").stdout != token


def test_a_worker_refuses_what_only_a_manager_can_answer(worker):
    response = worker.api.request("GET", "/services")
    assert response.status == 503
    assert response.message.startswith("This node is not a swarm manager.")


@pytest.mark.shoal_only
def test_the_engines_stay_out_of_swarm_mode(cluster):
    assert {node.engine.api.get("/info")["Swarm"]["LocalNodeState"] for node in cluster.nodes} == {"inactive"}


@pytest.mark.shoal_only
def test_the_manager_keeps_its_state_in_sqlite(manager):
    files = [path for path in manager.daemon.data_dir.rglob("*") if path.is_file()]
    assert any(path.read_bytes().startswith(b"SQLite format 3\0") for path in files), files


def test_a_worker_that_leaves_drops_its_tasks_but_keeps_their_volumes_and_can_join_again(boot):
    cluster = boot(2)
    cluster.form()
    (worker,) = cluster.workers
    first_id = worker.id
    service = cluster.create_service("web", ANONYMOUS_VOLUME, on=worker)
    first_task = service.wait_task()
    (first_volume,) = volumes_on(worker)

    worker.docker("swarm leave")
    assert worker.swarm_info["LocalNodeState"] == "inactive"
    wait_until_equal(worker.engine.containers, [], "the containers of the node that left")
    wait_until_equal(lambda: cluster.node_states()[first_id], "down", "the state of the node that left")

    cluster.join(worker)
    assert worker.id != first_id
    assert service.wait_task(replacing=first_task).json["NodeID"] == worker.id

    # A task that the cluster removes does take its anonymous volume with it.
    assert len(volumes_on(worker)) == 2
    cluster.manager.docker("service rm web")
    wait_until_equal(lambda: volumes_on(worker), {first_volume}, "the volumes")


def test_a_manager_leaves_only_by_force_and_can_start_afresh(boot):
    cluster = boot(1)
    cluster.form()
    manager = cluster.manager
    first = manager.api.get("/swarm")
    cluster.create_service("web", ANONYMOUS_VOLUME).wait_task()

    assert "--force" in manager.docker("swarm leave", check=False).error
    manager.docker("swarm leave --force")
    assert manager.swarm_info["LocalNodeState"] == "inactive"
    wait_until_equal(manager.engine.containers, [], "the containers of the node that left")
    assert len(volumes_on(manager)) == 1

    manager.docker("swarm init")
    second = manager.api.get("/swarm")
    assert second["ID"] != first["ID"]
    assert second["TLSInfo"]["TrustRoot"] != first["TLSInfo"]["TrustRoot"]
    assert manager.api.get("/services") == []
