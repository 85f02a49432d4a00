"""The names that a task can look up."""

import contextlib

import pytest

from lab import BUSYBOX, OUTSIDE_ADDRESS, OUTSIDE_NAME, WHOAMI, Load, wait_until, wait_until_equal
from lab.name_server import HEADER, NameServer

# Healthy from the moment that the file /ready exists.
UNTIL_READY = "--health-cmd 'test -e /ready' --health-interval 200ms --health-retries 100000"


@pytest.fixture
def asker(cluster):
    """A task on the manager, and on the network `back`."""
    cluster.create_network("back")
    return cluster.create_service("asker", "--network back", on=cluster.manager).wait_task()


def expect(asker, name, addresses):
    wait_until_equal(lambda: asker.resolve(name), set(addresses), f"the addresses of {name}")


@pytest.mark.core
@pytest.mark.smoke
def test_a_service_and_its_aliases_name_the_vip_and_tasks_names_the_tasks(cluster, asker):
    web = cluster.create_service("web", "--network name=back,alias=www --replicas 3")
    tasks = web.wait_running(3)
    for name in ("web", "www", "web.back"):
        expect(asker, name, [web.vip("back")])
        expect(asker, f"tasks.{name}", [task.addresses["back"] for task in tasks])


def test_a_dnsrr_service_names_its_tasks_as_they_come_and_go(cluster, manager, asker):
    web = cluster.create_service("web", "--network back --endpoint-mode dnsrr --replicas 3")
    expect(asker, "web", [task.addresses["back"] for task in web.wait_running(3)])
    assert not web.inspect()["Endpoint"].get("VirtualIPs")

    manager.docker("service scale --detach web=1")
    expect(asker, "web", [web.wait_task().addresses["back"]])

    manager.docker("service rm web")
    expect(asker, "web", [])


def test_a_container_is_known_by_name_on_other_nodes(cluster, worker, asker):
    task = cluster.create_service("db", "--network back", on=worker).wait_task()
    expect(asker, f"db.1.{task.id}", [task.addresses["back"]])


@pytest.mark.shoal_only
def test_a_host_name_is_known_on_other_nodes(cluster, worker, asker):
    task = cluster.create_service("db", "--network back --hostname primary", on=worker).wait_task()
    expect(asker, "primary", [task.addresses["back"]])


@pytest.mark.core
def test_other_names_go_to_the_nodes_name_server(asker):
    expect(asker, OUTSIDE_NAME, [OUTSIDE_ADDRESS])
    assert asker.resolve("nobody.example") == set()


def test_a_task_on_another_node_has_a_reverse_name_and_no_ipv6_address(cluster, worker, asker):
    task = cluster.create_service("db", "--network back", on=worker).wait_task()
    wait_until(lambda: f"db.1.{task.id}.back" in asker.run("nslookup", task.addresses["back"]).stdout, "its name")
    assert "NXDOMAIN" not in asker.run("nslookup -type=aaaa db", check=False).stdout


@pytest.mark.core
def test_names_are_answered_over_tcp(cluster, worker, asker):
    address = cluster.create_service("db", "--network back", on=worker).wait_task().addresses["back"]
    expect(asker, "tasks.db", [address])
    query = HEADER.pack(7, 0x0100, 1, 0, 0, 0) + b"\5tasks\2db\0\0\1\0\1"
    with asker.net.connect("127.0.0.11", 53) as connection, connection.makefile("rb") as replies:
        connection.sendall(len(query).to_bytes(2) + query)
        reply = replies.read(int.from_bytes(replies.read(2)))
    assert ".".join(map(str, reply[-4:])) == address


@pytest.mark.shoal_only
def test_a_services_own_name_server_takes_the_place_of_the_nodes(cluster, worker):
    cluster.create_network("back")
    web = cluster.create_service("web", "--network back --dns 127.0.0.1", on=worker)
    task = web.wait_task()
    with contextlib.closing(NameServer(task.net, "127.0.0.1", {OUTSIDE_NAME: "203.0.113.7"})):
        expect(task, OUTSIDE_NAME, ["203.0.113.7"])
        expect(task, "web", [web.vip("back")])


@contextlib.contextmanager
def lines_in_resolv_conf(node, lines):
    resolv_conf = node.folder / "resolv.conf"
    original = resolv_conf.read_text()
    resolv_conf.write_text(lines + original)
    try:
        yield
    finally:
        resolv_conf.write_text(original)


@pytest.mark.shoal_only
def test_a_name_with_the_nodes_search_domain_is_looked_up_without_it(cluster, manager):
    cluster.create_network("back")
    with lines_in_resolv_conf(manager, "search corp.example\n"):
        task = cluster.create_service("web", "--network back", on=manager).wait_task()
        expect(task, "tasks.web.corp.example", [task.addresses["back"]])


