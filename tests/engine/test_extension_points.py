import pytest

from scheduler.engine.messages import Warn
from scheduler.framework import (
    Background,
    Bind,
    Having,
    NodeFilter,
    NodeScore,
    Opinion,
    Pause,
    Permit,
    PostFilter,
    PreBind,
    PreEnqueue,
    Reason,
    Ref,
    Remark,
    Request,
    Reserve,
    Review,
    Tracker,
    Until,
)
from scheduler.objects.kinds import NODE
from scheduler.sandbox.manifests import node, pod
from scheduler.sandbox.world import World, profile_with


class Ask(Request):
    pass


def world_with(plugin, *manifests, **fields):
    return World(*manifests, profile=profile_with(plugin), **fields).run()


def test_plain_per_node_functions_filter_and_score():
    class Lonely(NodeFilter, NodeScore):
        def check(self, pod, node, neighbours):
            return Reason("node(s) were taken") if neighbours else None

        def rate(self, pod, node, neighbours):
            return 100 if node.name == "b" else 0

    world = world_with(Lonely(), node("a"), node("b"), pod("p"), pod("q"), pod("r"))
    assert world.bound == {"p": "b", "q": "a"}
    assert "2 node(s) were taken" in world.message("r")


@pytest.mark.parametrize(
    ("point", "method"),
    [
        (PreEnqueue, "pre_enqueue"),
        (NodeFilter, "check"),
        (NodeScore, "rate"),
        (Remark, "remark"),
        (Reserve, "reserve"),
        (Permit, "permit"),
        (PreBind, "pre_bind"),
        (Bind, "bind"),
        (PostFilter, "post_filter"),
    ],
)
def test_a_plugin_that_raises_fails_that_attempt_and_leaks_nothing(point, method):
    def broken(self, *arguments):
        raise ZeroDivisionError("oops")

    plugin = type("Broken", (point,), {method: broken})()
    world = world_with(plugin, node("a"), node("b"), pod("p", 99 if point is PostFilter else 1), may_warn=True)
    assert world.status("p").waiting.reason == "SchedulerError"
    assert "plugin Broken failed: ZeroDivisionError: oops" in world.message("p")
    assert world.view.pods == {}
    assert world.run(1).attempts("p") == 2


def test_a_tracker_or_trait_that_raises_cannot_break_the_ledger():
    class Fussy(Tracker):
        def update(self, pod, row, delta):
            assert pod.name != "odd"

    def fussy_trait(pod):
        return [1 / (pod.name != "odd")]

    world = World(node("n"))
    world.view.tracker(Fussy)
    world.view.count(Having(fussy_trait, 1))
    world.put(pod("odd", 1, node="n"))
    assert world.view.nodes.requested["cpu"].sum() == 1000
    with pytest.raises(AssertionError):
        world.view.tracker(Fussy)
    assert world.delete("Pod", "odd").put(pod("p", node="n")).view.count(Having(fussy_trait, 1)).sum() == 1


class SlowForSome(PreBind, Reserve):
    def __init__(self):
        super().__init__()
        self.released = []

    def reserve(self, pod, row, view):
        return [f"ticket for {pod.name}"]

    def unreserve(self, pod):
        self.released.append(pod.name)

    def pre_bind(self, pod, view):
        return (yield Ask()) if pod.name == "slow" else None


def test_other_pods_flow_while_one_waits_and_its_room_is_kept():
    world = world_with(SlowForSome(), node("n", 2), pod("slow", 1), pod("quick", 1), pod("late", 1))
    assert world.bound == {"quick": "n"}
    assert world.view.pods["pod-default-slow"].reserved == ("ticket for slow",)
    world.reply(world.open_calls(Ask)[0], None)
    assert set(world.run().bound) == {"quick", "slow"}


@pytest.mark.parametrize("mishap", ["cordon", "node deleted", "overfilled", "pod deleted", "refusal"])
def test_a_pod_is_not_bound_if_things_changed_while_it_waited(mishap):
    plugin = SlowForSome()
    world = world_with(plugin, node("n", 1), pod("slow", 1))
    {
        "cordon": lambda: world.change("Node", "n", spec={"unschedulable": True}),
        "node deleted": lambda: world.delete("Node", "n"),
        "overfilled": lambda: world.put(pod("theirs", 1, node="n")),
        "pod deleted": lambda: world.delete("Pod", "slow"),
        "refusal": lambda: None,
    }[mishap]()
    world.reply(world.open_calls(Ask)[0], "no" if mishap == "refusal" else None)
    assert "slow" not in world.run().bound
    assert "pod-default-slow" not in world.view.pods
    assert plugin.released == ["slow"]


@pytest.mark.parametrize(("point", "method", "winner"), [(Permit, "permit", "urgent"), (PreBind, "pre_bind", "slow")])
def test_a_higher_priority_takes_the_room_of_a_waiting_pod_only_until_pre_bind(point, method, winner):
    plugin = type("Slow", (point,), {method: SlowForSome.pre_bind})()
    world = world_with(plugin, node("n", 1), pod("slow", 1))
    world.put(pod("urgent", 1, spec={"priority": 5, "preemptionPolicy": "Never"})).run()
    world.reply(world.open_calls(Ask)[0], None)
    assert world.run().bound == {winner: "n"}


class AwaitsApproval(Permit):
    def permit(self, pod, view):
        def approved():
            return "approved" in view.objects(NODE).get(pod.node_name).labels

        return None if (yield Until(approved, (Ref(NODE, pod.node_name),), 30)) else "not approved in time"


def test_a_step_can_wait_for_an_object_to_change_or_time_out():
    world = world_with(AwaitsApproval(), node("n"), pod("p")).run(30)
    assert world.message("p") == "not approved in time"
    assert world.run(5).change("Node", "n", metadata={"labels": {"approved": ""}}).run(0).bound == {"p": "n"}


class Remote(Review):
    def reviews(self, pod):
        return pod.name != "plain"

    def review(self, pod, nodes, view):
        return (yield Ask())


def test_reviews_go_one_at_a_time_and_hold_up_no_other_pod():
    world = world_with(Remote(), node("a"), node("b"), pod("p"), pod("q"), pod("plain"))
    assert list(world.bound) == ["plain"]
    for opinion in (Opinion(rejected={"a": Reason("no")}), Opinion(scores={"a": 1})):
        (call,) = world.open_calls(Ask)
        world.reply(call, opinion)
        world.run()
    assert (world.bound["p"], world.bound["q"]) == ("b", "a")


def test_filters_run_again_after_a_review():
    world = world_with(Remote(), node("a", 1), pod("p", 1), pod("plain", 1))
    world.reply(world.open_calls(Ask)[0], Opinion())
    assert world.run().bound == {"plain": "a"}


def test_a_change_during_a_wait_is_not_lost():
    world = world_with(Remote(), node("a"), pod("p")).put(node("b"))
    for _ in range(2):
        world.reply(world.open_calls(Ask)[0], Opinion(rejected={"a": Reason("no")}))
        world.run(2)
    assert world.bound == {"p": "b"}


def test_background_work_is_started_again_after_it_raises():
    class Poller(Background):
        def background(self, view):
            yield Pause(1)
            raise ValueError("bad sample")

    assert len(world_with(Poller(), may_warn=True).run(30).of_type(Warn)) == 3
