from collections import Counter
from random import Random

import pytest

from scheduler.engine.engine import Engine
from scheduler.engine.messages import Announce, Listed, MarkWaiting
from scheduler.framework import NodeFilter, Reason
from scheduler.objects.kinds import NODE, POD
from scheduler.sandbox.manifests import node, pod
from scheduler.sandbox.world import World, profile_with
from tests.support.rules import anti_affinity, taint


def test_nothing_is_decided_until_every_kind_is_listed():
    engine = Engine([profile_with()], lambda: 0.0, Random(0))
    objects = {NODE: [NODE.convert(node("n"))], POD: [POD.convert(pod("p"))]}
    for kind in engine.kinds:
        assert (engine.step(), engine.due_in()) == ([], None)
        engine.handle(Listed(kind, objects.get(kind, [])))
    assert engine.step()[0].request.node == "n"


def test_higher_priority_goes_first_and_equals_go_in_order():
    pods = [pod(name, spec={"priority": priority}) for name, priority in (("c", 0), ("a", 0), ("b", 5))]
    assert list(World(node("n"), *pods).run().bound) == ["b", "c", "a"]


def test_other_schedulers_pods_are_left_alone():
    assert World(node("n"), pod("p", scheduler="default-scheduler")).run().instructions == []


def test_ties_are_broken_uniformly():
    world = World(*(node(f"n{n}") for n in range(4)))
    cycle = world.cycle(pod("p"))
    chosen = Counter(cycle.choose(cycle.feasible()) for _ in range(2000))
    assert len(chosen) == 4
    assert all(420 < count < 580 for count in chosen.values())


def test_a_pod_that_fits_nowhere_is_told_the_count_for_each_cause():
    world = World(node("small", 1), node("tiny", 1, "1Mi"), node("tainted", 1, taints=[taint()]), pod("p", 2)).run()
    assert world.status("p").waiting.reason == "Unschedulable"
    causes = "1 Insufficient memory, 1 node(s) had untolerated taint(s), 2 Insufficient cpu."
    assert world.message("p").startswith(f"0/3 nodes are available: {causes}")
    assert world.notices("p", "FailedScheduling") == [world.message("p")]
    assert world.engine.backlog().by_cause == {"NodeResourcesFit": 1}


def test_a_status_is_written_again_only_if_the_pod_changed_without_it():
    world = World(pod("p")).run()
    assert len(world.change("Pod", "p").run().of_type(MarkWaiting)) == 2
    condition = {"type": "PodScheduled", "status": "False", "reason": "Unschedulable", "message": world.message("p")}
    assert len(world.change("Pod", "p", status={"conditions": [condition]}).run(60).of_type(MarkWaiting)) == 2
    assert world.attempts("p") == 1


def test_changes_that_cannot_help_wake_nobody():
    world = World(node("n", 1), pod("p", 2)).run()
    world.change("Node", "n").change("Node", "n", metadata={"labels": {"a": "b"}}).put(pod("other", node="n")).run(60)
    assert world.attempts("p") == 1


@pytest.mark.parametrize(
    ("blocked", "cure"),
    [
        ({"taints": [taint()]}, {"spec": {"taints": None}}),
        ({"spec": {"unschedulable": True}}, {"spec": {"unschedulable": None}}),
        ({"cpu": "1m"}, {"status": {"allocatable": {"cpu": "1"}}}),
        ({"labels": {"disk": "hdd"}}, {"metadata": {"labels": {"disk": "ssd"}}}),
    ],
)
def test_a_change_to_a_node_that_helps_places_the_pod_at_once(blocked, cure):
    world = World(node("n", **{"labels": {"disk": "ssd"}} | blocked), pod("p", spec={"nodeSelector": {"disk": "ssd"}}))
    assert world.run().bound == {}
    assert world.change("Node", "n", **cure).run(0.05).bound == {"p": "n"}


