"""Which nodes the volume filters leave, and what wakes a pod that they turned away."""

import pytest

from scheduler.sandbox.manifests import HOSTNAME_LABEL, ZONE_LABEL, merged, namespace, node, pod
from scheduler.sandbox.world import World
from tests.support.storage import (
    NO_PROVISIONER,
    SELECTED_NODE,
    attachment,
    bound_pair,
    capacity,
    claim,
    csi_driver,
    csi_node,
    pod_using,
    storage_class,
    volume,
)

BETA_ZONE = "failure-domain.beta.kubernetes.io/zone"
EBS = "ebs.csi.aws.com"
EPHEMERAL = {"ephemeral": {"volumeClaimTemplate": {"spec": {}}}}


def three_nodes(*manifests):
    return World(node("a", zone="east"), node("b", zone="east"), node("c", zone="west"), *manifests)


def local(*manifests):
    return three_nodes(storage_class("local", NO_PROVISIONER), *manifests)


def in_tree(name, source, **fields):
    disk, its_claim = bound_pair(name, **fields)
    return merged(disk, {"spec": {"csi": None, **source}}), its_claim


@pytest.mark.parametrize(
    ("objects", "message"),
    [
        ([], 'persistentvolumeclaim "data" not found'),
        ([claim("data")], 'unbound immediate PersistentVolumeClaims: "data"'),
        ([claim("data", of_class="missing")], "unbound immediate"),
        ([claim("data", of_class="local", spec={"volumeName": "v"}, status={"phase": "Bound"})], "unbound immediate"),
        ([claim("data", bound_to="v")], 'persistentvolume "v" not found'),
        ([claim("data", bound_to="v", status={"phase": "Lost"})], 'has lost its persistentvolume "v"'),
        ([claim("data", of_class="local", metadata={"deletionTimestamp": "2030-01-01T00:00:00Z"})], "being deleted"),
    ],
)
def test_a_pod_with_an_unusable_claim_says_why_and_is_placed_once_it_is_mended(objects, message):
    world = local(*objects, pod_using("app", "data")).run()
    assert message in world.message("app")
    assert world.put(*bound_pair("data", node="c")).run().bound == {"app": "c"}


def test_a_bound_volume_keeps_its_pod_to_the_nodes_that_reach_it():
    world = three_nodes(*bound_pair("east", zone="east"), *bound_pair("on-b", node="b"), *bound_pair("anywhere"))
    assert world.feasible(pod_using("app", "anywhere")) == {"a", "b", "c"}
    assert world.feasible(pod_using("app", "east")) == {"a", "b"}
    assert world.feasible(pod_using("app", "east", "on-b")) == {"b"}


def test_match_fields_in_a_volumes_affinity_passes_every_node():
    term = {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["a"]}]}
    world = three_nodes(*bound_pair("data", spec={"nodeAffinity": {"required": {"nodeSelectorTerms": [term]}}}))
    assert world.feasible(pod_using("app", "data")) == {"a", "b", "c"}


def test_an_ephemeral_claim_must_belong_to_its_pod():
    app = pod_using("app", EPHEMERAL)
    world = three_nodes(app).run()
    assert "waiting for ephemeral volume controller" in world.message("app")
    assert "does not own it" in world.put(*bound_pair("app-v0", node="b")).run().message("app")
    owner = {"kind": "Pod", "name": "app", "uid": app["metadata"]["uid"], "controller": True}
    world.change("PersistentVolumeClaim", "app-v0", metadata={"ownerReferences": [owner]})
    assert world.run().bound == {"app": "b"}


@pytest.mark.parametrize(
    "flaw",
    [
        {"spec": {"capacity": {"storage": "1G"}}},
        {"spec": {"storageClassName": "other"}},
        {"metadata": {"annotations": {"volume.beta.kubernetes.io/storage-class": "other"}}},
        {"spec": {"volumeMode": "Block"}},
        {"spec": {"volumeAttributesClassName": "gold"}},
        {"spec": {"accessModes": ["ReadOnlyMany"]}},
        {"spec": {"claimRef": {"namespace": "default", "name": "other"}}},
        {"spec": {"claimRef": {"namespace": "default", "name": "data", "uid": "an-earlier-one"}}},
        {"status": {"phase": "Released"}},
        {"metadata": {"deletionTimestamp": "2030-01-01T00:00:00Z"}},
        {"metadata": {"labels": {"disk": "hdd"}}},
    ],
)
def test_a_free_volume_must_agree_with_the_claim(flaw):
    good, bad = (volume(name, of_class="local", node=name, metadata={"labels": {"disk": "ssd"}}) for name in "ab")
    wish = claim("data", of_class="local", spec={"selector": {"matchLabels": {"disk": "ssd"}}})
    assert local(good, merged(bad, flaw), wish).feasible(pod_using("app", "data")) == {"a"}


