"""What an upgraded manager does while the leader still runs the last release."""

import pytest

from lab import RELEASED_BINARY, WHOAMI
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

    for node in managers:
        if node is not upgraded:
            node.daemon.upgrade()
    leader = wait_for_leader(managers)
    next(node for node in managers if node is not leader).docker(with_failover)
