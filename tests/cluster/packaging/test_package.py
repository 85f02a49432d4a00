"""The packages, as scripts/package makes them. The .deb is installed in a clean Debian that cannot see the checkout."""

import re
import shutil
import socket
import zipfile
from pathlib import Path

import pytest

from lab import WHOAMI, process, wait_until
from lab.daemon import ROOT
from lab.wine import PROGRAM

CLEAN_ROOT = Path("/var/cache/shoal/clean-root")
PACKAGES = ROOT / "build" / "packages"
BUILD_TIMEOUT = 3000

# The group keeps two workers from building in one folder at once.
pytestmark = [pytest.mark.shoal_only, pytest.mark.timeout(BUILD_TIMEOUT + 300), pytest.mark.xdist_group("builds")]

STACK = f'{{version: "3.8", services: {{web: {{image: "{WHOAMI}", ports: ["8080:80"]}}}}}}'


def package(kind):
    process.run([str(ROOT / "scripts" / "package"), kind], timeout=BUILD_TIMEOUT)
    return max(PACKAGES.glob(f"*.{kind}"), key=lambda path: path.stat().st_mtime)


class CleanRoot:
    """A throwaway copy of the clean Debian, on a node whose /run, and so whose engine, it shares."""

    def __init__(self, node):
        self.node = node
        self.folder = node.folder / "root"
        node.run("mkdir root upper work")
        node.run(f"mount -t overlay overlay -o lowerdir={CLEAN_ROOT},upperdir=upper,workdir=work root")
        for shared in ("run", "proc", "sys", "dev"):
            node.run(f"mount --rbind /{shared} root/{shared}")
        self.path("/usr/sbin/policy-rc.d").write_text("#!/bin/sh\nexit 101\n")
        self.path("/usr/sbin/policy-rc.d").chmod(0o755)

    def path(self, inside):
        return self.node.path(f"{self.folder}{inside}")

    def run(self, command, *arguments, **options):
        return self.node.run(f"chroot {self.folder} {command}", *arguments, **options)

    def spawn(self, command, **options):
        return self.node.spawn(f"chroot {self.folder} {command}", **options)


def check_unit_starts_before_the_engine(root):
    unit = root.path("/usr/lib/systemd/system/shoal.service").read_text()
    assert root.run("systemd-analyze verify --man=no shoal.service").stderr == ""
    assert root.run("systemctl is-enabled shoal").stdout == "enabled"
    assert "Before=docker.service" in unit and "Type=notify" in unit
    assert root.path("/etc/systemd/system/docker.service.wants/shoal.service").is_symlink()

    with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as systemd:
        systemd.bind(str(root.node.folder / "run" / "notify"))
        systemd.settimeout(30)
        daemon = root.spawn(re.search(r"ExecStart=(.*) \$", unit)[1], log="shoal", env={"NOTIFY_SOCKET": "/run/notify"})
        assert systemd.recv(100) == b"READY=1"
    assert root.path("/run/docker/plugins/shoal.sock").is_socket()
    return daemon


def check_help(root):
    def complete(line):
        script = (f". /usr/share/bash-completion/completions/shoal; read -ra COMP_WORDS <<<'{line}'; "
                  f"COMP_CWORD={line.count(' ')}; _shoal; echo ${{COMPREPLY[@]}}")
        return root.run("bash -c", script).stdout.split()

    assert complete("shoal d") == ["daemon", "default-endpoint", "doctor"]
    assert complete("shoal daemon --log-format ") == ["text", "json"]
    assert complete("shoal default-endpoint ") == ["on", "off"]
    manual = root.path("/usr/share/man/man8/shoal.8").read_text().replace("\\-", "-")
    for command in complete("shoal "):
        flags = complete(f"shoal {command} --")
        assert "--help" in flags
        assert [word for word in [command, *flags] if word not in manual] == ["--help"]


def start_ssh(root):
    root.run("sh -c", "mkdir -p /run/sshd /root/.ssh && cd /root/.ssh && ssh-keygen -qN '' -f id_rsa && "
                      "cp id_rsa.pub authorized_keys && echo StrictHostKeyChecking=no >config")
    root.spawn("/usr/sbin/sshd -D -e", log="sshd")
    wait_until(lambda: root.run("ssh 127.0.0.1 true"), "sshd to answer")


@pytest.mark.skipif(not CLEAN_ROOT.exists(), reason="there is no clean Debian; run `sudo scripts/deps test`")
def test_the_deb_installs_in_a_clean_debian_and_deploys_a_stack_over_ssh(boot):
    deb = package("deb")
    assert "docker.io | docker-ce" in process.run(["dpkg-deb", "--field", str(deb), "Depends"]).stdout
    cluster = boot(0)
    node = cluster.add_node()
    node.power_on()
    root = CleanRoot(node)
    shutil.copy(deb, root.path("/var/cache/apt/archives"))
    root.run(f"apt-get install --yes --no-install-recommends /var/cache/apt/archives/{deb.name}", timeout=600)
    check_help(root)
    daemon = check_unit_starts_before_the_engine(root)
    node.engine.start()
    cluster.load_image(WHOAMI)

    start_ssh(root)
    docker = "docker --host ssh://127.0.0.1"
    assert "Shoal" not in root.run(f"{docker} version").stdout
    root.run("shoal default-endpoint on")
    root.run(f"{docker} swarm init")
    root.run(f"{docker} stack deploy --compose-file - app", stdin=STACK)
    wait_until(lambda: cluster.client.net.ask(node.address, 8080), "the stack to answer")
    assert node.engine.api.get("/info")["Swarm"]["LocalNodeState"] == "inactive"
    root.run("shoal default-endpoint off")
    assert "Shoal" not in root.run(f"{docker} version").stdout

    root.run("shoal default-endpoint on")
    assert daemon.stop() == 0
    root.run("apt-get purge --yes shoal")
    assert root.run("find /etc /usr -name *shoal*").lines == []
    assert "DOCKER_HOST" not in root.path("/etc/environment").read_text()


def test_cmake_installs_a_program_that_runs(tmp_path):
    package("deb")
    process.run(["cmake", "--install", str(ROOT / "build" / "release"), "--prefix", str(tmp_path)])
    assert process.run([str(tmp_path / "bin" / "shoal"), "--version"]).stdout.startswith("shoal ")
    assert (tmp_path / "lib/systemd/system/shoal.service").exists()


@pytest.mark.skipif(not PROGRAM.exists(), reason="shoal.exe is not built; see docs/windows.md")
def test_the_zip_holds_all_that_the_program_needs(boot):
    cluster = boot(0)
    node = cluster.add_node()
    daemon = node.use_wine()
    with zipfile.ZipFile(package("zip")) as archive:
        archive.extractall(node.folder / "unpacked")
    (daemon.binary,) = node.folder.glob("unpacked/*/shoal.exe")
    node.boot()
    assert "Shoal" in node.docker("version").stdout
