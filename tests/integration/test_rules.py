"""Ways that schedulers have been reported to fail, replayed on a real API server."""

from collections import Counter

import pytest

from scheduler.sandbox.manifests import ZONE_LABEL, namespace, node, pod
from scheduler.sandbox.waiting import wait_for
from tests.support.pods import (
    placements,
    wait_for_event,
    wait_until_all_bound,
    wait_until_bound,
    wait_until_unschedulable,
)
from tests.support.rules import anti_affinity, spread, taint

pytestmark = pytest.mark.usefixtures("ballast")


def create(cluster, *manifests):
    for each in manifests:
        cluster.create(each)


def seen(cluster, *manifests):
    """Create nodes and other objects, and wait until Ballast has them: watches of two kinds have no order."""

    def probe():
        """A new pod each time, since the loss of a node does not get a waiting one tried again."""
        cluster.create(pod("probe", 10**6))
        message = wait_until_unschedulable(cluster, "probe")["message"]
        cluster.delete("Pod", "probe")
        return message

    create(cluster, *manifests)
    count = len(cluster.list("Node"))
    wait_for(lambda: f"0/{count} nodes" in probe(), "the nodes to be seen")


def test_a_pod_that_fits_nowhere_is_marked_as_autoscalers_expect(cluster):
    seen(cluster, node("n1", 1))
    cluster.create(pod("p", 2))
    condition = wait_until_unschedulable(cluster, "p")
    assert condition["reason"] == "Unschedulable"
    assert condition["message"].startswith("0/1 nodes are available: 1 Insufficient cpu.")
    assert wait_for_event(cluster, "p", "FailedScheduling")["type"] == "Warning"
    cluster.create(node("n2", 2))
    assert wait_until_bound(cluster, "p") == "n2"


def test_a_node_deleted_ahead_of_its_pods_is_no_candidate(cluster):
    seen(cluster, node("n1", 64), node("n2", 2), pod("a", node="n1"))
    cluster.delete("Node", "n1")
    seen(cluster)
    cluster.create(pod("p"))
    assert wait_until_bound(cluster, "p") == "n2"


def test_a_pod_on_a_late_node_repels_across_its_zone(cluster):
    repelling = pod("a", node="n1", spec={"affinity": anti_affinity({"app": "x"}, ZONE_LABEL)})
    seen(cluster, repelling, node("n2", zone="z"), node("n1", zone="z"))
    cluster.create(pod("p", labels={"app": "x"}))
    assert "2 node(s) didn't satisfy existing pods anti-affinity" in wait_until_unschedulable(cluster, "p")["message"]


def test_a_pod_wakes_when_the_pod_that_repelled_it_goes(cluster):
    seen(cluster, node("n1"), pod("a", node="n1", spec={"affinity": anti_affinity({"app": "x"})}))
    cluster.create(pod("p", labels={"app": "x"}))
    wait_until_unschedulable(cluster, "p")
    cluster.delete("Pod", "a")
    assert wait_until_bound(cluster, "p") == "n1"


@pytest.mark.parametrize("late", ["taint", "label", "allocatable"])
def test_a_pod_wakes_when_a_new_node_becomes_usable_in_a_later_update(cluster, late):
    rules = {"affinity": anti_affinity({"app": "x"}), "nodeSelector": {"pool": "a"}}
    seen(cluster, node("n1", labels={"pool": "a"}), pod("a", node="n1", labels={"app": "x"}))
    cluster.create(pod("p", spec=rules))
    wait_until_unschedulable(cluster, "p")
    flaw = {
        "taint": {"taints": [taint("node.kubernetes.io/not-ready")]},
        "label": {"labels": {}},
        "allocatable": {"cpu": 0},
    }
    seen(cluster, node("n2", **{"labels": {"pool": "a"}} | flaw[late]))
    assert placements(cluster)["p"] is None
    cluster.patch("Node", "n2", {"spec": {"taints": None}, "metadata": {"labels": {"pool": "a"}}})
    cluster.patch_status("Node", "n2", {"allocatable": {"cpu": "8"}})
    assert wait_until_bound(cluster, "p") == "n2"


def test_a_finished_init_container_still_counts(cluster):
    init = [{"name": "init", "image": "x", "resources": {"requests": {"cpu": "6"}}}]
    seen(cluster, node("n1", 8), pod("a", node="n1", spec={"initContainers": init}))
    cluster.patch_status("Pod", "a", {"phase": "Running"})
    cluster.create(pod("p", 4))
    assert "Insufficient cpu" in wait_until_unschedulable(cluster, "p")["message"]


def test_the_limit_on_pods_holds_until_one_succeeds(cluster):
    seen(cluster, node("n1", pods=2))
    create(cluster, *(pod(name, None, None) for name in "abc"))
    assert "Too many pods" in wait_until_unschedulable(cluster, "c")["message"]
    wait_until_bound(cluster, "a")
    cluster.patch_status("Pod", "a", {"phase": "Succeeded"})
    assert wait_until_bound(cluster, "c") == "n1"


def test_pods_without_requests_do_not_herd_on_the_best_balanced_node(cluster):
    seen(
        cluster,
        node("n1", 10, "20Gi"),
        node("n2", 10, "20Gi"),
        pod("a", 5, "10Gi", node="n1"),
        pod("b", 7, "6Gi", node="n2"),
    )
    cluster.create_many([pod(f"p{n}", None, None, labels={"app": "idle"}) for n in range(40)])
    assert min(Counter(wait_until_all_bound(cluster, labels="app=idle").values())[name] for name in ("n1", "n2")) >= 16


@pytest.mark.parametrize(("policy", "each"), [("Ignore", 1), ("Honor", 3)])
def test_a_tainted_node_pins_the_spread_minimum_unless_taints_are_honoured(cluster, policy, each):
    seen(cluster, node("n1"), node("n2"), node("n3", taints=[taint()]))
    rules = spread({"app": "x"}, nodeTaintsPolicy=policy)
    create(cluster, *(pod(f"p{n}", labels={"app": "x"}, spec=rules) for n in range(6)))
    for n in range(6):
        (wait_until_bound if n < 2 * each else wait_until_unschedulable)(cluster, f"p{n}")
    assert Counter(filter(None, placements(cluster).values())) == {"n1": each, "n2": each}


@pytest.mark.parametrize("by_revision", [True, False])
def test_match_label_keys_leave_the_old_revision_out_of_the_count(cluster, by_revision):
    old = [pod(f"old-{n}", node=f"n{n % 2}", labels={"app": "x", "rev": "1"}) for n in range(4)]
    seen(cluster, *(node(f"n{n}") for n in range(3)), *old)
    rules = spread({"app": "x"}, **({"matchLabelKeys": ["rev"]} if by_revision else {}))
    create(cluster, *(pod(f"new-{n}", labels={"app": "x", "rev": "2"}, spec=rules) for n in range(3)))
    nodes = [wait_until_bound(cluster, f"new-{n}") for n in range(3)]
    assert sorted(nodes) == ["n0", "n1", "n2"] if by_revision else nodes[:2] == ["n2", "n2"]


def test_a_negative_namespace_selector_leaves_out_the_namespace_that_it_names(cluster):
    seen(cluster, node("n1"), namespace("w"), pod("a", node="n1", namespace="w", labels={"app": "x"}))
    not_w = {"matchExpressions": [{"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["w"]}]}
    cluster.create(pod("p", spec={"affinity": anti_affinity({"app": "x"}, namespaceSelector=not_w)}))
    assert wait_until_bound(cluster, "p") == "n1"
