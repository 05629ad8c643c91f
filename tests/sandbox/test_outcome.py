from collections import Counter

import pytest

from benchmarks.workloads import shared_nodes, skewed_zones
from scheduler.sandbox.manifests import node, pod
from scheduler.sandbox.outcome import is_even, overfull_nodes


def running(on, **fields):
    return pod("any", node=on, labels={"app": "web"}, **{"status": {"phase": "Running"}, **fields})


@pytest.mark.parametrize(
    ("pods", "overfull"),
    [
        ([running("a", cpu="500m"), running("a", cpu="0.5")], []),
        ([running("a", cpu="500m"), running("a", cpu="501m")], ["a"]),
        ([running("a", cpu=1), running("a", cpu=1, status={"phase": "Succeeded"})], []),
        ([running("a", gpus=1)], ["a"]),
        ([running("a")] * 3, ["a"]),
    ],
)
def test_a_node_is_overfull_only_past_its_allocatable(pods, overfull):
    assert overfull_nodes([node("a", cpu=1, pods=2)], pods) == overfull


def test_an_even_share_is_rounded_up():
    assert is_even(Counter(a=2, b=2), domains=3)
    assert not is_even(Counter(a=2, b=1), domains=3)


def test_the_benchmark_notices_broken_rules():
    nodes = [node("a", zone="1"), node("b", zone="2")]
    for check in (shared_nodes, skewed_zones):
        assert check(nodes, [running("a"), running("b")]) is None
        assert "web" in check(nodes, [running("a"), running("a")])
