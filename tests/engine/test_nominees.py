"""A pod that waits for its victims is woken by what matters to it, and by little else."""

from random import Random

import pytest

from scheduler.engine.messages import Attempted
from scheduler.framework.requests import Evict
from scheduler.sandbox.manifests import HOSTNAME_LABEL, ZONE_LABEL, node, pod
from scheduler.sandbox.world import World
from tests.support.rules import READY, TERMINATING, budget


def waiting_on_n1():
    nodes = node("n1", 4), node("n2", 4)
    running = pod("v1", 2, node="n1"), pod("v2", 4, node="n2", spec={"priority": 1})
    world = World(*nodes, *running, pod("nominee", 4, spec={"priority": 5})).run()
    world.reply(world.open_calls(Evict)[0], None)
    assert world.change("Pod", "v1", metadata=TERMINATING).run(15).evicted == ["v1"]
    return world


LOSSES = {
    "tainted": lambda world: world.change("Node", "n1", spec={"taints": [{"key": "gone", "effect": "NoSchedule"}]}),
    "shrunk": lambda world: world.put(node("n1", 3)),
    "deleted": lambda world: world.delete("Node", "n1"),
    "its victim is taken over": lambda world: world.put(pod("high", 4, spec={"priority": 9})),
    "the spare part is taken": lambda world: world.put(pod("high", 2, spec={"priority": 9})),
    "another scheduler binds there": lambda world: world.put(pod("theirs", 2, node="n1", spec={"priority": 5})),
}


@pytest.mark.parametrize("loss", LOSSES)
def test_a_nominee_that_loses_its_node_preempts_elsewhere_at_once(loss):
    assert LOSSES[loss](waiting_on_n1()).run(1).evicted == ["v1", "v2"]


def test_one_nominee_scouts_for_all_that_are_alike():
    nodes = [node(f"n{n}", 4) for n in range(20)]
    world = World(*nodes, *(pod(f"v{n}", 3, node=f"n{n}") for n in range(20)), pod("tiny", "1m", node="n19"))
    before = len(world.put(*(pod(f"h{n}", 4, spec={"priority": 9}) for n in range(10))).run(15).of_type(Attempted))
    assert len(world.delete("Pod", "tiny").run(15).of_type(Attempted)) <= before + 2
    assert len(world.put(node("large", 40)).run(15).bound) == 10


def random_pod(random, name):
    spec = {"priority": random.choice([0, 0, 5, 9])}
    selector = {"matchLabels": {"app": random.choice("xy")}}
    term = {"labelSelector": selector, "topologyKey": random.choice([ZONE_LABEL, HOSTNAME_LABEL])}
    required = {"requiredDuringSchedulingIgnoredDuringExecution": [term]}
    rules = [
        {"affinity": {"podAntiAffinity": required}},
        {"affinity": {"podAffinity": required}},
        {"topologySpreadConstraints": [term | {"maxSkew": 1, "whenUnsatisfiable": "DoNotSchedule"}]},
    ]
    spec |= random.choice([*rules, {}, {}, {}, {}])
    return pod(name, random.choice([1, 2]), labels={"app": random.choice("xy")}, spec=spec, status=READY)


def change_something(world, random, step):
    pods = [name for kind, name in world.manifests if kind == "Pod"]
    draw = random.random()
    if draw < 0.17 or step < 3:
        taints = [{"key": "t", "effect": "NoSchedule"}] if random.random() < 0.2 else None
        world.put(node(f"n{random.randrange(4)}", random.choice([2, 3, 4]), zone=random.choice("ab"), taints=taints))
    elif draw < 0.6 or not pods:
        world.put(random_pod(random, f"p{step}"))
    elif draw < 0.72:
        world.delete("Pod", random.choice(pods))
    elif draw < 0.78:
        world.change("Pod", random.choice(pods), metadata={"labels": {"app": random.choice("xy")}})
    elif draw < 0.83:
        world.change("Pod", random.choice(pods), metadata=TERMINATING)
    elif draw < 0.88:
        world.put(budget("x", {"app": "x"}, random.randrange(2)))
    else:
        for call in world.open_calls(Evict):
            world.reply(call, None)
            if call.request.victim.name in pods:
                world.delete("Pod", call.request.victim.name)


@pytest.mark.parametrize("seed", range(40))
def test_trying_every_waiting_pod_again_changes_nothing(seed):
    """Unlike the simulation's, this rest comes while victims are still there."""
    random, world = Random(seed), World(seed=seed)
    queue = world.engine.state.queue
    for step in range(45):
        change_something(world, random, step)
        world.run(random.choice([0, 0.001, 0.5]))
        if step % 3 == 2:
            decisions = world.run(11).bound, world.evicted
            for entry in list(queue.entries.values()):
                queue.activate(entry, "Forced")
            assert (world.run(0).bound, world.evicted) == decisions, f"a wake was lost before step {step}"
