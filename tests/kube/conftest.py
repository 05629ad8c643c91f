import pytest

from scheduler.kube.client import connect
from tests.faults.conftest import proxy  # noqa: F401


@pytest.fixture
async def client(cluster, proxy):  # noqa: F811
    """The administrator's client, through the proxy."""
    async with connect(cluster.kubeconfig_with({"token": cluster.admin_token}, proxy.url)) as connected:
        yield connected
