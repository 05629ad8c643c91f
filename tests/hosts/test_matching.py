import re

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from scheduler.hosts import Machine, Machines, Match, Node
from scheduler.hosts.labels import kubelets_may_set, label_value
from scheduler.hosts.redaction import describe

UUID = "42120a0b-0c0d-0e0f-1011-121314151617"
SWAPPED = "0b0a1242-0d0c-0f0e-1011-121314151617"
OTHER = "99999999-8888-7777-6666-555555555555"
MACHINE = Machine("esx-1", names=("Web",), uuid=UUID, ids=("100",))


def locate(node, *machines, **options):
    return Machines(machines, provider_id=r"cloud://(.+)", **options).locate(node)


@pytest.mark.parametrize(
    ("node", "how"),
    [
        (Node("web", "cloud://100", UUID), "providerID"),
        (Node("web", "", UUID.upper()), "UUID"),
        (Node("x", "", SWAPPED), "UUID, byte-swapped"),
        (Node("web", "k3s://web"), "name"),
        (Node("web", "", "00000000-0000-0000-0000-000000000000"), "name"),
    ],
)
def test_a_node_is_matched_by_its_strongest_identity(node, how):
    assert locate(node, MACHINE) == Match("esx-1", how)


@pytest.mark.parametrize("node", [Node("web", "", OTHER), Node("web", "cloud://101"), Node("web.example.com")])
def test_a_namesake_is_not_taken_for_the_node(node):
    assert locate(node, MACHINE).host is None


def test_clones_on_different_hosts_leave_the_host_unknown():
    assert locate(Node("web", "", UUID), MACHINE, Machine("esx-2", uuid=UUID)) == Match(
        None, "2 machines match by UUID", ambiguous=True
    )


def test_clones_on_one_host_leave_no_doubt():
    assert locate(Node("web", "", UUID), MACHINE, Machine("esx-1", uuid=UUID)).host == "esx-1"


def test_an_id_that_recurs_counts_only_when_the_uuids_agree():
    assert locate(Node("x", "cloud://100", OTHER), MACHINE, ids_recur=True).host is None
    assert locate(Node("x", "cloud://100", SWAPPED), MACHINE, ids_recur=True).host == "esx-1"


def test_an_empty_inventory_is_a_problem():
    assert "empty" in Machines([]).problems[0]


@pytest.mark.parametrize("name", ["esx-1.example.com", "10.0.0.1", "KVM_1", "a" * 63])
def test_a_valid_name_is_its_own_label_value(name):
    assert label_value(name) == name


@settings(derandomize=True, deadline=None, suppress_health_check=[HealthCheck.too_slow])
@given(st.text(min_size=1))
def test_every_name_gets_a_valid_value_that_its_near_misses_do_not_share(name):
    names = {
        name,
        name + "/",
        name + " ",
        name + "\n",
        name.upper(),
        "x" * 70 + name,
        "x" * 71 + name,
        label_value(name),
    }
    values = {label_value(each) for each in names}
    assert len(values) == len(names)
    assert all(len(value) <= 63 and re.fullmatch(r"([A-Za-z0-9][-\w.]*)?[A-Za-z0-9]", value, re.A) for value in values)


def test_keys_that_node_restriction_protects_are_recognised():
    assert all(map(kubelets_may_set, ["ballast/physical-host", "host", "x-k8s.io/h", "node.kubernetes.io/h"]))
    assert not any(map(kubelets_may_set, ["node-restriction.kubernetes.io/h", "k8s.io/h", "topology.kubernetes.io/h"]))


def test_an_error_loses_its_credentials_and_control_characters(monkeypatch):
    monkeypatch.setenv("VSPHERE_PASSWORD", "back\\slash\n")
    text = describe(ValueError("back\\slash", "https://me:hunter2@vc/ \x1b[2J"))
    assert "slash" not in text
    assert "hunter2" not in text
    assert text.isprintable()
