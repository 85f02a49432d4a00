"""What an upgraded manager does while the leader still runs the last release."""

import pytest

from lab import RELEASED_BINARY, WHOAMI, wait_until
from lab.managers import wait_for_leader

pytestmark = pytest.mark.shoal_only

CREATE = f"service create --detach --replicas 0 --mount type=bind,source=/srv,target=/data --name {{}} {WHOAMI}"


def test_a_follower_refuses_what_the_released_leader_would_drop(boot):
    cluster = boot(3, RELEASED_BINARY)
    managers = cluster.form_with_managers(3)
    first_leader = wait_for_leader(managers)
    upgraded = next(node for node in managers if node is not first_leader)
    upgraded.daemon.upgrade()
    while wait_for_leader(managers) is upgraded:  # A busy machine can elect it; a restart ends that.
        upgraded.daemon.upgrade()

    with_failover = CREATE.format("db --label shoal.failover=5s")
    refusal = upgraded.docker(with_failover, check=False).error
    assert "lacks the feature bind_failover" in refusal and "upgrade Shoal there" in refusal
    upgraded.docker(CREATE.format("plain"))
    assert [service["Spec"]["Name"] for service in upgraded.api.get("/services")] == ["plain"]
    for command in ("audit", "access grant ci --role view"):
        assert "earlier release" in upgraded.shoal(command, check=False).error

    for node in managers:
        if node is not upgraded:
            node.daemon.upgrade()
    leader = wait_for_leader(managers)
    next(node for node in managers if node is not leader).docker(with_failover)
    wait_until(lambda: leader.docker("service update --detach plain") and leader.audit(), "the audit trail to begin")

    # From then on, the last release can be a worker only.
    cluster.boot([old := cluster.add_node()])
    assert "upgrade it first" in cluster.join_as_manager(old, check=False).error
    cluster.join(old)
    assert "upgrade it first" in leader.docker(f"node promote {old}", check=False).error
    cluster.create_service("there", on=old).wait_task()
    assert "upgrade Shoal there" in leader.docker("exec there.1 true", check=False).error
    reader = cluster.create_service("reader", "--label shoal.api=read --mount type=bind,source=/var/run/docker.sock,"
                                              "target=/var/run/docker.sock", on=old)
    assert "too old" in wait_until(reader.errors, "the task's error")

    # It cannot restrict a port, so it publishes none that is private, and its tasks still serve one.
    private = cluster.create_service("private", "--publish 8080:80 --label shoal.publish.8080.address=127.0.0.1",
                                     on=old).wait_task()
    assert wait_until(lambda: leader.net.ask("127.0.0.1", 8080), "the port to answer").host == private.host
    assert not cluster.client.net.accepts(old.address, 8080)
    assert "whose release cannot restrict a port" in leader.doctor(check=False).stdout
