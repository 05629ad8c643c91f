"""A pod's node selector and node affinity."""

import numpy as np

from scheduler.framework import (
    Arguments,
    Filter,
    Objections,
    Reason,
    Rows,
    Scope,
    Score,
    Scores,
    Tier,
    View,
    Wake,
    share_of_highest,
)
from scheduler.objects import affinity
from scheduler.objects.affinity import NodeRules, PreferredNodes
from scheduler.objects.pod import Pod

Preferences = tuple[PreferredNodes, ...]

_NOT_SELECTED = Reason("node(s) didn't match Pod's node affinity/selector")
_NOT_ENFORCED = Reason("node(s) didn't match scheduler-enforced node affinity")


class NodeAffinityArgs(Arguments, frozen=True):
    added_affinity: affinity.NodeAffinity = affinity.NodeAffinity()
    """Applies to every pod of the profile, on top of the pod's own."""

    def __post_init__(self) -> None:
        required = self.added_affinity.required
        terms = [*(required.node_selector_terms if required else ())]
        terms += [wish.preference for wish in self.added_affinity.preferred]
        if not all(term.well_formed for term in terms):
            raise ValueError("addedAffinity has a malformed term")


class NodeAffinity(Filter[NodeRules], Score[Preferences]):
    Args = NodeAffinityArgs
    args: NodeAffinityArgs
    filter_scope = score_scope = Scope.NODE
    wakes = frozenset({Wake.NODE_LABELS})
    tier = Tier.PREFERENCES
    default_weight = 2

    def filter_shape(self, pod: Pod) -> NodeRules | None:
        anything = pod.node_selector or pod.node_affinity.required or self.args.added_affinity.required
        return pod.node_rules if anything else None

    def filter(self, shape: NodeRules, view: View, rows: Rows) -> Objections:
        if self.args.added_affinity.required is not None:
            yield _NOT_ENFORCED, ~view.nodes.matching(self.args.added_affinity.required, rows)
        yield _NOT_SELECTED, ~view.nodes.allowed_by(shape, rows)

    def pre_score(self, pod: Pod, view: View) -> Preferences | None:
        return pod.node_affinity.preferred + self.args.added_affinity.preferred or None

    def score(self, shape: Preferences, view: View, rows: Rows) -> Scores:
        total = np.zeros(len(rows))
        for wish in shape:
            total += wish.weight * view.nodes.matching_term(wish.preference, rows)
        return total

    def normalize(self, raw: Scores) -> Scores:
        return share_of_highest(raw)
