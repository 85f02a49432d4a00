"""The lab itself: what the other tests take on trust."""

import signal
import subprocess
import sys
from pathlib import Path

import pytest

from lab import WHOAMI, Cluster, Flavour, LabError, wait_until, wait_until_equal
from lab.daemon import ROOT, Daemon

HOLD_A_LAB = f"""
import signal
import time
from lab import Cluster, Flavour
signal.signal(signal.SIGINT, signal.default_int_handler)
with Cluster(1, Flavour.SWARM) as cluster:
    cluster.manager.docker("run --detach {WHOAMI}")
    print(cluster.folder, cluster.manager.pid, flush=True)
    while True:  # Not signal.pause(), which misses a signal that comes just before it, or goes to another thread.
        time.sleep(0.1)
"""


def test_ctrl_c_leaves_nothing_behind():
    with subprocess.Popen([sys.executable, "-B", "-c", HOLD_A_LAB], cwd=ROOT, stdout=subprocess.PIPE) as holder:
        folder, init = holder.stdout.readline().decode().split()
        cgroups = [path for pattern in ("", "*/") for path in Path("/sys/fs/cgroup").glob(pattern + Path(folder).name)]
        holder.send_signal(signal.SIGINT)
    assert cgroups
    assert [path for path in [Path(folder), Path("/proc", init), *cgroups] if path.exists()] == []


def test_a_node_drops_forwarded_traffic_and_has_no_link_to_this_machine(cluster, worker):
    assert "-P FORWARD DROP" in worker.run("iptables --list-rules FORWARD").lines
    links = {link["ifname"]: link.get("master") for link in cluster.switch.run("ip -json link show up").json}
    assert links == {"lo": None, "br0": None, "client": "br0", "n1": "br0", "n2": "br0", "n3": "br0"}


def test_a_node_can_be_cut_off_lose_power_and_come_back():
    with Cluster(1, Flavour.SWARM) as cluster:
        node, client = cluster.manager, cluster.client.net
        node.docker(f"run --detach --restart always --hostname kept --publish 8080:80 {WHOAMI}")
        wait_until(lambda: client.ask(node.address, 8080), "the container to answer")

        cluster.switch.cut_off(node)
        assert not client.accepts(node.address, 8080)
        cluster.switch.reconnect(node)
        with wait_until(lambda: client.connect(node.address, 8080, timeout=0.3), "the node to be back") as connection:
            node.cut_power()
            with pytest.raises(TimeoutError):  # Neither closed nor reset: just silence.
                connection.recv(1)

        node.boot()
        wait_until_equal(lambda: client.ask(node.address, 8080).host, "kept", "the container that answers")


@pytest.mark.parametrize("bug, report", [
    ("int* p = new int; delete p; return *p;", "heap-use-after-free"),
    ("int most = 2147483647; return most + argc;", "AddressSanitizer: ILL"),
])
def test_a_sanitizers_report_counts_as_a_fault(boot, tmp_path, bug, report):
    host, program = boot(0).client, tmp_path / "faulty"
    host.run("g++ -fsanitize=address,undefined -fsanitize-undefined-trap-on-error -x c++ - -o", program,
             stdin=f"int main(int argc, char**) {{ {bug} }}")
    daemon = Daemon(host, program)
    with pytest.raises(LabError, match="exited"):
        daemon.start()
    assert any(report in fault for fault in daemon.faults())
