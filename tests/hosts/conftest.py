import os
import socket
from pathlib import Path
from typing import NamedTuple

import pytest

from scheduler.sandbox.certificates import Authority
from scheduler.sandbox.waiting import wait_for
from tests.hosts.labeller import Labeller, chart_objects, may_patch_nodes, replace_text

SDK_VARIABLES = ("AWS_", "GOOGLE_", "GCP_", "GCE_", "CLOUDSDK_", "OS_", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
LIMITS = {"ServiceAccount", "ClusterRole", "ClusterRoleBinding"}
LIMITS |= {"ValidatingAdmissionPolicy", "ValidatingAdmissionPolicyBinding"}


class TlsFiles(NamedTuple):
    authority: Path
    certificate: Path
    key: Path


@pytest.fixture(scope="session")
def tls_files(tmp_path_factory):
    directory, authority = tmp_path_factory.mktemp("tls"), Authority()
    files = TlsFiles(directory / "ca.crt", directory / "tls.crt", directory / "tls.key")
    contents = (authority.certificate, *authority.issue("platform", addresses=["127.0.0.1"]))
    for path, content in zip(files, contents, strict=True):
        path.write_bytes(content)
    return files


@pytest.fixture
def isolated_sdk(monkeypatch, tmp_path):
    """Hides the developer's own clouds, and fails the test if an SDK asks for any address but loopback."""
    for name in list(os.environ):
        if name.startswith(SDK_VARIABLES) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("NO_GCE_CHECK", "true")
    for name in ("AWS_CONFIG_FILE", "AWS_SHARED_CREDENTIALS_FILE", "CLOUDSDK_CONFIG"):
        monkeypatch.setenv(name, str(tmp_path / "absent"))
    monkeypatch.setattr("openstack.config.loader.CONFIG_FILES", [])
    monkeypatch.setattr("openstack.config.loader.SECURE_FILES", [])
    strays, resolve = [], socket.getaddrinfo

    def resolve_loopback(host, *arguments, **options):
        if host != "127.0.0.1":
            strays.append(host)
            raise socket.gaierror(f"{host} is not loopback")
        return resolve(host, *arguments, **options)

    monkeypatch.setattr(socket, "getaddrinfo", resolve_loopback)
    yield
    assert strays == []


@pytest.fixture
def serve(tls_files):
    started = []

    def start(stub):
        started.append(stub.start(tls_files))
        return stub

    yield start
    for stub in started:
        stub.stop()


@pytest.fixture(scope="session")
def labeller_chart():
    return chart_objects()


@pytest.fixture
def start_labeller(cluster, labeller_chart):
    cluster.create_many(each for each in labeller_chart if each["kind"] in LIMITS)
    wait_for(lambda: may_patch_nodes(cluster), "the rights")
    return lambda *flags, environment=None: Labeller(cluster, flags, environment).start()


class HostsFile:
    def __init__(self, path):
        self.path = path
        self.flags = ("--provider=static", f"--hosts-file={path}", "--interval=0.2")

    def write(self, text):
        replace_text(self.path, text)


@pytest.fixture
def hosts_file(tmp_path):
    return HostsFile(tmp_path / "hosts.yaml")
