"""The same requests, valid and invalid, go to Shoal and to real Swarm mode. Status and JSON must agree.

An error agrees if Shoal's message starts with Swarm's, since Shoal adds a remedy.
"""

import base64
import copy
from dataclasses import dataclass
from typing import Any

import pytest
from support.comparison import Difference, Names, differences, documented_differences

from lab import WHOAMI, Cluster, Flavour, Release, wait_until, wait_until_equal
from lab.wait import in_parallel

pytestmark = pytest.mark.shoal_only

SECOND = 10 ** 9
WORDING = "Error text"  # Another message.
STATUS = "Error status"  # Another status in place of 500, with any message.
NETWORK_NAMES = "Network name filter"


@dataclass(frozen=True)
class Reply:
    request: str
    status: int
    content_type: str
    json: Any
    differs: str | None


class Session:
    """Sends requests to one node, and keeps the replies in a form that can be compared."""

    def __init__(self, node):
        self.node, self.api, self.names, self.replies = node, node.api, Names(), []

    def ask(self, method, path, body=None, *, differs=None, part=None, **query):
        """`differs` names an intended difference in the reply as a whole. `part` picks what to compare."""
        response = self.api.request(method, f"/v1.41{path}", body, **query)
        if response.status == 201:
            self.names.learn(response.json.get("ID") or response.json["Id"], body.get("Name"))
        shown = self.names.normalised(part(response.json) if part and response.status == 200 else response.json)
        if isinstance(shown, list):
            shown.sort(key=lambda item: str(item.get("ID") or item.get("Id")) if isinstance(item, dict) else item)
        request = self.names.normalised(f"{method} {path} {query or ''} {str(body or '')[-200:]}")
        self.replies.append(Reply(request, response.status, response.headers["Content-Type"], shown, differs))
        return response.json

    def get(self, path, **options):
        return self.ask("GET", path, **options)

    def post(self, path, body=None, **options):
        return self.ask("POST", path, body, **options)

    def delete(self, path, **options):
        return self.ask("DELETE", path, **options)

    def filter(self, path, differs=None, **filters):
        """Compares only which objects pass. An underscore in a key stands for a hyphen."""
        self.get(path, filters={key.replace("_", "-"): [value] for key, value in filters.items()}, differs=differs,
                 part=lambda listed: [item.get("Name") or item["ID"] for item in listed])

    def update(self, path, edit, **options):
        """Posts the object's own spec with `edit` laid over it, at its current version."""
        def post():
            current = self.api.get(path)
            return self.post(f"{path}/update", merged(current["Spec"], edit),
                             **{"version": current["Version"]["Index"], **options})

        # Swarm's own background writes raise versions, and one may come between the read and the post.
        while "out of sequence" in str(post()) and self.node.flavour is Flavour.SWARM and "version" not in options:
            self.replies.pop()

    def wait_for_swarm(self, probe, what):
        """Swarm allocates after it has answered a create. Shoal does so before, and must not need this wait."""
        if self.node.flavour is Flavour.SWARM:
            wait_until(probe, what)

    def wait_for_tasks(self, service, states):
        def current():
            return sorted(task["Status"]["State"] for task in self.api.get("/tasks", filters={"service": [service]}))
        wait_until_equal(current, states, f"the tasks of {service}")


def merged(base, edit):
    if not (isinstance(base, dict) and isinstance(edit, dict)):
        return copy.deepcopy(edit)
    return {**base, **{key: merged(base.get(key), value) for key, value in edit.items()}}


def service(name, container=None, task=None, **spec):
    """A spec that runs nothing, unless it is given another mode."""
    template = {"ContainerSpec": {"Image": WHOAMI, **(container or {})}, **(task or {})}
    return {"Name": name, "TaskTemplate": template, "Mode": {"Replicated": {"Replicas": 0}}, **spec}


def data(text):
    return base64.b64encode(text.encode()).decode()


def outside_a_swarm(session):
    for path in ("/swarm", "/swarm/unlockkey", "/nodes", "/services", "/tasks/x", "/secrets", "/configs"):
        session.get(path)
    session.get("/info", part=lambda info: info["Swarm"])
    session.post("/services/create", service("web"))
    session.post("/networks/create", {"Name": "back", "Driver": "overlay"})
    session.post("/swarm/leave")
    session.post("/swarm/unlock", {"UnlockKey": "SWMKEY-1-x"})
    session.post("/swarm/join", {"ListenAddr": "0.0.0.0:2377", "JoinToken": f"SWMTKN-1-{'0' * 50}-{'0' * 25}"})


