"""The counters, the alert rules and the dashboard, with real Prometheus."""

import json
import re
from pathlib import Path
from urllib.parse import quote

import pytest

from lab import BUSYBOX, Load, process, wait_until, wait_until_equal
from lab.access import Grantee

pytestmark = pytest.mark.shoal_only

MONITORING = Path(__file__).parents[3] / "packaging/monitoring"
ALERTS = MONITORING / "alerts.yml"
# For each alert: series with their values while all is well, and while it is not, as promtool writes them.
CASES = {
    "ShoalNoLeader": {"build_info": ("1x60", "1x60"), "leader": ("1x60", "1x10 stale")},
    "ShoalManagerUnreachable": {"unreachable_managers": ("0x60", "1x60")},
    "ShoalNodeNotReady": {'nodes state="down"': ("0x60", "1x60"), 'nodes state="ready"': ("3x60", "2x60")},
    "ShoalFrequentElections": {"elections_total": ("0x50 1 2 3x8", "0+1x60")},
    "ShoalSlowCommits": {'commit_duration_seconds_bucket le="1"': ("0+9x60", "0+1x60"),
                         'commit_duration_seconds_bucket le="5"': ("0+9x60", "0+9x60"),
                         'commit_duration_seconds_bucket le="+Inf"': ("0+9x60", "0+9x60")},
    "ShoalServiceNotConverged": {'service_converged service="web"': ("1x50 0x9", "0x60")},
    "ShoalTasksRestarting": {'task_restarts_total service="web"': ("0x55 2x4", "0+1x60")},
    "ShoalServiceRolledBack": {'service_rollbacks_total service="web"': ("0x5 1x54", "0x55 1x4")},
    "ShoalJobFailed": {'job_tasks_total service="once",result="failed"': ("1x60", "_x50 1x9")},
    "ShoalRemovalStuck": {"stuck_removals": ("0x55 1x4", "1x60")},
    "ShoalNoPathToNode": {'paths kind="none"': ("0x60", "1x60")},
    "ShoalNetworkNearlyFull": {'network_addresses network="back"': ("253x60", "253x60"),
                               'network_addresses_used network="back"': ("200x60", "250x60")},
    "ShoalConntrackNearlyFull": {"conntrack_limit": ("1000x60", "1000x60"),
                                 'conntrack_entries table="router"': ("700x60", "900x60")},
}


def test_each_alert_fires_for_its_fault_and_not_without(tmp_path):
    assert set(re.findall(r"alert: (\w+)", ALERTS.read_text())) == set(CASES)

    def case(alert, series, is_faulty):
        inputs = [{"series": f'shoal_{name}{{job="shoal",instance="n1",{labels}}}', "values": values[is_faulty]}
                  for (name, _, labels), values in ((key.partition(" "), values) for key, values in series.items())]
        return {"interval": "1m", "input_series": inputs, "promql_expr_test": [
            {"expr": f'count(ALERTS{{alertname="{alert}",alertstate="firing"}})', "eval_time": "60m",
             "exp_samples": [{"value": 1}] if is_faulty else []}]}

    tests = [case(alert, series, is_faulty) for alert, series in CASES.items() for is_faulty in (False, True)]
    (tmp_path / "tests.json").write_text(json.dumps({"rule_files": [str(ALERTS)], "tests": tests}))
    assert "SUCCESS" in process.run(["promtool", "test", "rules", str(tmp_path / "tests.json")]).stdout


def test_prometheus_counts_what_happens_and_has_data_for_every_rule_and_panel(boot, tmp_path):
    cluster = boot(0)
    for _ in range(2):
        cluster.add_node().daemon.flags += ["--metrics-addr", ":9324"]
    cluster.boot(cluster.nodes)
    cluster.form()
    manager, client = cluster.manager, cluster.client
    (config := tmp_path / "prometheus.yml").write_text(json.dumps({
        "global": {"scrape_interval": "1s", "evaluation_interval": "1s"}, "rule_files": [str(ALERTS)],
        "scrape_configs": [{"job_name": "shoal",
                            "static_configs": [{"targets": [f"{node.address}:9324" for node in cluster.nodes]}]}]}))
    client.spawn("prometheus --web.listen-address 127.0.0.1:9090 --config.file", config, "--storage.tsdb.path",
                 tmp_path / "data", log="prometheus")

    def values(query):
        reply = client.net.get("127.0.0.1", 9090, f"/api/v1/query?query={quote(query)}", timeout=30)
        assert reply.status == 200, reply.body
        return [float(sample["value"][1]) for sample in reply.json["data"]["result"]]

    web = cluster.create_service("web", "--publish 8080:80 --restart-delay 1ms --update-failure-action rollback")
    task = web.wait_task()
    wait_until_equal(lambda: values("shoal_service_rollbacks_total"), [0], "the rollbacks")
    manager.docker("kill web.1")
    web.wait_task(replacing=task)
    manager.docker("service update --detach --entrypoint /no/such/program web")
    for name, command in (("good", "true"), ("bad", "false")):
        cluster.create_service(name, "--mode replicated-job --restart-condition none", image=BUSYBOX, command=command)
    assert Grantee(cluster, "viewer", "--role view").api.request("GET", "/images/json").status == 403
    counts = {'shoal_service_rollbacks_total{service="web"}': 1, "shoal_api_refusals_total": 1,
              'shoal_job_tasks_total{service="good",result="succeeded"}': 1,
              'shoal_job_tasks_total{service="good",result="failed"}': 0,
              'shoal_job_tasks_total{service="bad",result="failed"}': 1,
              'count(ALERTS{alertstate="firing",alertname=~"ShoalJobFailed|ShoalServiceRolledBack"})': 2}
    wait_until_equal(lambda: {query: values(query) for query in counts},
                     {query: [count] for query, count in counts.items()}, "the counters")
    assert values('shoal_task_restarts_total{service="web"}')[0] >= 1
    assert values("shoal_commit_duration_seconds_sum")[0] > 0
    assert values('shoal_api_request_duration_seconds_count{kind="write"}') == [4]
    with Load([lambda: client.net.ask(manager.address, 8080)]):
        wait_until(lambda: values('shoal_fast_path_connections + ignoring(table) '
                                  'shoal_conntrack_entries{table="router"} > 9'), "tracked connections")

    for name in set(re.findall(r"\bshoal_\w+", ALERTS.read_text())):
        assert values(name), name
    for panel in json.loads((MONITORING / "dashboard.json").read_text())["panels"]:
        for target in panel["targets"]:
            query = target["expr"].replace("$job", "shoal").replace("$__rate_interval", "10m")
            wait_until(lambda: values(query), f"data for the panel {panel['title']}")
    page = client.net.get(manager.address, 9324, "/metrics").body.decode()
    manager.run("promtool check metrics", stdin=page)
