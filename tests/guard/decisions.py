"""Putting Bindings to the engine's guard."""

from scheduler.engine.messages import Proposed, ReadPod, Verdict
from scheduler.objects.kinds import POD
from scheduler.sandbox.manifests import pod


def foreign(name, cpu=1, **fields):
    return pod(name, cpu, scheduler="default-scheduler", **fields)


def propose(world, name, node, uid=None, **fields):
    uid = f"pod-default-{name}" if uid is None else uid
    world.handle(Proposed(len(world.instructions), "default", name, uid, node, **fields))


def last_cause(world):
    refusal = world.of_type(Verdict)[-1].refusal
    return refusal and refusal.cause


def refusal_of(world, manifest, node, **fields):
    """The cause for which a known pod's Binding is refused, or None."""
    answered = len(world.put(manifest).of_type(Verdict))
    propose(world, manifest["metadata"]["name"], node, **fields)
    assert len(world.of_type(Verdict)) == answered + 1
    return last_cause(world)


def answer_read(world, answer):
    [call] = world.open_calls(ReadPod)
    world.reply(call, POD.convert(answer) if isinstance(answer, dict) else answer)
