"""What the guard admits holds its room until there is evidence, and no longer."""

import pytest

from scheduler.engine.messages import Listed, ReadPod, Verdict
from scheduler.framework import CallError
from scheduler.objects.kinds import POD
from scheduler.sandbox.manifests import node, pod
from scheduler.sandbox.world import World
from tests.guard.decisions import answer_read, foreign, last_cause, propose, refusal_of
from tests.support.rules import TERMINATING

NO_ANSWER = CallError("no answer in time")


def admitted():
    world = World(node("n", 1))
    assert refusal_of(world, foreign("theirs"), "n") is None
    return world.put(pod("ours", 1)).run()


def assert_nothing_is_left(world):
    assert world.engine.guard.admissions.holds == {}
    assert world.run(600).open_calls(ReadPod) == []


def test_the_hold_becomes_the_bound_pod_and_wakes_nobody():
    world = admitted().change("Pod", "theirs", spec={"nodeName": "n"}).run(30)
    assert (world.bound, world.attempts("ours")) == ({}, 1)
    assert_nothing_is_left(world)


def test_the_hold_ends_when_the_pod_is_deleted():
    world = admitted().delete("Pod", "theirs").run(2)
    assert world.bound == {"ours": "n"}
    assert_nothing_is_left(world)


def test_the_hold_outlasts_updates_and_reads_that_fail_and_ends_on_one_that_shows_it_unbound():
    world = admitted().change("Pod", "theirs", metadata={"labels": {"new": "label"}})
    assert world.run(59).open_calls(ReadPod) == []
    answer_read(world.run(3), NO_ANSWER)
    assert world.run(3600).bound == {}
    answer_read(world, foreign("theirs"))
    assert world.run().bound == {"ours": "n"}
    assert_nothing_is_left(world)


def test_a_read_proves_nothing_if_the_binding_was_admitted_again_meanwhile():
    world = admitted().run(62)
    propose(world, "theirs", "n")
    answer_read(world, foreign("theirs"))
    assert world.run(59).bound == {}


def test_the_hold_stays_if_the_read_shows_the_pod_bound_and_the_watch_is_behind():
    world = admitted().run(62)
    answer_read(world, foreign("theirs", node="n"))
    assert world.run(600).bound == {}


def test_a_pod_admitted_to_two_nodes_holds_both_until_it_is_seen_on_one():
    world = World(node("a", 1), node("b", 1))
    assert [refusal_of(world, foreign("theirs"), name) for name in "ab"] == [None, None]
    assert world.put(pod("ours", 1)).run().bound == {}
    assert world.change("Pod", "theirs", spec={"nodeName": "b"}).run(2).bound == {"ours": "a"}
    assert_nothing_is_left(world)


def test_an_unknown_pod_is_read_and_judged():
    world = World(node("n", 1), pod("ours", 1)).run()
    propose(world, "theirs", "n")
    assert world.of_type(Verdict) == []
    answer_read(world, foreign("theirs"))
    assert last_cause(world) == "resources"


@pytest.mark.parametrize(
    "found",
    [None, foreign("p", metadata={"uid": "newer"}), foreign("p", node="other"), foreign("p", metadata=TERMINATING)],
    ids=["gone", "replaced", "bound", "terminating"],
)
def test_a_binding_that_cannot_land_holds_nothing(found):
    world = World(node("n"))
    propose(world, "p", "n")
    answer_read(world, found)
    assert (last_cause(world), world.view.pods) == (None, {})


def test_a_pod_that_cannot_be_read_closes_its_node_to_ballast_alone_until_it_is_seen():
    world = World(node("n", 4), pod("earlier", 1, node="n"))
    propose(world, "theirs", "n")
    answer_read(world, NO_ANSWER)
    assert last_cause(world) is None
    assert refusal_of(world, foreign("next"), "n") is None
    world.put(pod("ours", 1), pod("too-many", 1)).run(5)
    assert (world.bound, world.evicted) == ({}, [])
    assert world.put(foreign("theirs")).run(5).bound == {"ours": "n"}


@pytest.mark.parametrize("read", [foreign("theirs"), NO_ANSWER], ids=["read", "not read"])
def test_a_binding_with_no_uid_holds_room_until_its_pod_is_seen_bound(read):
    world = World(node("n", 1))
    propose(world, "theirs", "n", uid="")
    answer_read(world, read)
    assert world.put(pod("ours", 1)).run().bound == {}
    assert list(world.put(foreign("theirs", node="n")).view.pods) == ["pod-default-theirs"]
    assert_nothing_is_left(world)


def test_a_list_that_is_older_than_the_pod_does_not_end_its_hold():
    world = World(node("n", 1))
    propose(world, "theirs", "n")
    answer_read(world, foreign("theirs"))
    world.handle(Listed(POD, []))
    assert world.put(pod("ours", 1)).run(62).bound == {}
    answer_read(world, None)
    assert world.run().bound == {"ours": "n"}


def test_one_of_ballasts_pods_that_somebody_fails_to_bind_by_hand_is_still_placed():
    world = World(node("n", 1))
    propose(world, "ours", "n")
    answer_read(world, pod("ours", 1))
    answer_read(world.put(pod("ours", 1)).run(62), pod("ours", 1))
    assert world.run().bound == {"ours": "n"}
