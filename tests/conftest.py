"""One real control plane for the whole session, wiped between tests."""

import pytest

from scheduler.sandbox.ballast import Ballast
from scheduler.sandbox.control_plane import Sandbox
from scheduler.sandbox.kubelets import Kubelets
from tests.support import chart
from tests.support.wipe import Wiper


@pytest.fixture(scope="session")
def control_plane():
    with Sandbox(admission_plugins=["NodeRestriction"]) as sandbox:
        yield sandbox


@pytest.fixture(scope="session")
def wiper(control_plane):
    return Wiper(control_plane)


@pytest.fixture
def cluster(control_plane, wiper):
    """An empty cluster. Every process that the test starts in its workspace is killed afterwards."""
    processes = control_plane.workspace.processes
    shared = len(processes)
    yield control_plane
    while len(processes) > shared:
        process = processes.pop()
        process.kill()
        print(f"--- the end of {process.name}'s log\n{process.log()[-4000:]}")  # Shown only if the test failed.
    for process in (control_plane.etcd, control_plane.apiserver):
        process.resume()
        if not process.running:
            process.start()
    control_plane.apiserver.wait_until_ready()
    wiper.wipe()


@pytest.fixture
def kubelets(cluster):
    with Kubelets(cluster) as running:
        yield running


@pytest.fixture(scope="session")
def ballast_token(control_plane, wiper):
    """A token of the chart's service account."""
    wiper.keep(chart.install_rights(control_plane))
    return control_plane.service_account_token(chart.SERVICE_ACCOUNT, chart.NAMESPACE)


@pytest.fixture
def start_ballast(cluster, ballast_token):
    """Starts `ballast run` under the chart's service account. `server` points it at a proxy."""

    def start(config=None, flags=(), *, kubeconfig=None, server=None, environment=None, wait=True):
        kubeconfig = kubeconfig or cluster.kubeconfig_with({"token": ballast_token}, server)
        return Ballast(cluster, config, flags, kubeconfig, environment).start(wait)

    return start


@pytest.fixture
def ballast(start_ballast):
    return start_ballast()
