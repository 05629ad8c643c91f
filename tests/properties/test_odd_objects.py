"""One odd object never stops the engine, nor keeps other pods from being placed."""

import pytest

from scheduler.sandbox.manifests import merged, node, pod
from scheduler.sandbox.world import World
from tests.properties.odd_objects import (
    ODD_NODES,
    ODD_POD_GROUPS,
    ODD_PODS,
    PLACEABLE_PODS,
    PODS_PAST_A_LIMIT,
    UNPLACEABLE_PODS,
)
from tests.support.rules import member, pod_group


def _plain_pods():
    return [pod(f"plain-{number}", gpus=number % 2) for number in range(4)]


def _with_odd_pending_pod(changes):
    world = World(node("a", gpus=2), merged(pod("odd"), changes), *_plain_pods()).run()
    assert len(world.bound.keys() - {"odd"}) == 4
    return world


@pytest.mark.parametrize("oddity", PLACEABLE_PODS)
def test_an_odd_pod_that_fits_is_placed(oddity):
    assert "odd" in _with_odd_pending_pod(PLACEABLE_PODS[oddity]).bound


@pytest.mark.parametrize("oddity", UNPLACEABLE_PODS)
def test_an_odd_pod_that_cannot_fit_waits_with_a_short_printable_reason(oddity):
    world = _with_odd_pending_pod(UNPLACEABLE_PODS[oddity])
    assert "odd" not in world.bound
    assert world.message("odd").isprintable()
    assert len(world.message("odd")) < 400


@pytest.mark.parametrize("oddity", PODS_PAST_A_LIMIT)
def test_a_pod_past_a_limit_is_refused_and_told_the_limit(oddity):
    world = _with_odd_pending_pod(PODS_PAST_A_LIMIT[oddity])
    assert "odd" not in world.bound
    assert world.status("odd").waiting.reason == "Unsupported"
    assert "Ballast's limit is" in world.message("odd")


@pytest.mark.parametrize("oddity", ODD_PODS)
def test_an_odd_running_pod_is_counted_until_it_goes(oddity):
    odd = merged(pod("odd", node="a"), ODD_PODS[oddity])
    world = World(node("a", pods=1), node("b", gpus=2, pods=4), odd, *_plain_pods()).run()
    assert list(world.bound.values()) == ["b"] * 4
    assert "late" not in world.put(pod("late", spec={"preemptionPolicy": "Never"})).run().bound
    assert world.delete("Pod", "odd").run(2).bound["late"] == "a"


@pytest.mark.parametrize("oddity", ODD_POD_GROUPS)
def test_pods_are_placed_beside_an_odd_gang(oddity):
    world = World(node("a", gpus=2), merged(pod_group("g", 1), ODD_POD_GROUPS[oddity]), member("g", 0)).run(100)
    assert "g-0" in world.bound or (world.message("g-0").isprintable() and len(world.message("g-0")) < 600)
    assert len(world.put(*_plain_pods()).run().bound.keys() - {"g-0"}) == 4


def test_vast_requests_never_add_up_to_room():
    vast = [merged(pod(f"vast-{n}", node="a"), UNPLACEABLE_PODS["the largest int64"]) for n in range(600)]
    world = World(merged(node("a"), ODD_NODES["the largest quantities"]), *vast, pod("small")).run()
    assert not world.bound
    assert world.delete("Pod", *(each["metadata"]["name"] for each in vast)).run(2).bound == {"small": "a"}


@pytest.mark.parametrize("oddity", ODD_NODES)
def test_pods_are_placed_beside_an_odd_node(oddity):
    world = World(merged(node("odd"), ODD_NODES[oddity]), node("a", gpus=2), *_plain_pods()).run()
    assert len(world.bound) == 4
    assert world.delete("Node", "odd").put(pod("late")).run().bound["late"] == "a"
