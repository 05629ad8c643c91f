"""A profile's filters and scores, run for one pod. The engine, preemption and the offline commands all use this."""

from collections.abc import Hashable, Iterator
from functools import partial
from random import Random
from typing import Any, NamedTuple

import numpy as np

from scheduler.cluster.answers import Scope
from scheduler.cluster.arrays import Mask, Rows, Scores
from scheduler.cluster.cluster import Trial
from scheduler.cluster.view import View
from scheduler.framework.diagnosis import Diagnosis, Finding
from scheduler.framework.normalize import highest
from scheduler.framework.plugin import Filter, Plugin, Review, Score
from scheduler.framework.profile import Profile
from scheduler.framework.requests import Steps, settled
from scheduler.framework.results import Change, Opinion, Reason, Remedy, Tier, Trigger
from scheduler.objects.kinds import POD
from scheduler.objects.pod import Pod

Shapes = list[tuple[Filter[Any], Hashable]]


class TierScores(NamedTuple):
    tier: Tier
    rows: Rows
    """The nodes that tied for best in every earlier tier."""
    by_plugin: dict[Score[Any], Scores]
    """Normalised, and not yet weighted."""
    best: Rows


class Cycle:
    """It keeps nothing of the cluster but the reviewers' opinions, so each call answers for the view as it is then."""

    def __init__(self, profile: Profile, pod: Pod, view: View, random: Random) -> None:
        self.profile = profile
        self.pod = pod
        self.view = view
        self.random = random
        self.shapes: Shapes = [
            (plugin, shape) for plugin in profile.filters if (shape := plugin.filter_shape(pod)) is not None
        ]
        self.reviews = [plugin for plugin in profile.reviews if plugin.reviews(pod)]
        self.takes_held_room = True
        """Whether the soft holds of a lower priority yield to this pod."""
        self._opinions: dict[Review, Opinion] = {}
        self._filter_runs = 0
        self._remedy_ran_filters = False

    def of(self, pod: Pod) -> "Cycle":
        """The same profile and view, for another pod."""
        return Cycle(self.profile, pod, self.view, self.random)

    def own_room(self) -> Trial:
        """A trial without the holds that this pod may take: its own, and soft ones of a lower priority."""
        trial = self.view.trial()
        trial.remove_pod(self.pod.uid)
        for uid in self.lesser_holds() if self.takes_held_room else ():
            trial.remove_pod(uid)
        return trial

    def lesser_holds(self) -> list[str]:
        if not any(count and priority < self.pod.priority for priority, count in self.view.soft_priorities.items()):
            return []
        return [uid for uid, held in self.view.soft_holds.items() if held.priority < self.pod.priority]

    def feasible(self, rows: Rows | None = None) -> Rows:
        """Those of the rows, or of all the nodes, that pass every filter."""
        self._filter_runs += 1
        with self.own_room():
            rows = self.view.nodes.rows[:0] if self._refusal() else self._passing(self.shapes, rows)
            if len(rows) and (helped := self._helped_by_soft_holds()):
                with self._without_soft_holds(helped):
                    rows = self._passing(helped, rows)
            return rows

    def approved(self, rows: Rows | None = None) -> Steps[Rows]:
        """The feasible rows that the reviewers accept too. Their opinions then count in `diagnose` and `rank`."""
        rows, nodes = self.feasible(rows), self.view.nodes
        if not self.reviews:
            return rows
        # Rows can change hands during a wait, so nodes go by name here.
        names = [nodes.names[row] for row in rows.tolist()]
        for plugin in self.reviews:
            opinion = (yield from plugin.review(self.pod, names, self.view)) if names else Opinion()
            self._opinions[plugin] = opinion
            names = [name for name in names if name not in opinion.rejected]
        return self.feasible(nodes.rows_named(*names))

    def filter_triggers(self) -> frozenset[Trigger]:
        """Every change that could alter a filter's answer for this pod."""
        return frozenset().union(*(plugin.sleeps_until(shape, self.view) for plugin, shape in self.shapes))

    def diagnose(self, rows: Rows | None = None) -> Diagnosis:
        """Every objection to those rows, or to all the nodes."""
        rows = self.view.nodes.rows if rows is None else rows
        with self.own_room():
            if refusal := self._refusal():
                plugin, message = refusal
                return Diagnosis(rows, [Finding(plugin, Reason(message), np.ones(len(rows), dtype=np.bool_))], message)
            findings = self._findings(self.shapes, rows)
            if helped := self._helped_by_soft_holds():
                with self._without_soft_holds(helped):
                    findings += self._findings(helped, rows)
        for reviewer, opinion in self._opinions.items():
            for reason in dict.fromkeys(opinion.rejected.values()):
                rejected = self.view.nodes.rows_named(
                    *(name for name, why in opinion.rejected.items() if why == reason)
                )
                if (mask := np.isin(rows, rejected)).any():
                    findings.append(Finding(reviewer, reason, mask))
        return Diagnosis(rows, findings)

    def rank(self, rows: Rows) -> Iterator[TierScores]:
        """Narrow feasible rows down, tier by tier, until one is left or the tiers run out."""
        bonuses = [opinion.scores for opinion in self._opinions.values() if opinion.scores]
        tiers: dict[Tier, list[tuple[Score[Any], Hashable]]] = {Tier.PREFERENCES: []} if bonuses else {}
        for plugin in self.profile.weights:
            if (shape := plugin.pre_score(self.pod, self.view)) is None:
                continue
            for part in plugin.parts(shape) if self.profile.tiered else (shape,):
                tier = plugin.tier_of(part) if self.profile.tiered else Tier.PREFERENCES
                tiers.setdefault(tier, []).append((plugin, part))
        for tier in sorted(tiers):
            by_plugin = {plugin: plugin.normalize(self._raw(plugin, shape, rows)) for plugin, shape in tiers[tier]}
            weighted = [_weighted(scores, self.profile.weights[plugin]) for plugin, scores in by_plugin.items()]
            for bonus in bonuses if tier is Tier.PREFERENCES else ():
                weighted.append(np.array([bonus.get(self.view.nodes.names[row], 0) for row in rows.tolist()]))
            total = sum(weighted[1:], weighted[0])
            tied = total == highest(total)
            best = rows if np.count_nonzero(tied) == len(rows) else rows.compress(tied)
            yield TierScores(tier, rows, by_plugin, best)
            if len(best) == 1:
                return
            rows = best

    def choose(self, rows: Rows) -> int:
        """The best of some feasible rows. Ties are broken uniformly at random."""
        if len(rows) > 1:
            with self.own_room():
                for ranked in self.rank(rows):
                    rows = ranked.best
        return int(rows[self.random.randrange(len(rows))])

    def reserve(self, row: int) -> tuple[Hashable, ...] | str:
        """What the pod must set aside to go on that row, or why it cannot. `unreserve` takes it back."""
        reserved: list[Hashable] = []
        with self.own_room():
            for plugin in self.profile.reserves:
                answer = plugin.reserve(self.pod, row, self.view)
                if isinstance(answer, str):
                    return answer
                reserved += answer
        return tuple(reserved)

    def shape_key(self) -> Hashable:
        """Equal for pods that must fail together: no filter or post-filter can tell them apart."""
        return self._key(self.shapes)

    def failure_key(self, diagnosis: Diagnosis) -> Hashable:
        """Equal for pods that must fail as this one just has, however they differ to the filters that let it pass."""
        if self._remedy_ran_filters:
            return self.shape_key()
        objectors = diagnosis.plugins
        return "objectors", self._key([(plugin, shape) for plugin, shape in self.shapes if plugin in objectors])

    def _key(self, shapes: Shapes) -> Hashable:
        pod, profile = self.pod, self.profile
        if self.reviews:
            return pod.uid
        return profile, pod.priority, *shapes, *[plugin.post_filter_shape(pod) for plugin in profile.post_filters]

    def unreserve(self) -> None:
        for plugin in reversed(self.profile.reserves):
            plugin.unreserve(self.pod)

    def remedy(self, diagnosis: Diagnosis) -> Steps[Remedy]:
        """Ask the post-filters in turn, until one names a node."""
        notes = []
        wakes: frozenset[Trigger] = frozenset()
        for plugin in self.profile.post_filters:
            runs = self._filter_runs
            remedy = yield from settled(plugin.post_filter(self, diagnosis))
            self._remedy_ran_filters |= self._filter_runs > runs
            wakes |= plugin.triggers if remedy.wakes is None else remedy.wakes
            if remedy.node:
                return Remedy(remedy.node, remedy.victims, remedy.note, wakes, remedy.retry_in)
            notes.append(remedy.note)
        return Remedy(note=" ".join(filter(None, notes)), wakes=wakes)

    def _refusal(self) -> tuple[Plugin, str] | None:
        for plugin, shape in self.shapes:
            if (message := plugin.pre_filter(shape, self.view)) is not None:
                return plugin, message
        return None

    def _passing(self, shapes: Shapes, rows: Rows | None) -> Rows:
        view = self.view
        passing = view.nodes.live
        uncached = []
        for plugin, shape in shapes:
            scope = plugin.filter_scope
            # For a few rows, as in a dry run, asking is cheaper than bringing a whole answer up to date.
            if scope is Scope.NODE or (scope is Scope.ROW and rows is None):
                compute = partial(self._rejected, plugin, shape)
                passing = passing & ~view.cached((plugin, "filter", shape), scope, compute)
            else:
                uncached.append((plugin, shape))
        rows = passing.nonzero()[0] if rows is None else rows[passing[rows]]
        for plugin, shape in uncached:
            if len(rows) and np.count_nonzero(rejected := self._rejected(plugin, shape, rows)):
                rows = rows.compress(~rejected)
        return rows

    def _rejected(self, plugin: Filter[Any], shape: Hashable, rows: Rows) -> Mask:
        rejected = np.zeros(len(rows), dtype=np.bool_)
        for _, mask in plugin.filter(shape, self.view, rows):
            rejected |= mask
        return rejected

    def _findings(self, shapes: Shapes, rows: Rows) -> list[Finding]:
        return [
            Finding(plugin, reason, mask)
            for plugin, shape in (shapes if len(rows) else ())
            for reason, mask in plugin.filter(shape, self.view, rows)
            if mask.any()
        ]

    def _helped_by_soft_holds(self) -> Shapes:
        """A soft hold may never be bound, so it can count against a pod, but never for it."""
        if not self.view.soft_holds:
            return []
        return [(plugin, shape) for plugin, shape in self.shapes if plugin.leans_on_pods(shape)]

    def _without_soft_holds(self, helped: Shapes) -> Trial:
        view = self.view
        arrivals = [Change(POD, None, held) for held in view.soft_holds.values()]
        helpers = [each.new for each in arrivals if any(plugin.could_help(s, each, view) for plugin, s in helped)]
        trial = view.trial()
        for held in helpers:
            trial.remove_pod(held.uid)
        return trial

    def _raw(self, plugin: Score[Any], shape: Hashable, rows: Rows) -> Scores:
        if plugin.score_scope is Scope.CLUSTER:
            return plugin.score(shape, self.view, rows)
        compute = partial(plugin.score, shape, self.view)
        return self.view.cached((plugin, "score", shape), plugin.score_scope, compute)[rows]


def _weighted(scores: Scores, weight: int) -> Scores:
    return scores if weight == 1 else weight * scores
