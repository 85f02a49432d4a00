"""OpenTofu with the Docker provider, on a node of the lab."""

import tempfile
from pathlib import Path
from typing import Any

from lab.clients import CONDA_FORGE, Client
from lab.errors import LabError
from lab.node import Node
from lab.process import Process, Result

PROVIDERS = ("3.0.2", "4.2.0")
REPLACE_SOCKET = "unix:///run/shoal/replace.sock"
APPLY = "apply -auto-approve -no-color -parallelism=30"


def preamble(host: str) -> str:
    return f"""
terraform {{
  required_providers {{
    docker = {{ source = "kreuzwerker/docker" }}
  }}
}}
provider "docker" {{ host = "{host}" }}
"""


class Terraform:
    """One working folder, with its own state."""

    def __init__(self, node: Node, provider: str) -> None:
        self.node = node
        self.folder = Path(tempfile.mkdtemp(prefix="terraform-", dir=node.folder))
        # conda-forge files the provider under another address than the one by which people know it.
        built = Path(f"{CONDA_FORGE.parent}-provider-{provider}/plugins/registry.terraform.io/hashicorp/docker")
        mirror = self.folder / "mirror/registry.opentofu.org/kreuzwerker/docker" / provider
        mirror.mkdir(parents=True)
        for platform in (built / provider).iterdir():
            (mirror / platform.name).symlink_to(platform)

    def write(self, text: str) -> None:
        (self.folder / "main.tf").write_text(text)
        if not (self.folder / ".terraform").exists():
            self.run("init -no-color -plugin-dir mirror")

    def run(self, command: str, **options: Any) -> Result:
        return self.node.run(f"{Client.TOFU.path} -chdir={self.folder} {command}", timeout=400, **options)

    def apply(self, text: str, **options: Any) -> Result:
        self.write(text)
        return self.run(APPLY, **options)

    def start_apply(self, text: str) -> Process:
        self.write(text)
        return self.node.spawn(f"{Client.TOFU.path} -chdir={self.folder} {APPLY}", log=self.folder.name)

    def assert_no_changes(self) -> None:
        plan = self.run("plan -no-color -detailed-exitcode -parallelism=30", check=False)
        if plan.status != 0:
            raise LabError(f"the plan is not empty:\n{plan.stdout}{plan.stderr}")

    def destroy(self) -> None:
        self.run(APPLY + " -destroy")
