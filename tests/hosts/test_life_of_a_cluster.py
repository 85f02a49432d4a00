"""The README, followed on two Debian 13 machines, from installing the package to purging it. The tests run in order."""

import re

import pytest
from guests import (ENGINE_SOCKET, RESOLVER, complaints, fetch, form_and_deploy, load_whoami, pid_of, root_of,
                    server_at, socket_in, state_of, task_on, unit_of, wait_until, wait_until_equal, wait_until_serving)

from lab import OUTSIDE_NAME, WHOAMI, Load
from lab.api import exchange
from lab.guest import Guest
from lab.packages import build_package, package_last_release
from lab.wait import in_parallel

shoal_only = pytest.mark.shoal_only
pytestmark = pytest.mark.timeout(3600)


def files_of_shoal(host):
    return host.run("find /etc /run /usr /var/lib -xdev -name '*shoal*' -not -path '/run/systemd/*'").lines


@shoal_only
def test_the_package_installs_and_the_doctor_passes_the_host(hosts):
    deb = build_package("deb")
    in_parallel(lambda host: host.run(f"apt-get install --yes {host.upload(deb)}"), hosts.guests)
    for host in hosts.guests:
        checks = {check["Subject"]: check["Result"] for check in host.run("shoal doctor --json").json["HostChecks"]}
        assert checks.keys() == {"engine", "endpoint", "ports", "firewall", "kernel", "nftables", "wireguard", "etcd"}
        assert (checks["wireguard"], checks["etcd"][:4]) == ("installed", "3.5.")


@shoal_only
def test_the_default_endpoint_serves_every_client_and_restarts_no_engine(hosts):
    engines = [pid_of(host, "docker") for host in hosts.guests]
    in_parallel(lambda host: host.run("shoal default-endpoint on"), hosts.guests)
    assert [pid_of(host, "docker") for host in hosts.guests] == engines
    host = hosts.manager
    assert "Shoal" in host.run("sudo docker version").stdout
    assert server_at(host, "/var/run/docker.sock", user="deploy") == "Shoal"
    assert server_at(host, ENGINE_SOCKET, user="deploy") == "Docker"
    assert host.run("runuser -u nobody -- test -w /var/run/docker.sock", check=False).status == 1
    daemon = pid_of(host, "shoal")
    host.run("shoal default-endpoint on")
    assert pid_of(host, "shoal") == daemon


def test_a_stack_deploys_and_answers_through_both_nodes(hosts):
    worker = hosts.worker
    load_whoami(hosts)
    form_and_deploy(hosts)
    wait_until_equal(lambda: {fetch(worker, "web")["host"] for _ in range(4)}, {"n1", "n2"}, "the VIP's tasks")
    assert fetch(worker, OUTSIDE_NAME)["client"] == worker.address
    assert worker.docker(f"exec {task_on(worker)} cat /run/secrets/key").stdout == "hush"


@shoal_only
def test_encrypted_traffic_uses_the_kernels_wireguard(hosts):
    in_router = "nsenter --net=/run/shoal/router"
    for host in hosts.guests:
        (link,) = host.run(f"{in_router} ip -json -details link show shoal-wg").json
        assert link["linkinfo"]["info_kind"] == "wireguard"
        _, received, sent = host.run(f"{in_router} wg show shoal-wg transfer").stdout.split()
        assert min(int(received), int(sent)) > 1000
    wait_until(lambda: hosts.manager.run("shoal doctor"), "the doctor to find nothing")


