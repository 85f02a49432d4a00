"""What each role may call and see."""

import base64
import http.client
import re
from pathlib import Path

import pytest

from lab import BUSYBOX, WHOAMI, Api, wait_until
from lab.access import Grantee

pytestmark = pytest.mark.shoal_only

ROUTES_SOURCE = Path(__file__).parents[3] / "src/api/routes.cpp"
EVERYONE = {"read", "view", "view_of_stack", "deploy", "admin"}
VIEWERS = EVERYONE - {"read"}
# Who may make each call. A route that is in the daemon's or the engine's table, and not here, fails the test.
RULES = [
    (EVERYONE, """
        GET /_ping, HEAD /_ping, GET /version, GET /info, GET /events, GET /nodes, GET /nodes/*, GET /services,
        GET /services/*, GET /tasks, GET /tasks/*, GET /networks, GET /networks/, GET /networks/*"""),
    (VIEWERS, """
        GET /swarm, GET /services/*/logs, GET /tasks/*/logs, GET /secrets, GET /secrets/*, GET /configs, GET /configs/*,
        GET /containers/json, GET /containers/*/json, GET /containers/*/logs, GET /containers/*/top,
        GET /containers/*/stats, POST /containers/*/wait, GET /shoal/status, GET /shoal/top, GET /shoal/settings,
        GET /shoal/secrets/*/history, GET /shoal/configs/*/history, GET /images/*/json, GET /volumes/*,
        GET /plugins/*/json, GET /shoal/stacks/*/history, GET /shoal/stacks/*/rollout, GET /shoal/services/*/rollout,
        GET /shoal/rebalance"""),
    ({"view", "admin"}, "GET /shoal/doctor, GET /shoal/volumes, GET /shoal/nodes/*/drain"),
    ({"deploy", "admin"}, """
        POST /services/create, POST /services/*/update, DELETE /services/*, POST /secrets/create,
        POST /secrets/*/update, DELETE /secrets/*, POST /configs/create, POST /configs/*/update, DELETE /configs/*,
        POST /networks/create, DELETE /networks/*, POST /shoal/secrets/*/rollback, POST /shoal/configs/*/rollback,
        GET /containers/*/changes, POST /containers/*/resize, HEAD /containers/*/archive, GET /containers/*/archive,
        PUT /containers/*/archive, GET /containers/*/export, POST /containers/*/attach, GET /containers/*/attach/ws,
        POST /containers/*/kill, POST /containers/*/stop, POST /containers/*/restart, POST /containers/*/exec,
        POST /exec/*/start, POST /exec/*/resize, GET /exec/*/json, GET /distribution/*/json, POST /auth,
        POST /shoal/stacks/*/deploy, POST /shoal/stacks/*/rollback, POST /shoal/services/*/run,
        POST /shoal/rebalance"""),
    ({"admin"}, """
        POST /swarm/init, POST /swarm/join, POST /swarm/leave, POST /swarm/update, POST /swarm/unlock,
        GET /swarm/unlockkey, POST /nodes/*/update, DELETE /nodes/*, POST /networks/prune, POST /networks/*/connect,
        POST /networks/*/disconnect, POST /shoal/settings, GET /shoal/backup, POST /shoal/backup, POST /shoal/restore,
        GET /shoal/import, POST /shoal/import, GET /shoal/access, POST /shoal/access, DELETE /shoal/access/*,
        GET /shoal/audit, POST /shoal/volumes/release, POST /shoal/volumes/move, DELETE /shoal/volumes/*,
        POST /containers/create, POST /containers/*/start, POST /containers/*/pause, POST /containers/*/unpause,
        POST /containers/*/rename, POST /containers/*/update, POST /containers/prune, DELETE /containers/*,
        GET /containers/*/checkpoints, POST /containers/*/checkpoints, DELETE /containers/*/checkpoints/*,
        POST /commit, POST /build, POST /build/prune, POST /build/cancel, POST /session, POST /grpc,
        GET /images/json, GET /images/search, GET /images/get, GET /images/*/get, GET /images/*/history,
        POST /images/load, POST /images/create, POST /images/*/push, POST /images/*/tag,
        POST /images/prune, DELETE /images/*, GET /volumes, POST /volumes/create, POST /volumes/prune,
        PUT /volumes/*, DELETE /volumes/*, GET /plugins, GET /plugins/privileges,
        DELETE /plugins/*, POST /plugins/*/enable, POST /plugins/*/disable, POST /plugins/pull, POST /plugins/*/push,
        POST /plugins/*/upgrade, POST /plugins/*/set, POST /plugins/create, GET /system/df, OPTIONS /*,
        GET /debug/vars, GET /debug/pprof/, GET /debug/pprof/cmdline, GET /debug/pprof/profile,
        GET /debug/pprof/symbol, GET /debug/pprof/trace, GET /debug/pprof/*, GET /no/such/route,
        GET /distribution/../containers/x/json, GET /containers/../images/x/json"""),
    (set(), """
        GET /shoal/node/usage, GET /shoal/node/volumes/*, GET /shoal/node/volumes/*/archive,
        GET /shoal/node/volumes/*/digest, POST /shoal/node/volumes/*/prepare, PUT /shoal/node/volumes/*/archive,
        POST /shoal/node/volumes/*/install, DELETE /shoal/node/volumes/*"""),
]
ALLOWED = {route.strip(): roles for roles, routes in RULES for route in routes.split(",")}
READER = "--label shoal.api=read --mount type=bind,source=/var/run/docker.sock,target=/var/run/docker.sock"


