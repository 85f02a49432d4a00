"""`docker events`: the cluster's and the engine's, in one stream."""

import json
import time

import pytest

from lab import BUSYBOX, Client, wait_until


def parsed(text):
    return [json.loads(line) for line in text.splitlines()]


def summary(events):
    return [(event["Type"], event["Action"], event["Actor"]["Attributes"].get("name")) for event in events]


def replay(node, since, flags="", **options):
    command = f"events --since {since:.6f} --until {time.time():.6f} --format '{{{{json .}}}}' {flags}"
    return parsed(node.docker(command, **options).stdout)


def test_a_live_stream_has_both_kinds(cluster, manager):
    watcher = manager.spawn_docker(f"events --since {time.time():.6f} --format '{{{{json .}}}}'", log="events-live")

    def wait_for(*wanted):
        wait_until(lambda: wanted in summary(parsed(watcher.output.rpartition("\n")[0])), f"the event {wanted}")

    manager.docker(f"run --rm --name plain {BUSYBOX} true")
    wait_for("container", "destroy", "plain")
    cluster.create_network("back")
    wait_for("network", "create", "back")
    cluster.create_service("web", "--network back --endpoint-mode dnsrr", on=manager)
    wait_for("service", "create", "web")
    wait_for("network", "connect", "back")
    manager.docker("service rm web")
    wait_for("service", "remove", "web")
    watcher.stop()


@pytest.mark.parametrize("client", [Client.DOCKER,
                                    pytest.param(Client.DOCKER_29, marks=pytest.mark.needs(Client.DOCKER_29))])
def test_a_replay_is_filtered_and_in_order(manager, client):
    since = time.time()
    manager.docker("secret create key -", stdin="text")
    manager.docker("volume create data")
    manager.docker("secret rm key")
    manager.docker("volume rm data")

    assert summary(replay(manager, since, "--filter type=secret --filter type=volume", client=client)) == [
        ("secret", "create", "key"), ("volume", "create", None), ("secret", "remove", "key"),
        ("volume", "destroy", None)]
    assert summary(replay(manager, since, "--filter scope=swarm --filter event=remove --filter secret=key",
                          client=client)) == [("secret", "remove", "key")]


def test_an_update_says_what_changed(cluster, manager, worker):
    cluster.create_service("web", "--replicas 0")
    since = time.time()
    manager.docker("service scale --detach web=1")
    manager.docker(f"node update --availability pause {worker.name}")
    manager.docker(f"node update --availability active {worker.name}")

    attributes = [event["Actor"]["Attributes"] for event in replay(manager, since, "--filter scope=swarm")]
    assert {"name": "web", "replicas.old": "0", "replicas.new": "1"} in attributes
    assert {"name": worker.name, "availability.old": "active", "availability.new": "pause"} in attributes
    assert replay(worker, since, "--filter scope=swarm") == []
