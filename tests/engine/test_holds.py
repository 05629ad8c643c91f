import pytest

from scheduler.engine.messages import Deleted, Listed, Updated
from scheduler.framework import Bind, BindResult, CallError, ConfirmBinding, CreateBinding, Request
from scheduler.objects.kinds import NODE, POD
from scheduler.sandbox.manifests import node, pod
from scheduler.sandbox.world import World, profile_with
from tests.support.rules import affinity, anti_affinity


def binding_in_flight(**fields):
    world = World(node("n", 1), pod("p", 1), pod("q", 1), **fields)
    world.answers_bindings = False
    return world.run()


def test_a_hold_outlasts_any_wait_for_the_reply_or_the_watch():
    world = binding_in_flight().run(3600)
    world.reply(world.open_calls(CreateBinding)[0], BindResult(True))
    assert world.change("Pod", "p", metadata={"labels": {"late": "update"}}).run(3600).bound == {"p": "n"}
    assert len(world.requests(CreateBinding)) == 1


def test_a_firm_hold_does_not_yield_to_a_higher_priority():
    world = binding_in_flight().put(pod("urgent", 1, spec={"priority": 9, "preemptionPolicy": "Never"})).run()
    assert world.bound == {"p": "n"}


def test_a_definite_refusal_frees_the_room():
    world = binding_in_flight()
    world.reply(world.open_calls(CreateBinding)[0], BindResult(False, "denied by a webhook"))
    assert world.status("p").waiting.reason == "SchedulerError"
    assert "denied by a webhook" in world.message("p")
    assert "q" in world.run().bound


def test_errors_back_off_from_one_second_to_ten():
    world = World(node("n"), pod("p"))
    world.answers_bindings = False
    world.run(0)
    for wait in (1, 2, 4, 8, 10, 10):
        world.reply(world.open_calls(CreateBinding)[0], BindResult(False, "no"))
        assert world.engine.due_in() == wait
        world.run(wait)


def test_the_watch_wins_when_it_shows_another_node():
    world = binding_in_flight().put(node("other", 1, spec={"unschedulable": True}))
    assert world.change("Pod", "p", spec={"nodeName": "other"}).run().bound["q"] == "n"


def test_the_event_is_written_when_the_watch_is_faster_than_the_reply():
    world = binding_in_flight().change("Pod", "p", spec={"nodeName": "n"})
    world.reply(world.open_calls(CreateBinding)[0], BindResult(True))
    assert world.notices("p", "Scheduled") == ["Successfully assigned default/p to n"]


def test_a_relist_keeps_a_hold_while_its_pod_exists_and_no_longer():
    world = binding_in_flight()
    p, q = (POD.convert(world.manifests["Pod", name]) for name in "pq")
    world.handle(Listed(POD, [p, q]))
    assert "q" not in world.run().bound
    world.handle(Listed(POD, [q]))
    assert "q" in world.run().bound


def test_a_pod_replaced_under_the_same_name_is_counted_once():
    world = World(node("n", 2), pod("web-0", 2, node="n"), pod("waiting", 1)).run()
    replacement = POD.convert(pod("web-0", 1, node="n", metadata={"uid": "b"}))
    world.handle(Listed(POD, [replacement, POD.convert(world.manifests["Pod", "waiting"])]))
    assert world.run().bound == {"waiting": "n"}
    assert world.view.nodes.requested["cpu"].sum() == 2000


def test_a_late_deletion_does_not_remove_a_nodes_successor():
    world = World()
    world.handle(Updated(NODE, NODE.convert(node("n", metadata={"uid": "new"}))))
    world.handle(Deleted(NODE, NODE.convert(node("n", metadata={"uid": "old"}))))
    assert world.put(pod("p")).run().bound == {"p": "n"}


def test_holds_count_for_anti_affinity():
    pods = [pod(name, labels={"app": "x"}, spec={"affinity": anti_affinity({"app": "x"})}) for name in "ab"]
    world = World(node("n"), *pods)
    world.answers_bindings = False
    assert world.run().bound == {"a": "n"}


def test_a_nominated_pod_is_no_companion_until_it_is_bound():
    leader = pod("leader", labels={"app": "x"}, scheduler="other", status={"nominatedNodeName": "n"})
    world = World(node("n"), leader, pod("follower", spec={"affinity": affinity({"app": "x"})})).run()
    assert world.bound == {}
    assert world.change("Pod", "leader", spec={"nodeName": "n"}).run().bound == {"follower": "n"}


class Ask(Request):
    pass


class Remote(Bind):
    def bind(self, pod, view):
        return (yield Ask())


@pytest.mark.parametrize("was_bound", [True, False])
def test_after_an_unclear_error_the_hold_stands_until_there_is_evidence(was_bound):
    world = binding_in_flight(profile=profile_with(Remote()))
    world.reply(world.open_calls(Ask)[0], CallError("timed out"))
    world.reply(world.open_calls(ConfirmBinding)[0], CallError("unreachable"))
    assert len(world.run(3600).requests(Ask)) == 1
    world.reply(world.open_calls(ConfirmBinding)[0], BindResult(was_bound))
    assert len(world.run().requests(Ask)) == (1 if was_bound else 2)


@pytest.mark.parametrize(("spare_cpu", "expected"), [(2, "spare"), (1, "held")])
def test_a_higher_priority_takes_held_room_only_if_it_fits_nowhere_else(spare_cpu, expected):
    nominee = pod("nominee", 63, scheduler="other", status={"nominatedNodeName": "held"})
    world = World(node("held", 64), node("spare", spare_cpu), nominee, pod("urgent", 2, spec={"priority": 9})).run()
    assert world.bound == {"urgent": expected}