def known_routes(node):
    """Shoal's from its table, and the engine's as it logs them when it starts."""
    shoals = re.findall(r'\{\w+, "([A-Z]+)", "(/[^"]*)"', ROUTES_SOURCE.read_text())
    engines = re.findall(r'"Registering route" method=(\w+) path="?([^"\s]+)', node.engine.log.read_text())
    assert len(shoals) > 90 and len(engines) > 100
    return {f"{method} {re.sub('{[^}]*}', '*', path)}" for method, path in shoals + engines}


def send(api, method, target):
    """Returns the status, and the body unless it is a stream that stays open."""
    connection = http.client.HTTPConnection("docker")
    with api.connect() as connection.sock:
        connection.request(method, target, b"no JSON" if method in ("POST", "PUT") else None)
        reply = connection.getresponse()
        return reply.status, reply.read() if "/events" not in target or "until" in target else b""


def reading_api(cluster, node):
    task = cluster.create_service("reader", READER, on=node).wait_task()
    return Api(task.path("/var/run/docker.sock"))


def test_every_route_has_a_rule_that_holds_for_every_role(boot):
    cluster = boot(0)
    cluster.add_node().engine.config["debug"] = True
    cluster.boot([cluster.manager, worker := cluster.add_node()])
    cluster.form()
    assert known_routes(cluster.manager) - set(ALLOWED) == set()
    flags = {"view": "--role view", "view_of_stack": "--role view --stack shop", "deploy": "--role deploy --stack shop",
             "admin": "--role admin"}
    apis = {role: Grantee(cluster, role, given).api for role, given in flags.items()}
    apis["read"] = reading_api(cluster, worker)

    def may_call(api, route, prefix=""):
        method, path = route.split()
        # The name is no image's either, so that the engine asks no registry.
        return send(api, method, f"{prefix}{path.replace('*', 'No%20Such')}?seconds=1")[0] != 403

    for route, allowed in ALLOWED.items():
        assert {role for role, api in apis.items() if may_call(api, route)} == allowed, route
        assert may_call(cluster.manager.api, route) == ("admin" in allowed), route
    for route in ("POST /containers/create", "GET /swarm/unlockkey", "GET /images/json"):
        assert not any(may_call(apis["deploy"], route, prefix)
                       for prefix in ("/v1.41", "/replace", "/replace/v1.44", "/"))
    refused = {entry["Action"] for entry in cluster.manager.audit() if entry["Kind"] == "refusal"}
    assert {route.replace("*", "No Such") for route, roles in ALLOWED.items() if roles != EVERYONE} <= refused


