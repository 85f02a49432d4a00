"""What must hold on a relay node, whichever system it runs."""

from itertools import permutations

from lab import OUTSIDE_ADDRESS, wait_until, wait_until_equal
from lab.mesh import BULK_PORT, echo_datagram, echo_stream

KNOWN_PORTS = f"--label shoal.ports=80,80/udp,{BULK_PORT},{BULK_PORT}/udp"


def one_task_on_each_node(cluster, flags=lambda number: ""):
    """By node. The service of n2 is called on-n2."""
    services = {node: cluster.create_service(f"on-{node}", flags(number), on=node)
                for number, node in enumerate(cluster.nodes, 1)}
    return {node: service.wait_task() for node, service in services.items()}


def address_for(task, name):
    (address,) = wait_until(lambda: task.resolve(name), f"{name} to resolve")
    return address


def check_published_ports(cluster):
    tasks = one_task_on_each_node(cluster, lambda number: f"-p 800{number}:80 -p 800{number}:80/udp")
    outside = cluster.client.net
    for node in cluster.nodes:
        for port, task in enumerate(tasks.values(), 8001):
            for ask in (outside.ask, outside.ask_udp):
                wait_until_equal(lambda: ask(node.address, port).host, task.host, f"port {port} of {node}")

    cluster.manager.docker("service rm on-n1")
    for node in cluster.nodes:
        wait_until(lambda: ":8001 " not in node.run("ss --listening --numeric --tcp --udp").stdout, "the port to close")


def check_tasks_reach_each_other(cluster, sends_udp=lambda node: True):
    """By VIP and by the task's own address, with half-close and more data than any buffer holds."""
    cluster.create_network("mesh")
    tasks = one_task_on_each_node(cluster, lambda number: f"--network mesh {KNOWN_PORTS}")
    for source, target in permutations(tasks.values(), 2):
        for name in (f"on-{target.node}", f"tasks.on-{target.node}"):
            address = address_for(source, name)
            for ask in [source.net.ask] + [source.net.ask_udp] * sends_udp(source.node):
                wait_until_equal(lambda: ask(address).host, target.host, f"{name} to answer {source.node}")
        echo_stream(source.net, (address, BULK_PORT), target, size=16 << 20)
        if sends_udp(source.node):
            echo_datagram(source.net, (address, BULK_PORT), target, 9000)
        assert target.host in source.run("wget -qO-", f"on-{target.node}").stdout


def check_tasks_on_one_node_keep_to_their_networks(cluster, node):
    def address_of(task):
        return task.container()["NetworkSettings"]["Networks"]["shoal-relay"]["IPAddress"]

    for network in ("red", "blue"):
        cluster.create_network(network)
    red, blue, both = [cluster.create_service(name, flags, on=node).wait_task() for name, flags in [
        ("red", "--network red --publish 8081:80"), ("blue", "--network blue --publish 8082:80"),
        ("both", "--network red --network blue")]]
    for source, target in [(red, both), (both, red), (blue, both), (both, blue)]:
        assert wait_until(lambda: source.net.ask(address_of(target)), "a peer to answer").host == target.host
    for source, target in [(red, blue), (blue, red)]:
        assert not source.net.accepts(address_of(target))
    cluster.switch.serve_outside()
    red.net.ask(OUTSIDE_ADDRESS)


def check_managers_token_is_refused(cluster, node):
    assert "can only be a worker" in cluster.join_as_manager(node, check=False).error
    assert node.swarm_info["LocalNodeState"] == "inactive"
    assert node.name not in cluster.manager.docker("node ls --format {{.Hostname}}").lines
