import pytest

from scheduler.hosts import Settings
from scheduler.hosts.provider import load_provider


@pytest.fixture
def connect(isolated_sdk, monkeypatch, tls_files):
    """Loads a provider by its entry point, trusting the stubs' authority unless told otherwise."""

    def load(name, environment, trusting=True):
        for variable, value in environment.items():
            monkeypatch.setenv(variable, str(value))
        return load_provider(name, Settings(ca_bundle=tls_files.authority if trusting else None))

    return load