@shoal_only
def test_the_stock_kernel_runs_the_fast_path_and_its_nic_stage(hosts):
    def use(flags, kind):
        for host in hosts.guests:
            host.run(f"echo 'SHOAL_FLAGS={flags}' >/etc/default/shoal && systemctl restart shoal")
        wait_until_equal(lambda: [row["Kind"] for row in hosts.manager.run("shoal doctor --json").json["FastPaths"]],
                         [kind] * 2, "the nodes' paths")

    def ports_in_conntrack():
        table = hosts.worker.run("nsenter --net=/run/shoal/router cat /proc/net/nf_conntrack").stdout
        return {int(port) for port in re.findall(r"sport=(\d+) dport=8080 ", table)}

    for flags, kind in [("--fast-path nic", "ebpf-nic"), ("", "ebpf")]:
        use(flags, kind)
        wait_until_serving(hosts)
        connections = [hosts.lab.client.net.connect(hosts.worker.address, 8080, timeout=60) for _ in range(8)]
        ports = {connection.getsockname()[1] for connection in connections}
        assert not ports & ports_in_conntrack()
        use("--fast-path off", "nftables")
        assert ports <= ports_in_conntrack()
        for connection in connections:
            with connection:
                assert exchange(connection, "web", "GET", "/").status == 200
    use("", "ebpf")
    in_parallel(lambda host: host.run("rm /etc/default/shoal"), hosts.guests)


@shoal_only
def test_a_restart_of_shoal_fails_no_request_on_any_socket(hosts):
    host = hosts.manager
    mounts = f"--volume /var/run/docker.sock:/var/run/docker.sock --volume {ENGINE_SOCKET}:/engine.sock"
    host.docker(f"run --detach --restart always --name plain {mounts} {WHOAMI}")
    assert set(host.api.get("/containers/plain/json")["HostConfig"]["Binds"]) == set(mounts.split()[1::2])
    sockets = ["/var/run/docker.sock", socket_in(host, "plain"), socket_in(host, task_on(host))]
    assert server_at(host, f"{root_of(host, 'plain')}/engine.sock") == "Docker"
    tasks = [task_on(host) for host in hosts.guests]

    host.run("systemctl stop shoal")
    assert host.run("ls /run/docker/plugins").lines == []
    host.run(f"timeout 14 curl --fail --unix-socket {ENGINE_SOCKET} http://docker/volumes")  # A stall takes 15 s.
    assert re.fullmatch(r"shoal-resolver-\w+\.scope", unit_of(host, RESOLVER))
    assert [server_at(host, socket) for socket in sockets] == ["Shoal"] * 3  # The first starts the daemon.
    with Load([lambda: hosts.lab.client.net.ask(host.address, 8080, timeout=30)]) as load:
        in_parallel(lambda host: host.run("systemctl restart shoal"), hosts.guests)
        assert [server_at(host, socket) for socket in sockets] == ["Shoal"] * 3
        wait_until(lambda: host.run("shoal doctor"), "the doctor to find nothing")
    assert not load.failures
    assert [task_on(host) for host in hosts.guests] == tasks
    assert [complaints(host) for host in hosts.guests] == [[], []]


@shoal_only
def test_an_engine_that_is_stopped_stays_stopped(hosts):
    worker = hosts.worker
    worker.run("systemctl stop docker")
    wait_until(lambda: "the Docker engine is stopped" in hosts.manager.run("shoal doctor", check=False).stdout,
               "the doctor to say so")
    worker.run("systemctl restart shoal")  # A new daemon calls the engine for many things.
    wait_until(lambda: "the Docker engine is stopped" in worker.run("shoal doctor", check=False).stdout, "the same")
    assert state_of(worker, "docker") == "inactive"
    worker.run("systemctl start docker")
    wait_until_serving(hosts)
    assert complaints(worker) == []


def test_a_reload_of_firewalld_cuts_no_task_off(hosts):
    worker = hosts.worker
    worker.run("firewall-offline-cmd --add-port 2377/tcp --add-port 7946/tcp --add-port 7946/udp --add-port 4789/udp")
    if not hosts.has_shoal:
        worker.run("firewall-offline-cmd --add-protocol esp")
    worker.run("systemctl enable --now firewalld && systemctl restart docker")
    wait_until_serving(hosts)
    wait_until(lambda: fetch(worker, OUTSIDE_NAME), "the outside to answer")
    worker.run("firewall-cmd --reload")
    wait_until(lambda: fetch(worker, OUTSIDE_NAME), "the outside to answer after a reload")
    wait_until_serving(hosts)