def test_two_claims_need_two_volumes_on_one_node():
    disks = [volume(f"v{n}", of_class="local", node=at) for n, at in enumerate("aab")]
    world = local(*disks, claim("one", of_class="local"), claim("two", of_class="local"))
    assert world.feasible(pod_using("app", "one", "two")) == {"a"}
    assert world.feasible(pod_using("app", "one", "one")) == {"a", "b"}
    assert world.put(volume("shared", of_class="local")).feasible(pod_using("app", "one", "two")) == {"a", "b"}


def test_a_volume_set_aside_for_the_claim_is_the_only_one_tried():
    aside = {"spec": {"claimRef": {"namespace": "default", "name": "data"}}, "status": {"phase": "Pending"}}
    world = local(volume("free", of_class="local"), volume("mine", of_class="local", node="c", **aside))
    assert world.put(claim("data", of_class="local")).feasible(pod_using("app", "data")) == {"c"}


def test_provisioning_keeps_to_the_allowed_topologies_and_to_a_node_already_selected():
    world = three_nodes(storage_class("fast", zones=["east"]), claim("data", of_class="fast"))
    assert world.feasible(pod_using("app", "data")) == {"a", "b"}
    for selected, feasible in (("b", {"b"}), ("gone", set())):
        world.change("PersistentVolumeClaim", "data", metadata={"annotations": {SELECTED_NODE: selected}})
        assert world.feasible(pod_using("app", "data")) == feasible


def test_capacity_counts_only_where_the_driver_reports_it():
    app = pod_using("app", "data")
    world = three_nodes(
        storage_class("fast"),
        claim("data", "10Gi", of_class="fast"),
        capacity("roomy", "fast", "10Gi", {HOSTNAME_LABEL: "a"}),
        capacity("in-pieces", "fast", "1Ti", {HOSTNAME_LABEL: "b"}, maximumVolumeSize="9Gi"),
        capacity("nowhere", "fast", "1Ti", {}, nodeTopology=None),
        capacity("other-class", "slow", "1Ti", {}),
    )
    assert world.feasible(app) == {"a", "b", "c"}
    assert world.put(csi_driver()).feasible(app) == {"a"}
    assert "3 node(s) did not have enough free storage" in world.delete("CSIStorageCapacity", "roomy").put(
        app
    ).run().message("app")
    world.put(capacity("west", "fast", "20Gi", {ZONE_LABEL: "west"})).run()
    assert world.view.pods[app["metadata"]["uid"]].node_name == "c"


@pytest.mark.parametrize(
    ("labels", "feasible"),
    [
        ({ZONE_LABEL: "west"}, {"c", "bare"}),
        ({ZONE_LABEL: "east__west"}, {"a", "b", "c", "bare"}),
        ({BETA_ZONE: "west"}, {"c", "old", "bare"}),
        ({"topology.kubernetes.io/region": "north"}, {"bare"}),
    ],
)
def test_a_volumes_zone_labels_must_match_a_node_that_has_any(labels, feasible):
    others = node("bare"), node("old", labels={BETA_ZONE: "west"})
    world = three_nodes(*others, *bound_pair("data", metadata={"labels": labels}))
    assert world.feasible(pod_using("app", "data")) == feasible


def test_a_read_write_once_pod_claim_has_one_user_in_the_whole_cluster():
    world = three_nodes(*bound_pair("data", modes=["ReadWriteOncePod"]), namespace("other"))
    world.put(pod_using("namesake", "data", namespace="other", node="a"))
    world.put(pod_using("first", "data"), pod_using("second", "data")).run()
    assert list(world.bound) == ["first"]
    assert "3 node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod" in world.message("second")
    curable = world.cycle(pod_using("third", "data")).diagnose().curable_rows()
    assert [world.view.nodes.names[row] for row in curable] == [world.bound["first"]]
    assert "second" in world.delete("Pod", "first").run().bound


@pytest.mark.parametrize(
    ("kind", "running", "new", "clash"),
    [
        ("awsElasticBlockStore", {"volumeID": "v", "readOnly": True}, {}, True),
        ("awsElasticBlockStore", {"volumeID": "v"}, {"volumeID": "w"}, False),
        ("gcePersistentDisk", {"pdName": "d", "readOnly": True}, {}, False),
        ("gcePersistentDisk", {"pdName": "d", "readOnly": True}, {"readOnly": False}, True),
        ("iscsi", {"iqn": "q"}, {"readOnly": True}, True),
        ("rbd", {"monitors": ["m1", "m2"], "image": "i"}, {"monitors": ["m2", "m3"], "pool": "rbd"}, True),
        ("rbd", {"monitors": ["m1"], "image": "i"}, {"monitors": ["m3"]}, False),
    ],
)
def test_inline_disks_clash_on_one_node(kind, running, new, clash):
    world = three_nodes(pod_using("running", {kind: running}, node="a"))
    assert world.feasible(pod_using("app", {kind: running | new})) == ({"b", "c"} if clash else {"a", "b", "c"})


