"""From a failed attempt to what the pod waits for."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from functools import partial
from typing import Any

from scheduler.engine.entry import Blocked
from scheduler.framework import UNSCHEDULABLE, Change, Cycle, Diagnosis, Filter, Profile, Remedy, Trigger, View, Wake
from scheduler.objects.pod import Pod, Waiting

UNSUPPORTED = "Unsupported"
"""Not `Unschedulable`, since no new node would help."""

Tests = dict[Trigger, list[Callable[[Change], bool]]]


def held_back(pod: Pod, profile: Profile, view: View) -> Blocked | None:
    """Why a pod is not to be tried at all, if it is not."""
    for plugin in profile.pre_enqueues:
        if (waiting := plugin.pre_enqueue(pod, view)) is not None:
            return Blocked(waiting, plugin.name, unconditionally(plugin.triggers), gated=True)
    return Blocked(Waiting(UNSUPPORTED, pod.problem), UNSUPPORTED, {}) if pod.problem else None


def no_fit(cycle: Cycle, diagnosis: Diagnosis, remedy: Remedy) -> Blocked:
    tests = unconditionally([Wake.NODE_ADDED, *(remedy.wakes or ())])
    shapes: dict[Any, Hashable] = dict(cycle.shapes)
    for plugin in diagnosis.plugins:
        triggers: frozenset[Trigger]
        if isinstance(plugin, Filter) and plugin in shapes:
            test = partial(_could_help, plugin, shapes[plugin], cycle.view)
            triggers = plugin.sleeps_until(shapes[plugin], cycle.view)
        else:
            test, triggers = partial(_always), plugin.triggers
        for trigger in triggers:
            tests.setdefault(trigger, []).append(test)
    blame: Counter[str] = Counter()
    for (plugin, _), nodes in diagnosis.first_causes.items():
        blame[plugin.name] += nodes
    cause = max(blame, key=blame.__getitem__, default="NoNodes")
    waiting = Waiting(UNSCHEDULABLE, f"{diagnosis.message()} {remedy.note}".rstrip())
    return Blocked(waiting, cause, tests, retry_in=remedy.retry_in, shape=None if remedy.node else cycle.shape_key())


def parking_key(cycle: Cycle, diagnosis: Diagnosis, remedy: Remedy) -> Hashable:
    """A nominee is woken by name for what happens on its node. For room elsewhere, one can scout for all of its shape.

    That does not hold where a rule counts other pods, since each nominee then sees the holds of the rest.
    """
    if not remedy.node:
        return cycle.failure_key(diagnosis)
    only_room = all(each.reason.resource or not each.reason.eviction_may_help for each in diagnosis.findings)
    return ("nominees", cycle.shape_key()) if remedy.victims and only_room else cycle.pod.uid


def unconditionally(triggers: Iterable[Trigger]) -> Tests:
    return {trigger: [_always] for trigger in triggers}


def _always(change: Change) -> bool:
    return True


def _could_help(plugin: Filter[Any], shape: Hashable, view: View, change: Change) -> bool:
    try:
        return plugin.could_help(shape, change, view)
    except Exception:
        return True  # A needless attempt is the safe side.
