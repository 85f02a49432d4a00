"""The API over TCP."""

import pytest

from certificates import make_pair
from lab import BUSYBOX, Client

pytestmark = pytest.mark.shoal_only


def listen(node, *flags):
    node.daemon.stop()
    node.daemon.start(*flags)


def test_a_client_with_a_certificate_works_through_a_docker_context(boot):
    cluster = boot(1)
    node, client = cluster.manager, cluster.client
    ca = make_pair(node, "ca")
    server = make_pair(node, "server", issuer=ca, address=node.address)
    listen(node, f"--listen=tcp://{node.address}:2376", f"--tlscacert={ca.certificate}",
           f"--tlscert={server.certificate}", f"--tlskey={server.key}")

    def docker_as(name, pair):
        keys = f",cert={pair.certificate},key={pair.key}" if pair else ""
        client.run(Client.DOCKER.path, "context", "create", name, "--docker",
                   f"host=tcp://{node.address}:2376,ca={ca.certificate}{keys}")
        return lambda command, **options: client.run(f"{Client.DOCKER.path} --context {name} {command}", **options)

    for name, pair in [("anonymous", None), ("stranger", make_pair(client, "stranger"))]:
        assert docker_as(name, pair)("swarm init", check=False).error
    assert node.swarm_info["LocalNodeState"] == "inactive"

    docker = docker_as("admin", make_pair(client, "admin", issuer=ca))
    docker("swarm init")
    assert docker("node ls --format {{.Hostname}}").lines == [node.name]
    assert docker(f"run --rm --interactive {BUSYBOX} tr a-z A-Z", stdin="hijacked").stdout == "HIJACKED"


def test_without_tls_it_listens_on_loopback_only(node):
    listen(node, "--listen=tcp://127.0.0.1:2375")
    assert "Shoal" in node.run(f"{Client.DOCKER.path} --host tcp://127.0.0.1:2375 version").stdout

    node.daemon.stop()
    for flags, remedy in [(f"--listen=tcp://{node.address}:2375", "--tlscacert"),
                          ("--listen=tcp://0.0.0.0:2375", "--tlscacert"),
                          ("--listen=tcp://0.0.0.0:2376 --tlscert=c.pem --tlskey=k.pem", "add --tlscacert"),
                          ("--listen=tcp://0.0.0.0:2376 --tlscacert=/dev/null", "is empty"),
                          ("--listen=127.0.0.1", "tcp://HOST:PORT")]:
        assert remedy in node.run(f"{node.daemon.binary} daemon --data-dir {node.daemon.data_dir} {flags}",
                                  check=False, timeout=10).error
