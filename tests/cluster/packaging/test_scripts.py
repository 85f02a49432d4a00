"""The scripts that a newcomer runs."""

import os
import re
import signal
import tempfile
from pathlib import Path

import pytest

from lab import WHOAMI, Api, process, wait_until
from lab.cluster import LABS

SCRIPTS = Path(__file__).resolve().parents[3] / "scripts"
BUILD_TIMEOUT = 3000  # The quick start makes the release build, perhaps from nothing.

# The group keeps two workers from building in one folder at once.
pytestmark = [pytest.mark.shoal_only, pytest.mark.timeout(BUILD_TIMEOUT + 60), pytest.mark.xdist_group("builds")]


def quickstart(*arguments, own_engine, check=True, labs=LABS):
    """Runs it as if `own_engine` were this machine's Docker Engine."""
    env = os.environ | {"DOCKER_HOST": f"unix://{own_engine.api.socket_path}", "SHOAL_LABS": str(labs)}
    return process.run([str(SCRIPTS / "quickstart"), *map(str, arguments)], env=env, check=check, timeout=BUILD_TIMEOUT)


def nodes_that_answered(output, port):
    return re.findall(rf'(n\d) +[\d.]+:{port} +HTTP 200 .*"client": "192.0.2.200"', output)


def write_stack(folder, image):
    path = folder / "stack.yml"
    path.write_text(f'{{version: "3.8", services: {{app: {{image: "{image}", ports: ["9000:80"]}}}}}}')
    return path


def test_the_quick_start_shows_the_example_through_each_node_and_cleans_up(manager):
    with tempfile.TemporaryDirectory(dir=LABS) as folder:  # Other tests' labs come and go in LABS itself.
        labs = Path(folder)
        made_at = labs.stat().st_mtime_ns
        output = quickstart(own_engine=manager.engine, labs=labs).stdout
        assert nodes_that_answered(output, 8080) == ["n1", "n2", "n3"]
        assert labs.stat().st_mtime_ns > made_at, "the lab was made elsewhere"
        assert list(labs.iterdir()) == []


def test_the_quick_start_copies_a_users_image_and_keeps_the_cluster_on_request(manager, tmp_path):
    manager.engine.docker(f"tag {WHOAMI} mine:1")
    output = quickstart("--keep", write_stack(tmp_path, "mine:1"), own_engine=manager.engine, check=False).stdout
    keeper = int(re.search(r"sudo kill (\d+)", output)[1])
    socket_path = Path(re.search(r"DOCKER_HOST=unix://(\S+)", output)[1])
    try:
        assert nodes_that_answered(output, 9000) == ["n1", "n2", "n3"]
        assert [service["Spec"]["Name"] for service in Api(socket_path).get("/services")] == ["demo_app"]
    finally:
        os.kill(keeper, signal.SIGTERM)
    folder = LABS / socket_path.relative_to(LABS).parts[0]
    wait_until(lambda: not folder.exists(), "the kept cluster to go")


def test_the_quick_start_says_how_to_get_a_missing_image(manager, tmp_path):
    result = quickstart(write_stack(tmp_path, "absent:1"), own_engine=manager.engine, check=False)
    assert "docker pull absent:1" in result.error


def test_the_quick_start_refuses_a_missing_file_before_it_builds(manager):
    result = quickstart("nothing.yml", own_engine=manager.engine, check=False)
    assert "nothing.yml" in result.error
    assert result.stdout == ""


def test_deps_leaves_an_installed_engine_alone_and_forbids_service_starts(boot):
    """Runs on a host whose /usr/sbin is a throwaway, with a package manager that has nothing and only takes notes."""
    host = boot(0).client
    fakes = {
        "dpkg-query": "exit 1",
        "systemctl": "echo systemctl $*",
        "apt-get": "/usr/sbin/policy-rc.d; echo policy=$? apt-get $*",
    }
    for folder in ("fakes", "upper", "work"):
        (host.folder / folder).mkdir()
    for name, script in fakes.items():
        (host.folder / "fakes" / name).write_text(f"#!/bin/sh\n{script}\n")
        (host.folder / "fakes" / name).chmod(0o755)
    host.run("mount -t overlay overlay -o lowerdir=/usr/sbin,upperdir=upper,workdir=work /usr/sbin")
    host.run("rm -f /usr/sbin/policy-rc.d")

    output = host.run(SCRIPTS / "deps", env={"PATH": f"{host.folder}/fakes:{process.SYSTEM_PATH}"})
    (install,) = [line.split() for line in output.lines if "apt-get install" in line]
    assert install[0] == "policy=101"
    assert "cmake" in install and not {"docker.io", "containerd"} & set(install)
    assert not host.path("/usr/sbin/policy-rc.d").exists()
