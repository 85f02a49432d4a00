"""The label shoal.api=read, with real Traefik and Prometheus on a worker."""

import json

import pytest

from lab import BUSYBOX, TRAEFIK, WHOAMI, Api, Client, wait_until, wait_until_equal

pytestmark = pytest.mark.shoal_only

SOCKET = "/var/run/docker.sock"
MOUNT = f"--mount type=bind,source={SOCKET},target={SOCKET},readonly"
READER = f"--label shoal.api=read {MOUNT}"


@pytest.mark.needs(Client.TRAEFIK)
def test_traefik_and_prometheus_discover_services_from_a_worker(cluster, manager, worker, tmp_path, request):
    cluster.load_image(TRAEFIK, [worker])
    cluster.create_network("front")
    proxy = cluster.create_service(
        "proxy", f"{READER} --network front --publish 8080:8000 --user 65534", on=worker, image=TRAEFIK,
        command="--entrypoints.web.address=:8000 --providers.swarm.exposedByDefault=false "
                "--providers.swarm.refreshSeconds=1 --global.checkNewVersion=false").wait_task()
    web = cluster.create_service("web", "--network front --publish 8081:80 --label traefik.enable=true --label "
                                        "traefik.http.services.web.loadbalancer.server.port=80 --label "
                                        "'traefik.http.routers.web.rule=PathPrefix(`/`)'")

    def wait_for_routes(count):
        wait_until_equal(lambda: {cluster.client.net.ask(worker.address, 8080).host for _ in range(2 * count)},
                         {task.host for task in web.wait_running(count)}, "the tasks behind Traefik")

    wait_for_routes(1)
    worker.daemon.stop()
    worker.daemon.start()
    manager.docker("service scale --detach web=2")
    wait_for_routes(2)

    # Prometheus runs on the worker, and has the socket that the task has.
    mounted = f"/proc/{proxy.container()['State']['Pid']}/root{SOCKET}"
    (config := tmp_path / "prometheus.yml").write_text(json.dumps({"scrape_configs": [
        {"job_name": role, "dockerswarm_sd_configs": [{"host": f"unix://{mounted}", "role": role}],
         "relabel_configs": [{"action": "drop", "source_labels": ["__address__"]}]}
        for role in ("nodes", "services", "tasks")]}))
    prometheus = worker.spawn("prometheus --web.listen-address 127.0.0.1:9090 --config.file", config,
                              "--storage.tsdb.path", tmp_path / "data", log="prometheus")
    request.addfinalizer(prometheus.stop)
    expected = {("nodes", f"{manager.address}:80"), ("services", f"{web.vip('front')}:8081"),
                *(("tasks", f"{task.addresses['front']}:8081") for task in web.running())}

    def discovered():
        reply = worker.net.get("127.0.0.1", 9090, "/api/v1/targets")
        assert reply.status == 200, reply.body  # Prometheus answers 503 while it starts.
        targets = reply.json["data"]["droppedTargets"]
        return {(target["discoveredLabels"]["job"], target["discoveredLabels"]["__address__"]) for target in targets}

    wait_until(lambda: expected <= discovered(), "the targets")


def test_the_label_takes_the_full_api_away_on_any_node(cluster, manager, worker):
    agent = cluster.create_service("agent", f"--mode global {MOUNT}")
    before = agent.wait_running(3)
    assert [Api(task.path(SOCKET)).request("GET", "/images/json").status for task in before] == [200] * 3
    manager.docker("service update --detach --update-parallelism 0 --label-add shoal.api=Read agent")
    for task in agent.wait_running(3, replacing=before):
        api = Api(task.path(SOCKET))
        assert [service["Spec"]["Name"] for service in api.get("/services")] == ["agent"]
        refusal = api.request("POST", "/containers/create", {"Image": BUSYBOX})
        assert refusal.status == 403 and "shoal.api" in refusal.message
    refusals = [entry for entry in manager.audit()[-3:] if entry["Actor"]["Via"] == "read-socket"]
    assert {entry["Node"] for entry in refusals} == {"n1", "n2", "n3"}

    # A worker may read only while it has such a task, and its other users never.
    own = "/run/shoal/read-only/docker.sock"
    assert worker.run(f"setpriv --reuid 65534 test -e {own}", check=False).status == 1
    manager.docker("service rm agent")
    wait_until_equal(lambda: Api(worker.path(own)).request("GET", "/services").status, 401, "the worker's answer")

    for flags, advice in [
            ("--label shoal.api=read", f"needs a mount of {SOCKET}"), (f"--label shoal.api=write {MOUNT}", "use read"),
            *((f"{READER} --mount type=bind,source={source},target=/x", "would give the tasks the full API")
              for source in ("/", "/var/run/", "/etc/../run", "/run/shoal/shoal.sock"))]:
        assert advice in manager.docker(f"service create --detach {flags} {WHOAMI}", check=False).error, flags
