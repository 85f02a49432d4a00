"""Who may use the socket, and what protects the traffic between nodes."""

import ssl
import stat

import pytest

from lab import Client
from lab.capture import capture

CONTROL_PORT = 2377


def docker_ps_as_nobody(node, groups):
    return node.run(f"setpriv --reuid nobody --regid nogroup {groups} {Client.DOCKER.path} ps",
                    env={"DOCKER_HOST": node.docker_host}, check=False)


def test_the_socket_is_for_root_and_the_docker_group_only(manager):
    path = manager.api.socket_path
    assert (path.owner(), path.group(), stat.S_IMODE(path.stat().st_mode)) == ("root", "docker", 0o660)
    assert docker_ps_as_nobody(manager, "--groups docker").status == 0
    assert "permission denied" in docker_ps_as_nobody(manager, "--clear-groups").error


@pytest.mark.shoal_only
def test_no_other_user_can_read_a_private_key(cluster):
    for node in cluster.nodes:
        keys = node.run("grep --recursive --files-with-matches 'PRIVATE KEY'", node.daemon.data_dir).lines
        for key in keys:
            reading = node.run("setpriv --reuid nobody --regid nogroup --clear-groups cat", key, check=False)
            assert "Permission denied" in reading.error


def test_the_manager_shows_a_certificate_from_the_clusters_ca(cluster, manager):
    context = ssl.create_default_context(cadata=manager.api.get("/swarm")["TLSInfo"]["TrustRoot"])
    context.check_hostname = False
    with context.wrap_socket(cluster.client.net.connect(manager.address, CONTROL_PORT)) as tls:
        assert manager.id in str(tls.getpeercert()["subject"])


def test_the_manager_asks_for_a_certificate_and_refuses_one_from_another_ca(cluster, manager, tmp_path):
    key, certificate = tmp_path / "key.pem", tmp_path / "certificate.pem"
    cluster.client.run("openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=stranger",
                       "-keyout", key, "-out", certificate)
    handshake = cluster.client.run(f"openssl s_client -connect {manager.address}:{CONTROL_PORT} -msg -ign_eof",
                                   "-key", key, "-cert", certificate, check=False, timeout=20)
    assert "CertificateRequest" in handshake.stdout
    assert "SSL alert number" in handshake.error


def test_an_assignment_does_not_cross_the_wire_in_the_clear(cluster, manager, worker):
    with capture(cluster.switch) as packets:
        task = cluster.create_service("web", "--env PASSWORD=open-sesame", on=worker).wait_task()
    assert task.run("sh -c 'echo $PASSWORD'").stdout == "open-sesame"
    assert any((packet.source, packet.destination) == (manager.address, worker.address)
               and packet.data.startswith(CONTROL_PORT.to_bytes(2, "big")) for packet in packets)
    assert not any(b"open-sesame" in packet.data for packet in packets)
