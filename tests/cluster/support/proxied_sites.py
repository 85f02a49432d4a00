"""The stack on which Swarm leaves stale ports: Traefik with two published ports, and two sites behind it."""

from lab import TRAEFIK, WHOAMI, wait_until_equal

STACK = f"""
version: "3.8"
services:
  traefik:
    image: {TRAEFIK}
    command:
      - --api.insecure=true
      - --entrypoints.web.address=:80
      - --providers.swarm.exposedByDefault=false
      - --providers.swarm.refreshSeconds=1
      - --providers.providersThrottleDuration=100ms
      - --global.checkNewVersion=false
    ports: ["80:80", "8080:8080"]
    volumes: ["/var/run/docker.sock:/var/run/docker.sock:ro"]
    deploy:
      placement: {{constraints: [node.hostname == PROXY]}}
      labels: PROXY_LABELS
  site:
    image: {WHOAMI}
    deploy:
      placement: {{constraints: [node.hostname == SITE]}}
      labels:
        traefik.enable: "true"
        traefik.http.routers.site.rule: PathPrefix(`/`)
        traefik.http.services.site.loadbalancer.server.port: 80
  nginx:
    image: {WHOAMI}
    deploy:
      placement: {{constraints: [node.hostname == LAST]}}
      labels:
        traefik.enable: "true"
        traefik.http.routers.nginx.rule: PathPrefix(`/nginx`)
        traefik.http.services.nginx.loadbalancer.server.port: 80
"""


def seen_through(client, node):
    """Who answers each path on port 80, and which routes Traefik's API on port 8080 knows."""
    routers = client.net.get(node.address, 8080, "/api/http/routers")
    return {
        "/": client.net.ask(node.address, 80, "/").host,
        "/nginx": client.net.ask(node.address, 80, "/nginx").host,
        "routers": {router["name"] for router in routers.json if router["provider"] == "swarm"},
    }


def check_redeploys(cluster, count, proxy_node=None):
    """Traefik runs on the manager by default. One site runs on the first other node, and one on the last node."""
    proxy_node = proxy_node or cluster.manager
    places = {"PROXY": proxy_node, "SITE": next(node for node in cluster.nodes if node is not proxy_node),
              "LAST": cluster.nodes[-1]}
    stack = STACK.replace("PROXY_LABELS", "[]" if proxy_node is cluster.manager else "[shoal.api=read]")
    for word, node in places.items():
        stack = stack.replace(word, node.name)
    cluster.load_image(TRAEFIK, [proxy_node])
    for redeploys in range(count + 1):
        if redeploys:
            cluster.manager.docker("stack rm web")
        cluster.deploy("web", stack)

        traefik, site, nginx = [cluster.service(f"web_{name}").wait_task() for name in ("traefik", "site", "nginx")]
        assert [traefik.node, site.node, nginx.node] == list(places.values())
        expected = {"/": site.host, "/nginx": nginx.host, "routers": {"site@swarm", "nginx@swarm"}}
        for node in cluster.nodes:
            wait_until_equal(lambda: seen_through(cluster.client, node), expected,
                             f"the answers through {node} after {redeploys} redeploys")

        # The old stack's teardown ends in its own time, and must not take the new one's ports with it.
        wait_until_equal(lambda: len(cluster.task_containers()), 3, "the number of containers")
        assert all(seen_through(cluster.client, node) == expected for node in cluster.nodes)
