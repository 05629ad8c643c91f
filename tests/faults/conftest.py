import pytest

from tests.faults.proxy import Proxy


@pytest.fixture
def proxy(cluster):
    with Proxy(cluster) as running:
        yield running


@pytest.fixture
def proxied(start_ballast, proxy):
    """Ballast, speaking to the API server through the proxy."""
    return start_ballast(server=proxy.url)
