"""Two virtual machines, which the tests of one file share. Each test starts from what the one before it left."""

import os
import signal
from dataclasses import dataclass

import pytest

from lab import Cluster
from lab.guest import Guest
from lab.wait import in_parallel


@dataclass(frozen=True)
class Hosts:
    lab: Cluster
    manager: Guest
    worker: Guest
    has_shoal: bool

    @property
    def guests(self):
        return [self.manager, self.worker]


def has_shoal():
    return os.environ.get("SHOAL_FLAVOUR") != "swarm"


def pytest_configure():
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # Clean up as after Ctrl-C.


def pytest_collection_modifyitems(config, items):
    if not has_shoal():
        config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker("shoal_only")])
        items[:] = [item for item in items if not item.get_closest_marker("shoal_only")]


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.failed and "hosts" in item.funcargs:
        for guest in item.funcargs["hosts"].guests:
            report.sections += guest.log_tails().items()


@pytest.fixture(scope="module")
def hosts():
    with Cluster(0) as lab:
        lab.switch.serve_outside()
        hosts = Hosts(lab, Guest(lab, 1), Guest(lab, 2), has_shoal())
        in_parallel(Guest.boot, hosts.guests)
        yield hosts
