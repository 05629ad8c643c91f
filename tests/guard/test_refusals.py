"""The guard refuses what Ballast has made impossible, and nothing else."""

import pytest

from plugins.node_resources import NodeResourcesFit
from scheduler.framework import BindResult, CreateBinding, Pause, Permit, PreBind
from scheduler.sandbox.manifests import ZONE_LABEL, node, pod
from scheduler.sandbox.world import World, profile_with
from tests.guard.decisions import foreign, refusal_of
from tests.support.rules import affinity, anti_affinity, gang, spread, taint

PORT = {"ports": [{"containerPort": 80, "hostPort": 80}]}
URGENT = {"priority": 10}


def with_binding_in_flight(*manifests):
    world = World(*manifests)
    world.answers_bindings = False
    return world.run()


def test_room_that_ballast_is_binding_a_pod_to_is_refused_to_any_priority():
    world = with_binding_in_flight(node("n", 2), pod("ours", 1))
    assert refusal_of(world, foreign("large", 2, spec=URGENT), "n") == "resources"
    assert refusal_of(world, foreign("fits", 1), "n") is None
    assert refusal_of(world, foreign("one-too-many", 1), "n") == "resources"


def test_the_room_is_open_again_once_ballasts_binding_is_refused():
    world = with_binding_in_flight(node("n", 1), pod("ours", 1))
    world.reply(world.open_calls(CreateBinding)[0], BindResult(False, "no"))
    assert refusal_of(world, foreign("theirs"), "n") is None


def test_a_pod_long_bound_still_counts_since_the_other_scheduler_may_have_chosen_before():
    world = World(node("n", 1), pod("ours", 1)).run(600)
    assert refusal_of(world, foreign("theirs"), "n") == "resources"


def test_the_last_pod_slot_counts():
    assert refusal_of(World(node("n", pods=1), pod("ours")).run(), foreign("theirs"), "n") == "resources"


def test_a_host_port_is_protected():
    world = World(node("n"), pod("ours", container=PORT)).run()
    assert refusal_of(world, foreign("theirs", container=PORT), "n") == "ports"


@pytest.mark.parametrize("repelling", ["ours", "theirs"])
def test_required_anti_affinity_is_protected_both_ways_across_a_zone(repelling):
    def rules(name):
        repels = {"affinity": anti_affinity({"app": "db"}, ZONE_LABEL)} if name == repelling else {}
        return {"spec": repels, "labels": {"app": "db"}}

    world = World(node("a1", zone="a"), pod("ours", **rules("ours"))).run()
    world.put(node("a2", zone="a"), node("b1", zone="b"))
    assert refusal_of(world, foreign("theirs", **rules("theirs")), "a2") == "anti-affinity"
    assert refusal_of(world, foreign("theirs", **rules("theirs")), "b1") is None


def test_a_clash_with_one_of_ballasts_pods_counts_even_beside_a_clash_with_another():
    world = World(node("n"), pod("ours", container=PORT)).run().put(foreign("other", node="n", container=PORT))
    assert refusal_of(world, foreign("theirs", container=PORT), "n") == "ports"


@pytest.mark.parametrize(
    "fields",
    [
        {"cpu": 4},
        {"container": PORT},
        {"spec": {"affinity": anti_affinity({"app": "other"})}},
        {"spec": {"affinity": affinity({"app": "absent"})}},
        {"spec": spread({"app": "ours"}, "absent-key")},
        {"spec": {"nodeSelector": {"absent": "label"}}},
        {"resources": {"example.com/managed-by-an-extender": 1}},
    ],
    ids=["resources", "port", "anti-affinity", "affinity", "spread", "selector", "resource that the node lacks"],
)
def test_what_ballast_is_not_the_cause_of_is_the_other_schedulers_affair(fields):
    other = foreign("other", 6, node="n", labels={"app": "other"}, container=PORT)
    world = World(node("n", 8, taints=[taint()]), other, pod("ours", 1, node="n", labels={"app": "ours"}))
    assert refusal_of(world, foreign("theirs", **fields), "n") is None


def test_two_other_schedulers_are_not_kept_from_each_other():
    world = World(node("n", 1))
    assert [refusal_of(world, foreign(name), "n") for name in ("first", "second")] == [None, None]


def test_a_binding_in_flight_is_protected_when_the_other_scheduler_saw_a_pod_leave_first():
    world = with_binding_in_flight(node("n", 12), foreign("stays", 4, node="n"), foreign("left", 4, node="n"))
    world.put(pod("ours", 4)).run()
    assert refusal_of(world, foreign("theirs", 6), "n") == "resources"


def test_a_node_that_is_not_known_yet_is_admitted_and_counts_when_it_arrives():
    world = World(pod("ours", 1)).run()
    assert refusal_of(world, foreign("theirs"), "new") is None
    assert world.put(node("new", 1)).run(30).bound == {}


