"""A task meets no wrong peer, takes no outsider for an insider, and sees nothing that is another's."""

import ipaddress
import json
import socket

import pytest

from lab import RELEASED_BINARY, WHOAMI, wait_until, wait_until_equal

pytestmark = pytest.mark.shoal_only

PUBLIC_ALIAS = "192.88.99.6"


@pytest.fixture
def ipv6(cluster):
    """The IPv6 address of each node and of the client, by host."""
    addresses = {host: f"2001:db8::{number}" for number, host in enumerate([*cluster.nodes, cluster.client], 1)}
    for host, address in addresses.items():
        host.run(f"ip address add {address}/64 dev eth0 nodad")
    yield addresses
    for host, address in addresses.items():
        host.run(f"ip address delete {address}/64 dev eth0")


def client_seen_over_udp6(source, address, port):
    with source.net.entered(), socket.socket(socket.AF_INET6, socket.SOCK_DGRAM) as udp:
        udp.settimeout(1)
        udp.sendto(b"?", (address, port))
        return json.loads(udp.recv(1024))["client"]


def test_an_ipv6_client_looks_public_through_any_node(cluster, worker, ipv6):
    cluster.create_network("back")
    cluster.create_service("web", """--network back --publish 8080:80 --publish 8080:80/udp
                                     --publish mode=host,published=8081,target=80""", on=worker).wait_task()
    client = cluster.client
    seen = {wait_until(lambda: client.net.ask(ipv6[worker], 8081), "the host-mode port").client}
    for node in cluster.nodes:
        seen.add(wait_until(lambda: client.net.ask(ipv6[node], 8080), f"TCP through {node}").client)
        seen.add(wait_until(lambda: client_seen_over_udp6(client, ipv6[node], 8080), f"UDP through {node}"))
    assert seen == {PUBLIC_ALIAS} and ipaddress.ip_address(PUBLIC_ALIAS).is_global


def test_a_client_looks_public_to_a_task_whose_default_route_is_a_local_networks(cluster, manager, worker, ipv6):
    manager.docker("network create --driver bridge --scope swarm a-bridge")  # The engine prefers the first name.
    cluster.create_service("web", "--network a-bridge --publish 8080:80", on=worker).wait_task()
    for address in (manager.address, worker.address, ipv6[manager], ipv6[worker]):
        assert wait_until(lambda: cluster.client.net.ask(address, 8080), f"{address} to answer").client == PUBLIC_ALIAS


def test_a_retired_address_is_not_forwarded_for_a_replica_of_its_service(cluster, manager):
    cluster.create_network("back")
    proxy = cluster.create_service("proxy", "--network back", on=manager).wait_task()
    web = cluster.create_service("web", "--network back --replicas 2", on=manager)
    both = web.wait_running(2)
    manager.docker("service update --detach --label-add shoal.forward=1h --replicas 1 web")
    survivor = web.wait_task()
    (retired,) = [task for task in both if task != survivor]
    address = retired.addresses["back"]
    wait_until(lambda: retired.container_id not in [container["Id"] for container in manager.engine.containers()],
               "the retired container to go")

    wait_until_equal(lambda: proxy.net.ask(address).host, survivor.host, "who answers the proxy")
    assert not survivor.net.accepts(address)
    with pytest.raises(OSError):
        survivor.net.ask_udp(address)
    assert survivor.net.ask(web.vip("back")).host == survivor.host


@pytest.mark.parametrize("bridge", ["br-app", "odd*name"])
def test_a_task_reaches_only_the_published_ports_on_a_bridge_of_any_name(cluster, worker, bridge):
    cluster.create_network("back")
    task = cluster.create_service("web", "--network back", on=worker).wait_task()
    worker.engine.docker(f"network create --opt com.docker.network.bridge.name={bridge} app")
    worker.engine.docker(f"run --detach --name plain --network app --publish 9000:80 {WHOAMI}")
    address = worker.engine.api.get("/containers/plain/json")["NetworkSettings"]["Networks"]["app"]["IPAddress"]
    wait_until(lambda: task.net.ask(worker.address, 9000), "the container's port to answer")
    assert not task.net.accepts(address)

    # A bridge that is not the engine's is still open to tasks, and so shows when the engine has been asked.
    worker.run("ip link add own up type bridge")
    wait_until(lambda: '"own"' in worker.run("nft list set ip shoal host_bridges").stdout, "the engine's answer")
    worker.run("ip link delete own")
    assert not task.net.accepts(address)


