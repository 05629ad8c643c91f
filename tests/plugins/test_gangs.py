import itertools

import pytest

from scheduler.framework import ApiCall, BindResult, CreateBinding, PreBind, Request, Response
from scheduler.objects.pod_group import POD_GROUP_LABEL
from scheduler.sandbox.manifests import node, pod
from scheduler.sandbox.world import World, profile_with
from tests.guard.decisions import propose
from tests.support.rules import READY, TERMINATING, affinity, gang, member, pod_group

HIGH = {"priority": 10}
REQUIRED_RACK = {"ballast/topology-required": "rack"}


def slots(count):
    return [node(f"n{n}", 1) for n in range(count)]


def gangs_bound(world):
    return sorted(name.rsplit("-", 1)[0] for name in world.bound)


def test_of_two_interleaved_gangs_one_runs_whole_and_the_other_follows():
    world = World(*slots(4), pod_group("a", 3), pod_group("b", 3))
    for n in range(3):
        world.put(member("a", n), member("b", n)).run()
    assert gangs_bound(world) == ["a"] * 3
    assert gangs_bound(world.delete("Pod", "a-0", "a-1", "a-2").run()) == ["a"] * 3 + ["b"] * 3


def test_a_gang_that_could_never_fit_holds_nothing():
    world = World(*slots(9), *gang("large", 10)).run(3600)
    assert world.view.pods == {}
    assert gangs_bound(world.put(pod("single", 1), *gang("pair", 2)).run()) == ["pair", "pair", "single"]


def test_every_member_that_lacks_room_is_marked_for_autoscalers():
    world = World(*slots(2), *gang("g", 3)).run()
    marks = [world.status(f"g-{n}") for n in range(3)]
    assert {(mark.waiting.reason, mark.nominated_node) for mark in marks} == {("Unschedulable", "")}
    assert "needs 3 more member(s) at once, and 2 fit" in marks[0].waiting.message
    assert len(world.put(node("new", 1)).run().bound) == 3


@pytest.mark.parametrize("fields", [{"spec": {"schedulingGates": [{"name": "x/y"}]}}, {"metadata": TERMINATING}])
def test_a_gated_or_terminating_member_does_not_count(fields):
    world = World(*slots(2), pod_group("g", 2), member("g", 0), member("g", 1, **fields)).run()
    assert world.bound == {}
    assert world.status("g-0").waiting.reason == "WaitingForGang"
    assert len(world.delete("Pod", "g-1").put(member("g", 1, metadata={"uid": "new"})).run().bound) == 2


def test_a_running_member_that_is_terminating_does_not_count():
    leaving = member("g", 0, node="n0", metadata=TERMINATING)
    world = World(*slots(2), pod_group("g", 2), leaving, member("g", 1), member("g", 2)).run()
    assert world.bound == {}
    assert len(world.delete("Pod", "g-0").run().bound) == 2


def test_a_member_that_somebody_is_binding_by_hand_does_not_count_twice():
    world = World(*slots(2), pod_group("g", 2), member("g", 0))
    propose(world, "g-0", "n0")
    assert world.run().bound == {}


def test_members_wait_for_their_pod_group():
    world = World(*slots(2), member("g", 0), member("g", 1)).run()
    assert "does not exist" in world.message("g-1")
    assert len(world.put(pod_group("g", 2)).run().bound) == 2


def test_members_beyond_the_minimum_run_as_room_allows():
    world = World(*slots(3), pod_group("g", 2), *(member("g", n) for n in range(4))).run()
    assert len(world.bound) == 3
    assert len(world.put(node("new", 1)).run().bound) == 4


def test_a_member_that_needs_another_nearby_is_placed_after_it():
    follower = member("g", 0, 2, spec={"affinity": affinity({"role": "lead"})})
    world = World(node("n1", 4), node("n2", 4), pod_group("g", 2), follower, member("g", 1, labels={"role": "lead"}))
    assert world.run().bound["g-0"] == world.bound["g-1"]


def test_a_gang_completes_after_a_failed_binding():
    world = World(*slots(2), *gang("g", 2))
    world.answers_bindings = False
    world.run().reply(world.open_calls(CreateBinding)[1], BindResult(False, "refused"))
    world.answers_bindings = True
    world.run(5)
    assert world.view.pending == {}
    assert len(world.view.pods) == 2


