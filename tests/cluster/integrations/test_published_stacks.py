"""Stack files that other people wrote read back the same from real Swarm mode, from Shoal, and after `shoal deploy`.

The files belong to their authors, so they lie beside the repository. The nodes are drained: nothing in them is run.
"""

import contextlib
import re
from pathlib import Path

import pytest
from support.comparison import ABSENT, Names, differences
from support.compose import NEEDS_COMPOSE, install_cli

from lab import Client, Cluster, Flavour, WaitTimeout, wait_until
from lab.wait import in_parallel

STACKS = Path(__file__).resolve().parents[3] / "../shared/stacks"
MOST_ATTEMPTS = 60

pytestmark = [*NEEDS_COMPOSE, pytest.mark.timeout(900)]

# Skipping the module, rather than its test, is allowed under CI=true too.
if not STACKS.is_dir():
    pytest.skip(f"{STACKS} does not exist", allow_module_level=True)


def variables_for(file):
    """Variables that have no default get a value that fits anywhere."""
    text = file.read_text(errors="replace")
    return {name: name.lower() for name in re.findall(r"(?<!\$)\$\{?([A-Z_]+)(?![A-Z_]|:?-)", text)}


def deploy(node, file):
    return node.docker("stack deploy --detach --resolve-image never --compose-file", file, "stack",
                       env=variables_for(file), client=Client.DOCKER_29, check=False)


def is_honoured_only_by_shoal_deploy(difference):
    """One of Shoal's labels, or a Windows pipe, which the stock CLI on Linux takes for a relative path."""
    is_label = difference.swarm == ABSENT and ".Labels.shoal." in difference.path
    return is_label or difference.shoal == "npipe" or str(difference.shoal).startswith("\\\\.\\pipe\\")


def check_shoal_deploy(file, node):
    """The stock CLI has deployed the file. Returns what `shoal deploy` makes differently of it."""
    stock = read_back(node)
    node.docker("stack rm stack")
    wait_until(lambda: not node.api.get("/networks", filters={"label": ["com.docker.stack.namespace"]}), "no network")
    result = node.shoal("deploy --detach --no-build --resolve-image never -c", file, "stack", check=False,
                        env=variables_for(file) | install_cli(file.parent / ".docker"))
    if result.status != 0:
        return [f"shoal deploy: {result.stderr}"]
    return [f"shoal deploy: {found}" for found in differences(stock, read_back(node))
            if not is_honoured_only_by_shoal_deploy(found)]


def supply_what_is_missing(error, folder, nodes):
    """Makes the file or the external object that an error asks for. False if it is about something else."""
    if missing := re.search(r"open (\S+): no such file", error):
        path = (folder / missing[1]).resolve()
        if not path.is_relative_to(folder):
            return False
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text("NAME=value\n")
    elif missing := re.search(r'network "(\S+)" is declared as external, but could not be found', error):
        for node in nodes:
            node.api.post("/networks/create", {"Name": missing[1], "Driver": "overlay"})
    elif missing := re.search(r"(secret|config) not found: (\S+)", error):
        for node in nodes:
            node.api.post(f"/{missing[1]}s/create", {"Name": missing[2], "Data": "eA=="})
    else:
        return False
    return True


def objects(node):
    """By kind. Removing them in this order always works."""
    listed = {kind: node.api.get(f"/{kind}") for kind in ("services", "secrets", "configs")}
    networks = node.api.get("/networks", filters={"scope": ["swarm"]})
    return {**listed, "networks": [network for network in networks if not network["Ingress"]]}


def name_of(item):
    return item.get("Name") or item["Spec"]["Name"]


def read_back(node):
    """What the user asked for. Addresses and dynamic ports follow the CLI's order of creation, which is random."""
    names, found = Names(), objects(node)
    names.learn(node.api.get("/networks/ingress")["Id"], "ingress")
    for item in sum(found.values(), []):
        names.learn(item.get("ID") or item["Id"], name_of(item))
    for network in found["networks"]:
        network["IPAM"]["Config"] = len(network["IPAM"]["Config"])
    for service in found["services"]:
        for port in service["Endpoint"].get("Ports", []):
            port["PublishedPort"] = min(port.get("PublishedPort", 0), 30000)
        for vip in service["Endpoint"].get("VirtualIPs", []):
            if "Addr" in vip:
                vip["Addr"] = "<address>"
        service["Endpoint"].get("VirtualIPs", []).sort(key=lambda vip: names.normalised(vip["NetworkID"]))
    return names.normalised({kind: {name_of(item): item for item in items} for kind, items in found.items()})


def remove(node, kinds):
    for kind, items in objects(node).items():
        for item in items if kind in kinds else []:
            path = f"/{kind}/{item.get('ID') or item['Id']}"
            wait_until(lambda: node.api.request("DELETE", path).status < 300, f"{path} to be removed")


def remove_everything(*nodes):
    in_parallel(lambda node: remove(node, ["services", "secrets", "configs", "networks"]), nodes)


def check_stack(file, swarm, shoal):
    """Returns what is wrong with Shoal's handling of the file, or None if Swarm does not accept it either."""
    for _ in range(MOST_ATTEMPTS):
        result = deploy(swarm, file)
        if result.status == 0:
            break
        remove(swarm, ["services"])
        if not supply_what_is_missing(result.stderr, file.parent, [swarm, shoal]):
            print(f"Swarm refuses {file.parent.name}: {result.stderr}")
            return None
    result = deploy(shoal, file)
    if result.status != 0:
        return [result.stderr]
    shoals = read_back(shoal)

    def surprises():
        return [str(found) for found in differences(read_back(swarm), shoals) if not found.intention]

    with contextlib.suppress(WaitTimeout):  # Swarm allocates addresses and ports after it has answered.
        wait_until(lambda: not surprises(), "Swarm to agree", timeout=15)
    return surprises() + check_shoal_deploy(file, shoal)


def test_every_stack_that_swarm_accepts_reads_back_the_same(node, tmp_path):
    with Cluster(1, Flavour.SWARM) as reference:
        nodes = [reference.manager, node]
        in_parallel(lambda each: each.docker(f"swarm init --availability drain --advertise-addr {each.address}"), nodes)
        node.shoal("settings set privileged=true")
        faults = {}
        for source in sorted(STACKS.glob("*.yml")):
            file = tmp_path / source.stem / "stack.yml"
            file.parent.mkdir()
            file.write_bytes(source.read_bytes())
            faults[source.stem] = check_stack(file, *nodes)
            remove_everything(*nodes)

    assert any(found is not None for found in faults.values()), "Swarm accepted no stack at all"
    report = [f"{name}: {fault}" for name, found in faults.items() for fault in found or []]
    assert not report, "\n".join(report)
