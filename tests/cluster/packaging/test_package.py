"""The packages, as scripts/package makes them. The .deb is installed in a clean Debian that cannot see the checkout."""

import re
import shutil
import socket
import tarfile
import zipfile
from pathlib import Path

import pytest

from lab import WHOAMI, process, wait_until
from lab.daemon import ROOT
from lab.packages import BUILD_TIMEOUT, build_package
from lab.wine import PROGRAM

CLEAN_ROOTS = {suite: Path(f"/var/cache/shoal/clean-{suite}") for suite in ("bookworm", "trixie")}
# These have had the same names on every distribution for years.
STABLE_LIBRARIES = {"ld-linux-x86-64.so.2", "libc.so.6", "libcrypto.so.3", "libgcc_s.so.1", "libm.so.6",
                    "libnetfilter_conntrack.so.3", "libnftables.so.1", "libnl-3.so.200", "libsqlite3.so.0",
                    "libssl.so.3", "libelf.so.1", "libz.so.1"}
NOTICES = ["NOTICE", "LICENSE-APACHE", "LICENSE-MIT", "licenses/cli11.txt", "licenses/fmt.txt", "licenses/spdlog.txt"]

# The group keeps two workers from building in one folder at once.
pytestmark = [pytest.mark.shoal_only, pytest.mark.timeout(BUILD_TIMEOUT + 300), pytest.mark.xdist_group("builds")]

STACK = f'{{version: "3.8", services: {{web: {{image: "{WHOAMI}", ports: ["8080:80"]}}}}}}'


class CleanRoot:
    """A throwaway copy of the clean Debian, on a node whose /run, and so whose engine, it shares."""

    def __init__(self, node, suite):
        self.node = node
        self.folder = node.folder / "root"
        node.run("mkdir root upper work")
        node.run(f"mount -t overlay overlay -o lowerdir={CLEAN_ROOTS[suite]},upperdir=upper,workdir=work root")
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

    assert complete("shoal d") == ["daemon", "default-endpoint", "doctor", "deploy", "drain"]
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


@pytest.mark.parametrize("suite", CLEAN_ROOTS)
def test_the_deb_installs_in_a_clean_debian_and_deploys_a_stack_over_ssh(boot, suite):
    if not CLEAN_ROOTS[suite].exists():
        pytest.skip("there is no clean Debian; run `sudo scripts/deps test`")
    deb = build_package("deb")
    assert "docker.io | docker-ce" in process.run(["dpkg-deb", "--field", str(deb), "Depends"]).stdout
    cluster = boot(0)
    node = cluster.add_node()
    node.power_on()
    root = CleanRoot(node, suite)
    shutil.copy(deb, root.path("/var/cache/apt/archives"))
    cli = "docker-cli" if suite == "trixie" else ""  # Debian 13 only recommends it.
    root.run(f"apt-get install --yes --no-install-recommends /var/cache/apt/archives/{deb.name} {cli}", timeout=600)
    check_help(root)
    daemon = check_unit_starts_before_the_engine(root)
    node.engine.start()
    cluster.load_image(WHOAMI)

    start_ssh(root)
    docker = "docker --host ssh://127.0.0.1"
    assert "Shoal" not in root.run(f"{docker} version").stdout
    assert "systemd is not running" in root.run("shoal default-endpoint on").stdout
    root.run(f"{docker} swarm init")
    root.run(f"{docker} stack deploy --compose-file - app", stdin=STACK)
    wait_until(lambda: cluster.client.net.ask(node.address, 8080), "the stack to answer")
    assert node.engine.api.get("/info")["Swarm"]["LocalNodeState"] == "inactive"
    root.run("shoal default-endpoint off")
    assert "Shoal" not in root.run(f"{docker} version").stdout

    root.run("shoal default-endpoint on")
    assert daemon.stop() == 0
    assert not root.path("/run/docker/plugins/shoal.sock").exists()
    root.run("apt-get remove --yes shoal")
    assert "DOCKER_HOST" not in root.path("/etc/environment").read_text()
    assert cluster.client.net.ask(node.address, 8080)

    root.run("apt-get purge --yes shoal")
    assert root.run("find /etc /usr /var/lib -name *shoal*").lines == []
    assert node.engine.containers() == []
    wait_until(lambda: "shoal" not in node.run("sh -c 'nft list ruleset; ps -e'").stdout, "the rest to go")


def test_the_tarball_has_a_portable_program_and_its_notices(tmp_path):
    with tarfile.open(build_package("tar")) as archive:
        archive.extractall(tmp_path)
    (top,) = tmp_path.iterdir()
    headers = process.run(["objdump", "--private-headers", str(top / "bin" / "shoal")]).stdout
    assert set(re.findall(r"NEEDED +(\S+)", headers)) <= STABLE_LIBRARIES
    assert max(map(int, re.findall(r"GLIBC_2\.(\d+)", headers))) == 34
    assert set(re.findall(r"(?:OPENSSL|LIBNFTABLES)_\S+|R(?:UN)?PATH", headers)) == {"OPENSSL_3.0.0"}
    assert process.run([str(top / "bin" / "shoal"), "--version"]).stdout.startswith("shoal ")
    assert [name for name in NOTICES if not (top / "share/doc/shoal" / name).stat().st_size] == []


def test_the_rpm_asks_for_an_engine_and_owns_no_directory_of_the_system():
    def query(flag):
        return process.run(["rpm", "--query", "--package", flag, str(rpm)]).lines

    rpm = build_package("rpm")
    assert {"(docker-ce or moby-engine)", "libc.so.6(GLIBC_2.34)(64bit)"} <= set(query("--requires"))
    assert "/usr/bin/shoal" in query("--list")
    assert [path for path in query("--list") if "shoal" not in path] == ["/usr/lib/systemd/system/docker.service.d"]


def test_cmake_installs_a_program_that_runs(tmp_path):
    build_package("tar")
    process.run(["cmake", "--install", str(ROOT / "build" / "release"), "--prefix", str(tmp_path)])
    assert process.run([str(tmp_path / "bin" / "shoal"), "--version"]).stdout.startswith("shoal ")
    assert (tmp_path / "lib/systemd/system/shoal.service").exists()


@pytest.mark.skipif(not PROGRAM.exists(), reason="shoal.exe is not built; see docs/windows.md")
def test_the_zip_holds_all_that_the_program_needs(boot):
    cluster = boot(0)
    node = cluster.add_node()
    daemon = node.use_wine()
    with zipfile.ZipFile(build_package("zip")) as archive:
        archive.extractall(node.folder / "unpacked")
    (daemon.binary,) = node.folder.glob("unpacked/*/shoal.exe")
    node.boot()
    assert "Shoal" in node.docker("version").stdout
