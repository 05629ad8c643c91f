"""One attempt to place one pod: filter, score, hold, bind."""

from collections.abc import Mapping, Sequence

import numpy as np

from scheduler.engine.binding import Binding
from scheduler.engine.blocking import held_back, no_fit, shape_key
from scheduler.engine.entry import Entry
from scheduler.engine.eviction import preempt
from scheduler.engine.outcome import Outcome
from scheduler.engine.state import State
from scheduler.framework import Cycle, Diagnosis, Opinion, Remedy, Review, Rows, Steps
from scheduler.framework.diagnosis import Finding


class Attempt:
    def __init__(self, state: State, entry: Entry) -> None:
        self._state = state
        self._entry = entry
        self._outcome = Outcome(state, entry)
        self._opinions: dict[Review, Opinion] = {}

    def run(self) -> Steps[None]:
        return self._outcome.guarding(self._schedule())

    def _schedule(self) -> Steps[None]:
        state, entry, outcome = self._state, self._entry, self._outcome
        pod, profile, view = entry.pod, entry.profile, state.cluster
        if (blocked := held_back(pod, profile, view)) is not None:
            state.nominate(pod, "")
            return outcome.parked(pod.uid, blocked)

        cycle = Cycle(profile, pod, view, state.random)
        reviews = [plugin for plugin in profile.reviews if plugin.reviews(pod)]
        nominated = state.held_node(pod.uid)
        key = pod.uid if reviews or nominated else shape_key(cycle)
        if (blocked := state.queue.hopeless(key)) is not None:
            return outcome.parked(key, blocked)
        if reviews and not self._enter_slow_lane():
            return None

        outcome.enter("Filter")
        rows = view.nodes.rows[:0]
        if nominated:
            rows = yield from self._feasible(cycle, reviews, view.nodes.rows_named(nominated))
        if not len(rows):
            rows = yield from self._feasible(cycle, reviews, None)
        if not len(rows):
            return (yield from self._fits_nowhere(cycle, shareable=not reviews))

        outcome.enter("Score")
        binding = Binding(outcome, cycle)
        if binding.hold(cycle.choose(rows, self._bonus())) and (yield from binding.prepare()):
            yield from binding.send()

    def _feasible(self, cycle: Cycle, reviews: Sequence[Review], among: Rows | None) -> Steps[Rows]:
        nodes = cycle.view.nodes
        rows = cycle.feasible(among)
        if not reviews:
            return rows
        # Rows can change hands during a wait, so nodes go by name here.
        names = [nodes.names[row] for row in rows.tolist()]
        for plugin in reviews:
            opinion = (yield from plugin.review(cycle.pod, names, cycle.view)) if names else Opinion()
            self._opinions[plugin] = opinion
            names = [name for name in names if name not in opinion.rejected]
        return cycle.feasible(nodes.rows_named(*names))

    def _bonus(self) -> Mapping[str, float]:
        bonus: dict[str, float] = {}
        for opinion in self._opinions.values():
            for name, score in opinion.scores.items():
                bonus[name] = bonus.get(name, 0) + score
        return bonus

    def _fits_nowhere(self, cycle: Cycle, shareable: bool) -> Steps[None]:
        state, pod = self._state, cycle.pod
        diagnosis = self._diagnose(cycle)
        remedy = Remedy()
        if cycle.profile.post_filters:
            if not self._enter_slow_lane():
                return
            self._outcome.enter("PostFilter")
            remedy = yield from cycle.remedy(diagnosis)
            self._outcome.victims = len(remedy.victims)
        blocked = no_fit(cycle, diagnosis, remedy)
        state.nominate(pod, remedy.node)
        self._outcome.parked(shape_key(cycle) if shareable and not remedy.node else pod.uid, blocked)
        preempt(state, self._entry, remedy.victims)

    def _diagnose(self, cycle: Cycle) -> Diagnosis:
        diagnosis, nodes = cycle.diagnose(), cycle.view.nodes
        for plugin, opinion in self._opinions.items():
            for reason in dict.fromkeys(opinion.rejected.values()):
                rejected = nodes.rows_named(*(name for name, why in opinion.rejected.items() if why == reason))
                diagnosis.findings.append(Finding(plugin, reason, np.isin(diagnosis.rows, rejected)))
        return diagnosis

    def _enter_slow_lane(self) -> bool:
        queue = self._state.queue
        if queue.slow_lane not in (None, self._entry):
            queue.set_aside(self._entry)
            return False
        queue.slow_lane = self._entry
        return True