@shoal_only
def test_the_firewalld_zone_needs_no_daemon_and_is_put_back(hosts):
    worker = hosts.worker
    zone = "firewall-cmd --get-zone-of-interface shoal0"
    assert worker.run(f"systemctl kill --signal STOP shoal; firewall-cmd --quiet --reload; {zone}; "
                      "systemctl kill --signal CONT shoal").stdout == "docker"
    worker.run("firewall-cmd --zone docker --remove-interface shoal0")
    wait_until_equal(lambda: worker.run(zone).stdout, "docker", "the link's zone")


def test_the_nodes_serve_again_after_a_reboot(hosts):
    if hosts.has_shoal:
        hosts.manager.run("systemctl disable shoal")  # The default endpoint must still start it.
    in_parallel(Guest.reboot, hosts.guests)
    wait_until_serving(hosts)
    wait_until(lambda: fetch(hosts.worker, OUTSIDE_NAME), "the outside to answer")
    if hosts.has_shoal:
        for host in hosts.guests:
            assert server_at(host, "/var/run/docker.sock") == "Shoal"
            assert complaints(host, boot=-1) + complaints(host) == []
        hosts.manager.run("systemctl enable shoal")


@shoal_only
def test_an_upgrade_of_the_package_replaces_no_task(hosts):
    def state(host):
        return task_on(host), pid_of(host, "docker"), server_at(host, "/var/run/docker.sock")

    before = [(state(host), pid_of(host, "shoal")) for host in hosts.guests]
    with Load([lambda: hosts.lab.client.net.ask(hosts.worker.address, 8080, timeout=30)]) as load:
        in_parallel(lambda host: host.run("dpkg --install /var/tmp/shoal_*.deb"), hosts.guests)
        wait_until(lambda: hosts.manager.run("shoal doctor"), "the doctor to find nothing")
    assert not load.failures
    for host, (earlier, daemon) in zip(hosts.guests, before):
        assert state(host) == earlier and pid_of(host, "shoal") != daemon
        assert complaints(host) == []


@shoal_only
def test_the_doctor_says_how_to_get_docker_back_when_the_daemon_cannot_start(hosts):
    host = hosts.worker
    host.run("echo SHOAL_FLAGS=--bogus >/etc/default/shoal; systemctl restart shoal", check=False)
    report = host.run("shoal doctor", check=False)
    assert "cannot start with the SHOAL_FLAGS" in report.error and "shoal default-endpoint off" in report.stdout
    host.run("rm /etc/default/shoal; systemctl restart shoal")


@shoal_only
def test_turning_the_default_endpoint_off_gives_the_engine_its_socket_back(hosts):
    host = hosts.manager
    engine, plain, task = pid_of(host, "docker"), socket_in(host, "plain"), socket_in(host, task_on(host))
    host.run("shoal default-endpoint off")
    assert [server_at(host, socket) for socket in ("/var/run/docker.sock", plain)] == ["Docker", "Docker"]
    wait_until_equal(lambda: server_at(host, task), "Shoal", "the socket of the task")
    assert pid_of(host, "docker") == engine
    host.run("systemctl restart docker")
    assert server_at(host, "/var/run/docker.sock") == "Docker"
    wait_until_serving(hosts)
    assert complaints(host) == []


@shoal_only
def test_an_engine_that_starts_to_make_its_own_socket_keeps_it(hosts):
    host = hosts.manager
    host.run("shoal default-endpoint on")
    host.run("systemctl edit --stdin docker && systemctl restart docker",
             stdin="[Service]\nExecStart=\nExecStart=/usr/sbin/dockerd --containerd /run/containerd/containerd.sock\n")
    assert "another program has replaced" in host.run("shoal doctor", check=False).stdout
    assert "another program has replaced" in host.run("shoal default-endpoint on", check=False).error
    host.run("shoal default-endpoint off")
    assert server_at(host, "/var/run/docker.sock") == "Docker"
    assert "the engine makes that socket itself" in host.run("shoal default-endpoint on").stdout
    wait_until_serving(hosts)


