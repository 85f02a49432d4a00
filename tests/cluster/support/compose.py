"""A Compose project in a folder, and a user who has the docker CLI's plugins."""

import json
import shlex

import pytest

from lab import Client
from lab.process import SYSTEM_PATH

NEEDS_COMPOSE = [pytest.mark.shoal_only, pytest.mark.needs(Client.DOCKER_29), pytest.mark.needs(Client.COMPOSE)]
# Shoal watches a new task for the monitor period before it calls a deploy done.
QUICK = {"update_config": {"monitor": "200ms", "parallelism": 0}}


def install_cli(folder, client=Client.DOCKER_29):
    """Returns the variables under which `docker` is that client, with Compose and Buildx."""
    for link, program in [("bin/docker", client), ("cli-plugins/docker-compose", Client.COMPOSE),
                          ("cli-plugins/docker-buildx", Client.BUILDX)]:
        (folder / link).parent.mkdir(parents=True, exist_ok=True)
        (folder / link).symlink_to(program.path)
    return {"PATH": f"{folder / 'bin'}:{SYSTEM_PATH}", "DOCKER_CONFIG": str(folder)}


class Project:
    """`host` runs the commands. `docker_config` is a folder that the docker CLI already uses."""

    def __init__(self, host, folder, stack="shop", *, client=Client.DOCKER_29, docker_config=None, binary=None):
        self.host, self.folder, self.stack = host, folder, stack
        self.file = folder / "compose.yml"
        self.env = install_cli(docker_config or folder / ".docker", client)
        self._binary = binary or host.daemon.binary

    def write(self, services, **sections):
        """JSON is YAML too."""
        services = {name: service | {"deploy": QUICK | service.get("deploy", {})} for name, service in services.items()}
        self.file.write_text(json.dumps({"services": services, **sections}))
        return self

    def shoal(self, command, env=None, **options):
        return self.host.run(self._binary, *shlex.split(command), env=self.env | (env or {}),
                             **{"timeout": 240, **options})

    def deploy(self, flags="", **options):
        return self.shoal(f"deploy -c {self.file} {flags} {self.stack}", **options)

    def history(self):
        return self.shoal(f"history --json {self.stack}").json
