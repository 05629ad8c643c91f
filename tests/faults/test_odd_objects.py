"""The odd objects that a real API server accepts, all at once, in front of a running Ballast."""

import contextlib

from benchmarks.own_features import install_pod_groups
from scheduler.sandbox.client import ApiError
from scheduler.sandbox.manifests import merged, node, pod
from tests.properties.odd_objects import ODD_NODES, PLACEABLE_PODS, PODS_PAST_A_LIMIT, UNPLACEABLE_PODS
from tests.support.pods import wait_until_all_bound, wait_until_bound, wait_until_unschedulable
from tests.support.rules import member, pod_group

# Annotations may add up to 256 KiB, so a pod's megabyte has to go elsewhere.
_LARGEST = {
    "metadata": {"annotations": {"ballast/note": "x" * 250_000}},
    "spec": {"containers": [{"name": "main", "image": "a", "args": ["x" * 1_000_000]}]},
}
# The API server takes seconds to check the longest lists, and one pod past a limit shows the refusal.
_PODS = PLACEABLE_PODS | UNPLACEABLE_PODS | {"too many terms": PODS_PAST_A_LIMIT["hundreds of required terms"]}


def _accepted(cluster, plain, oddities, prefix):
    """The names of the objects that the API server took, by oddity."""
    names = {}
    for number, (oddity, changes) in enumerate(oddities.items()):
        with contextlib.suppress(ApiError):
            names[oddity] = cluster.create(merged(plain(f"{prefix}-{number}"), changes))["metadata"]["name"]
    return names


def test_odd_objects_stop_nothing_whether_watched_or_listed(cluster, start_ballast):
    install_pod_groups(cluster)
    cluster.create(node("plain", cpu=64))
    ballast = start_ballast()
    cluster.create_many([pod_group("vast", 2**31 - 1), member("vast", 0), merged(pod("largest"), _LARGEST)])
    nodes = _accepted(cluster, lambda name: node(name, taints=[{"key": "a", "effect": "NoSchedule"}]), ODD_NODES, "n")
    pods = _accepted(cluster, pod, _PODS, "odd")
    assert nodes.keys() >= {"the largest quantities", "thousands of labels"}
    assert pods.keys() >= {"the largest int64", "too many terms", "control characters"}

    for oddity, name in pods.items():
        if oddity not in PLACEABLE_PODS:
            assert wait_until_unschedulable(cluster, name)["message"].isprintable()
        else:
            wait_until_bound(cluster, name)
    assert wait_until_bound(cluster, "largest")
    assert wait_until_unschedulable(cluster, "vast-0")["reason"] == "WaitingForGang"
    assert "Traceback" not in ballast.log()

    ballast.restart()
    cluster.create_many(pod(f"plain-{number}", labels={"kind": "plain"}) for number in range(20))
    wait_until_all_bound(cluster, labels="kind=plain")
    assert "Traceback" not in ballast.log()
