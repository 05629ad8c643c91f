"""How much of a node's idle accelerators the pods that want them could not use."""

from collections.abc import Mapping

import numpy as np

from plugins.fragmentation.demand import Demand
from scheduler.framework import Rows, Scores, View
from scheduler.objects.resources import CPU, MEMORY

# The weight of jobs unlike any seen so far. It decides only where the known shapes see next to no difference.
_UNSEEN = 0.01
# Judging shapes alone misses that a lean pod makes up for a hungry one. Judging their blend misses that large pods
# need their room in one piece.
_MIXED = 0.5


def loss(demand: Demand, taking: Mapping[str, int], view: View, rows: Rows) -> Scores:
    """In nodes' worth of the accelerator, once a pod has taken those amounts."""
    names = (demand.resource, CPU, MEMORY)
    # Axes: resource, row.
    total = np.array([view.nodes.allocatable[name][rows] for name in names], float)
    used = np.array([view.nodes.requested[name][rows] + taking.get(name, 0) for name in names], float)
    free = np.maximum(total - used, 0)
    lost: Scores = _UNSEEN * _lost_to_unseen(free, total)
    if len(demand.weights):
        # Axes: shape, row.
        within = np.empty((len(demand.weights), len(rows)))
        for reach, shapes in demand.reaches.items():
            within[shapes] = reach.mask(view)[rows]
        alone, mixed = _usable_alone(demand, free, within), _usable_mixed(demand, free, within)
        lost += free[0] - (1 - _MIXED) * alone - _MIXED * mixed
    return lost / demand.units_per_node


def _usable_alone(demand: Demand, free: Scores, within: Scores) -> Scores:
    """The units that each shape could take if it had the node to itself, averaged over the shapes."""
    # Axes: shape, row. Adding one half keeps an exact fit exact, and makes a need of zero fit without limit.
    per_need = 1 / np.maximum(demand.needs, 1e-12)
    copies = np.floor(
        np.minimum.reduce([np.outer(each, room + 0.5) for each, room in zip(per_need, free, strict=True)])
    )
    usable: Scores = np.einsum("s,sr,sr->r", demand.weights * demand.needs[0], copies, within)
    return usable


def _usable_mixed(demand: Demand, free: Scores, within: Scores) -> Scores:
    """The units that have the CPU and memory which a unit takes on average, among the shapes that may use the node."""
    # Axes: resource, row. The first is the weight of those shapes.
    asked = np.einsum("ns,sr->nr", demand.weights * demand.needs / demand.needs[0], within)
    per_unit = asked / np.maximum(asked[0], 1e-12)
    usable: Scores = asked[0] * (free / np.maximum(per_unit, 1e-12)).min(axis=0)
    return usable


def _lost_to_unseen(free: Scores, total: Scores) -> Scores:
    """A job for a whole node loses most on one that is half used, and any job needs its share of CPU and memory."""
    share = free / np.maximum(total, 1)
    lost: Scores = free[0] * (1 - share[0]) + total[0] * (share[0] - share.min(axis=0))
    return lost
