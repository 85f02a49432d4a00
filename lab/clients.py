"""The Docker clients that the lab can run, and where scripts/deps puts them."""

import enum
import os
from pathlib import Path

CONDA_FORGE = Path(os.environ.get("SHOAL_CLIENTS") or "/var/cache/shoal/clients") / "bin"


class Client(enum.Enum):
    DOCKER = Path("/usr/bin/docker")  # 20.10 on Debian 12. Another may come first on the PATH.
    DOCKER_29 = CONDA_FORGE / "docker"
    COMPOSE = CONDA_FORGE / "docker-compose"
    BUILDX = Path("/var/cache/shoal/buildx/usr/libexec/docker/cli-plugins/docker-buildx")
    TOFU = CONDA_FORGE / "tofu"
    TRAEFIK = CONDA_FORGE / "traefik"

    @property
    def path(self) -> Path:
        return self.value


DEFAULT_CLIENT = Client.DOCKER_29 if Client.DOCKER_29.path.exists() else Client.DOCKER
