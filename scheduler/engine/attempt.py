"""One attempt to place one pod: filter, score, hold, bind."""

from scheduler.engine.binding import Binding
from scheduler.engine.blocking import held_back, no_fit, parking_key
from scheduler.engine.entry import Entry, Membership
from scheduler.engine.eviction import preempt
from scheduler.engine.group_attempt import GroupAttempt
from scheduler.engine.outcome import Outcome
from scheduler.engine.state import State
from scheduler.framework import Cycle, Remedy, Rows, Steps


def attempt(state: State, entry: Entry) -> Steps[None]:
    outcome = Outcome(state, entry)
    return outcome.guarding(_schedule(outcome))


def _schedule(outcome: Outcome) -> Steps[None]:
    state, entry = outcome.state, outcome.entry
    pod, profile, view = entry.pod, entry.profile, state.cluster
    if (blocked := held_back(pod, profile, view)) is not None:
        state.nominate(pod, "")
        return outcome.parked(pod.uid, blocked)
    for plugin in profile.groups:
        group = Membership(plugin, plugin.group_of(pod))
        if group.key is not None and (state.queue.is_starting(group) or plugin.missing(group.key, pod, view) > 0):
            return (yield from GroupAttempt(outcome, group).run())

    cycle = Cycle(profile, pod, view, state.random)
    nominated = state.held_node(pod.uid)
    if not nominated and state.queue.anyone_parked and (alike := state.queue.hopeless(cycle.shape_key())):
        return outcome.parked(alike.key, alike.blocked)
    if cycle.reviews and not outcome.enter_slow_lane():
        return None

    outcome.enter("Filter")
    rows = yield from _candidates(cycle, nominated)
    if not len(rows):
        return (yield from _fits_nowhere(outcome, cycle))

    outcome.enter("Score")
    binding = Binding(outcome, cycle)
    if binding.hold(cycle.choose(rows)) and (yield from binding.prepare()) and binding.may_go_alone():
        yield from binding.send()


def _candidates(cycle: Cycle, nominated: str) -> Steps[Rows]:
    """The pod's nominated node, or else room that nobody holds, or else room that a lower priority holds."""
    if nominated and len(rows := (yield from cycle.approved(cycle.view.nodes.rows_named(nominated)))):
        return rows
    if cycle.lesser_holds():
        cycle.takes_held_room = False
        if len(rows := (yield from cycle.approved())):
            return rows
        cycle.takes_held_room = True
    return (yield from cycle.approved())


def _fits_nowhere(outcome: Outcome, cycle: Cycle) -> Steps[None]:
    state, pod = outcome.state, cycle.pod
    remedy = Remedy()
    if cycle.profile.post_filters and not outcome.enter_slow_lane():
        return
    diagnosis = cycle.diagnose()
    if cycle.profile.post_filters:
        outcome.enter("PostFilter")
        remedy = yield from cycle.remedy(diagnosis)
        outcome.victims = sum(not victim.makes_way_for(pod.priority) for victim in remedy.victims)
    blocked = no_fit(cycle, diagnosis, remedy)
    state.nominate(pod, remedy.node)
    outcome.parked(parking_key(cycle, diagnosis, remedy), blocked)
    preempt(state, [outcome.entry], remedy.victims)