def test_a_node_that_is_made_again_under_ballasts_pods_is_refused_until_it_is_seen():
    world = World(node("n", 2), pod("ours", 1)).run().delete("Node", "n")
    assert refusal_of(world, foreign("theirs"), "n") == "resources"
    assert refusal_of(world.put(node("n", 2)), foreign("theirs"), "n") is None


def test_a_binding_that_matches_ballasts_own_hold_is_admitted():
    world = with_binding_in_flight(node("n", 1), pod("ours", 1))
    assert refusal_of(world, pod("ours", 1), "n") is None
    assert list(world.view.pods) == ["pod-default-ours"]


def test_an_old_leaders_binding_is_refused_even_if_it_fits():
    world = World(node("n"))
    assert refusal_of(world, pod("ours"), "n", outdated=True) == "epoch"
    assert world.view.pods == {}


def test_the_epochs_of_another_ballast_with_other_names_mean_nothing_here():
    assert refusal_of(World(node("n")), pod("p", scheduler="second-ballast"), "n", outdated=True) is None


def test_a_refusal_that_is_not_enforced_still_holds_the_room():
    world = World(node("n", 3), pod("ours", 2)).run()
    assert refusal_of(world, foreign("theirs", 2), "n", enforced=False) == "resources"
    assert "small" not in world.put(pod("small", 1)).run().bound


def test_a_filter_that_breaks_admits(monkeypatch):
    world = World(node("n", 1), pod("ours", 1), may_warn=True).run()
    monkeypatch.setattr(NodeResourcesFit, "filter", None)
    assert refusal_of(world, foreign("theirs"), "n") is None


def preempting(grace=30, node_cpu=4):
    """One victim has gone, and the other lingers."""
    victims = [foreign(name, 2, node="n", spec={"terminationGracePeriodSeconds": grace}) for name in ("quick", "slow")]
    world = World(node("n", node_cpu), *victims, pod("urgent", 4, spec=URGENT)).run()
    assert world.evicted == ["quick", "slow"]
    return world.change("Pod", "urgent", status={"nominatedNodeName": "n"}).delete("Pod", "quick").run()


@pytest.mark.parametrize(("grace", "defended_for"), [(30, 45), (120, 135), (86_400, 315)])
def test_a_nomination_is_defended_until_its_victims_grace_period_has_passed(grace, defended_for):
    world = preempting(grace).run(defended_for - 2)
    assert refusal_of(world, foreign("thief", 2), "n") == "nomination"
    assert refusal_of(world.run(3), foreign("thief", 2), "n") is None
    assert "urgent" not in world.delete("Pod", "slow").run(30).bound


def test_a_nomination_gives_way_to_a_higher_priority():
    assert refusal_of(preempting(), foreign("greater", 2, spec={"priority": 11}), "n") is None


def test_a_pod_that_fits_beside_the_victims_now_and_the_preemptor_later_is_admitted():
    world = preempting(node_cpu=5)
    assert refusal_of(world, foreign("small", 1), "n") is None
    assert world.delete("Pod", "slow").run().bound == {"urgent": "n"}


def test_another_schedulers_nomination_refuses_nobody():
    nominee = foreign("nominee", 2, spec=URGENT, status={"nominatedNodeName": "n"})
    assert refusal_of(World(node("n", 3), pod("ours", 1, node="n"), nominee), foreign("theirs"), "n") is None


def test_room_kept_for_a_gang_refuses_nobody():
    world = World(node("n0", 1), node("n1", 1), pod("stuck", 1, node="n0"), *gang("g", 2)).run(105)
    assert "n1" in {held.node_name for held in world.view.soft_holds.values()}
    assert refusal_of(world, foreign("theirs"), "n1") is None
    assert world.delete("Pod", "stuck").run(30).bound == {}


class SlowPermit(Permit):
    def permit(self, pod, view):
        yield Pause(100)


class SlowPreBind(PreBind):
    def pre_bind(self, pod, view):
        yield Pause(100)


def test_a_pod_that_waits_for_a_permit_gives_way_and_is_not_bound():
    world = World(node("n", 1), pod("ours", 1), profile=profile_with(SlowPermit())).run()
    assert refusal_of(world, foreign("theirs"), "n") is None
    assert world.run(200).bound == {}


def test_a_pod_that_waits_for_its_volumes_is_defended_for_a_minute_and_then_is_not_bound():
    world = World(node("n", 1), pod("ours", 1), profile=profile_with(SlowPreBind())).run()
    assert refusal_of(world, foreign("theirs"), "n") == "resources"
    assert refusal_of(world.run(59), foreign("theirs"), "n") == "resources"
    assert refusal_of(world.run(2), foreign("theirs"), "n") is None
    assert world.run(200).bound == {}
