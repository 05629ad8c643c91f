"""Two real nodes and the chart, for tests that `make test-in-cluster` runs inside private namespaces."""

import os

import pytest

from scheduler.sandbox.control_plane import Sandbox
from tests.in_cluster import images, nodes
from tests.in_cluster.release import Release

if images.ARCHIVES_VARIABLE not in os.environ:
    collect_ignore_glob = ["test_*.py"]

# With no kube-proxy, the API server listens where pods look for it, and calls a webhook at its pod's address.
API_ADDRESS = "10.96.0.1"
API_FLAGS = ["--enable-aggregator-routing", "--kubelet-preferred-address-types=InternalIP"]


@pytest.fixture(scope="session")
def cluster():
    nodes.add_address(API_ADDRESS)
    with Sandbox(
        ["NodeRestriction", "ServiceAccount", "TaintNodesByCondition"], API_FLAGS, API_ADDRESS, 443
    ) as sandbox:
        starting = [nodes.node(sandbox, number).start(wait=False) for number in (1, 2)]
        sandbox.start_controller_manager(["*"])
        sandbox.start_kube_scheduler()
        for node in starting:
            node.wait_until_ready()
        yield sandbox


@pytest.fixture(scope="session")
def shared_release(cluster):
    release = Release(cluster)
    release.kubectl("apply", "--filename", images.ROOT / "deploy/namespace.yaml")
    return release


@pytest.fixture
def release(shared_release):
    """As the last test left it, so call `install` with the values you need. The default namespace is emptied after."""
    yield shared_release
    print(shared_release.describe())  # Shown only if the test failed.
    shared_release.kubectl("delete", "cronjobs,jobs,deployments,statefulsets,pods", "--all", "--cascade=foreground")
