"""The flags of `swarm init`, `join` and `update` do what they say."""

import pytest

from lab import wait_until, wait_until_equal

pytestmark = pytest.mark.shoal_only


def test_the_data_path_and_the_address_pools(boot):
    cluster = boot(2)
    manager, worker = cluster.nodes
    paths = {manager: "198.51.100.11", worker: "198.51.100.12"}
    for node, address in paths.items():
        node.run(f"ip address add {address}/24 dev eth0")
    cluster.form(init_flags=f"""--data-path-addr {paths[manager]} --data-path-port 7789
                                --default-addr-pool 10.90.0.0/16 --default-addr-pool-mask-length 26""",
                 join_flags=f"--data-path-addr {paths[worker]}")
    cluster.create_network("back")
    one, other = cluster.create_service("web", "--mode global --network back").wait_running(2)

    assert wait_until(lambda: one.net.ask(other.addresses["back"]), "the other task to answer").host == other.host
    network = manager.api.get("/networks/back")
    assert network["IPAM"]["Config"][0]["Subnet"] == "10.90.0.64/26"
    assert {peer["IP"] for peer in network["Peers"]} == set(paths.values())
    assert ":7789 " in worker.run("ss --udp --listening --numeric").stdout


def test_a_shorter_heartbeat_moves_a_dead_nodes_tasks_sooner_and_no_others(boot):
    cluster = boot(2)
    cluster.form()
    manager, worker = cluster.nodes
    web = cluster.create_service("web", "--replicas 2")
    (stays,) = [task for task in web.wait_running(2) if task.node is manager]

    manager.docker("swarm update --dispatcher-heartbeat 1s")
    worker.cut_power()
    wait_until_equal(lambda: [task.node for task in web.running()], [manager, manager], "where the tasks run")
    assert stays in web.running()


def test_a_node_that_loses_its_engine_loses_its_tasks_until_it_is_back(boot):
    cluster = boot(2)
    cluster.form()
    manager, worker = cluster.nodes
    web = cluster.create_service("web", "--replicas 2")
    web.wait_running(2)

    worker.engine.stop()
    wait_until_equal(lambda: [task.node for task in web.running()], [manager, manager], "where the tasks run")
    assert "Docker engine" in manager.api.get(f"/nodes/{worker.name}")["Status"]["Message"]
    worker.engine.start()
    cluster.wait_ready()
