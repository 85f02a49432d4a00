"""A node falls back on its own Docker login when the registry refuses the service's."""

import base64
import json

import pytest

from lab import WHOAMI, wait_until
from lab.process import SYSTEM_PATH
from lab.switch import REGISTRY_PASSWORD, REGISTRY_USER

pytestmark = pytest.mark.shoal_only


def write_docker_config(folder, **config):
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    return {"DOCKER_CONFIG": str(folder)}


def test_a_node_uses_its_own_login_or_credential_helper_when_the_stored_one_has_expired(boot, tmp_path):
    cluster = boot(3)
    manager, with_login, with_helper = cluster.nodes
    registry = cluster.switch.serve_private_registry()

    def login(password):
        return {registry: {"auth": base64.b64encode(f"{REGISTRY_USER}:{password}".encode()).decode()}}

    helper = tmp_path / "docker-credential-lab"
    helper.write_text(f"""#!/bin/sh
        [ "$1 $(cat)" = "get {registry}" ] && echo '{{"Username": "{REGISTRY_USER}", "Secret": "{REGISTRY_PASSWORD}"}}'
        """)
    helper.chmod(0o755)
    write_docker_config(with_helper.folder / ".docker", credHelpers={registry: "lab"})
    with_helper.daemon.stop()
    with_helper.daemon.start(env={"PATH": f"{SYSTEM_PATH}:{tmp_path}"})
    cluster.form()

    image = f"{registry}/private"
    manager.docker(f"tag {WHOAMI} {image}")
    manager.docker(f"push {image}", env=write_docker_config(tmp_path / "valid", auths=login(REGISTRY_PASSWORD)))
    manager.docker(f"service create --detach --name web --mode global --constraint node.role==worker "
                   f"--restart-delay 200ms --with-registry-auth {image}",
                   env=write_docker_config(tmp_path / "expired", auths=login("expired")))
    web = cluster.service("web")
    assert web.wait_task().node is with_helper
    wait_until(lambda: "refused" in web.errors(), "the node without a login to be refused")
    write_docker_config(with_login.folder / ".docker", auths=login(REGISTRY_PASSWORD))
    web.wait_running(2)
    assert not any(REGISTRY_PASSWORD in node.daemon.log.read_text() for node in cluster.nodes)