@pytest.mark.core
@pytest.mark.shoal_only  # Swarm 28 adds the addresses of the node's own tasks.
def test_a_host_name_that_equals_the_services_name_does_not_hide_the_vip(cluster, manager, asker):
    web = cluster.create_service("web", "--network back --hostname web", on=manager)
    web.wait_task()
    expect(asker, "web", [web.vip("back")])


@pytest.mark.core
@pytest.mark.parametrize("flags", ["", "--sysctl net.ipv6.conf.all.disable_ipv6=1"], ids=["with-ipv6", "without"])
def test_a_task_finds_its_ipv4_address_in_etc_hosts_as_it_starts(cluster, manager, flags):
    cluster.create_network("back")
    task = cluster.create_service("web", f"--network back --hostname web.example --stop-grace-period 0s {flags}",
                                  image=BUSYBOX, command="sh -c 'grep web /etc/hosts; sleep 600'").wait_task()
    entry = f"{task.addresses['back']}\tweb.example web"
    wait_until_equal(lambda: manager.docker("service logs --raw web").lines, [entry], "the task's entry")


@pytest.mark.core
@pytest.mark.parametrize("flags, host_options", [("--dns-option ndots:2", ""), ("", "options ndots:5\n")],
                         ids=["own", "hosts"])
def test_ndots_does_not_hide_short_names(cluster, manager, flags, host_options):
    cluster.create_network("back")
    with lines_in_resolv_conf(manager, host_options):
        web = cluster.create_service("web", f"--network back {flags}", on=manager)
        task = web.wait_task()
    assert "options ndots:0" not in task.path("/etc/resolv.conf").read_text()
    expect(task, "web", [web.vip("back")])


@pytest.mark.core
def test_names_resolve_from_a_tasks_first_instruction(cluster, manager, worker):
    cluster.create_network("back")
    web = cluster.create_service("web", "--network back --hostname web", on=worker)
    web.wait_task()
    early = cluster.create_service("early", "--network back --replicas 4 --dns-option ndots:2 --stop-grace-period 0s",
                                   on=worker, image=BUSYBOX,
                                   command="sh -c 'nslookup -type=a web >/tmp/first; mv /tmp/first /found; sleep 1d'")
    for task in early.wait_running(4):
        assert f"Address: {web.vip('back')}\n" in wait_until(task.path("/found").read_text, "its first lookup")


@pytest.mark.core
@pytest.mark.parametrize("created_on", ["bridge", "shared"])
def test_a_container_that_is_connected_before_it_starts_has_names_and_its_alias(cluster, worker, created_on):
    cluster.create_network("shared", "--attachable")
    web = cluster.create_service("web", "--network shared", on=worker)
    task = web.wait_task()
    worker.docker(f"create --name tool --network {created_on} {WHOAMI} sh -c",
                  "nslookup -type=a web 127.0.0.11; exec /whoami")
    worker.docker("network connect --alias helper shared tool")
    worker.docker("start tool")
    address = worker.api.get("/containers/tool/json")["NetworkSettings"]["Networks"]["shared"]["IPAddress"]
    expect(task, "helper", [address])
    assert f"Address: {web.vip('shared')}" in wait_until(lambda: worker.docker("logs tool").stdout, "its lookup")


def test_other_records_of_a_name_that_is_also_an_alias_come_from_outside(cluster, asker):
    web = cluster.create_service("web", f"--network name=back,alias={OUTSIDE_NAME}")
    web.wait_task()
    expect(asker, OUTSIDE_NAME, [web.vip("back")])
    assert 'text = "lab"' in asker.run(f"nslookup -type=txt {OUTSIDE_NAME}").stdout


def test_a_firewall_in_the_container_does_not_block_the_clusters_names(cluster, asker):
    asker.administer("nft -f -", stdin="""table ip kill_switch { chain out {
        type filter hook output priority filter; oif != lo drop; }; }""")
    expect(asker, "tasks.asker", [asker.addresses["back"]])


@pytest.mark.core
@pytest.mark.parametrize("flags", ["", "--internal"])
def test_the_names_on_a_network_of_the_node_resolve_too(cluster, manager, flags):
    cluster.create_network("back", flags)
    manager.docker(f"network create --driver bridge --scope swarm {flags} local")
    task = cluster.create_service("web", "--network back --network local", on=manager).wait_task()
    other = cluster.create_service("db", "--network local", on=manager).wait_task()
    (settings,) = other.container()["NetworkSettings"]["Networks"].values()
    expect(task, other.container()["Name"][1:], [settings["IPAddress"]])
    assert (OUTSIDE_ADDRESS in task.run(f"nslookup -type=a {OUTSIDE_NAME}", check=False).stdout) == (not flags)