def test_a_member_whose_binding_succeeded_is_not_bound_again_while_the_watch_is_behind():
    world = World(*slots(3), *gang("g", 2))
    world.answers_bindings = False
    first, second = world.run().open_calls(CreateBinding)
    world.reply(first, BindResult(True))
    world.reply(second, BindResult(False, "refused"))
    [again] = world.run(5).open_calls(CreateBinding)
    assert again.request.pod.uid == second.request.pod.uid
    assert world.view.pods[first.request.pod.uid].node_name == first.request.node


def test_a_replacement_rejoins_its_gang_as_does_the_rest_after_a_restart():
    world = World(*slots(3), pod_group("g", 3), member("g", 0, node="n0"), member("g", 1), member("g", 2)).run()
    assert len(world.bound) == 2
    world.change("Pod", "g-0", status={"phase": "Succeeded"}).change("Pod", "g-1", status={"phase": "Failed"})
    assert "g-3" in world.put(member("g", 3)).run().bound


def test_what_an_earlier_run_left_does_not_count_toward_a_new_one():
    done = [member("g", n, node="n0", status={"phase": "Succeeded"}) for n in range(2)]
    assert World(*slots(1), pod_group("g", 2), *done, member("g", 2), member("g", 3)).run().bound == {}


class Prepare(Request):
    pass


class Slow(PreBind):
    def pre_bind(self, pod, view):
        return (yield Prepare())


def waiting_to_bind(*manifests):
    world = World(*slots(2), *gang("g", 2), *manifests, profile=profile_with(Slow())).run()
    first, second = world.open_calls(Prepare)
    world.reply(first, None)
    assert world.run().bound == {}
    return world, second


def test_no_member_is_bound_until_all_are_ready():
    world, second = waiting_to_bind()
    world.reply(second, None)
    assert len(world.run().bound) == 2


@pytest.mark.parametrize("mishap", ["refusal", "deletion", "lost node"])
def test_if_one_member_cannot_be_readied_none_is_bound_and_nothing_is_held(mishap):
    world, second = waiting_to_bind()
    if mishap == "lost node":
        world.delete("Node", "n0")
    if mishap == "deletion":
        world.delete("Pod", "g-1")
    world.reply(second, "no volume" if mishap == "refusal" else None)
    assert world.run().bound == {}
    assert world.view.pods == {}


@pytest.mark.parametrize(
    "mishap",
    [
        lambda world: world.delete("Pod", "g-2"),
        lambda world: world.change("PodGroup", "g", spec={"minMember": 4}),
        lambda world: world.delete("PodGroup", "g"),
    ],
    ids=["a running member goes", "the minimum rises", "the group goes"],
)
def test_a_gang_that_comes_to_need_more_while_it_is_readied_is_not_bound(mishap):
    world, second = waiting_to_bind(node("other", 1), pod_group("g", 3), member("g", 2, node="other"))
    mishap(world).reply(second, None)
    assert world.run().bound == {}
    assert not world.view.pods.keys() & world.view.pending.keys()


def test_what_an_earlier_run_left_does_not_stand_in_for_a_member_that_cannot_be_readied():
    world, second = waiting_to_bind(member("g", 9, node="n0", status={"phase": "Succeeded"}))
    world.reply(second, "no volume")
    assert world.run().bound == {}


def test_a_spare_member_is_not_bound_alone_if_its_gang_goes_while_it_is_readied():
    running = [member("g", n, node=f"n{n}") for n in range(2)]
    world = World(*slots(3), pod_group("g", 2), *running, member("g", 2), profile=profile_with(Slow())).run()
    world.delete("Pod", "g-0", "g-1").reply(*world.open_calls(Prepare), None)
    assert world.run(30).bound == {}
    assert world.status("g-2").waiting.reason == "WaitingForGang"


def test_a_gang_uses_one_free_node_and_one_preemption():
    world = World(*slots(2), pod("low", 1, node="n1"), *gang("g", 2, spec=HIGH)).run(200)
    assert (world.evicted, world.bound) == (["low"], {})
    assert {world.status(f"g-{n}").nominated_node for n in range(2)} == {"n0", "n1"}
    assert world.put(pod("thief", 1)).run().bound == {}
    assert gangs_bound(world.finish_evictions().run()) == ["g", "g"]


def test_a_gang_that_would_not_fit_even_then_evicts_nobody():
    assert World(*slots(2), pod("low", 1, node="n1"), *gang("g", 3, spec=HIGH)).run(200).evicted == []


