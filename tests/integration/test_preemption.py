"""Preemption on a real API server. With no kubelet, a victim stays Terminating until the test removes it."""

import pytest

from scheduler.sandbox.manifests import ZONE_LABEL, namespace, node, pod
from scheduler.sandbox.waiting import wait_for
from tests.support.pods import (
    placements,
    victims,
    wait_for_event,
    wait_until_bound,
    wait_until_nominated,
    wait_until_unschedulable,
)
from tests.support.priorities import create_priority_classes
from tests.support.rules import anti_affinity, budget


@pytest.fixture(autouse=True)
def priorities(cluster):
    create_priority_classes(cluster, p1=1, p5=5, p10=10, p99=99)


def ranked(name, cpu, priority, spec=(), **fields):
    return pod(name, cpu, spec={"priorityClassName": f"p{priority}", **dict(spec)}, **fields)


def protect(cluster, labels, allowed, **status):
    wanted = budget("pdb", labels, allowed, observedGeneration=1, **status)
    cluster.create(wanted)
    cluster.patch_status("PodDisruptionBudget", "pdb", wanted["status"])


def test_freed_room_is_kept_for_the_preemptor_even_across_a_restart(cluster, start_ballast):
    cluster.create_many([node("n1", 4), ranked("a", 2, 1, node="n1"), ranked("b", 2, 1, node="n1"), ranked("h", 4, 10)])
    ballast = start_ballast()
    assert wait_until_nominated(cluster, "h") == "n1"
    wait_for(lambda: victims(cluster) == ["a", "b"], "both victims")
    conditions = {each["type"]: each.get("reason") for each in cluster.get("Pod", "a")["status"]["conditions"]}
    assert conditions["DisruptionTarget"] == "PreemptionByScheduler"
    wait_for_event(cluster, "a", "Preempted")
    cluster.delete("Pod", "a")
    ballast.restart()
    cluster.create(ranked("newcomer", 2, 1))
    wait_until_unschedulable(cluster, "newcomer")
    cluster.delete("Pod", "b")
    assert wait_until_bound(cluster, "h") == "n1"
    assert placements(cluster)["newcomer"] is None


@pytest.mark.parametrize(("disrupted", "chosen"), [({}, "n2"), ({"db-0": "2027-01-01T00:00:00Z"}, "n1")])
def test_each_victim_spends_budget_unless_it_is_counted_already(cluster, start_ballast, disrupted, chosen):
    protect(cluster, {"app": "db"}, 1, disruptedPods=disrupted)
    databases = [ranked(f"db-{n}", 2, 1, node="n1", labels={"app": "db"}) for n in range(2)]
    others = [ranked(f"other-{n}", 2, 5, node="n2") for n in range(2)]
    cluster.create_many([node("n1", 4), node("n2", 4), *databases, *others, ranked("h", 4, 10)])
    start_ballast()
    assert wait_until_nominated(cluster, "h") == chosen


@pytest.mark.parametrize("labels", [{"app": "x"}, None])
def test_an_empty_selector_protects_its_whole_namespace(cluster, start_ballast, labels):
    cluster.create(namespace("elsewhere"))
    protect(cluster, {}, 0)
    running = [ranked("kept", 4, 1, node="n1", labels=labels), ranked("free", 4, 5, node="n2", namespace="elsewhere")]
    cluster.create_many([node("n1", 4), node("n2", 4), *running, ranked("h", 4, 10)])
    start_ballast()
    assert wait_until_nominated(cluster, "h") == "n2"


def test_no_victim_is_taken_on_a_node_that_the_pod_can_never_use(cluster, start_ballast):
    nodes = [node("n1", 4, zone="a"), node("n2", 4, zone="b"), node("n3", 1, zone="a")]
    running = [
        ranked("a", 4, 1, node="n1"),
        ranked("b", 4, 5, node="n2"),
        ranked("foe", 1, 99, node="n3", labels={"app": "foe"}),
    ]
    cluster.create_many([*nodes, *running, ranked("h", 4, 10, {"affinity": anti_affinity({"app": "foe"}, ZONE_LABEL)})])
    start_ballast()
    assert wait_until_nominated(cluster, "h") == "n2"
    assert wait_for(lambda: victims(cluster), "a victim") == ["b"]


def test_a_burst_of_preemptors_keeps_within_a_budget_that_the_real_controller_keeps(cluster, start_ballast, kubelets):
    cluster.start_controller_manager()
    pdb = budget("pdb", {"app": "db"}, 0)
    cluster.create(pdb | {"spec": {"selector": pdb["spec"]["selector"], "minAvailable": 7}})
    cluster.create_many([node(f"n{n}", 1) for n in range(10)])
    cluster.create_many([ranked(f"db-{n}", 1, 1, node=f"n{n}", labels={"app": "db"}) for n in range(10)])
    wait_for(lambda: cluster.get("PodDisruptionBudget", "pdb")["status"]["disruptionsAllowed"] == 3, "the budget")
    cluster.create_many([ranked(f"h{n}", 1, 10, labels={"app": "h"}) for n in range(10)])
    start_ballast()
    wait_for(lambda: len(list(filter(None, placements(cluster, labels="app=h").values()))) == 3, "three preemptions")
    wait_for(lambda: cluster.get("PodDisruptionBudget", "pdb")["status"]["disruptionsAllowed"] == 0, "the budget")
    cluster.create(ranked("last", 1, 10))
    assert "PodDisruptionBudgets" in wait_until_unschedulable(cluster, "last")["message"]
    assert len(placements(cluster, labels="app=db")) == 7