def test_the_engines_name_servers_are_used(boot):
    cluster = boot(1)
    node = cluster.manager
    node.engine.config["dns"] = [OUTSIDE_ADDRESS]
    node.engine.restart()
    cluster.form()
    cluster.create_network("back")
    with contextlib.closing(NameServer(cluster.switch.net, OUTSIDE_ADDRESS, {"wiki.example": "203.0.113.7"})):
        expect(cluster.create_service("web", "--network back").wait_task(), "wiki.example", ["203.0.113.7"])


def deploy_app_and_db(cluster, stack, app_command="/whoami"):
    cluster.deploy(stack, f"""
        services:
          app: {{image: {WHOAMI}, command: {app_command!r}, networks: [default, shared], stop_grace_period: 1h}}
          db:
            image: {WHOAMI}
            command: sh -c 'trap "" TERM; /whoami & until test -e /quit; do sleep 0.1; done'
            networks: [shared]
            stop_grace_period: 1h
        networks: {{shared: {{external: true}}}}
        version: "3.8"
    """)
    return cluster.service(f"{stack}_app").wait_task(), cluster.service(f"{stack}_db").wait_task()


@pytest.mark.shoal_only
def test_a_short_name_means_the_askers_own_stack(cluster):
    cluster.create_network("shared")
    stacks = {stack: deploy_app_and_db(cluster, stack) for stack in ("red", "blue")}
    outsider = cluster.create_service("outsider", "--network shared").wait_task()
    expect(outsider, "db", [cluster.service(f"{stack}_db").vip("shared") for stack in stacks])
    for stack, (app, db) in stacks.items():
        expect(app, "db", [cluster.service(f"{stack}_db").vip("shared")])
        expect(app, "tasks.db", [db.addresses["shared"]])
        db.path("/quit").touch()


@pytest.mark.shoal_only
def test_names_last_until_a_removed_stacks_tasks_have_stopped(cluster, manager):
    cluster.create_network("shared")
    app, db = deploy_app_and_db(cluster, "red", 'sh -c "trap : TERM; until test -e /quit; do sleep 0.1; done"')
    outsider = cluster.create_service("outsider", "--network shared").wait_task()
    manager.docker("stack rm red")
    expect(outsider, "db", [])
    for name in ("db", "red_db", "tasks.db"):
        expect(app, name, [db.addresses["shared"]])
    assert app.run("wget -qO- http://db").json["host"] == db.host
    db.path("/quit").touch()
    expect(app, "db", [])
    app.path("/quit").touch()


def wait_starting(service, count):
    return wait_until(lambda: len(tasks := service.starting()) == count and tasks, f"{service.name} to be starting")


@pytest.mark.shoal_only
def test_a_label_lists_tasks_before_they_are_healthy(cluster, manager, asker):
    web = cluster.create_service("web", f"--network back --replicas 2 {UNTIL_READY}")
    first, second = wait_starting(web, 2)
    first.path("/ready").touch()
    expect(asker, "tasks.web", [first.addresses["back"]])

    manager.docker("service update --detach --label-add shoal.discovery=all web")
    expect(asker, "tasks.web", [first.addresses["back"], second.addresses["back"]])
    assert asker.net.hosts_behind(web.vip("back")) == {first.host}


@pytest.mark.shoal_only
def test_members_named_after_their_services_meet_before_they_are_healthy(cluster, manager, asker):
    one, two = [cluster.create_service(name, f"--network back --hostname {name} {UNTIL_READY} --update-order "
                                       "start-first", on=node) for name, node in zip(("one", "two"), cluster.workers)]
    (first,), (second,) = wait_starting(one, 1), wait_starting(two, 1)
    assert wait_until(lambda: first.run("wget -qO- http://two"), "two to answer").json["host"] == "two"
    assert wait_until(lambda: second.run("wget -qO- http://one"), "one to answer").json["host"] == "one"
    assert not asker.net.accepts(one.vip("back")), "other clients wait until it is healthy"

    for task in (first, second):
        task.path("/ready").touch()
    two.wait_task()
    (cached,), net = first.resolve("two"), first.net
    with Load([lambda: net.ask(cached)]) as load:
        manager.docker("service update --detach --force two")
        (successor,) = wait_starting(two, 1)
        load.wait_for_more()
        successor.path("/ready").touch()
        wait_until(lambda: not second.container()["State"]["Running"], "the old task to stop")
        load.wait_for_more()
    assert load.failures == []
