"""Volumes on a real API server, with kube-controller-manager's PV controller. The tests play the provisioner."""

import pytest

from scheduler.sandbox.manifests import node, pod, workload
from scheduler.sandbox.waiting import wait_for
from tests.support.pods import placements, wait_until_all_bound, wait_until_bound, wait_until_unschedulable
from tests.support.storage import (
    CLAIM,
    NO_PROVISIONER,
    SELECTED_NODE,
    attachment,
    bound_pair,
    claim,
    csi_node,
    pod_using,
    storage_class,
    volume,
)


@pytest.fixture
def controllers(cluster):
    return cluster.start_controller_manager(["persistentvolume-binder", "ephemeral-volume", "statefulset"])


def selected_node(cluster, name):
    def annotation():
        return cluster.get(CLAIM, name)["metadata"].get("annotations", {}).get(SELECTED_NODE)

    return wait_for(annotation, f"a node to be selected for {name}")


def provision(cluster, name):
    ref = {"namespace": "default", "name": name, "uid": cluster.get(CLAIM, name)["metadata"]["uid"]}
    cluster.create(volume(f"for-{name}", of_class="fast", node=selected_node(cluster, name), spec={"claimRef": ref}))


def test_a_volume_still_attached_counts_against_the_limit(cluster, start_ballast):
    cluster.create_many([node("a"), csi_node("a", 1), *bound_pair("old"), *bound_pair("new"), attachment("old", "a")])
    start_ballast()
    cluster.create(pod_using("first", "old", node="a"))
    cluster.delete("Pod", "first")
    cluster.create(pod_using("second", "new"))
    wait_for(lambda: "max volume count" in wait_until_unschedulable(cluster, "second")["message"], "the limit")
    cluster.delete("VolumeAttachment", "old-on-a")
    assert wait_until_bound(cluster, "second") == "a"


def test_a_node_that_reports_no_limit_takes_any_number_of_volumes(cluster, ballast):
    names = [f"data-{number}" for number in range(5)]
    cluster.create_many([node("a"), *(each for name in names for each in (*bound_pair(name), pod_using(name, name)))])
    assert wait_until_all_bound(cluster) == dict.fromkeys(names, "a")


def test_a_pod_is_bound_only_after_its_volume_is_provisioned(cluster, controllers, ballast):
    cluster.create_many([node("a", zone="east"), node("b", zone="west"), storage_class("fast", zones=["west"])])
    cluster.create_many([claim("data", of_class="fast"), pod_using("app", "data")])
    assert selected_node(cluster, "data") == "b"

    cluster.create(pod("plain"))
    wait_until_bound(cluster, "plain")
    assert placements(cluster)["app"] is None

    # A provisioner that cannot make the volume on a node asks for another by removing the annotation.
    cluster.patch("Node", "b", {"spec": {"unschedulable": True}})
    cluster.patch("Node", "a", node("a", zone="west", metadata={"uid": None}))
    after_both_changes = {"kubernetes.io/hostname": "a", "topology.kubernetes.io/zone": "west"}
    cluster.create(pod("witness", spec={"nodeSelector": after_both_changes}))
    wait_until_bound(cluster, "witness")
    cluster.patch(CLAIM, "data", {"metadata": {"annotations": {SELECTED_NODE: None}}})
    assert selected_node(cluster, "data") == "a"

    ballast.restart()
    provision(cluster, "data")
    assert wait_until_bound(cluster, "app") == "a"
    assert cluster.get(CLAIM, "data")["spec"]["volumeName"] == "for-data"


def test_pods_that_compete_for_static_volumes_get_one_each(cluster, controllers, ballast):
    names = [f"app-{number}" for number in range(6)]
    cluster.create_many([storage_class("local", NO_PROVISIONER), *(node(f"n{number}") for number in range(6))])
    cluster.create_many(volume(f"n{number}", of_class="local", node=f"n{number}") for number in range(5))
    cluster.create_many(each for name in names for each in (claim(name, of_class="local"), pod_using(name, name)))
    wait_for(lambda: sum(map(bool, placements(cluster).values())) == 5, "five pods to be bound")
    [last] = [name for name, at in placements(cluster).items() if at is None]
    wait_for(lambda: "available persistent" in wait_until_unschedulable(cluster, last)["message"], "no volume")

    cluster.create(volume("n5", of_class="local", node="n5"))
    placed = wait_until_all_bound(cluster)
    assert placed == {name: cluster.get(CLAIM, name)["spec"]["volumeName"] for name in names}
    assert len(set(placed.values())) == 6


def test_a_stateful_set_with_a_claim_template_and_an_ephemeral_volume_starts(cluster, controllers, ballast):
    spec = claim("any", of_class="fast")["spec"]
    template = pod_using("db", {"ephemeral": {"volumeClaimTemplate": {"spec": spec}}})
    claims = {"volumeClaimTemplates": [{"metadata": {"name": "data"}, "spec": spec}]}
    cluster.create_many([node("a"), node("b"), storage_class("fast")])
    cluster.create(workload("StatefulSet", "db", 1, template, spec=claims))
    wait_for(lambda: len(cluster.list(CLAIM)) == 2, "the controllers to create the claims")
    for name in ("data-db-0", "db-0-v0"):
        provision(cluster, name)
    assert wait_until_bound(cluster, "db-0") == selected_node(cluster, "data-db-0") == selected_node(cluster, "db-0-v0")
