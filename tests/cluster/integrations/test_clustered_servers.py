"""Real nginx, etcd and Redis Sentinel, deployed as their users deploy them on Swarm."""

import json

import pytest

from lab import SERVERS, WHOAMI, Load, wait_until, wait_until_equal

pytestmark = pytest.mark.shoal_only  # Their VIPs need IPVS.


@pytest.fixture
def deploy(cluster):
    for node in cluster.nodes:
        if node.engine.api.request("GET", f"/images/{SERVERS}/json").status != 200:
            cluster.load_image(SERVERS, [node])

    def deploy(services):
        cluster.deploy("app", json.dumps({"version": "3.8", "services": services}))
        return [cluster.service(f"app_{name}") for name in services]

    return deploy


def with_file(text, command):
    """A service that writes /file and then runs the command. Compose files need each $ doubled."""
    return {"image": SERVERS, "environment": {"FILE": text.replace("$", "$$")},
            "command": ["sh", "-c", f'echo "$$FILE" >/file; exec {command}']}


def test_nginx_loses_no_request_while_its_upstream_is_updated(cluster, manager, deploy):
    temporary = " ".join(f"{kind}_temp_path /tmp/{kind};" for kind in "client_body proxy fastcgi uwsgi scgi".split())
    nginx = with_file("daemon off; pid /tmp/pid; events {} http { access_log off; " + temporary + """
        server {
            listen 80;
            location /at-start { proxy_pass http://web/; }
            location /each-time { resolver 127.0.0.11 valid=1s; set $name web; proxy_pass http://$name/; }
        } }""", "nginx -e stderr -c /file")
    web, proxy = deploy({
        "web": {"image": WHOAMI, "hostname": "web",
                "healthcheck": {"test": "wget -qO- 127.0.0.1", "interval": "500ms", "retries": 1000},
                "deploy": {"mode": "global", "update_config": {"order": "start-first", "parallelism": 0}}},
        "proxy": nginx | {"hostname": "proxy", "dns_search": ["corp.example"], "ports": ["8080:80"]}})
    before, first_proxy = web.wait_running(3), proxy.wait_task()
    requests = [lambda path=path: cluster.client.net.ask(manager.address, 8080, path, timeout=30)
                for path in ("/at-start", "/each-time")]
    for request in requests:
        assert wait_until(request, "nginx to answer").host == "web"

    with Load(requests) as load:
        manager.docker("service update --detach --force app_web")
        web.wait_running(3, replacing=before)
        wait_until(lambda: not any(task.container()["State"]["Running"] for task in before), "the old tasks to stop")
        load.wait_for_more()
    assert load.failures == [] and proxy.running() == [first_proxy]


def test_etcd_members_that_are_healthy_only_with_a_quorum_find_each_other(deploy):
    names = ["etcd1", "etcd2", "etcd3"]
    peers = ",".join(f"{name}=http://{name}:2380" for name in names)
    members = deploy({name: {
        "image": SERVERS, "hostname": name,
        "command": f"""etcd --name {name} --data-dir /tmp/data --enable-v2 --initial-cluster {peers}
                       --listen-peer-urls http://0.0.0.0:2380 --initial-advertise-peer-urls http://{name}:2380
                       --listen-client-urls http://0.0.0.0:2379 --advertise-client-urls http://{name}:2379""",
        "healthcheck": {"test": "wget -qO- 127.0.0.1:2379/health | grep true", "interval": "1s", "retries": 1000},
    } for name in names})
    first, _, last = [member.wait_task() for member in members]
    wait_until(lambda: first.run("wget -qO- --post-data value=hello http://etcd2:2379/v2/keys/queue"), "a write")
    wait_until(lambda: "hello" in last.run("wget -qO- http://127.0.0.1:2379/v2/keys/queue").stdout, "its replication")


def test_redis_sentinels_promote_the_replica_when_the_primary_goes(manager, deploy):
    direct = {"deploy": {"endpoint_mode": "dnsrr", "restart_policy": {"delay": "500ms"}}}
    sentinel = with_file("""sentinel resolve-hostnames yes
                            sentinel monitor main primary 6379 2
                            sentinel down-after-milliseconds main 5000
                            sentinel failover-timeout main 5000""", "redis-server /file --sentinel")
    primary, replica, sentinels = deploy({
        "primary": direct | {"image": SERVERS, "command": "redis-server --protected-mode no --dir /tmp "
                                                          "--repl-diskless-sync-delay 0"},
        "replica": direct | {"image": SERVERS, "command": "redis-server --protected-mode no --dir /tmp "
                                                          "--replicaof primary 6379"},
        "sentinel": sentinel | {"deploy": {"mode": "global", "restart_policy": {"delay": "500ms"}}}})
    first, second = primary.wait_task(), replica.wait_task()

    def views():
        return {task.run("redis-cli -p 26379 info sentinel").lines[-1].strip() for task in sentinels.wait_running(3)}

    wait_until(lambda: first.run("redis-cli set greeting hello").stdout == "OK", "the primary to take a write")
    wait_until_equal(lambda: second.run("redis-cli get greeting").stdout, "hello", "the replica's value")
    wait_until(lambda: all(view.endswith("slaves=1,sentinels=3") for view in views()), "the sentinels to meet")

    manager.docker("service scale --detach app_primary=0")
    promoted = f"status=ok,address={second.addresses['app_default']}:6379"
    wait_until(lambda: all(promoted in view for view in views()), "the sentinels to name the replica")
    assert second.run("redis-cli set greeting again").stdout == "OK"
