"""From an unbound claim to a bound pod. The tests play the API server and the controllers."""

import pytest

from plugins.volumes import VolumeBinding
from scheduler.framework import ApiCall, CallError, Response
from scheduler.sandbox.manifests import node, pod
from scheduler.sandbox.world import World, profile_with
from tests.support.storage import (
    CLAIM,
    NO_PROVISIONER,
    SELECTED_NODE,
    VOLUME,
    apply_writes,
    binding_to,
    claim,
    pod_using,
    storage_class,
    volume,
)


def static(*manifests):
    return World(node("a"), node("b"), storage_class("local", NO_PROVISIONER), *manifests)


def provisioning(**options):
    objects = node("a"), storage_class("fast"), claim("data", of_class="fast"), pod_using("app", "data")
    return World(*objects, **options).run()


def claimed(world):
    volumes = {name: each["spec"] for (kind, name), each in world.manifests.items() if kind == VOLUME}
    return {name: spec["claimRef"]["name"] for name, spec in volumes.items() if "claimRef" in spec}


def test_each_claim_takes_the_smallest_volume_and_the_pod_waits_for_them_all():
    disks = [volume(size, f"{size}Gi", of_class="local", node="b") for size in ("9", "1", "5", "3")]
    claims = claim("large", "3Gi", of_class="local"), claim("small", "2Gi", of_class="local")
    world = apply_writes(static(*disks, *claims, pod_using("app", "large", "small")).run())
    assert claimed(world) == {"3": "small", "5": "large"}
    assert world.manifests[VOLUME, "3"]["metadata"]["annotations"] == {"pv.kubernetes.io/bound-by-controller": "yes"}
    assert not world.change(CLAIM, "small", **binding_to("3")).run().bound
    assert world.change(CLAIM, "large", **binding_to("5")).run().bound == {"app": "b"}


def test_a_volume_that_a_user_set_aside_gains_only_the_claims_uid():
    aside = volume("v", of_class="local", spec={"claimRef": {"namespace": "default", "name": "data"}})
    world = apply_writes(static(aside, claim("data", of_class="local"), pod_using("app", "data")).run())
    written = world.manifests[VOLUME, "v"]
    assert written["spec"]["claimRef"]["uid"] == world.manifests[CLAIM, "data"]["metadata"]["uid"]
    assert "annotations" not in written["metadata"]


def test_a_held_volume_goes_to_nobody_else_until_its_holder_is_gone():
    world = static(volume("v", of_class="local"), *(claim(name, of_class="local") for name in "xy"))
    world.put(pod_using("x", "x"), pod_using("y", "y")).run()
    assert "didn't find available persistent volumes" in world.message("y")
    world.delete("Pod", "x").run()
    assert [write.body["spec"]["claimRef"]["name"] for write in world.requests(ApiCall)] == ["x", "y"]


def test_pods_that_share_an_unbound_claim_agree_on_its_volume():
    disks = [volume(f"on-{name}", of_class="local", node=name) for name in "ab"]
    world = static(*disks, claim("data", of_class="local"), *(pod_using(f"app-{n}", "data") for n in range(4)))
    [chosen] = claimed(apply_writes(world.run()))
    world.change(CLAIM, "data", **binding_to(chosen)).run()
    assert [f"on-{name}" for name in world.bound.values()] == [chosen] * 4


def test_pods_that_share_a_claim_to_be_provisioned_agree_on_its_node():
    world = provisioning().put(node("b"), pod_using("twin", "data")).run()
    assert [held.node_name for held in world.view.pods.values()] == ["a", "a"]


def test_a_volume_that_another_scheduler_took_first_is_left_to_it():
    world = static(volume("v", of_class="local"), claim("data", of_class="local"), pod_using("app", "data")).run()
    world.change(VOLUME, "v", spec={"claimRef": {"namespace": "default", "name": "rival", "uid": "r"}})
    world.put(volume("w", of_class="local"))
    assert 'persistentvolume "v" is no longer there' in apply_writes(world).message("app")
    assert claimed(apply_writes(world.run(2))) == {"v": "rival", "w": "data"}


def test_a_conflict_with_a_harmless_write_costs_no_attempt():
    world = apply_writes(provisioning().change(CLAIM, "data", metadata={"labels": {"team": "a"}}))
    assert world.manifests[CLAIM, "data"]["metadata"]["annotations"] == {SELECTED_NODE: "a"}
    assert world.attempts("app") == 0


def test_other_pods_flow_while_one_waits_and_its_volume_may_be_seen_last():
    world = apply_writes(provisioning())
    assert world.put(pod("plain")).run().bound == {"plain": "a"}
    assert "app" not in world.change(CLAIM, "data", **binding_to("made")).run().bound
    assert world.put(volume("made", of_class="fast")).run().bound["app"] == "a"
    assert world.attempts("app") == 1


def test_a_volume_made_out_of_the_nodes_reach_sends_the_pod_after_it():
    world = apply_writes(provisioning()).put(node("b"), volume("made", of_class="fast", node="b"))
    assert world.change(CLAIM, "data", **binding_to("made")).run(3).bound == {"app": "b"}


@pytest.mark.parametrize(
    ("mishap", "message"),
    [
        (lambda world: world.change(CLAIM, "data", metadata={"annotations": None}), "was given up"),
        (lambda world: world.delete(CLAIM, "data"), "was deleted"),
        (lambda world: world.delete("Node", "a"), "node a was removed"),
        (lambda world: world.run(59.5), '"data" got no volume on a in 60 s'),
    ],
)
def test_a_wait_that_cannot_end_well_releases_the_room(mishap, message):
    profile = profile_with(VolumeBinding(VolumeBinding.Args(bind_timeout_seconds=60)))
    world = mishap(apply_writes(provisioning(profile=profile))).run(0.1)
    assert message in world.message("app")
    assert world.status("app").waiting.reason == "SchedulerError"
    assert not world.view.pods


@pytest.mark.parametrize("answer", [Response(403, b""), CallError("no answer")])
def test_a_failed_write_is_tried_again_after_a_backoff(answer):
    world = provisioning()
    world.reply(world.open_calls(ApiCall)[0], answer)
    assert not world.view.pods
    assert len(world.run(2).open_calls(ApiCall)) == 1


def test_a_restart_resumes_the_wait_without_writing_again():
    before = apply_writes(provisioning())
    world = World(node("b"), *before.manifests.values()).run()
    world.put(volume("made", of_class="fast")).change(CLAIM, "data", **binding_to("made")).run()
    assert (world.bound, world.requests(ApiCall)) == ({"app": "a"}, [])
