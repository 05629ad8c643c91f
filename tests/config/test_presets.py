from collections import Counter

import pytest

from scheduler.engine.config import load_configuration
from scheduler.sandbox.manifests import node, nodes_on_hosts, pod, replica_set, replicas_of
from scheduler.sandbox.world import World
from tests.config.builders import EXAMPLES


def world_of(preset, *manifests):
    return World(*manifests, profiles=load_configuration(EXAMPLES / f"config/{preset}.yaml").profiles).run()


def service(replicas, **shape):
    owner = replica_set("web", replicas, pod("web", **shape))
    return [owner, *replicas_of(owner)]


def per_host(world):
    return sorted(Counter(name.partition("-vm")[0] for name in world.bound.values()).values())


@pytest.mark.parametrize("preset", ["balanced", "packed"])
def test_a_preset_adds_all_its_scores_up_and_has_nothing_to_report(preset):
    configuration = load_configuration(EXAMPLES / f"config/{preset}.yaml")
    assert not configuration.profiles[0].tiered
    assert configuration.notices == ()


def test_balanced_spreads_replicas_across_unequal_hosts():
    assert per_host(world_of("balanced", *nodes_on_hosts([7, 3, 2]), *service(6))) == [2, 2, 2]


def test_balanced_gives_unrelated_pods_the_emptiest_nodes():
    world = world_of("balanced", *nodes_on_hosts([3, 1]), *(pod(f"p{n}", 1, "4Gi") for n in range(8)))
    assert sorted(Counter(world.bound.values()).values()) == [2, 2, 2, 2]


def test_balanced_counts_an_extended_resource_that_the_pod_asks_for():
    nodes = [node(f"has-{count}", resources={"example.com/fpga": count}) for count in (2, 4, 16)]
    world = world_of("balanced", *nodes, pod("half", 4, "16Gi", resources={"example.com/fpga": 2}))
    assert world.scores(
        pod("next", 2, "8Gi", resources={"example.com/fpga": 1}), "NodeResourcesBalancedAllocation"
    ) == {
        "has-2": 88,
        "has-4": 100,
        "has-16": 91,
    }
    assert world.bound == {"half": "has-4"}


def test_packed_fills_one_node_before_the_next_and_does_not_warn_of_it():
    world = world_of("packed", *nodes_on_hosts([2, 2, 2]), *service(12, cpu=1, memory="2Gi"))
    assert sorted(Counter(world.bound.values()).values()) == [4, 8]
    assert not any(world.notices(name, "SharedHost") for name in world.bound)


def test_packed_still_keeps_apart_the_replicas_that_require_it():
    required = service(3, annotations={"ballast/host-spread": "required"})
    assert per_host(world_of("packed", *nodes_on_hosts([2, 2, 2]), *required)) == [1, 1, 1]
