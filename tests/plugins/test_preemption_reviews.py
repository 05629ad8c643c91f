"""Preemption for a pod that a reviewer, such as an extender, has a say in."""

from scheduler.framework import Opinion, Pause, Reason, Review
from scheduler.sandbox.manifests import node, pod
from scheduler.sandbox.world import World, profile_with
from tests.support.rules import pod_group


class Rejecting(Review):
    def __init__(self, rejects, eviction_may_help=True, names=()):
        """It `rejects(node, names of the pods on it)`, and adds the pods in `names` to the victims."""
        super().__init__()
        self.rejects, self.names = rejects, names
        self._reason = Reason("no device", eviction_may_help)

    def reviews(self, pod):
        return pod.priority >= 9

    def review(self, pod, nodes, view):
        yield Pause()
        on = {name: {each.name for each in view.pods_on(view.nodes.row_of(name))} for name in nodes}
        return Opinion({name: self._reason for name in nodes if self.rejects(name, on[name])})

    def review_victims(self, pod, victims, view):
        named = [each for each in view.pods.values() if each.name in self.names]
        return {name: (*pods, *(each for each in named if each.node_name == name)) for name, pods in victims.items()}


URGENT = pod("urgent", 2, spec={"priority": 9})


def four_full_nodes(reviewer, *waiting):
    running = [pod(f"v{n}", 2, node=f"n{n}", spec={"priority": n}) for n in range(4)]
    return World(*(node(f"n{n}", 2) for n in range(4)), *running, *waiting, profile=profile_with(reviewer))


def settle(world):
    for _ in range(8):
        world.run(100).finish_evictions()
    return world


def test_nothing_is_evicted_on_a_node_that_is_rejected_for_good():
    assert settle(four_full_nodes(Rejecting(lambda *_: True, eviction_may_help=False), URGENT)).evicted == []


def test_a_node_that_is_accepted_comes_before_one_that_is_doubted():
    world = settle(four_full_nodes(Rejecting(lambda name, _: name != "n2"), URGENT))
    assert (world.evicted, world.bound) == (["v2"], {"urgent": "n2"})


def test_a_node_that_is_rejected_for_what_its_victims_hold_is_cleared():
    world = settle(four_full_nodes(Rejecting(lambda _, pods: pods - {"urgent"}), URGENT))
    assert (world.evicted, world.bound) == (["v0"], {"urgent": "n0"})


def test_only_one_node_is_ever_cleared_in_vain():
    reviewer = Rejecting(lambda *_: True)
    world = settle(four_full_nodes(reviewer, URGENT))
    assert (world.evicted, world.view.soft_holds) == (["v0"], {})
    assert "an extender refused a node that was cleared" in world.message("urgent")
    reviewer.rejects = lambda name, _: name != "n3"
    assert settle(world).bound == {"urgent": "n3"}


def test_a_gang_too_clears_only_one_node_for_each_member_in_vain():
    labels = {"scheduling.x-k8s.io/pod-group": "job"}
    members = [pod(f"m{n}", 2, labels=labels, spec={"priority": 9}) for n in range(2)]
    assert settle(four_full_nodes(Rejecting(lambda *_: True), pod_group("job", 2), *members)).evicted == ["v0", "v1"]


def test_the_room_is_kept_while_a_reviewer_catches_up():
    reviewer = Rejecting(lambda *_: True)
    world = four_full_nodes(reviewer, URGENT).run().finish_evictions().put(pod("replacement", 2)).run(5)
    reviewer.rejects = lambda name, _: name != "n0"
    assert (world.run(10).bound, world.evicted) == ({"urgent": "n0"}, ["v0"])


def test_a_rejected_node_that_has_room_is_not_held():
    world = World(node("n1", 3), pod("v", 1, node="n1"), URGENT, profile=profile_with(Rejecting(lambda *_: True)))
    assert world.run(2).status("urgent").nominated_node == ""
    assert world.evicted == []
    assert world.put(pod("low", 1)).run().bound == {"low": "n1"}


def test_a_reviewer_may_name_victims_on_a_node_that_has_room():
    reviewer = Rejecting(lambda _, pods: "v" in pods, names=["v"])
    world = settle(World(node("n1", 3), pod("v", 1, node="n1"), URGENT, profile=profile_with(reviewer)))
    assert (world.evicted, world.bound) == (["v"], {"urgent": "n1"})