def test_a_task_reaches_a_machine_on_a_bridge_of_the_hosts_own(cluster, worker):
    cluster.create_network("back")
    task = cluster.create_service("web", "--network back", on=worker).wait_task()
    worker.engine.docker(f"run --detach --name machine --network none {WHOAMI}")
    pid = worker.engine.api.get("/containers/machine/json")["State"]["Pid"]
    worker.run("ip -batch -", stdin=f"""link add lxdbr0 up type bridge
        address add 172.29.0.1/24 dev lxdbr0
        link add port up master lxdbr0 type veth peer name eth0 netns {pid}\n""")
    worker.run(f"nsenter --target {pid} --net ip -batch -",
               stdin="address add 172.29.0.2/24 dev eth0\nlink set eth0 up\n")
    assert wait_until(lambda: task.net.ask("172.29.0.2"), "the machine to answer").client == "172.29.0.1"
    worker.run("ip link delete lxdbr0")


def files_with(task, folder, text):
    return task.run(f"find {folder} -type f -size -2 -exec grep -l {text} {{}} +", check=False).lines


def test_a_mounted_run_folder_shows_no_secret_of_another_task(cluster, manager, worker):
    manager.docker("secret create key -", stdin="hunter2")
    owner = cluster.create_service("owner", "--secret key", on=worker).wait_task()
    tool = cluster.create_service("tool", "--mount type=bind,source=/var/run,target=/host,ro", on=worker).wait_task()
    assert files_with(owner, "/run", "hunter2") == ["/run/secrets/key"]
    assert tool.path("/host/shoal/daemon.lock").exists()
    assert files_with(tool, "/host/shoal", "hunter2") == []

    manager.docker("service rm owner")
    wait_until(lambda: not worker.path(f"{worker.daemon.data_dir}/task-files").exists(), "the tmpfs to go")


def test_the_secrets_of_the_releases_tasks_leave_the_run_folder_and_stay_with_their_tasks(boot, tmp_path):
    cluster = boot(1, RELEASED_BINARY)
    cluster.form()
    node = cluster.manager
    node.docker("secret create key -", stdin="hunter2")
    node.docker("network create --driver bridge --scope swarm a-bridge")
    service = cluster.create_service("owner", "--secret source=key,uid=7,mode=0400 --network a-bridge -p 8080:80")
    owner = service.wait_task()
    tool = cluster.create_service("tool", "--mount type=bind,source=/var/run,target=/host,ro").wait_task()
    assert files_with(tool, "/host/shoal", "hunter2") != []

    node.daemon.upgrade()
    cluster.create_service("later", "--secret key").wait_task()
    assert files_with(tool, "/host/shoal", "hunter2") == []
    assert service.running() == [owner]
    assert owner.run("cat /run/secrets/key").stdout == "hunter2"
    node.docker(f"cp {owner.container_id}:/run/secrets/key", tmp_path / "key")
    assert (tmp_path / "key").read_text() == "hunter2"
    assert cluster.client.net.ask(node.address, 8080).host == owner.host  # It has no route to the public alias.


@pytest.mark.parametrize("option, words", [("Encrypted=true", 'write "encrypted"'),
                                           ("mtu=abc", 'write "com.docker.network.driver.mtu"'),
                                           ("com.docker.network.driver.mtu=abc", "a number from 576 to 65535")])
def test_a_network_option_that_would_be_ignored_is_refused(manager, option, words):
    assert words in manager.docker(f"network create --driver overlay --opt {option} back", check=False).error
    assert "back" not in manager.docker("network ls --format {{.Name}}").lines
