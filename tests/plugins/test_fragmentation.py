from collections import Counter

import pytest

from plugins.fragmentation import Fragmentation
from scheduler.objects.kinds import POD
from scheduler.sandbox.manifests import node, pod
from scheduler.sandbox.world import World

TOKENS = "devices.example/fuse"


def gpu_nodes(count, **fields):
    return [node(f"gpu-{n}", 64, "256Gi", gpus=8, **fields) for n in range(count)]


def test_small_jobs_fill_one_node_and_leave_the_others_whole():
    world = World(*gpu_nodes(4), *(pod(f"small-{n}", 4, gpus=1) for n in range(9))).run()
    assert sorted(Counter(world.bound.values()).values()) == [1, 8]
    assert len(world.put(pod("large-1", 32, gpus=8), pod("large-2", 32, gpus=8)).run().bound) == 11


@pytest.mark.parametrize("seed", range(3))
def test_a_pod_without_gpus_leaves_them_their_cpu(seed):
    world = World(*gpu_nodes(3), node("plain", 16), pod("web", 12), seed=seed).run()
    assert world.bound == {"web": "plain"}


def test_a_cpu_hungry_job_goes_where_it_strands_no_gpu():
    lean, rich = node("lean", 16, gpus=2), node("rich", 64, gpus=2)
    world = World(lean, rich, pod("hungry", 15, gpus=1), *(pod(f"usual-{n}", 8, gpus=1) for n in range(3))).run()
    assert world.bound["hungry"] == "rich"
    assert len(world.bound) == 4


def test_the_only_nodes_that_could_run_the_largest_jobs_are_used_last():
    world = World(*gpu_nodes(5), node("largest", 128, "1Ti", gpus=8), *(pod(f"p{n}", 4, gpus=4) for n in range(10)))
    assert "largest" not in world.run().bound.values()


def test_any_extended_resource_is_packed():
    nodes = [node(f"n{n}", resources={"vendor.example/fpga": 4}) for n in range(3)]
    world = World(*nodes, *(pod(f"p{n}", resources={"vendor.example/fpga": 1}) for n in range(4))).run()
    assert len(set(world.bound.values())) == 1


def test_it_has_no_opinion_without_extended_resources():
    assert World(node("n1"), node("n2")).scores(pod("p"), "Fragmentation") is None


def test_plentiful_tokens_do_not_pack_pods():
    nodes = [node(f"n{n}", resources={TOKENS: 1000}) for n in range(4)]
    world = World(*nodes, *(pod(f"p{n}", 1, "4Gi", resources={TOKENS: 1}) for n in range(8))).run()
    assert set(Counter(world.bound.values()).values()) == {2}


@pytest.mark.parametrize("asks", [{}, {"cloud.example/interface": 1}])
def test_what_every_node_has_dozens_of_does_not_pack_pods(asks):
    nodes = [node(f"n{n}", resources={"cloud.example/interface": 38}) for n in range(4)]
    world = World(*nodes, *(pod(f"p{n}", 1, "4Gi", resources=asks) for n in range(8))).run()
    assert set(Counter(world.bound.values()).values()) == {2}


def odd_node():
    return node("odd", resources={f"odd.example/r{n}": 4 for n in range(3000)})


def test_a_node_with_thousands_of_resources_adds_a_bounded_cost():
    world = World(node("plain"), odd_node())
    taking = Fragmentation().pre_score(POD.convert(pod("p", 1)), world.view)
    assert len(taking.demands) == 16


def test_a_resource_that_pods_ask_for_is_packed_among_thousands_that_none_do():
    asked = "z.example/fpga"
    common = {f"common.example/r{n}": 1000 for n in range(20)}
    nodes = [node(f"n{n}", resources={**common, asked: 4}) for n in range(3)]
    world = World(odd_node(), node("plain", resources=common), *nodes)
    world.put(*(pod(f"p{n}", resources={asked: 1}) for n in range(4))).run()
    assert list(Counter(world.bound.values()).values()) == [4]


def test_the_first_gpu_node_is_noticed_at_once():
    world = World(node("a", 16, resources={TOKENS: 1000}), node("b", 16), pod("first", 1)).run()
    world.put(*gpu_nodes(1), pod("second", 12)).run()
    assert world.bound["second"] in ("a", "b")


def test_one_odd_node_does_not_outweigh_the_pods_that_were_seen():
    world = World(*gpu_nodes(20), node("odd", 128, "1Ti", gpus=1), *(pod(f"p{n}", 8, gpus=2) for n in range(20))).run()
    (demand,) = Fragmentation().pre_score(POD.convert(pod("next", 8, gpus=2)), world.view).demands
    assert demand.weights[demand.needs[0] == 2].sum() > 0.6
