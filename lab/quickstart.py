"""What scripts/quickstart does once Shoal is built: boot three nodes, deploy a stack, and show it answering."""

import argparse
import functools
import os
import shutil
import signal
import sys
import textwrap
from pathlib import Path
from typing import Any

from lab import images, process
from lab.background import fork_for_later
from lab.cluster import Cluster
from lab.engine import Release
from lab.errors import LabError
from lab.node import Node
from lab.wait import WaitTimeout, in_parallel, wait_until

STACK = "demo"
START_TIMEOUT = 180
HTTP_TIMEOUT = 10


def step(title: str) -> None:
    print(f"\n==> {title}", flush=True)


def show(text: str) -> None:
    print(textwrap.indent(text, "    "), flush=True)


def services(cluster: Cluster) -> list[Any]:
    return list(cluster.manager.api.get("/services", status=True))


def image_of(service: Any) -> str:
    return str(service["Spec"]["TaskTemplate"]["ContainerSpec"]["Image"])


def deploy(cluster: Cluster, stack_file: Path) -> None:
    """Only the CLI can tell which images a stack file names, so deploy it, look, and redo what lacked its image."""
    variables = {name: value for name, value in os.environ.items() if not name.startswith("DOCKER_")}
    stack_deploy = functools.partial(cluster.manager.docker, "stack deploy --resolve-image never --compose-file",
                                     stack_file, STACK, env=variables)
    show(stack_deploy().stdout)

    engine = cluster.manager.engine.api
    lacking = [service for service in services(cluster)
               if engine.request("GET", f"/images/{image_of(service)}/json").status != 200]
    if not lacking:
        return
    for service in lacking:
        cluster.manager.api.delete(f"/services/{service['ID']}")
    for image in sorted({image_of(service) for service in lacking}):
        show(f"Copying image {image} to each node")
        copy_image(cluster, image)
    stack_deploy()


def copy_image(cluster: Cluster, image: str) -> None:
    """Takes it from the engine that `docker` talks to on this machine, unless it is one of the lab's own."""
    if (name := image.removesuffix(":latest")) in images.RECIPES:
        cluster.load_image(name)
        return
    archive = cluster.folder / "copied.tar"
    saved = process.run([shutil.which("docker") or "docker", "save", "--output", str(archive), image], check=False,
                        timeout=600)
    if saved.status != 0:
        raise LabError(f"cannot copy {image} from this machine's Docker Engine: {saved.stderr.strip()}\n"
                       f"The lab reaches no registry, so start that engine and run `docker pull {image}` first.")
    in_parallel(lambda node: node.engine.docker("load --input", archive, timeout=600), cluster.nodes)
    archive.unlink()


def wait_for_tasks(cluster: Cluster) -> None:
    reported: set[str] = set()

    def all_started() -> bool:
        started = True
        for service in services(cluster):
            status = service["ServiceStatus"]
            count = status["RunningTasks"] + status.get("CompletedTasks", 0)
            line = f"{service['Spec']['Name']}: {count} of {status['DesiredTasks']}"
            if line not in reported:
                reported.add(line)
                show(line)
            # A global service wants no tasks until it has been given nodes.
            wanted = max(status["DesiredTasks"], 1 if "Global" in service["Spec"]["Mode"] else 0)
            started = started and count >= wanted
        return started

    try:
        wait_until(all_started, "the tasks", START_TIMEOUT)
    except WaitTimeout:
        table = cluster.manager.docker(f"stack ps --no-trunc {STACK}", check=False).stdout
        raise LabError(f"not every task has started after {START_TIMEOUT} s:\n{table}") from None
    show("\n" + cluster.manager.docker(f"stack ps --filter desired-state=running {STACK}").stdout)


def published_ports(cluster: Cluster) -> list[int]:
    """The TCP ports that every node serves."""
    return sorted(port["PublishedPort"] for service in services(cluster)
                  for port in service["Endpoint"].get("Ports", [])
                  if port["Protocol"] == "tcp" and port["PublishMode"] == "ingress")


def describe_answer(cluster: Cluster, port: int, node: Node) -> str:
    net = cluster.client.net
    wait_until(lambda: net.accepts(node.address, port), f"port {port} of {node} to accept a connection")
    try:
        response = wait_until(lambda: net.get(node.address, port), "an HTTP reply", HTTP_TIMEOUT)
    except WaitTimeout:
        return "accepts connections, but does not answer HTTP"
    return f"HTTP {response.status}  {textwrap.shorten(response.body.decode(errors='replace'), 70)}"


def show_answers(cluster: Cluster) -> None:
    ports = published_ports(cluster)
    if not ports:
        show("The stack publishes no TCP port on every node.")
    for port in ports:
        answers = in_parallel(functools.partial(describe_answer, cluster, port), cluster.nodes)
        for node, answer in zip(cluster.nodes, answers):
            show(f"{node.name}  {node.address}:{port}  {answer}")


def demonstrate(cluster: Cluster, stack_file: Path) -> int:
    """Returns the exit status. A stack that fails is no reason to drop a cluster that the user asked to keep."""
    try:
        step(f"Deploying {stack_file}")
        deploy(cluster, stack_file)
        step("Waiting for its tasks")
        wait_for_tasks(cluster)
        step(f"Asking each node, from a client at {cluster.client.address}")
        show_answers(cluster)
    except LabError as error:
        return report(error)
    return 0


def explain_kept(cluster: Cluster) -> None:
    step("The cluster stays up")
    show("Use it, as root or as a member of the docker group:")
    show(f"    export DOCKER_HOST={cluster.manager.docker_host}")
    for port in published_ports(cluster)[:1]:
        show("Its network is sealed off from this machine's, so reach its ports from the client:")
        show(f"    sudo nsenter --net={cluster.client.net.path} curl -s {cluster.manager.address}:{port}")
    show("Take it down:")
    show(f"    sudo kill {os.getpid()}")


def report(error: Exception) -> int:
    print(f"\nquickstart: {error}", file=sys.stderr, flush=True)
    return 1


def run(binary: Path, stack_file: Path, keep: bool) -> int:
    detach = fork_for_later() if keep else None
    for number in (signal.SIGTERM, signal.SIGHUP):
        signal.signal(number, signal.default_int_handler)

    step("Booting three nodes, each with a Docker Engine and a Shoal daemon")
    with Cluster(3, binary=binary, release=Release.INSTALLED) as cluster:
        cluster.form()
        show(cluster.manager.docker("node ls").stdout)
        status = demonstrate(cluster, stack_file)
        if detach:
            explain_kept(cluster)
            detach(status)
            while True:
                signal.pause()
        step("Taking the cluster down")
    return status


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--binary", type=Path, required=True)
    parser.add_argument("--keep", action="store_true")
    parser.add_argument("stack_file", type=Path)
    options = parser.parse_args()
    try:
        return run(options.binary.absolute(), options.stack_file.absolute(), options.keep)
    except (LabError, OSError) as error:
        return report(error)
    except KeyboardInterrupt:
        return 128 + signal.SIGINT


if __name__ == "__main__":
    sys.exit(main())