def the_swarm(session):
    init = {"ListenAddr": "0.0.0.0:2377", "AdvertiseAddr": session.node.address}
    session.names.learn(session.post("/swarm/init", init), "node")
    wait_until(lambda: session.api.get("/nodes/n1")["Status"]["State"] == "ready", "the node to be ready")
    session.names.learn(wait_until(lambda: session.api.get("/networks/ingress"), "ingress")["Id"], "ingress")
    session.post("/swarm/init", init)
    session.post("/swarm/leave")
    session.get("/swarm")
    session.get("/info", part=lambda info: info["Swarm"])
    session.get("/swarm/unlockkey")
    session.post("/swarm/unlock", {"UnlockKey": "SWMKEY-1-x"})
    session.update("/swarm", {"Labels": {"a": "b"}, "Orchestration": {"TaskHistoryRetentionLimit": 2},
                              "Raft": {"SnapshotInterval": 5000}}, rotateWorkerToken="True")
    session.update("/swarm", {"Name": "other"})
    session.update("/swarm", {}, version=1)
    session.update("/swarm", {}, version="x", differs=WORDING)
    session.update("/swarm", {}, rotateWorkerToken="perhaps")
    session.get("/swarm")


def nodes(session):
    session.filter("/nodes", membership="accepted")
    session.update("/nodes/n1", {"Labels": {"zone": "a"}})
    session.get("/nodes")
    session.get("/nodes/N-")
    for filters in [{"name": "n"}, {"role": "worker"}, {"role": "manager"}, {"label": "zone"},
                    {"node.label": "zone=a"}, {"role": "boss", "differs": STATUS}, {"colour": "red"}]:
        session.filter("/nodes", **filters)
    session.update("/nodes/n1", {"Role": "worker"})
    session.update("/nodes/n1", {"Availability": "asleep"}, differs=WORDING)
    session.update("/nodes/n1", {"Role": ""})
    session.update("/nodes/n1", {}, version=1)
    session.delete("/nodes/n1", force=True)
    session.delete("/nodes/none-such")


def secrets_and_configs(session):
    for kind in ("/secrets", "/configs"):
        session.post(f"{kind}/create", {"Name": "site.key", "Data": data("text"), "Labels": {"a": "b"}})
        session.post(f"{kind}/create", {"Name": "spare", "Data": data("text"), "Templating": {"Name": "golang"}})
        session.post(f"{kind}/create", {"Name": "SITE.KEY", "Data": data("text")})
        session.post(f"{kind}/create", {"Name": "no spaces", "Data": data("text")})
        session.post(f"{kind}/create", {"Data": data("text")})
        session.post(f"{kind}/create", {"Name": "empty"})
        session.post(f"{kind}/create", {"Name": "large", "Data": data("x" * 1100 * 1024)})
        session.update(f"{kind}/spare", {"Labels": {"c": "d"}})
        session.update(f"{kind}/spare", {"Name": "renamed"})
        session.update(f"{kind}/spare", {"Data": data("changed")}, differs="Secrets and configs")
        session.update(f"{kind}/spare", {"Data": data("text")})
        session.update(f"{kind}/spare", {}, version=1)
        session.get(kind)
        session.get(f"{kind}/site.k")
        for filters in [{"name": "site"}, {"names": "site"}, {"label": "c=d"}]:
            session.filter(kind, **filters)
        session.delete(f"{kind}/spare")
        session.delete(f"{kind}/spare")