def test_the_attach_limit_counts_each_disk_once():
    world = three_nodes(*bound_pair("x"), *bound_pair("y"), *bound_pair("z"), csi_node("a", 2), csi_node("b"))
    world.put(pod_using("one", "x", node="a"), pod_using("two", "x", node="a"), attachment("x", "a"))
    assert world.feasible(pod_using("app", "x", "y")) == {"a", "b", "c"}
    assert world.feasible(pod_using("app", "y", "z")) == {"b", "c"}
    assert world.put(csi_node("a", 0)).feasible(pod_using("app", "x")) == {"a", "b", "c"}


def test_an_unbound_claim_counts_against_the_limit_of_its_classs_driver():
    claims = [claim(name, of_class="fast") for name in "xy"]
    world = World(node("a"), csi_node("a", 1), storage_class("fast"), *claims, pod_using("x", "x"), pod_using("y", "y"))
    assert "1 node(s) exceed max volume count" in world.run().message("y")


def test_a_running_pods_disk_counts_whenever_its_claim_and_volume_arrive():
    disk, its_claim = bound_pair("x")
    world = three_nodes(pod_using("running", "x", node="a"), csi_node("a", 1), *bound_pair("y"))
    assert "a" in world.feasible(pod_using("app", "y"))
    assert "a" not in world.put(its_claim, disk).feasible(pod_using("app", "y"))


def test_a_pod_that_comes_to_use_an_attached_volume_frees_it_for_another():
    world = World(node("a"), csi_node("a", 1), *bound_pair("x"), attachment("x", "a"), pod_using("app", "x")).run()
    assert not world.bound
    assert world.put(pod_using("pinned", "x", node="a")).run().bound == {"app": "a"}


def test_an_in_tree_disk_counts_against_its_csi_driver_under_any_spelling():
    world = three_nodes(
        csi_node("a", 1, driver=EBS),
        *in_tree("same", {"awsElasticBlockStore": {"volumeID": "aws://east/vol-1"}}),
        *in_tree("other", {"awsElasticBlockStore": {"volumeID": "vol-2"}}),
        storage_class("gp2", "kubernetes.io/aws-ebs"),
        claim("new", of_class="gp2"),
        pod_using("running", {"awsElasticBlockStore": {"volumeID": "vol-1"}}, node="a"),
    )
    assert [name for name in ("same", "other", "new") if "a" in world.feasible(pod_using("app", name))] == ["same"]


def test_portworx_counts_only_on_nodes_that_have_migrated():
    driver, plugin = "pxd.portworx.com", "kubernetes.io/portworx-volume"
    running = [pod_using(f"on-{name}", {"portworxVolume": {"volumeID": name}}, node=name) for name in "ab"]
    world = three_nodes(*running, csi_node("a", 1, driver=driver, migrated=plugin), csi_node("b", 1, driver=driver))
    app = pod_using("app", {"portworxVolume": {"volumeID": "new"}})
    assert world.feasible(app) == {"b", "c"}
    assert world.put(csi_node("b", 1, driver=driver, migrated=plugin)).feasible(app) == {"c"}


def test_a_migrated_node_is_matched_by_its_drivers_zone_label():
    world = three_nodes(*in_tree("data", {"awsElasticBlockStore": {"volumeID": "vol-1"}}, zone="east"))
    world.put(*(csi_node(name, migrated="kubernetes.io/aws-ebs") for name in "bc"))
    world.change("Node", "c", metadata={"labels": {"topology.ebs.csi.aws.com/zone": "east"}})
    assert world.feasible(pod_using("app", "data")) == {"a", "c"}


def test_an_in_tree_disk_that_no_driver_can_take_over_keeps_its_pod_pending():
    world = three_nodes(pod_using("app", {"azureDisk": {"diskURI": "https://blob", "kind": "Shared"}})).run()
    assert "disk.csi.azure.com cannot take over" in world.message("app")


def test_other_pods_storage_wakes_nobody():
    world = World(node("a"), csi_node("a", 2), storage_class("local", NO_PROVISIONER), storage_class("fast"))
    world.put(*bound_pair("x"), *bound_pair("y"), claim("late", of_class="fast"), claim("big", "1Ti", of_class="local"))
    world.put(pod_using("running", "x", "late", node="a"), pod("plain", node="a"))
    waiting = {"no-claim": "absent", "no-volume": "big", "no-slot": "y"}
    world.put(*(pod_using(name, wanted) for name, wanted in waiting.items())).run()
    world.put(*bound_pair("unrelated"), *bound_pair("late"), volume("small", of_class="local"), attachment("x", "a"))
    world.delete("Pod", "plain").run(30)
    assert [world.attempts(name) for name in waiting] == [1, 1, 1]
