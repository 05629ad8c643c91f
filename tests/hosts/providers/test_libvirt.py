"""Against libvirt's own test driver, which reads a host from an XML file."""

import os
import socket
from importlib.machinery import PathFinder
from pathlib import Path
from uuid import UUID

import pytest

from scheduler.hosts import Match, Node
from scheduler.objects.errors import UserError

pytestmark = pytest.mark.debian

DEBIAN_PACKAGES = Path("/usr/lib/python3/dist-packages")
RUNNING, SHUT_OFF = 1, 5
UUIDS = {"web": str(UUID(int=1)), "db": str(UUID(int=2))}


@pytest.fixture(autouse=True)
def bindings(monkeypatch, tmp_path):
    """Debian's build of the bindings, and nothing else of Debian's, unless the extra is installed."""
    if not PathFinder.find_spec("libvirt"):
        for file in DEBIAN_PACKAGES.glob("libvirt*"):
            (tmp_path / file.name).symlink_to(file)
        monkeypatch.syspath_prepend(tmp_path)
        monkeypatch.setenv("PYTHONPATH", str(tmp_path), prepend=os.pathsep)


def write_host(path, **states):
    domains = (
        f"""<domain type="test" xmlns:test="http://libvirt.org/schemas/domain/test/1.0">
          <name>{name}</name><uuid>{UUIDS[name]}</uuid><memory>1024</memory><os><type>hvm</type></os>
          <test:runstate>{state}</test:runstate>
        </domain>"""
        for name, state in states.items()
    )
    path.write_text(f"<node>{''.join(domains)}</node>")


@pytest.fixture
def provider(connect, tmp_path):
    write_host(tmp_path / "1.xml", web=RUNNING)
    write_host(tmp_path / "2.xml", db=RUNNING)
    uris = f"kvm-1=test://{tmp_path}/1.xml, kvm-2=test://{tmp_path}/2.xml"
    return connect("libvirt", {"LIBVIRT_URIS": uris}, trusting=False)


def test_a_migration_is_followed_and_not_guessed_while_both_hosts_run_the_domain(provider, tmp_path):
    web = Node("x", "", UUIDS["web"])
    assert provider.inventory().locate(web) == Match("kvm-1", "UUID")
    write_host(tmp_path / "2.xml", db=RUNNING, web=RUNNING)
    assert provider.inventory().locate(web).host is None
    write_host(tmp_path / "1.xml", web=SHUT_OFF)
    assert provider.inventory().locate(web).host == "kvm-2"


def test_a_host_that_is_down_spoils_no_other(provider, tmp_path):
    (tmp_path / "1.xml").unlink()
    inventory = provider.inventory()
    assert inventory.locate(Node("db")) == Match("kvm-2", "name")
    assert [problem.partition(":")[0] for problem in inventory.problems] == ["kvm-1"]


@pytest.fixture
def short_timeout(bindings, monkeypatch):
    monkeypatch.setattr("scheduler.hosts.providers.libvirt_query.TIMEOUT_SECONDS", 3)


def test_a_host_that_hangs_spoils_no_other_and_keeps_no_connection(connect, short_timeout, tmp_path):
    write_host(tmp_path / "2.xml", db=RUNNING)
    with socket.create_server(("127.0.0.1", 0)) as hung:
        uris = f"kvm-1=qemu+tcp://127.0.0.1:{hung.getsockname()[1]}/system, kvm-2=test://{tmp_path}/2.xml"
        inventory = connect("libvirt", {"LIBVIRT_URIS": uris}, trusting=False).inventory()
        assert inventory.problems == ["kvm-1: no answer in 3 s"]
        assert inventory.locate(Node("db")).host == "kvm-2"
        with hung.accept()[0] as connection, connection.makefile("rb") as stream:
            assert stream.read()  # Returns only once the other end has closed.


def test_a_lone_host_whose_ssh_hangs_is_an_error_and_leaves_no_process(connect, short_timeout, tmp_path):
    ssh = tmp_path / "ssh"
    ssh.write_text(f"#!/bin/sh\necho $$ > {tmp_path}/pid\nexec sleep 60\n")
    ssh.chmod(0o700)
    provider = connect("libvirt", {"LIBVIRT_URIS": f"qemu+ssh://127.0.0.1/system?command={ssh}"}, trusting=False)
    with pytest.raises(UserError, match="no answer in 3 s"):
        provider.inventory()
    assert not Path("/proc", (tmp_path / "pid").read_text().strip()).exists()


def test_two_uris_may_not_share_a_host_name(connect):
    with pytest.raises(UserError, match="NAME=URI"):
        connect("libvirt", {"LIBVIRT_URIS": "test:///a.xml,test:///b.xml"}, trusting=False)
