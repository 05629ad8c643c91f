"""PodTopologySpread: hard constraints filter, and soft ones score."""

import math
from typing import NamedTuple

import numpy as np

from plugins.topology_spread.arguments import HARD, SOFT, SpreadArgs
from plugins.topology_spread.constraints import Constraint, Spreader, deduced_selector, resolve
from scheduler.framework import MAX_SCORE, Change, Filter, Objections, Reason, Rows, Score, Scores, Tier, View, Wake
from scheduler.framework.normalize import highest, lowest
from scheduler.framework.workloads import WORKLOAD_KINDS, controller_of, is_replica
from scheduler.objects.kinds import POD
from scheduler.objects.node import HOSTNAME_LABEL
from scheduler.objects.pod import Pod

_NO_KEY = Reason("node(s) didn't match pod topology spread constraints (missing required label)")
_SKEWED = Reason("node(s) didn't match pod topology spread constraints", eviction_may_help=True)
_UNSCORED = -1.0


class SoftConstraints(NamedTuple):
    constraints: tuple[Constraint, ...]
    own: bool


class PodTopologySpread(Filter[Spreader], Score[SoftConstraints]):
    Args = SpreadArgs
    args: SpreadArgs
    watches = WORKLOAD_KINDS
    wakes = frozenset(
        {Wake.POD_ARRIVED, Wake.POD_LEFT, Wake.POD_RELABELLED, Wake.NODE_REMOVED, Wake.NODE_LABELS, Wake.NODE_TAINTS}
    )
    default_weight = 2

    def filter_shape(self, pod: Pod) -> Spreader | None:
        written = pod.spread_constraints or self.args.default_constraints
        return Spreader.of(pod) if written and any(each.when_unsatisfiable == HARD for each in written) else None

    def pre_filter(self, shape: Spreader, view: View) -> str | None:
        """Pods can be seen before their controller is, and a hard default constraint needs its selector."""
        if not shape.written and is_replica(shape.pod) and controller_of(shape.pod, view) is None:
            return "the pod's controller has not been seen, and the default spread constraints need its selector"
        return None

    def filter(self, shape: Spreader, view: View, rows: Rows) -> Objections:
        for constraint in self._constraints(shape, HARD, view):
            codes = view.nodes.label(constraint.key).codes[rows]
            counts = constraint.per_domain(view)
            most = constraint.fewest(counts, view) + constraint.max_skew - constraint.counts_itself
            counts[0] = -math.inf
            yield _NO_KEY, codes == 0
            yield _SKEWED, counts[codes] > most

    def could_help(self, shape: Spreader, change: Change, view: View) -> bool:
        if change.kind is not POD:
            return change.kind not in WORKLOAD_KINDS or not shape.written
        others = [pod for pod in (change.old, change.new) if pod is not None]
        return any(view.matches(each.pods, pod) for each in self._constraints(shape, HARD, view) for pod in others)

    def pre_score(self, pod: Pod, view: View) -> SoftConstraints | None:
        constraints = self._constraints(Spreader.of(pod), SOFT, view)
        return SoftConstraints(constraints, own=bool(pod.spread_constraints)) if constraints else None

    def tier_of(self, shape: SoftConstraints) -> Tier:
        return Tier.PREFERENCES if shape.own else Tier.DEFAULT_SPREADING

    def score(self, shape: SoftConstraints, view: View, rows: Rows) -> Scores:
        """The more matching pods in a node's domains, the higher. Each counts for more when there are many domains."""
        needed = shape.constraints[0].eligibility.keys
        codes_by_key = {key: view.nodes.label(key).codes[rows] for key in {each.key for each in shape.constraints}}
        has_key = {key: codes > 0 for key, codes in codes_by_key.items()}
        scored = np.ones(len(rows), dtype=np.bool_)
        for key in needed:
            scored &= has_key[key]
        total = np.zeros(len(rows))
        for constraint in shape.constraints:
            codes = codes_by_key[constraint.key]
            by_node = constraint.key == HOSTNAME_LABEL
            counts = view.count(constraint.pods)[rows] if by_node else constraint.per_domain(view)[codes]
            cost: Scores | float = constraint.max_skew - 1.0
            if highest(counts):
                domains = np.count_nonzero(scored if by_node else np.bincount(codes[scored]))
                cost = counts * math.log(domains + 2) + cost
            np.add(total, cost, out=total, where=has_key[constraint.key])
        total = np.floor(total + 0.5)
        if needed:
            total[~scored] = _UNSCORED
        return total

    def normalize(self, raw: Scores) -> Scores:
        top, bottom = highest(raw), lowest(raw)
        if bottom == _UNSCORED:
            scores, scored = np.zeros(len(raw)), raw != _UNSCORED
            if top != _UNSCORED:
                scores[scored] = self.normalize(raw[scored])
            return scores
        if top == bottom:
            return np.full(len(raw), float(MAX_SCORE))
        return np.floor(MAX_SCORE * (top + bottom - raw) / top)

    def _constraints(self, spreader: Spreader, strength: str, view: View) -> tuple[Constraint, ...]:
        written = tuple(
            [each for each in spreader.written or self.args.defaults if each.when_unsatisfiable == strength]
        )
        if not written:
            return ()
        if spreader.written:
            return resolve(spreader, written, None, True)
        deduced = deduced_selector(spreader.pod, view)
        # The system's defaults also serve clusters whose nodes have no zone.
        return resolve(spreader, written, deduced, self.args.defaulting_type == "List") if deduced else ()
