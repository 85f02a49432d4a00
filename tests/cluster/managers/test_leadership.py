"""The lead stays where it is while its daemon is busy, and moves without an election when its daemon stops."""

import contextlib
import ctypes
import os
import time
from functools import partial
from uuid import uuid4

import pytest

from lab import Load
from lab.managers import leaderships, raft_term, wait_for_leader

pytestmark = pytest.mark.shoal_only

PTRACE_DETACH, PTRACE_SEIZE, PTRACE_INTERRUPT = 17, 0x4206, 0x4207
LONGER_THAN_AN_ELECTION = 4  # Seconds. etcd misses a leader after 3 at most.


def write(node):
    node.api.post("/configs/create", {"Name": uuid4().hex, "Data": "eA=="})


@contextlib.contextmanager
def control_thread_stopped(node):
    """Stops that one thread, as a long computation does. The daemon's other threads go on."""
    def ptrace(request):
        result = ctypes.CDLL(None, use_errno=True).ptrace(request, node.daemon.pid, None, None)
        assert result == 0, os.strerror(ctypes.get_errno())

    ptrace(PTRACE_SEIZE)
    ptrace(PTRACE_INTERRUPT)
    os.waitpid(node.daemon.pid, 0)
    try:
        yield
    finally:
        ptrace(PTRACE_DETACH)


@pytest.mark.timed
def test_a_busy_leader_stays_a_hung_one_is_replaced_and_one_that_stops_hands_over(boot):
    managers = boot(3).form_with_managers(3)
    leader = wait_for_leader(managers)
    before = raft_term(leader), leaderships(managers)
    with control_thread_stopped(leader):
        time.sleep(LONGER_THAN_AN_ELECTION)
    for node in managers:
        write(node)
    assert (raft_term(leader), leaderships(managers)) == before

    with control_thread_stopped(leader):
        successor = wait_for_leader([node for node in managers if node is not leader], absent=[leader])
    assert wait_for_leader(managers) is successor

    rest = [node for node in managers if node is not successor]
    begun = leaderships(rest)
    with Load(partial(write, node) for node in rest) as load:
        load.wait_for_more()
        successor.daemon.stop()
        assert leaderships(rest) == begun + 1, "another manager leads before the daemon has exited"
        load.wait_for_more()
    assert load.failures == []
    wait_for_leader(rest, absent=[successor])
