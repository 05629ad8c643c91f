"""The labeller as a process, against the real API server."""

import json

import pytest

from scheduler.sandbox.manifests import HOST_LABEL, manifest, node
from scheduler.sandbox.waiting import wait_for
from tests.hosts.labeller import NAME, NAMESPACE, hosts, may_patch_nodes, replace_text, virtual_node, wait_for_hosts
from tests.hosts.proxmox_stub import SECRET, ProxmoxStub, uuid_of

KOPF_FINALIZER = "kopf.zalando.org/KopfFinalizerMarker"


def versions(cluster):
    return {each["metadata"]["name"]: each["metadata"]["resourceVersion"] for each in cluster.list("Node")}


def node_patches(cluster):
    """As the API server counts them, since a patch that changes nothing leaves no other trace."""
    lines = cluster.send("GET", "/metrics").data.decode().splitlines()
    marks = ("apiserver_request_total{", 'resource="nodes"', 'verb="PATCH"', 'code="200"')
    return sum(float(line.split()[-1]) for line in lines if all(mark in line for mark in marks))


@pytest.fixture
def proxmox(serve, tls_files):
    stub = serve(ProxmoxStub())
    stub.flags = ("--provider=proxmox", f"--ca-bundle={tls_files.authority}")
    stub.add(100, "a", "pve-1")
    stub.add(101, "b", "pve-2")
    return stub


def test_labels_follow_the_file_and_nothing_else_on_a_node_changes(cluster, start_labeller, hosts_file):
    cluster.create_many([node("a"), node("b", host="wrong", metadata={"finalizers": [KOPF_FINALIZER]}), node("c")])
    hosts_file.write("esx-1: [a, b]")
    labeller = start_labeller(*hosts_file.flags)
    wait_for_hosts(cluster, {"a": "esx-1", "b": "esx-1", "c": None})

    hosts_file.write("esx-1: [a")
    wait_for(lambda: "not valid YAML" in labeller.log(), "the bad file to be reported")
    hosts_file.write("esx-2: [b]")
    wait_for_hosts(cluster, {"a": "esx-1", "b": "esx-2", "c": None})
    for state in ("labelled", "stale", "unlabelled"):
        wait_for(lambda state=state: labeller.metric("nodes", state=state) == 1, f"one {state} node")

    cluster.patch("Node", "b", {"metadata": {"labels": {HOST_LABEL: None}}})
    wait_for_hosts(cluster, {"a": "esx-1", "b": "esx-2", "c": None})
    assert labeller.stop() == 0
    left = [(each["metadata"].get("finalizers"), each["metadata"].get("annotations")) for each in cluster.list("Node")]
    assert left == [(None, None), ([KOPF_FINALIZER], None), (None, None)]


def test_a_new_machine_and_a_late_provider_id_do_not_wait_for_the_next_round(cluster, start_labeller, proxmox):
    labeller = start_labeller(*proxmox.flags, "--interval=3600", environment=proxmox.environment)
    wait_for(lambda: labeller.metric("inventory_duration_seconds_count"), "the first round")
    proxmox.add(102, "new", "pve-3")
    cluster.create_many([virtual_node("c", uuid_of(102)), node("d")])
    wait_for_hosts(cluster, {"c": "pve-3", "d": None})
    proxmox.add(103, "newer", "pve-1")
    cluster.patch("Node", "d", {"spec": {"providerID": "proxmox://lab/103"}})
    wait_for_hosts(cluster, {"c": "pve-3", "d": "pve-1"})


def test_no_label_is_lost_to_a_partial_empty_or_failed_inventory(cluster, start_labeller, proxmox):
    cluster.create_many([node("a"), node("b")])
    labeller = start_labeller(*proxmox.flags, "--interval=0.1", environment=proxmox.environment)
    wait_for_hosts(cluster, {"a": "pve-1", "b": "pve-2"})
    before = versions(cluster)
    for vmid in (100, 101):
        del proxmox.guests[vmid]
        labeller.wait_for_rounds(3)
    assert labeller.metric("errors_total", operation="inventory") > 0
    proxmox.secret = "revoked"
    labeller.wait_for_rounds(15)
    assert versions(cluster) == before
    assert labeller.metric("inventory_age_seconds") > 1
    assert labeller.metric("nodes", state="stale") == 2
    assert labeller.ready()
    assert "401" in labeller.log()
    assert SECRET not in labeller.log()

    proxmox.secret = SECRET
    proxmox.add(100, "a", "pve-3")
    wait_for_hosts(cluster, {"a": "pve-3", "b": "pve-2"})


