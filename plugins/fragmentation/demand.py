"""Learns what the cluster's accelerator pods look like, from those that run, wait, or did so lately."""

from collections import Counter
from dataclasses import dataclass
from heapq import nsmallest
from typing import NamedTuple

import numpy as np

from scheduler.framework import Mask, Scope, Scores, Tracker, View
from scheduler.framework.accelerators import is_accelerator, units_per_node
from scheduler.objects.affinity import NodeRules
from scheduler.objects.decoding import NO_LABELS, FrozenMap
from scheduler.objects.node import Node
from scheduler.objects.pod import Pod
from scheduler.objects.resources import CPU, MEMORY, is_extended
from scheduler.objects.taints import Toleration

_RESOURCES_WEIGHED = 16  # Each adds to the cost of every pod, and one node may list thousands.
_SHAPES_PER_RESOURCE = 48
_SHAPES_WEIGHED = 256
_NODE_SIZES = 16
# Imagined jobs for whole nodes add this share to the demand, so that no run of small jobs drowns them out.
_IMAGINED = 0.2
_LEFT_BY_DAEMONS = 0.9
_MAX_REMEMBERED = 1024
_HALF_LIFE_SECONDS = 6 * 3600.0
# A new mix spoils every cached score, so it is drawn up only when this share of the pods may have changed.
_DRIFT = 0.1
# Pods with no extended resource teach it nothing, so they only renew it now and then.
_PLAIN_USES = 100


class Reach(NamedTuple):
    """The nodes that a shape may use at all."""

    node_rules: NodeRules
    tolerations: tuple[Toleration, ...]

    def mask(self, view: View) -> Mask:
        """Over all the rows."""
        nodes = view.nodes
        return view.cached(
            self,
            Scope.NODE,
            lambda rows: nodes.allowed_by(self.node_rules, rows) & nodes.tolerated(self.tolerations, rows),
        )


class Shape(NamedTuple):
    amounts: FrozenMap[str, int]
    reach: Reach


@dataclass(frozen=True, eq=False)
class Demand:
    """The commonest shapes that ask for one accelerator. The arrays are by shape."""

    resource: str
    units_per_node: float
    needs: Scores
    """Axes: the accelerator, CPU and memory; shape."""
    weights: Scores
    """They add up to 1. Each is the units that a shape asks for, over the units that it could use."""
    reaches: dict[Reach, list[int]]


_ANYWHERE = Reach(NodeRules(NO_LABELS, None), (Toleration(operator="Exists"),))


def _allocatable(node: Node) -> FrozenMap[str, int]:
    return node.allocatable


def _shape_of(pod: Pod) -> Shape | None:
    amounts = pod.requests.amounts
    if not any(map(is_extended, amounts)) or (pod.owner is not None and pod.owner.kind == "DaemonSet"):
        return None
    return Shape(amounts, Reach(pod.node_rules, pod.tolerations))


