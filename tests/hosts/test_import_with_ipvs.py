"""A Swarm whose VIPs, routing mesh and IPsec really work moves to Shoal under systemd, and back, in this order."""

import pytest
from guests import (complaints, fetch, form_and_deploy, load_whoami, pid_in, server_at, socket_in, task_on, wait_until,
                    wait_until_equal, wait_until_serving)

from lab import OUTSIDE_NAME, WHOAMI, Load
from lab.packages import build_package
from lab.wait import in_parallel

pytestmark = [pytest.mark.shoal_only, pytest.mark.timeout(3600)]


def in_task(host, command):
    return host.run(f"nsenter --target {pid_in(host, task_on(host))} --net {command}")


def expect_working(hosts):
    wait_until_serving(hosts)
    manager, worker = hosts.guests
    wait_until_equal(lambda: {fetch(worker, "web")["host"] for _ in range(4)}, {"n1", "n2"}, "the VIP's tasks")
    links = manager.api.get(f"/containers/{task_on(manager)}/json")["NetworkSettings"]["Networks"]
    over_encrypted = f"curl --silent --max-time 20 {links['app_back']['IPAddress']}"
    wait_until_equal(lambda: in_task(worker, over_encrypted).json["host"], "n1", "who answers on the encrypted network")
    assert fetch(worker, OUTSIDE_NAME)["client"] == worker.address
    assert worker.docker(f"exec {task_on(worker)} cat /run/secrets/key").stdout == "hush"


def ask_vip_from_a_floating_address(hosts):
    manager = hosts.manager
    front = manager.api.get("/networks/app_front")["Id"]
    (vip,) = [each["Addr"].partition("/")[0] for each in manager.api.get("/services/app_web")["Endpoint"]["VirtualIPs"]
              if each["NetworkID"] == front]
    floating = vip.rpartition(".")[0] + ".200"
    in_holder = f"nsenter --target {pid_in(manager, 'holder')} --net"
    link = manager.run(f"{in_holder} ip -json route get {vip}").json[0]["dev"]
    manager.run(f"{in_holder} ip address replace {floating}/24 dev {link}")
    return manager.run(f"{in_holder} curl --silent --max-time 20 --interface {floating} {vip}").json["host"]


def test_swarm_goes_on_beside_the_package_and_behind_the_default_endpoint(hosts):
    manager = hosts.manager
    load_whoami(hosts)
    form_and_deploy(hosts)
    manager.docker(f"run --detach --restart always --name holder --cap-add NET_ADMIN --network app_front {WHOAMI}")
    deb = build_package("deb")
    in_parallel(lambda host: host.run(f"apt-get install --yes {host.upload(deb)}"), hosts.guests)
    manager.run("shoal default-endpoint on")
    wait_until(lambda: "run `sudo shoal import` here" in manager.docker("info").stderr, "the advice")
    expect_working(hosts)
    assert wait_until(lambda: ask_vip_from_a_floating_address(hosts), "Swarm's VIP to answer a floating address")


def test_the_swarm_moves_and_no_process_restarts(hosts):
    def pids():
        return [pid_in(host, task_on(host)) for host in hosts.guests] + [pid_in(hosts.manager, "holder")]

    before = pids()
    for host in hosts.guests:
        host.run("shoal import")
    assert "No task will restart" in hosts.manager.run("shoal import --check").stdout
    client = hosts.lab.client.net
    with Load(lambda host=host: client.ask(host.address, 8080, timeout=3) for host in hosts.guests) as load:
        output = hosts.manager.run("shoal import --go")
    assert output.lines[-1] == "This cluster runs on Shoal." and "Warning" not in output.stdout
    times = [failure.began for failure in load.failures] or [0]
    print(f"{len(load.failures)} of {load.total} requests failed, over {max(times) - min(times):.1f} s")
    assert pids() == before

    hosts.worker.run("shoal default-endpoint on")
    expect_working(hosts)
    assert wait_until(lambda: ask_vip_from_a_floating_address(hosts), "Shoal's VIP to answer a floating address")
    for host in hosts.guests:
        wait_until_equal(lambda: server_at(host, socket_in(host, task_on(host))), "Shoal", "the task's socket")
        assert "8080" not in host.run("iptables-save").stdout
        assert not host.run("find /etc/docker /run/systemd/system -name 'daemon.json*' -o -name 'shoal-import*'").lines
        assert complaints(host) == []
    wait_until(lambda: hosts.manager.run("shoal doctor"), "the doctor to find nothing")


def test_what_was_adopted_comes_back_after_a_restart_of_the_engine(hosts):
    hosts.manager.run("systemctl restart docker")
    expect_working(hosts)
    assert wait_until(lambda: ask_vip_from_a_floating_address(hosts), "the plain container to be back")


def test_the_undo_brings_a_working_swarm_back(hosts):
    output = hosts.manager.run("shoal import --undo")
    assert output.lines[-1] == "This cluster runs on Swarm." and "Warning" not in output.stdout
    expect_working(hosts)
    assert wait_until(lambda: ask_vip_from_a_floating_address(hosts), "the plain container to be back")
    in_parallel(lambda host: host.run("dpkg --purge shoal"), hosts.guests)
    expect_working(hosts)
    assert not any("shoal" in host.run("nft list ruleset; ip link").stdout for host in hosts.guests)