def test_a_node_is_not_matched_to_its_clone_while_its_own_machine_cannot_be_read(cluster, start_labeller, proxmox):
    proxmox.add(102, "a", "pve-3")
    cluster.create_many([node("a", host="pve-1"), node("b")])
    labeller = start_labeller(*proxmox.flags, "--interval=0.1", environment=proxmox.environment)
    wait_for_hosts(cluster, {"a": "pve-1", "b": "pve-2"})
    proxmox.unreadable.add(100)
    proxmox.add(100, "a", "pve-1", uptime=1)  # After a restart, its UUID must be read again.
    proxmox.add(101, "b", "pve-3")
    labeller.wait_for_rounds(3)
    wait_for_hosts(cluster, {"a": "pve-1", "b": "pve-3"})

    proxmox.add(100, "a", "pve-1", status="stopped")
    wait_for_hosts(cluster, {"a": "pve-3", "b": "pve-3"})


def test_another_tools_label_is_copied_and_followed_across_an_api_server_restart(cluster, start_labeller):
    cluster.create_many([node("a", labels={"rack": "r1"}), node("b")])
    start_labeller("--provider=label", "--source-label=rack", "--interval=3600")
    wait_for_hosts(cluster, {"a": "r1", "b": None})
    cluster.apiserver.restart()
    cluster.patch("Node", "a", {"metadata": {"labels": {"rack": "r2"}}})
    wait_for_hosts(cluster, {"a": "r2", "b": None})


def test_a_rotated_token_is_picked_up_by_the_watch(cluster, start_labeller):
    labeller = start_labeller("--provider=label", "--source-label=rack")
    cluster.delete("ServiceAccount", NAME, NAMESPACE)
    cluster.create(manifest("v1", "ServiceAccount", NAME, NAMESPACE))
    cluster.apiserver.restart()  # Ends the watch, and forgets the tokens it had accepted.
    wait_for(lambda: "does not accept these credentials" in labeller.log(), "the old token to be refused")
    replace_text(labeller.token_file, cluster.service_account_token(NAME, NAMESPACE))
    cluster.create(node("a", labels={"rack": "r1"}))
    wait_for_hosts(cluster, {"a": "r1"})


def test_a_refused_patch_is_counted_and_tried_again(cluster, start_labeller, hosts_file):
    cluster.create(node("a"))
    hosts_file.write("esx-1: [a]")
    labeller = start_labeller(*hosts_file.flags)
    wait_for_hosts(cluster, {"a": "esx-1"})
    (rule, *_) = cluster.get("ClusterRole", NAME)["rules"]
    cluster.patch("ClusterRole", NAME, {"rules": [rule | {"verbs": ["list", "watch"]}]})
    wait_for(lambda: not may_patch_nodes(cluster), "the right to be gone")
    hosts_file.write("esx-2: [a]")
    wait_for(lambda: labeller.metric("errors_total", operation="patch"), "the patch to be refused")
    cluster.patch("ClusterRole", NAME, {"rules": [rule]})
    wait_for_hosts(cluster, {"a": "esx-2"})


def test_many_nodes_take_a_patch_each_and_a_round_with_no_change_writes_nothing(cluster, start_labeller, hosts_file):
    expected = {f"node-{number}": f"esx-{number % 20}" for number in range(600)}
    cluster.create_many(map(node, expected))
    layout = {host: [name for name in expected if expected[name] == host] for host in set(expected.values())}
    hosts_file.write(json.dumps(layout))
    earlier = node_patches(cluster)
    labeller = start_labeller(*hosts_file.flags)
    wait_for(lambda: hosts(cluster) == expected, "every node to be labelled")
    labeller.wait_for_rounds(3)
    labeller.restart()
    wait_for(lambda: labeller.metric("nodes", state="labelled") == len(expected), "every node to be seen again")
    labeller.wait_for_rounds(3)
    assert node_patches(cluster) - earlier == len(expected)
