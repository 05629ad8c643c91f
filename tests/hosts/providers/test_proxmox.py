import pytest
import requests

from scheduler.hosts import Match, Node
from scheduler.hosts.providers.proxmox import READS_IN_FLIGHT
from scheduler.objects.errors import UserError
from scheduler.sandbox.processes import free_port
from tests.hosts.proxmox_stub import SECRET, ProxmoxStub, uuid_of


@pytest.fixture
def proxmox(serve):
    stub = serve(ProxmoxStub())
    stub.add(100, "web", "pve-1")
    stub.add(101, "db", "pve-2")
    stub.add(102, "web", "pve-2", status="stopped", template=1)
    stub.add(103, "container", "pve-3", type="lxc")
    return stub


def test_guests_are_found_by_either_provider_id_by_uuid_and_by_name(connect, proxmox):
    inventory = connect("proxmox", proxmox.environment).inventory()
    assert inventory.locate(Node("x", "proxmox://lab/101")) == Match("pve-2", "providerID")
    assert inventory.locate(Node("x", f"proxmox://{uuid_of(100)}")) == Match("pve-1", "providerID")
    assert inventory.locate(Node("x", "", uuid_of(101))) == Match("pve-2", "UUID")
    assert inventory.locate(Node("web")) == Match("pve-1", "name")
    assert inventory.locate(Node("container")) == Match("pve-3", "name")


def test_the_same_number_in_another_cluster_is_no_match(connect, proxmox):
    inventory = connect("proxmox", proxmox.environment).inventory()
    assert inventory.locate(Node("web", "proxmox://elsewhere/100", uuid_of(900))).host is None


def test_later_rounds_follow_a_migration_with_one_call(connect, proxmox):
    provider = connect("proxmox", proxmox.environment)
    provider.inventory()
    proxmox.requests.clear()
    proxmox.guests[100]["node"] = "pve-3"
    assert provider.inventory().locate(Node("x", "", uuid_of(100))).host == "pve-3"
    assert len(proxmox.requests) == 1


def test_a_uuid_is_read_again_when_its_guest_has_restarted(connect, proxmox):
    provider = connect("proxmox", proxmox.environment)
    provider.inventory()
    proxmox.guests[100]["uptime"] = 3
    provider.inventory()
    assert (proxmox.count("100/config"), proxmox.count("101/config")) == (2, 1)


def test_a_guest_that_cannot_be_read_spoils_no_other(connect, proxmox):
    proxmox.unreadable.add(100)
    inventory = connect("proxmox", proxmox.environment).inventory()
    assert [inventory.locate(Node(name)).host for name in ("web", "db")] == [None, "pve-2"]
    assert "guest 100" in inventory.problems[0]


def test_a_member_that_hangs_is_not_waited_for_once_per_guest(connect, proxmox, monkeypatch):
    timeouts, send = [], requests.Session.send

    def time_out_on_one_member(session, request, **options):
        if "/nodes/pve-9/" in request.url:
            timeouts.append(request.url)
            raise requests.ReadTimeout
        return send(session, request, **options)

    monkeypatch.setattr(requests.Session, "send", time_out_on_one_member)
    for vmid in range(200, 250):
        proxmox.add(vmid, f"vm-{vmid}", "pve-9")
    inventory = connect("proxmox", proxmox.environment).inventory()
    assert inventory.locate(Node("db")).host == "pve-2"
    assert len(inventory.problems) == 50
    assert len(timeouts) <= READS_IN_FLIGHT


def test_the_next_member_is_asked_when_one_is_down(connect, proxmox):
    servers = f"127.0.0.1:{free_port()}, {proxmox.url}/api2/json"
    inventory = connect("proxmox", proxmox.environment | {"PROXMOX_SERVER": servers}).inventory()
    assert inventory.locate(Node("db")).host == "pve-2"


def test_the_empty_list_that_a_token_without_rights_gets_is_a_problem(connect, proxmox):
    proxmox.guests.clear()
    assert connect("proxmox", proxmox.environment).inventory().problems


def test_an_expired_token_is_an_error_that_does_not_show_it(connect, proxmox):
    proxmox.secret = "another"
    with pytest.raises(UserError, match="401") as refusal:
        connect("proxmox", proxmox.environment).inventory()
    assert SECRET not in str(refusal.value)


def test_an_untrusted_server_is_sent_nothing(connect, proxmox):
    with pytest.raises(UserError, match="CERTIFICATE_VERIFY_FAILED"):
        connect("proxmox", proxmox.environment, trusting=False).inventory()
    assert proxmox.requests == []


@pytest.mark.parametrize("server", ["127.0.0.1:80o6", "http://127.0.0.1", "root@127.0.0.1"])
def test_a_mistyped_address_is_refused(connect, proxmox, server):
    with pytest.raises(UserError, match="PROXMOX_SERVER takes host"):
        connect("proxmox", proxmox.environment | {"PROXMOX_SERVER": server})
