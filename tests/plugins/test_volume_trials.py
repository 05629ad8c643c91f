"""Volumes under preemption and in gangs, which both ask "what if"."""

from scheduler.objects.pod_group import POD_GROUP_LABEL
from scheduler.sandbox.manifests import node, pod
from scheduler.sandbox.world import World
from tests.support.rules import pod_group
from tests.support.storage import (
    CLAIM,
    NO_PROVISIONER,
    VOLUME,
    apply_writes,
    binding_to,
    bound_pair,
    claim,
    csi_node,
    pod_using,
    storage_class,
    volume,
)

URGENT = {"priority": 10}


def test_the_user_of_a_read_write_once_pod_claim_is_the_only_victim():
    world = World(node("a"), node("b"), *bound_pair("data", modes=["ReadWriteOncePod"]), pod("bystander", node="a"))
    world.put(pod_using("user", "data", node="b"), pod_using("app", "data", spec=URGENT)).run()
    assert world.evicted == ["user"]
    assert "app" in world.finish_evictions().run(2).bound


def test_preemption_frees_a_place_under_the_attach_limit():
    world = World(node("a"), csi_node("a", 1), *bound_pair("x"), *bound_pair("y"), pod("bystander", node="a"))
    world.put(pod_using("user", "x", node="a"), pod_using("app", "y", spec=URGENT)).run()
    assert world.evicted == ["user"]
    assert world.finish_evictions().run(2).bound == {"app": "a"}


def test_nobody_is_evicted_from_a_node_that_the_volume_does_not_reach():
    world = World(node("a"), node("b"), *bound_pair("data", node="b"), pod("low", 8, node="a"))
    world.put(pod("high", 8, node="b", spec=URGENT), pod_using("app", "data", spec=URGENT)).run()
    assert (world.evicted, world.bound) == ([], {})


def test_a_higher_priority_takes_the_room_of_a_pod_waiting_for_its_volume_only_by_preemption():
    world = World(node("a", 8), storage_class("fast"), claim("data", of_class="fast"), pod_using("app", "data", cpu=4))
    apply_writes(world.run()).put(node("b", 5), pod("first", 5, spec=URGENT)).run()
    assert (world.evicted, world.bound) == ([], {"first": "b"})
    assert world.put(pod("second", 5, spec=URGENT)).run().evicted == ["app"]
    assert world.finish_evictions().run(2).bound["second"] == "a"


def test_a_gang_takes_no_volume_until_there_is_one_for_each_member():
    group = pod_group("job", 2)
    world = World(node("a"), node("b"), storage_class("local", NO_PROVISIONER), group)
    world.put(volume("on-a", of_class="local", node="a"))
    for name in "xy":
        world.put(claim(name, of_class="local"), pod_using(name, name, labels={POD_GROUP_LABEL: "job"}))
    assert "claimRef" not in apply_writes(world.run(30)).manifests[VOLUME, "on-a"]["spec"]

    apply_writes(world.put(volume("on-b", of_class="local", node="b")).run())
    owners = {at: world.manifests[VOLUME, f"on-{at}"]["spec"]["claimRef"]["name"] for at in "ab"}
    assert not world.change(CLAIM, owners["a"], **binding_to("on-a")).run().bound
    assert world.change(CLAIM, owners["b"], **binding_to("on-b")).run().bound == {owners[at]: at for at in "ab"}
