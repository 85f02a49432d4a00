"""Each node announces its release, and the docker CLI shows it."""

from lab import wait_until_equal

NODES = ["n1", "n2", "n3"]


def version_of(node):
    return node.shoal("--version").stdout.split()[1]


def test_node_inspect_shows_each_nodes_shoal_version(manager):
    def shown():
        nodes = manager.docker("node inspect " + " ".join(NODES)).json
        return [node["Description"]["Engine"].get("Labels", {}).get("shoal.version") for node in nodes]

    version = version_of(manager)
    wait_until_equal(shown, [version] * len(NODES), "every node's version")
    assert f"shoal.version={version}" in manager.docker("node inspect --pretty n2").stdout


def test_node_ls_filters_by_shoal_version(manager):
    def running(version):
        return manager.docker(f"node ls --filter label=shoal.version={version} --format '{{{{.Hostname}}}}'").lines

    version = version_of(manager)
    wait_until_equal(lambda: running(version), NODES, "every node to run this release")
    assert running("0.0.1") == []