def test_a_pod_is_tried_again_when_it_changes_itself():
    world = World(node("n", taints=[taint()]), pod("p")).run()
    assert world.change("Pod", "p", spec={"tolerations": [{"operator": "Exists"}]}).run(0).bound == {"p": "n"}


def test_a_gated_pod_is_not_tried_and_not_written_to():
    world = World(node("n"), pod("p", spec={"schedulingGates": [{"name": "a/b"}]})).run(600)
    assert world.instructions == []
    assert world.engine.backlog().by_queue["gated"] == 1
    assert world.change("Pod", "p", spec={"schedulingGates": None}).run().bound == {"p": "n"}


def test_a_pod_with_resource_claims_stays_pending_and_says_why():
    world = World(node("n"), pod("p", spec={"resourceClaims": [{"name": "gpu"}]})).run(600)
    assert world.bound == {}
    assert world.status("p").waiting.reason == "Unsupported"
    assert "dynamic resource allocation" in world.message("p")


def test_one_pod_scouts_for_all_of_its_shape():
    pods = [pod(f"p{n}", 2) for n in range(50)]
    world = World(node("n", 4), *(pod(f"r{n}", 1, node="n") for n in range(4)), *pods).run(30)
    assert len(world.of_type(MarkWaiting)) == 50

    def attempts():
        return sum(world.attempts(f"p{n}") for n in range(50))

    world.delete("Pod", "r0").run(30)
    assert attempts() == 51
    assert world.delete("Pod", "r1", "r2", "r3").run(30).bound == {"p0": "n", "p1": "n"}
    assert attempts() == 54


def test_the_next_of_a_shape_takes_over_from_a_deleted_scout():
    world = World(pod("first"), pod("second")).run()
    assert world.put(node("n")).delete("Pod", "first").run().bound == {"second": "n"}


def test_futile_retries_are_bounded_however_often_pods_are_woken():
    world = World(node("n", 1), *(pod(f"p{n}", f"{2000 + n}m") for n in range(300))).run(0)
    before = len(world.instructions)
    for n in range(50):
        world.put(pod(f"blip-{n}", node="n")).delete("Pod", f"blip-{n}").run(0.01)
    assert len(world.instructions) - before <= 52


class Moody(NodeFilter):
    """Its answer changes with no event."""

    allow = False

    def check(self, pod, node, neighbours):
        return None if self.allow else Reason("node(s) were not in the mood")


def test_a_plugin_that_declares_nothing_wakes_on_anything():
    moody = Moody()
    world = World(node("n"), pod("p"), profile=profile_with(moody)).run()
    moody.allow = True
    assert world.change("Node", "n", metadata={"annotations": {"a": "b"}}).run().bound == {"p": "n"}


def test_a_parked_pod_is_tried_again_after_five_minutes_regardless():
    moody = Moody()
    world = World(node("n"), pod("p"), profile=profile_with(moody)).run(290)
    moody.allow = True
    assert world.run(5).bound == {}
    assert world.run(10).bound == {"p": "n"}
    assert world.of_type(Announce)[-1].notice.reason == "Scheduled"


def indexed_pods(count):
    return [pod(f"job-{n}", 2, labels={"index": str(n)}) for n in range(count)]


def test_pods_that_differ_only_to_filters_that_pass_them_are_woken_as_one():
    world = World(node("n", 2), pod("small", "1m", node="n"), pod("large", 1, node="n"), *indexed_pods(5)).run(20)
    world.delete("Pod", "small").run(20)
    assert sum(world.attempts(f"job-{n}") for n in range(5)) == 6
    assert len(world.put(node("roomy", 10)).run(20).bound) == 5


def test_a_scout_with_an_obstacle_of_its_own_does_not_keep_the_others_asleep():
    world = World(node("n", 1), *indexed_pods(2)).run(20)
    guard = pod("guard", "1m", node="roomy", spec={"affinity": anti_affinity({"index": "0"})})
    assert world.put(guard, node("roomy", 10)).run(20).bound == {"job-1": "roomy"}
