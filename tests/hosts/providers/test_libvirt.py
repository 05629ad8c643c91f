"""Against libvirt's own test driver, which reads a host from an XML file."""

import importlib.util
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
    if not importlib.util.find_spec("libvirt"):
        for file in DEBIAN_PACKAGES.glob("libvirt*"):
            (tmp_path / file.name).symlink_to(file)
        monkeypatch.syspath_prepend(tmp_path)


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


def test_two_uris_may_not_share_a_host_name(connect):
    with pytest.raises(UserError, match="NAME=URI"):
        connect("libvirt", {"LIBVIRT_URIS": "test:///a.xml,test:///b.xml"}, trusting=False)