@shoal_only
def test_removal_keeps_the_tasks_and_a_purge_leaves_nothing(hosts):
    worker = hosts.worker
    task = task_on(worker)
    assert "/usr/lib/shoal/shoal reset --force" in worker.run("dpkg --remove shoal").stdout
    assert (task_on(worker), server_at(worker, "/var/run/docker.sock")) == (task, "Docker")
    assert worker.run("ls /run/docker/plugins").lines == []

    in_parallel(lambda host: host.run("dpkg --purge shoal"), hosts.guests)
    for host in hosts.guests:
        assert host.api.get("/containers/json", all=True, filters={"name": ["app_web"]}) == []
        assert files_of_shoal(host) == []
        listings = host.run("nft list ruleset; ip link; ps -N --ppid 2; cat /etc/firewalld/zones/*.xml || true").stdout
        assert "shoal" not in listings


@shoal_only
def test_the_doctor_names_the_ports_that_firewalld_closes_and_the_rpm_comes_and_goes(hosts):
    host = hosts.worker
    host.run(f"rpm --install --nodeps {host.upload(build_package('rpm'))}")  # rpm does not know Debian's packages.
    host.run("firewall-cmd --remove-port 4789/udp")
    (finding,) = host.run("shoal doctor --json", check=False).json["Findings"]
    assert "`firewall-cmd --permanent --add-port=4789/udp`" in finding["Remedy"]
    host.run("firewall-cmd --add-port 4789/udp && shoal doctor && shoal default-endpoint on && rpm --erase shoal")
    assert server_at(host, "/var/run/docker.sock") == "Docker"
    assert files_of_shoal(host) == []


@shoal_only
def test_the_last_release_upgrades_under_load_also_without_the_kernels_wireguard(hosts):
    def docker(host, command, **options):
        return host.run(f"docker --host unix:///run/shoal/shoal.sock {command}", **options)

    manager, worker = hosts.guests
    worker.run("systemctl disable --now firewalld && systemctl restart docker")
    worker.run("echo install wireguard /bin/false >/etc/modprobe.d/lab.conf && rmmod wireguard")
    released = package_last_release(hosts.lab.folder)
    in_parallel(lambda host: host.run(f"dpkg --install {host.upload(released)}"), hosts.guests)
    form_and_deploy(hosts, docker)
    tasks = [task_on(host) for host in hosts.guests]
    assert unit_of(worker, RESOLVER) == unit_of(worker, "wireguard-go shoal-wg") == "shoal.service"

    with Load([lambda: hosts.lab.client.net.ask(worker.address, 8080, timeout=30)]) as load:
        for host in (worker, manager):
            host.run("dpkg --install /var/tmp/shoal_*.deb")
            wait_until(lambda: host.run("shoal doctor"), "the doctor to find nothing")
    assert not load.failures
    assert [task_on(host) for host in hosts.guests] == tasks
    assert unit_of(worker, RESOLVER).endswith(".scope")
    wait_until_equal(lambda: {fetch(worker, "web")["host"] for _ in range(4)}, {"n1", "n2"}, "the VIP's tasks")


@shoal_only
def test_wireguard_go_has_a_scope_that_outlasts_the_daemon(hosts):
    worker = hosts.worker
    worker.run("nsenter --net=/run/shoal/router ip link delete shoal-wg")  # Ends the one that the release started.
    wait_until(lambda: unit_of(worker, "wireguard-go shoal-wg").startswith("shoal-wireguard-"), "a scope of its own")
    wait_until_serving(hosts)
    worker.run("systemctl kill --signal KILL shoal; systemctl stop shoal")
    wait_until_serving(hosts)
    worker.run("systemctl start shoal")
    wait_until(lambda: hosts.manager.run("shoal doctor"), "the doctor to find nothing")