def networks(session):
    def create(name, differs=None, **spec):
        session.post("/networks/create", {"Name": name, "Driver": "overlay", "CheckDuplicate": True, **spec},
                     differs=differs)

    create("back", Labels={"tier": "back"})
    create("front", Attachable=True, Internal=True, Options={"com.docker.network.driver.mtu": "1400"},
           IPAM={"Config": [{"Subnet": "10.9.0.0/24", "IPRange": "10.9.0.0/25", "Gateway": "10.9.0.9"}]})
    create("plain", Driver="bridge")
    create("each", Driver="bridge", Scope="swarm")
    for name in ("back", "plain", "host", "no spaces"):
        create(name)
    create("none", differs=WORDING)
    create("back", Driver="bridge")
    create("second", Ingress=True)
    create("odd", IPAM={"Config": [{"Subnet": "10.9.1.0/33"}]}, differs=STATUS)
    create("odd", IPAM={"Config": [{"Subnet": "10.9.1.0/24", "Gateway": "10.8.0.1"}]}, differs=WORDING)
    wait_until(lambda: session.api.get("/networks/back")["IPAM"]["Config"], "the network's subnet")
    session.wait_for_swarm(lambda: "vxlanid" in str(session.api.get("/networks/front")["Options"]), "its VXLAN ID")
    for name in ("back", "front", "each", "none-such"):
        session.get(f"/networks/{name}")
    session.get("/networks/back", scope="local")
    session.get("/networks/plain", scope="swarm")
    session.get("/networks/host", scope="swarm", part=lambda network: [network["Name"], network["Scope"]])
    session.get("/networks/back", verbose="perhaps", differs=WORDING)
    for filters in [{"scope": "swarm"}, {"name": "front"}, {"name": "^(back|plain)$", "differs": NETWORK_NAMES},
                    {"driver": "overlay"}, {"label": "tier"}, {"type": "builtin"}, {"type": "odd", "differs": STATUS},
                    {"colour": "red"}]:
        session.filter("/networks", **filters)
    session.delete("/networks/each")
    session.delete("/networks/each")
    session.delete("/networks/host")


def full_service(session):
    secret, config = session.api.get("/secrets/site.key")["ID"], session.api.get("/configs/site.key")["ID"]
    file = {"Name": "key", "UID": "0", "GID": "0", "Mode": 0o444}
    container = {
        "Labels": {"a": "b"}, "Command": ["sh"], "Args": ["-c", "true"], "Hostname": "{{.Node.Hostname}}",
        "Env": ["A=1"], "Dir": "/tmp", "User": "1", "Groups": ["2"], "Init": False, "StopSignal": "SIGINT",
        "TTY": True, "OpenStdin": True, "ReadOnly": True, "StopGracePeriod": 0, "Hosts": ["192.0.2.9 far"],
        "Privileges": {"SELinuxContext": {"Disable": True}}, "Sysctls": {"net.core.somaxconn": "99"},
        "Healthcheck": {"Test": ["CMD", "true"], "Interval": SECOND, "Retries": 2},
        "DNSConfig": {"Nameservers": ["192.0.2.1"], "Search": ["example"], "Options": ["ndots:2"]},
        "Mounts": [{"Type": "volume", "Source": "data", "Target": "/data",
                    "VolumeOptions": {"NoCopy": True, "DriverConfig": {"Name": "local"}}},
                   {"Type": "bind", "Source": "/tmp", "Target": "/host", "BindOptions": {"Propagation": "rslave"}},
                   {"Type": "tmpfs", "Target": "/scratch", "TmpfsOptions": {"SizeBytes": 4096, "Mode": 0o700}}],
        "Secrets": [{"SecretID": secret, "SecretName": "site.key", "File": file}],
        "Configs": [{"ConfigID": config, "ConfigName": "site.key", "File": {**file, "Name": "/site"}}],
        "CapabilityAdd": ["CAP_NET_ADMIN"], "CapabilityDrop": ["CAP_CHOWN"],
        "Ulimits": [{"Name": "nofile", "Soft": 10, "Hard": 20}],
    }
    task = {
        "Resources": {"Limits": {"NanoCPUs": SECOND, "MemoryBytes": 1 << 26, "Pids": 9},
                      "Reservations": {"GenericResources": [{"DiscreteResourceSpec": {"Kind": "gpu", "Value": 1}}]}},
        "RestartPolicy": {"Condition": "on-failure", "Window": 0}, "LogDriver": {"Name": "json-file"},
        "Placement": {"Constraints": ["node.labels.zone == a"], "MaxReplicas": 2, "Platforms": [{"OS": "linux"}],
                      "Preferences": [{"Spread": {"SpreadDescriptor": "node.labels.zone"}}]},
        "Networks": [{"Target": "back", "Aliases": ["site"]}], "ForceUpdate": 3,
    }
    ports = [{"TargetPort": 80, "PublishedPort": 8080}, {"TargetPort": 53, "Protocol": "udp", "Name": "dns"},
             {"TargetPort": 81, "PublishedPort": 8081, "PublishMode": "host"}]
    return service("full", container, task, Labels={"tier": "front"}, EndpointSpec={"Ports": ports},
                   UpdateConfig={"Delay": SECOND, "MaxFailureRatio": 0.25}, RollbackConfig={"Order": "start-first"})