def test_a_viewer_sees_no_value(cluster, manager, worker, request):
    hidden = "hunter2"
    manager.docker("secret create key -", stdin=hidden)
    manager.docker("config create note -", stdin=hidden)
    app = cluster.create_service(
        "app", f"--env PASSWORD={hidden} --secret key --config note --log-driver json-file --log-opt env=PASSWORD "
               f"--log-opt labels={hidden} --mount source=scratch,target=/scratch,volume-opt=type=tmpfs,"
               f"volume-opt=device={hidden} --stop-signal KILL", on=worker, image=BUSYBOX,
        command="sh -c 'echo started; sleep 600'")
    first = app.wait_task()
    manager.docker("service update --detach --env-add COLOUR=blue app")
    task = app.wait_task(replacing=first)
    manager.docker(f"run --detach --name plain --env PASSWORD={hidden} {WHOAMI}")
    manager.docker(f"exec plain echo {hidden}")

    def set_default_log_driver(driver):
        swarm = manager.api.get("/swarm")
        manager.api.post("/swarm/update", swarm["Spec"] | {"TaskDefaults": {"LogDriver": driver}},
                         version=swarm["Version"]["Index"])

    reader = reading_api(cluster, worker)
    set_default_log_driver({"Name": "json-file", "Options": {"labels": hidden}})
    request.addfinalizer(lambda: set_default_log_driver(None))
    viewer = Grantee(cluster, "viewer", "--role view")
    wait_until(lambda: viewer.docker("logs app.1").stdout == "started", "the log")
    tokens = manager.api.get("/swarm")["JoinTokens"].values()
    forms = [hidden, base64.b64encode(hidden.encode()).decode(), "PRIVATE KEY", *tokens]
    names = ["app", "app.1", task.id, "key", "note", "plain", "ingress", worker.name, BUSYBOX]
    until = task.container()["State"]["StartedAt"]

    replies = []
    for route in (route for route in ALLOWED if route.startswith("GET ") and ALLOWED[route] - {"admin", "deploy"}):
        for path in {route[4:].replace("*", name) for name in names}:
            for query in (f"stdout=1&stream=0&until={until}", f"stdout=1&details=1&ps_args=axe&stream=0&until={until}"):
                replies += [(path, *send(api, "GET", f"{path}?{query}")) for api in (viewer.api, reader)]
    assert [path for path, _, body in replies if any(form.encode() in body for form in forms)] == []
    assert {"/services/app", "/containers/app.1/json", "/configs/note", "/swarm", "/services/app/logs", "/events"} <= {
        path for path, status, _ in replies if status == 200}

    assert len(viewer.docker(f"inspect app {task.id} key ingress {worker}").json) == 5
    assert "only an admin sees" in viewer.docker(f"image inspect {BUSYBOX}", check=False).error
    assert "--token ********" in viewer.docker("swarm join-token worker").stdout
    assert "PASSWORD=********" in viewer.docker("service inspect --pretty app").stdout
    assert "PASSWORD=********" in viewer.docker("inspect app.1").json[0]["Config"]["Env"]
    assert "sleep 600" in viewer.docker("top app.1").stdout and viewer.docker("ps --quiet").lines == []
    assert "needs the role deploy" in viewer.docker("exec app.1 env", check=False).error
    assert viewer.docker("cp app.1:/run/secrets/key -", check=False).error
    assert "started" in viewer.docker("service logs app").stdout
    assert len(viewer.shoal("status --json").json["Nodes"]) == 3
