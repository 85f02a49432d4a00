"""The labels shoal.publish.PORT.address and shoal.publish.PORT.allow. n3 is a relay node."""

import pytest

from lab import wait_until, wait_until_equal
from lab.lan import configure

pytestmark = pytest.mark.shoal_only

STRANGER = "192.0.2.1"  # The switch.


def ipv6_of(host):
    return f"2001:db8::{host.address.rpartition('.')[2]}"


def is_relay(host):
    return host.name == "n3"


def served_by(node, *addresses):
    """A relay has no IPv6."""
    return [address for address in addresses if ":" not in address or not is_relay(node)]


def populate(cluster):
    nodes = [cluster.add_node() for _ in range(3)]
    nodes[2].daemon.flags += ["--dataplane", "relay"]
    cluster.boot(nodes)
    for host in [*nodes, cluster.client]:
        configure(host, f"address add {ipv6_of(host)}/64 dev eth0 nodad")
    configure(cluster.switch, f"address add {ipv6_of(cluster.switch)}/64 dev br0 nodad")
    cluster.form()


@pytest.fixture(scope="module")
def shared_cluster(share):
    yield from share(populate)


def answers(source, address, port=8080):
    """Who answers over TCP and over UDP. The lab asks over UDP only with IPv4, and a relay has no UDP on loopback."""
    found = set()
    has_udp = ":" not in address and not (is_relay(source) and address == "127.0.0.1")
    for ask in [source.net.ask, source.net.ask_udp] if has_udp else [source.net.ask]:
        try:
            found.add(ask(address, port).host)
        except OSError:
            found.add(None)
    return found


def publish(cluster, name, labels, mode="ingress", flags="", **options):
    ports = " ".join(f"--publish mode={mode},published=8080,target=80,protocol={name}" for name in ("tcp", "udp"))
    rules = " ".join(f"--label shoal.publish.8080.{rule}={value}" for rule, value in labels.items())
    return cluster.create_service(name, f"--hostname {name} {ports} {rules} {flags}", **options)


def expect(source, address, host):
    wait_until_equal(lambda: answers(source, address), {host}, f"who answers {source} at {address}")


@pytest.mark.parametrize("mode", ["ingress", "host"])
def test_a_port_on_loopback_is_closed_to_other_machines_on_every_node(cluster, mode):
    publish(cluster, "web", {"address": "127.0.0.1,::1"}, mode, "--mode global").wait_running(3)
    for node in cluster.nodes:
        for address in served_by(node, "127.0.0.1", "::1"):
            expect(node, address, "web")
        for address in (node.address, ipv6_of(node)):
            assert answers(cluster.client, address) == {None}
        assert answers(node, node.address) == {None}


def test_only_the_allowed_clients_are_admitted_over_ipv4_and_ipv6(cluster):
    publish(cluster, "web", {"allow": f"{cluster.client.address}/30,{ipv6_of(cluster.client)}"}).wait_task()
    for node in cluster.nodes:
        for address in served_by(node, node.address, ipv6_of(node)):
            expect(cluster.client, address, "web")
            assert answers(cluster.switch, address) == {None}
        assert answers(node, "127.0.0.1") == {None}


def test_a_changed_rule_takes_effect_without_restarting_a_task(cluster, manager):
    web = publish(cluster, "web", {"allow": cluster.client.address})
    task = web.wait_task()
    expect(cluster.client, manager.address, "web")
    manager.docker(f"service update --detach --label-add shoal.publish.8080.allow={STRANGER} web")
    for node in cluster.nodes:
        expect(cluster.switch, node.address, "web")
        assert answers(cluster.client, node.address) == {None}
    removal = manager.docker("service update --detach --label-rm shoal.publish.8080.allow web", check=False)
    assert "has a private port" in removal.error
    assert web.running() == [task]


@pytest.mark.parametrize("mode", ["ingress", "host"])
def test_other_tasks_on_ingress_do_not_reach_a_private_port(cluster, manager, worker, mode):
    private = publish(cluster, "web", {"address": "127.0.0.1"}, mode, on=manager).wait_task()
    public = cluster.create_service("public", "--publish 8081:80", on=manager).wait_task()
    for node in (manager, worker):
        other = cluster.create_service(f"on-{node}", "--publish 80", on=node).wait_task()
        wait_until(lambda: other.net.ask(public.addresses["ingress"]), "a public task to answer")
        assert not other.net.accepts(private.addresses["ingress"])


def test_two_services_share_a_port_on_different_addresses(cluster, manager):
    publish(cluster, "inner", {"address": "127.0.0.0/8"}).wait_task()
    publish(cluster, "outer", {"address": "192.0.2.0/24,2001:db8::/32"}).wait_task()
    for node in cluster.nodes:
        expect(node, "127.0.0.1", "inner")
        for address in served_by(node, node.address, ipv6_of(node)):
            expect(cluster.client, address, "outer")
    for label in ("", f"--label shoal.publish.8080.address={manager.address}"):
        assert "already in use" in manager.docker(f"service create -d --name third -p 8080:80 {label} x",
                                                  check=False).error

    manager.docker("service rm outer")
    expect(cluster.client, manager.address, None)
    assert answers(manager, "127.0.0.1") == {"inner"}


def test_a_neighbour_that_routes_through_a_node_does_not_reach_its_loopback_port(cluster, manager):
    publish(cluster, "web", {"address": "127.0.0.1"}, on=manager).wait_task()
    expect(manager, "127.0.0.1", "web")
    cluster.client.run("sysctl net.ipv4.conf.all.route_localnet=1")
    configure(cluster.client, "address del 127.0.0.1/8 dev lo", f"route add 127.0.0.1 via {manager.address}")
    try:
        assert answers(cluster.client, "127.0.0.1") == {None}
    finally:
        configure(cluster.client, "route del 127.0.0.1", "address add 127.0.0.1/8 dev lo")


def test_the_doctor_finds_an_address_that_no_node_has(cluster, manager):
    publish(cluster, "web", {"address": "203.0.113.7"}).wait_task()
    wait_until(lambda: "published nowhere" in manager.doctor(check=False).stdout, "the doctor to find fault")
