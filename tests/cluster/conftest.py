"""The fixtures of the cluster tests, and the checks that apply to every one of them."""

import contextlib
import functools
import os
import signal
import threading
from collections import Counter

import pytest

from lab import Cluster, Flavour, Release

CLUSTERS = pytest.StashKey[list]()  # Those that a test has used.
FAILED = pytest.StashKey[bool]()
OLDER_ENGINES = {"engine_20": Release.INSTALLED, "engine_26": Release.ENGINE_26}


def pytest_configure():
    # dockerd runs a copy of itself for each container, which would spend half of its short life collecting garbage.
    os.environ.setdefault("GOGC", "800")
    if threading.current_thread() is threading.main_thread():
        signal.signal(signal.SIGTERM, signal.default_int_handler)  # Clean up as after Ctrl-C.


def chosen_flavour():
    return Flavour(os.environ.get("SHOAL_FLAVOUR") or "shoal")


def pytest_generate_tests(metafunc):
    if metafunc.definition.get_closest_marker("core"):
        older = [pytest.param(release, id=name, marks=pytest.mark.xdist_group(name))
                 for name, release in OLDER_ENGINES.items()]
        metafunc.parametrize("older_engine", [pytest.param(None, id="default"), *older])


@pytest.hookimpl(tryfirst=True)  # pytest-xdist reads the groups in the same hook.
def pytest_collection_modifyitems(config, items):
    for marker, is_left_out in [("shoal_only", chosen_flavour() is Flavour.SWARM),
                                ("chooses_path", os.environ.get("SHOAL_FAST_PATH"))]:
        if is_left_out:
            config.hook.pytest_deselected(items=[item for item in items if item.get_closest_marker(marker)])
            items[:] = [item for item in items if not item.get_closest_marker(marker)]
    if hasattr(config, "workerinput"):
        arrange_for_workers(items)


def arrange_for_workers(items):
    """Groups and orders the tests for `--dist loadgroup`, which gives each group to one worker, in this order.

    Tests that boot their own clusters take longest, so they start first and any worker may take one. The others stay
    together by file, the largest file first, so that a cluster which a file shares is booted only once.
    """
    def boots_its_own(item):
        return "boot" in item.fixturenames and "cluster" not in item.fixturenames

    for item in items:
        if not boots_its_own(item) and not item.get_closest_marker("xdist_group"):
            item.add_marker(pytest.mark.xdist_group(item.path.stem))
    sizes = Counter(item.path for item in items if not boots_its_own(item))
    items.sort(key=lambda item: (0, 0) if boots_its_own(item) else (1, -sizes[item.path]))


def pytest_runtest_setup(item):
    for marker in item.iter_markers("needs"):
        (client,) = marker.args
        if not client.path.exists():
            pytest.skip(f"{client.path} comes from conda-forge; install micromamba and run `scripts/deps test`")


@pytest.hookimpl(trylast=True)
def pytest_runtest_call(item):
    """Runs after the body of a test has passed."""
    for cluster in item.stash.get(CLUSTERS, []):
        fail_on_faults(cluster)


@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport(item):
    report = (yield).get_result()
    if report.skipped and os.environ.get("CI") == "true":
        report.outcome = "failed"
        report.longrepr = f"No test may skip under CI=true. {report.longrepr[-1]}"
    if report.failed:
        item.stash[FAILED] = True
        for cluster in item.stash.get(CLUSTERS, []):
            report.sections += [("daemon fault", fault) for fault in cluster.faults()]
            report.sections += cluster.log_tails().items()


def fail_on_faults(cluster):
    if faults := cluster.faults():
        pytest.fail("\n".join(faults), pytrace=False)


@contextlib.contextmanager
def checked_cluster(size, binary=None, release=None):
    """A cluster whose daemons must exit cleanly at the end, with nothing leaked."""
    with Cluster(size, chosen_flavour(), binary, release) as cluster:
        try:
            yield cluster
        except Exception as error:
            error.add_note("\n".join(f"--- {title}\n{text}" for title, text in cluster.log_tails().items()))
            raise
        already_reported = cluster.faults()
        cluster.stop_daemons()
        if not already_reported:
            fail_on_faults(cluster)


class SharedCluster:
    """Keeps one cluster from test to test, until one of them leaves it in doubt."""

    def __init__(self, populate):
        self._populate = populate
        self._cluster = None
        self._cleanup = contextlib.ExitStack()

    def take(self):
        if self._cluster is None:
            with contextlib.ExitStack() as cleanup:
                cluster = cleanup.enter_context(checked_cluster(0))
                self._populate(cluster)
                self._cluster, self._cleanup = cluster, cleanup.pop_all()
        return self._cluster

    def give_back(self):
        with contextlib.ExitStack() as cleanup:
            cleanup.push(self._cleanup)
            cluster, self._cluster = self._cluster, None
            cluster.reset()
            self._cluster = cluster
            cleanup.pop_all()

    def discard(self):
        self._cluster = None
        self._cleanup.close()


@pytest.fixture(scope="session")
def share():
    """A module that wants other nodes in `cluster` overrides `shared_cluster`, as below."""
    def share(populate):
        shared = SharedCluster(populate)
        yield shared
        shared.discard()

    return share


def three_nodes(cluster, release=None):
    cluster.release = release or cluster.release
    cluster.boot([cluster.add_node() for _ in range(3)])
    cluster.form()


@pytest.fixture(scope="session")
def shared_cluster(share):
    yield from share(three_nodes)


@pytest.fixture(scope="session")
def older_clusters():
    clusters = {release: SharedCluster(functools.partial(three_nodes, release=release))
                for release in OLDER_ENGINES.values()}
    with contextlib.ExitStack() as cleanup:
        for shared in clusters.values():
            cleanup.callback(shared.discard)
        yield clusters


@pytest.fixture
def older_engine():
    """None, except in the further runs of a test that is marked `core`."""


@pytest.fixture
def cluster(request, shared_cluster, older_clusters, older_engine):
    """A manager and two workers, with nothing deployed. Leave every node up and in the cluster."""
    shared_cluster = older_clusters.get(older_engine, shared_cluster)
    cluster = shared_cluster.take()
    request.node.stash.setdefault(CLUSTERS, []).append(cluster)
    yield cluster
    if request.node.stash.get(FAILED, False):
        shared_cluster.discard()
    else:
        shared_cluster.give_back()


@pytest.fixture
def manager(cluster):
    return cluster.manager


@pytest.fixture
def worker(cluster):
    return cluster.workers[0]


@pytest.fixture
def boot(request):
    """`boot(size)` gives a test a cluster of its own, whose nodes are in no swarm yet. `binary` is their daemon."""
    with contextlib.ExitStack() as cleanup:
        def boot(size, binary=None, release=None):
            cluster = cleanup.enter_context(checked_cluster(size, binary, release))
            request.node.stash.setdefault(CLUSTERS, []).append(cluster)
            return cluster

        yield boot


@pytest.fixture
def node(boot):
    """One node of the test's own, in no swarm."""
    return boot(1).nodes[0]