def services(session):
    empties = {"Resources": {}, "RestartPolicy": {}, "Placement": {}}
    session.post("/services/create", full_service(session), differs="Warnings")  # It has a volume and start-first.
    for spec in [service("bare"),
                 service("empties", {"Healthcheck": {}, "DNSConfig": {}}, empties, EndpointSpec={}),
                 service("old", Networks=[{"Target": "front"}], EndpointSpec={"Mode": "dnsrr"}),
                 service("onhost", task={"Networks": [{"Target": "host"}]})]:
        session.post("/services/create", spec)
    wait_until(lambda: session.api.get("/services/full")["Endpoint"].get("VirtualIPs"), "the service's addresses")
    session.wait_for_swarm(lambda: session.api.get("/services/onhost")["Endpoint"].get("VirtualIPs"), "the last one's")
    session.get("/services", status=True)
    for name in ("full", "bare", "empties"):
        session.get(f"/services/{name}", insertDefaults=True)
    session.get("/services/emptie")  # Part of a name, and long enough that no random ID begins with it.
    session.get("/services/bare", insertDefaults="perhaps", differs=WORDING)
    session.get("/services", filters="{")
    for filters in [{"name": "b"}, {"label": "tier=front"}, {"mode": "global"}, {"mode": "replicated"}, {"x": "y"}]:
        session.filter("/services", **filters)
    session.delete("/networks/back")
    session.delete("/secrets/site.key")
    session.delete("/configs/site.key")


def invalid_services(session):
    def port(number, **more):
        return {"TargetPort": 80, "PublishedPort": number, **more}

    mount = {"Type": "volume", "Target": "/data"}
    file = {"Name": "key", "UID": "0", "GID": "0"}
    for spec in [
        service("bare"), service("no spaces"), service("x" * 64),
        service("bad", {"Image": ""}), service("bad", {"Image": "Upper/Case"}),
        service("bad", {"Mounts": [mount, mount]}),
        service("bad", {"Healthcheck": {"Interval": 1}}),
        service("bad", {"Secrets": [{"SecretID": "x", "SecretName": "y", "File": file}]}),
        service("bad", task={"Resources": {"Limits": {"MemoryBytes": 1024}}}),
        service("bad", task={"Resources": {"Reservations": {"NanoCPUs": 5}}}),
        service("bad", task={"RestartPolicy": {"Delay": -1}}),
        service("bad", task={"Networks": [{"Target": "ingress"}]}),
        service("bad", task={"Networks": [{"Target": "plain"}]}),
        service("bad", UpdateConfig={"MaxFailureRatio": 2}),
        service("bad", Mode={"GlobalJob": {}}, UpdateConfig={}),
        service("bad", EndpointSpec={"Ports": [port(8080)]}),
        service("bad", EndpointSpec={"Ports": [port(9090), port(9090)]}),
        service("bad", EndpointSpec={"Mode": "dnsrr", "Ports": [port(9090)]}),
    ]:
        session.post("/services/create", spec)
    for spec in [service("bad", {"Hostname": "{{.Nothing}}"}), service("bad", Mode={"Replicated": {"Replicas": "x"}}),
                 service("bad", task={"RestartPolicy": {"Condition": "often"}}),
                 service("bad", Mode={"Replicated": {}, "Global": {}}), {"Name": "bad"}, b"{", b""]:
        session.post("/services/create", spec, differs=WORDING)
    for task in [{"Placement": {"Constraints": ["node.role"]}}, {"Networks": [{"Target": "none-such"}]}]:
        session.post("/services/create", service("bad", task=task), differs=STATUS)


def updates(session):
    session.update("/services/bare", {}, rollback="previous")
    session.update("/services/bare", {"Labels": {"new": "label"}})
    session.get("/services/bare")
    session.update("/services/bare", {"Name": "renamed"})
    session.update("/services/bare", {"Mode": {"Replicated": None, "Global": {}}})
    session.update("/services/bare", {}, version=1)
    session.update("/services/bare", {}, version="", differs=WORDING)
    session.update("/services/bare", {}, rollback="sideways", differs=STATUS)
    session.update("/services/bare", {}, registryAuthFrom="nowhere", differs=STATUS)
    session.post("/services/none-such/update", service("none-such"), version=1)
    session.update("/services/bare", {}, rollback="previous")
    session.get("/services/bare", part=lambda shown: {key: shown[key] for key in ("Spec", "PreviousSpec")})
    session.delete("/services/bare")
    session.delete("/services/bare")