def test_preemption_spares_a_gang_while_there_is_another_choice():
    running = [member("g", n, node=f"n{n}") for n in range(2)]
    world = World(*slots(3), pod_group("g", 2), *running, pod("loner", 1, node="n2", spec={"priority": 5}))
    assert world.put(pod("first", 1, spec=HIGH)).run().evicted == ["loner"]
    assert len(world.put(pod("second", 1, spec=HIGH)).run().evicted) == 2


def test_a_stream_of_small_pods_does_not_starve_a_gang():
    world = World(*slots(4), *(pod(f"small-{n}", 1) for n in range(4))).run().put(*gang("g", 4)).run()
    for n in range(4, 30):
        running = [held.name for held in world.view.pods.values() if held.uid not in world.view.pending]
        if running[0].startswith("small"):
            world.delete("Pod", running[0])
        world.put(pod(f"small-{n}", 1)).run(20)
    assert gangs_bound(world).count("g") == 4


def test_room_is_kept_for_one_gang_at_a_time_and_not_for_ever():
    world = World(*slots(2), pod("stuck", 1, node="n0"), *gang("old", 2)).run(5).put(*gang("young", 2)).run(100)
    assert {held.labels[POD_GROUP_LABEL] for held in world.view.soft_holds.values()} == {"old"}
    assert (world.status("old-0").waiting.reason, world.status("old-0").nominated_node) == ("Unschedulable", "")
    world.delete("Pod", "young-0", "young-1").put(pod("small", 1))
    assert world.run(800).bound == {}
    assert world.run(100).bound == {"small": "n1"}


def racks(**sizes):
    return [node(f"{rack}{n}", 1, labels={"rack": rack}) for rack, size in sizes.items() for n in range(size)]


def racks_used(world):
    return {name[0] for name in world.bound.values()}


@pytest.mark.parametrize("strength", ["required", "preferred"])
def test_a_gang_takes_the_tightest_domain_that_fits(strength):
    annotations = {f"ballast/topology-{strength}": "rack"}
    assert racks_used(World(*racks(a=2, b=8, c=4, d=5), *gang("g", 3, annotations=annotations)).run()) == {"c"}


def test_only_a_preferred_domain_gives_way():
    assert World(*racks(a=2, b=2), *gang("g", 3, annotations=REQUIRED_RACK)).run().bound == {}
    preferred = gang("g", 3, annotations={"ballast/topology-preferred": "rack"})
    assert len(World(*racks(a=2, b=2), *preferred).run().bound) == 3


def test_a_later_member_keeps_to_the_required_domain():
    world = World(*racks(a=2, b=4), *gang("g", 2, annotations=REQUIRED_RACK)).run().put(member("g", 2)).run()
    assert racks_used(world) == {"a"}
    assert "required topology" in world.message("g-2")


def test_a_gang_preempts_within_one_required_domain():
    low = [pod(f"low-{name}", 1, node=name) for name in ("a0", "b0", "b1")]
    world = World(*racks(a=2, b=2), *low, *gang("g", 2, annotations=REQUIRED_RACK, spec=HIGH)).run()
    assert world.evicted == ["low-a0"]
    assert racks_used(world.finish_evictions().run()) == {"a"}


def test_a_long_trial_pauses_and_is_checked_again():
    world = World(*slots(40), *gang("g", 40))
    ticks = itertools.count()
    world.view.now = lambda: world.time + 0.02 * next(ticks)
    world.engine.step()
    assert world.view.pods == {}
    world.put(pod("intruder", 1, node="n0"), pod("intruder-too", 1, node="n39"))
    assert world.run().bound == {}


def test_the_pod_groups_status_follows_its_members():
    world = World(*slots(2), *gang("g", 2))

    def written(**status):
        for n in range(2) if status else ():
            world.change("Pod", f"g-{n}", status=status)
        for call in world.run(3).open_calls(ApiCall):
            world.reply(call, Response(200, b"{}"))
        return world.requests(ApiCall)[-1].body["status"]

    assert written()["phase"] == "Scheduling"
    assert written(**READY) == {"phase": "Running", "running": 2, "succeeded": 0, "failed": 0}
    assert written(phase="Succeeded") == {"phase": "Finished", "running": 0, "succeeded": 2, "failed": 0}


def test_a_nomination_does_not_open_a_second_domain_to_a_running_gang():
    group = pod_group("g", 1, {"ballast/topology-required": "topology.kubernetes.io/zone"})
    nominee = member("g", 1, scheduler="other", status={"nominatedNodeName": "away"})
    world = World(node("home", zone="a"), node("away", zone="b"), group, member("g", 0, node="home"), nominee)
    assert world.feasible(member("g", 2)) == {"home"}
