"""How each plugin rates a node, beside the nodes that the scheduler would choose next."""

import dataclasses

import numpy as np

from scheduler.analysis.answers import Answer
from scheduler.framework import Cycle, Rows, Tier

_RUNNERS_UP = 3


class PluginScores(Answer):
    plugin: str
    tier: str | None
    weight: int
    scores: list[int]
    """From 0 to 100, for each of the nodes."""


class Scoreboard(Answer):
    nodes: list[str]
    """The pod's own, and then the best of the rest, in order."""
    beaten_by: int
    """How many of those others rank above the pod's own."""
    plugins: list[PluginScores]


def scoreboard(cycle: Cycle, feasible: Rows, own: int) -> Scoreboard:
    rows = np.union1d(feasible, [own])
    with cycle.own_room():
        order, left, beaten_by, passed = [own], rows, 0, False
        while len(left) and len(order) <= _RUNNERS_UP:
            best = [left, *(tier.best for tier in cycle.rank(left))][-1]
            passed |= own in best
            chosen = own if own in best else int(best[0])
            beaten_by += not passed
            order += [chosen] * (chosen != own)
            left = left[left != chosen]
        # A later tier sees only the ties of an earlier one. In a single tier, every plugin rates every node.
        flat = Cycle(dataclasses.replace(cycle.profile, tiered=False), cycle.pod, cycle.view, cycle.random)
        places = np.searchsorted(rows, order)
        table: list[tuple[Tier, PluginScores]] = []
        for plugin, scores in (item for tier in flat.rank(rows) for item in tier.by_plugin.items()):
            tier = plugin.tier_of(plugin.pre_score(cycle.pod, cycle.view)) if cycle.profile.tiered else Tier.PREFERENCES
            name = tier.name.lower().replace("_", " ") if cycle.profile.tiered else None
            rounded = [round(score) for score in scores[places].tolist()]
            table.append((tier, PluginScores(plugin.name, name, cycle.profile.weights[plugin], rounded)))
    by_tier = [scores for _, scores in sorted(table, key=lambda entry: entry[0])]
    return Scoreboard([cycle.view.nodes.names[row] for row in order], beaten_by, by_tier)
