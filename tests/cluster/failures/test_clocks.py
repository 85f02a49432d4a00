"""Wall clocks that are wrong, or are stepped."""

import contextlib
import time
from datetime import datetime

import pytest

from support.clocks import BASE_OFFSET, DAY, HOUR, FakeClock
from lab import wait_until, wait_until_equal
from lab.managers import wait_for_leader

pytestmark = pytest.mark.shoal_only


def renewals(node):
    return node.daemon.log.read_text().count("renewed this node's certificate")


def wrong_clocks(node):
    findings = node.doctor("--json", check=False).json["Findings"]
    return {finding["Node"]: finding["Cause"] for finding in findings if finding["Subject"] == "clock"}


def wait_for_stamps_by(clock):
    """Waits until a new object shows the time of this clock."""
    def is_stamped():
        api, before = clock.node.api, time.time()
        made = api.post("/configs/create", {"Name": f"stamp-{time.monotonic_ns()}", "Data": "eA=="})
        shown = datetime.fromisoformat(api.get(f"/configs/{made['ID']}")["CreatedAt"]).timestamp()
        return before - 5 < shown - BASE_OFFSET - clock.offset < time.time() + 5

    wait_until(is_stamped, f"{clock.node} to show times that are {clock.offset} s ahead")


class Deadlines:
    """Restart delays and monitor periods of seconds, which must end, and of half an hour, which must not."""

    def __init__(self, cluster):
        self._short = cluster.create_service("short", "--restart-delay 3s")
        self._long = cluster.create_service("long", "--restart-delay 30m")
        self._brief = cluster.create_service("brief", "--update-monitor 3s --stop-grace-period 0s")
        self._lengthy = cluster.create_service("lengthy", "--update-monitor 30m --stop-grace-period 0s")
        self._crash(self._long)
        self._update(self._lengthy)
        self._created_at = self._long.inspect()["CreatedAt"]

    @contextlib.contextmanager
    def kept_across(self):
        crashed = self._crash(self._short)
        self._update(self._brief)
        yield
        self._short.wait_task(replacing=crashed)
        wait_until_equal(lambda: self._brief.inspect()["UpdateStatus"]["State"], "completed", "the short update")
        assert not self._long.running()
        assert self._lengthy.inspect()["UpdateStatus"]["State"] == "updating"
        assert self._long.inspect()["CreatedAt"] == self._created_at

    @staticmethod
    def _crash(service):
        task = service.wait_task()
        task.node.engine.docker(f"kill {task.container_id}")
        wait_until(lambda: task not in service.running(), f"the crash of {service.name} to be known")
        return task

    @staticmethod
    def _update(service):
        task = service.wait_task()
        service.manager.docker(f"service update --detach --force {service.name}")
        service.wait_task(replacing=task)


def test_no_step_of_a_lone_managers_clock_moves_a_deadline(boot):
    cluster = boot(1)
    clock = FakeClock(cluster.manager)
    cluster.form()
    deadlines = Deadlines(cluster)
    for step in (lambda: clock.set(-HOUR), lambda: clock.set(2 * HOUR), lambda: clock.restart(DAY),
                 lambda: clock.restart(-DAY, new_boot=True), lambda: clock.restart(2 * DAY, new_boot=True)):
        with deadlines.kept_across():
            step()
            wait_for_stamps_by(clock)


def test_a_new_leader_whose_clock_differs_moves_no_deadline(boot):
    cluster = boot(3)
    clocks = {node: FakeClock(node) for node in cluster.nodes}
    managers = cluster.form_with_managers(3)
    deadlines = Deadlines(cluster)
    for offset in (2 * DAY, -2 * DAY):
        old = wait_for_leader(managers)
        others = [node for node in managers if node is not old]
        clocks[old].set(0)
        for node in others:
            clocks[node].set(offset)
        wait_until_equal(lambda: list(wrong_clocks(old)), [old.name], "the nodes that the doctor names")
        with deadlines.kept_across():
            old.daemon.stop()
            new = wait_for_leader(others, absent=[old])
            clocks[old].restart(offset)
            wait_for_leader(managers)
            wait_for_stamps_by(clocks[new])


def test_a_worker_renews_by_the_leaders_clock_and_the_doctor_names_its_own(boot):
    cluster = boot(2)
    manager, worker = cluster.nodes
    leaders, workers = FakeClock(manager), FakeClock(worker, 50 * DAY)
    cluster.form()
    wait_until_equal(lambda: wrong_clocks(manager), {"n2": "it is 50 days ahead of that of n1"}, "the wrong clocks")
    assert wrong_clocks(worker) == {"n2": "it is 50 days ahead of that of the leader"}
    cluster.create_service("ahead", on=worker).wait_task()

    workers.restart(-400 * DAY)
    wait_until_equal(lambda: wrong_clocks(manager), {"n2": "it is 400 days behind that of n1"}, "the wrong clocks")
    assert renewals(worker) == 0

    # The first certificate is then due, and the second is from the future.
    for count, offset in enumerate((50 * DAY, 0), start=1):
        leaders.set(offset)
        wait_until_equal(lambda: renewals(worker), count, "the worker's renewals")
    workers.set(0)
    cluster.create_service("right", on=worker).wait_task()
    wait_until(lambda: manager.doctor(), "the doctor to be content")
    assert renewals(worker) == 2
