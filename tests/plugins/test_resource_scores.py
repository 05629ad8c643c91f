import msgspec

from plugins.node_resources import NodeResourcesFit
from scheduler.sandbox.manifests import GPU, node, pod
from scheduler.sandbox.world import World, profile_with

BALANCE = "NodeResourcesBalancedAllocation"


def fit(**strategy):
    return profile_with(NodeResourcesFit(msgspec.convert({"scoringStrategy": strategy}, NodeResourcesFit.Args)))


def test_balance_counts_an_extended_resource_with_no_configuration():
    world = World(node("a", gpus=4), node("b", gpus=4), pod("busy", None, None, gpus=3, node="b"))
    scores = world.scores(pod("p", 2, "8Gi", gpus=1), BALANCE)
    assert scores["a"] == 100
    assert scores["b"] < 70


def test_gpus_do_not_sway_the_resource_scores_of_a_pod_that_wants_none():
    resources = [{"name": name} for name in ("cpu", "memory", GPU)]
    world = World(node("a", gpus=8), node("b"), profile=fit(resources=resources))
    for plugin in (BALANCE, "NodeResourcesFit"):
        assert len(set(world.scores(pod("p", 2), plugin).values())) == 1


def test_placeholders_beyond_a_nodes_size_count_as_full_use():
    idlers = [pod(f"idle-{n}", None, None, node="n") for n in range(12)]
    world = World(node("n", 1), *idlers, profile=fit(type="MostAllocated", resources=[{"name": "cpu"}]))
    assert world.scores(pod("p", None, None), "NodeResourcesFit") == {"n": 100}


def test_one_of_a_thousand_tokens_does_not_sway_balance():
    world = World(node("a", gpus=1000), node("b", gpus=1000), pod("busy", 4, "4Gi", node="b"))
    assert world.scores(pod("p", 2, "8Gi", gpus=1), BALANCE) == world.scores(pod("p", 2, "8Gi"), BALANCE)