class Mix(Tracker):
    def __init__(self, view: View) -> None:
        super().__init__(view)
        self._placed: Counter[Shape] = Counter()
        self._remembered: dict[Shape, float] = {}
        self._drawn_at = view.now()
        self._demands: tuple[Demand, ...] = ()
        self._offered: list[str] = []
        """The extended resources that most nodes have."""
        self._names: frozenset[str] = frozenset()
        self._nodes_seen = -1
        self._uses_left = 0.0
        self._pods_then = 0

    def update(self, pod: Pod, row: int, delta: int) -> None:
        if (shape := _shape_of(pod)) is not None:
            self._placed[shape] += delta
            if not self._placed[shape]:
                del self._placed[shape]

    def demands(self, pod: Pod) -> tuple[Demand, ...]:
        """One for each accelerator. Call it once for each pod that is scored."""
        view = self.view
        self._uses_left -= 1
        arrived = max(len(view.pending) - self._pods_then, 0)
        grace = 0 if arrived or any(map(is_extended, pod.requests.amounts)) else _PLAIN_USES
        if self._notice_resources() or self._uses_left + grace < arrived:
            self._pods_then = len(view.pending)
            self._learn()
            self._uses_left = _DRIFT * (self._placed.total() + len(view.pending))
        return self._demands

    def _notice_resources(self) -> bool:
        """Whether the nodes have gained or lost a kind of resource."""
        nodes = self.view.nodes
        seen, self._nodes_seen = self._nodes_seen, nodes.node_changes.position
        if seen == self._nodes_seen or (names := frozenset(nodes.allocatable.names())) == self._names:
            return False
        extended = filter(is_extended, names)
        self._names = names
        self._offered = nsmallest(
            _RESOURCES_WEIGHED, extended, key=lambda name: (-np.count_nonzero(nodes.allocatable[name]), name)
        )
        return True

    def _resources(self) -> list[str]:
        """Those that most pods ask for, and then those that most nodes have."""
        askers = dict.fromkeys(self._offered, 0.0)
        for shape, count in self._remembered.items():
            for name in filter(is_extended, self._names.intersection(shape.amounts)):
                askers[name] = askers.get(name, 0) + count
        return sorted(nsmallest(_RESOURCES_WEIGHED, sorted(askers), key=lambda name: -askers[name]))

    def _learn(self) -> None:
        view = self.view
        present = self._placed + Counter(_shape_of(pod) for uid, pod in view.pending.items() if uid not in view.pods)
        fading = 0.5 ** ((view.now() - self._drawn_at) / _HALF_LIFE_SECONDS)
        counts = {shape: count * fading for shape, count in self._remembered.items()}
        counts |= {shape: max(count, counts.get(shape, 0)) for shape, count in present.items() if shape is not None}
        remembered = dict(sorted(counts.items(), key=lambda item: -item[1])[:_MAX_REMEMBERED])
        self._remembered, self._drawn_at = remembered, view.now()
        demands = tuple(filter(None, map(self._demand, self._resources())))
        if len(demands) != len(self._demands) or not all(map(_alike, demands, self._demands)):
            self._demands = demands

    def _demand(self, resource: str) -> Demand | None:
        units = {
            shape: count * shape.amounts[resource]
            for shape, count in self._remembered.items()
            if resource in shape.amounts
        }
        pods = sum(self._remembered[shape] for shape in units)
        if not is_accelerator(resource, sum(units.values()) / pods if pods else 1, self.view):
            return None
        imagined = self._whole_node_jobs(resource)
        each = _IMAGINED * max(sum(units.values()), 1) / imagined.total()
        for shape, offered in imagined.items():
            units[shape] = units.get(shape, 0) + each * offered
        commonest = sorted(units, key=lambda shape: -units[shape])[:_SHAPES_WEIGHED]
        # A shape that few nodes could ever run loses more with each of them.
        pressure = {shape: units[shape] / room for shape in commonest if (room := self._capacity(shape, resource))}
        shapes = sorted(pressure, key=lambda shape: -pressure[shape])[:_SHAPES_PER_RESOURCE]
        needs = np.array([[shape.amounts.get(name, 0) for shape in shapes] for name in (resource, CPU, MEMORY)], float)
        weights = np.array([pressure[shape] for shape in shapes], float)
        reaches: dict[Reach, list[int]] = {}
        for place, shape in enumerate(shapes):
            reaches.setdefault(shape.reach, []).append(place)
        return Demand(resource, units_per_node(resource, self.view), needs, weights / (weights.sum() or 1), reaches)

    def _whole_node_jobs(self, resource: str) -> Counter[Shape]:
        """A job for each common size of node, so that the largest nodes are not spent before their jobs turn up.

        Each counts for the units on such nodes. Counted alike, the job for one odd node would outweigh all real ones.
        """
        nodes = self.view.nodes
        sizes = nodes.column(_allocatable)
        counts = np.bincount(sizes.codes[nodes.allocatable[resource] > 0])
        jobs: Counter[Shape] = Counter()
        for code in np.argsort(-counts)[: min(_NODE_SIZES, np.count_nonzero(counts))].tolist():
            size = sizes.values[code] or {}
            room = {name: int(size.get(name, 0) * _LEFT_BY_DAEMONS) or 1 for name in (CPU, MEMORY)}
            jobs[Shape(FrozenMap({resource: size[resource], **room}), _ANYWHERE)] += int(counts[code]) * size[resource]
        return jobs

    def _capacity(self, shape: Shape, resource: str) -> float:
        """The units that pods of this shape could take, if they had the cluster to themselves."""
        nodes = self.view.nodes
        rows = np.flatnonzero(shape.reach.mask(self.view) & (nodes.allocatable[resource] > 0))
        copies = np.minimum.reduce([nodes.allocatable[name][rows] // amount for name, amount in shape.amounts.items()])
        return float(copies.sum(dtype=np.float64)) * shape.amounts[resource]


def _alike(new: Demand, old: Demand) -> bool:
    same = (new.resource, new.units_per_node, new.reaches) == (old.resource, old.units_per_node, old.reaches)
    return same and np.array_equal(new.needs, old.needs) and np.allclose(new.weights, old.weights, rtol=0.01)
