"""Preempting the victims that a plugin chose."""

import math
from collections.abc import Sequence

from scheduler.engine.entry import Entry
from scheduler.engine.messages import Announce
from scheduler.engine.outcome import SCHEDULER_ERROR
from scheduler.engine.state import State
from scheduler.engine.tasks import Task
from scheduler.framework import Change, Notice, Pause, Ref, Steps, Until, Wake
from scheduler.framework.requests import Evict
from scheduler.objects.kinds import POD
from scheduler.objects.pod import Pod, Waiting

# As long as the disruption controller waits for an evicted pod to go. By then a budget's status has caught up.
_REMEMBER_VICTIMS_SECONDS = 120.0


def preempt(state: State, preemptor: Entry, victims: Sequence[Pod]) -> None:
    """The preemptor must already hold its room. Each victim that goes wakes it."""
    if not victims:
        return
    cluster = state.cluster
    for nominee in state.nominees_on(state.held_node(preemptor.pod.uid)):
        if nominee.pod.priority < preemptor.pod.priority:
            state.nominate(nominee.pod, "")
            state.queue.activate(nominee, "NominationLost")
    for victim in victims:
        if not victim.terminating and victim.uid not in cluster.victims:
            cluster.mark_victim(victim)
            state.tasks.run(Task(_evict(state, preemptor, victim)))


def _evict(state: State, preemptor: Entry, victim: Pod) -> Steps[None]:
    pod, profile = preemptor.pod, preemptor.profile.name
    try:
        yield Evict(victim, f"{profile}: preempting to accommodate a higher priority pod")
    except Exception as error:
        if state.queue.entries.get(pod.uid) is preemptor and preemptor.parked and preemptor.task is None:
            state.nominate(preemptor.pod, "")
            state.queue.retry_later(preemptor, error=True)
            state.show(preemptor, Waiting(SCHEDULER_ERROR, f"could not preempt a pod on {victim.node_name}: {error}"))
    else:
        # The victim may be another tenant's, so its Event names the preemptor only by UID.
        notice = Notice("Preempted", f"Preempted by pod {pod.uid} on node {victim.node_name}")
        state.emit(Announce(victim, notice, "Preempting", profile, related=pod))
        yield Until(lambda: victim.uid not in state.cluster.pods, (Ref(POD, victim.name, victim.namespace),), math.inf)
        yield Pause(_REMEMBER_VICTIMS_SECONDS)
    del state.cluster.victims[victim.uid]
    # Its budgets have room again, and anyone who waited for it to go must look elsewhere.
    state.announce_change(Change(POD, victim, victim), [Wake.POD_READINESS])
