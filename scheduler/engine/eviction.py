"""Preempting the victims that a plugin chose."""

import math
from collections.abc import Sequence

from scheduler.engine.entry import Entry
from scheduler.engine.messages import Announce
from scheduler.engine.state import State
from scheduler.engine.status import SCHEDULER_ERROR
from scheduler.engine.tasks import Task
from scheduler.framework import Change, Notice, Pause, Ref, Steps, Until, Wake
from scheduler.framework.requests import Evict
from scheduler.objects.kinds import POD
from scheduler.objects.pod import Pod, Waiting

# As long as the disruption controller waits for an evicted pod to go. By then a budget's status has caught up.
_REMEMBER_VICTIMS_SECONDS = 120.0


def preempt(state: State, preemptors: Sequence[Entry], victims: Sequence[Pod]) -> None:
    """The preemptors, one pod or a group, must already hold their room. Each victim that goes wakes them."""
    cluster = state.cluster
    for victim in victims:
        if victim.uid in cluster.pods and not victim.terminating and victim.uid not in cluster.victims:
            cluster.mark_victim(victim)
            state.tasks.run(Task(_evict(state, preemptors, victim)))


def _evict(state: State, preemptors: Sequence[Entry], victim: Pod) -> Steps[None]:
    pod, profile, ledger = preemptors[0].pod, preemptors[0].profile.name, state.cluster.pods
    keeps_budgets = any(plugin.keeps_budgets for plugin in preemptors[0].profile.post_filters)
    budgets = len(state.cluster.victims[victim.uid].budgets) if keeps_budgets else None
    triggers = [Wake.POD_READINESS]  # Once it is forgotten, its budgets may have room again.
    try:
        yield Evict(victim, f"{profile}: preempting to accommodate a higher priority pod", budgets)
    except Exception as error:
        state.holdouts.refused(victim.uid)
        triggers.append(Wake.POD_LEFT)  # Whoever waits for it to leave must look elsewhere.
        waiting = Waiting(SCHEDULER_ERROR, f"could not preempt a pod on {victim.node_name}: {error}")
        for entry in preemptors:
            if entry.parked is not None and entry.task is None:
                state.retry_later(entry, waiting, SCHEDULER_ERROR)
    else:
        # The victim may be another tenant's, so its Event names the preemptor only by UID.
        notice = Notice("Preempted", f"Preempted by pod {pod.uid} on node {victim.node_name}")
        state.emit(Announce(victim, notice, "Preempting", profile, related=pod))
        yield Until(lambda: victim.uid not in ledger, (Ref(POD, victim.name, victim.namespace),), math.inf)
        yield Pause(_REMEMBER_VICTIMS_SECONDS)
    state.cluster.forget_victim(victim.uid)
    state.announce_change(Change(POD, victim, None), triggers)