def tasks(session):
    one = {"Replicated": {"Replicas": 1}}
    plans = [
        (service("web", task={"Networks": [{"Target": "back"}]}, Mode=one, Labels={"tier": "web"},
                 EndpointSpec={"Mode": "dnsrr"}), "running"),
        (service("agent", Mode={"Global": {}}, EndpointSpec={"Ports": [
            {"TargetPort": 80, "PublishedPort": 8082, "PublishMode": "host"}]}), "running"),
        (service("job", {"Command": ["true"]}, Mode={"ReplicatedJob": {}}), "complete"),
        (service("stuck", task={"Placement": {"Constraints": ["node.role==worker"]}}, Mode=one), "pending"),
    ]
    for spec, _ in plans:
        session.post("/services/create", spec)
    for spec, state in plans:
        session.wait_for_tasks(spec["Name"], [state])
        (task,) = session.api.get("/tasks", filters={"service": [spec["Name"]]})
        session.names.learn(task["ID"], f"task of {spec['Name']}")
    wait_until(lambda: session.api.get("/tasks", filters={"service": ["stuck"]})[0]["Status"].get("Err"), "a reason")

    session.get("/tasks")
    session.get("/tasks/none-such")
    session.get("/services", status=True, filters={"name": [spec["Name"] for spec, _ in plans]})
    for filters in [{"service": "web"}, {"node": "n1"}, {"label": "tier=web"}, {"name": "web.1"},
                    {"desired_state": "running"}, {"service": "none-such"}, {"node": "none-such"},
                    {"desired_state": "happy", "differs": STATUS}, {"colour": "red"}]:
        session.filter("/tasks", **filters)
    session.get("/services/web/logs", differs=STATUS)
    session.get("/services/none-such/logs", stdout=True)
    session.get("/tasks/none-such/logs", stdout=True)
    session.get("/containers/json", filters={"network": ["back"]}, part=lambda listed: [
        f"{container['Names']} {name} {network['NetworkID']}" for container in listed
        for name, network in container["NetworkSettings"]["Networks"].items()])
    session.post("/networks/prune")


def leaving(session):
    session.get("/events", since="9", until="3")
    session.post("/swarm/leave", force=True)
    session.get("/info", part=lambda info: info["Swarm"])


def record(node):
    session = Session(node)
    for chapter in (outside_a_swarm, the_swarm, nodes, secrets_and_configs, networks, services, invalid_services,
                    updates, tasks, leaving):
        chapter(session)
    return session.replies


def compare(swarm, shoal):
    """Yields each difference between two replies, with the name of the intention behind it or None."""
    if swarm.status != shoal.status:
        intended = shoal.differs != WORDING and (shoal.differs != STATUS or swarm.status == 500 and shoal.status >= 400)
        yield Difference("status", (swarm.status, swarm.json), (shoal.status, shoal.json)), intended and shoal.differs
    elif swarm.content_type != shoal.content_type:
        yield Difference("content type", swarm.content_type, shoal.content_type), None
    elif swarm.status >= 400:
        if not shoal.json["message"].lower().startswith(swarm.json["message"].lower().rstrip(". ")):
            yield Difference("message", swarm.json["message"], shoal.json["message"]), shoal.differs
    else:
        for difference in differences(swarm.json, shoal.json):
            yield difference, difference.intention or shoal.differs


@pytest.mark.smoke
def test_shoal_differs_from_swarm_only_as_documented(boot):
    node = boot(1, release=Release.ENGINE_28).manager
    with Cluster(1, Flavour.SWARM, release=Release.ENGINE_28) as reference:
        replies = in_parallel(record, [reference.manager, node])

    surprises, seen = [], set()
    for swarm, shoal in zip(*replies, strict=True):
        found = list(compare(swarm, shoal))
        seen.update(intention for _, intention in found if intention)
        surprises += [f"{shoal.request}\n    {difference}" for difference, intention in found if not intention]
        if shoal.differs and not found:
            surprises.append(f"{shoal.request}\n    is marked as differing, but does not")
    assert not surprises, "\n".join(surprises)
    assert seen == documented_differences()
