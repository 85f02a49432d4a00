"""The API over TCP."""

import pytest

from support.certificates import make_pair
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


def test_without_tls_it_refuses_web_pages_and_serves_other_clients(node, tmp_path):
    def docker(command, **options):
        return node.run(f"{Client.DOCKER.path} --host tcp://localhost:2375 {command}", **options)

    def status_of(path, *headers, body=None):
        flags = [word for header in headers for word in ("--header", header)] + (["--data", body] if body else [])
        return int(node.run("curl", "--silent", "--noproxy", "*", "--output", "/dev/null", "--write-out",
                            "%{http_code}", *flags, f"http://127.0.0.1:2375{path}").stdout)

    listen(node, "--listen=tcp://127.0.0.1:2375")
    docker("swarm init")
    secret = '{"Name": "key", "Data": "eA=="}'
    for header in ("Host: site.example:2375", "Origin: http://site.example", "Sec-Fetch-Site: cross-site"):
        # The last two are the engine's own calls.
        assert [status_of("/swarm", header), status_of("/secrets/create", header, body=secret),
                status_of("/images/json", header), status_of("/containers/prune", header, body="{}")] == [403] * 4
    for path in ("/secrets/create", "/replace/v1.44/secrets/create", "/containers/prune"):
        assert status_of(path, "Content-Type: text/plain", body=secret) == 403
    assert docker("secret ls --quiet").lines == []

    assert [status_of("/images/json"), status_of("/secrets/create", body=secret)] == [200, 201]
    assert docker(f"run --name once --interactive {BUSYBOX} tr a-z A-Z", stdin="hijacked").stdout == "HIJACKED"
    docker(f"export --output {tmp_path}/files.tar once")
    docker(f"import {tmp_path}/files.tar imported")
    docker(f"cp {tmp_path}/files.tar once:/")
    docker("build --tag built -", stdin="FROM imported\nLABEL built=yes")
    docker("swarm leave --force")
