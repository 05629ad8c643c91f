"""What is measured of a cluster."""

from collections import Counter
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from scheduler.analysis.audit import audit
from scheduler.analysis.evaluate.load import wanted
from scheduler.analysis.evaluate.workload import Workload
from scheduler.framework import View
from scheduler.framework.accelerators import is_accelerator
from scheduler.objects.resources import CPU, MEMORY, PODS

_OVERLOADED = 0.9


class Figure(NamedTuple):
    key: str
    title: str


Readings = dict[Figure, float]

PLACED = Figure("placed", "Pods placed")
WAITING = Figure("waiting", "Pods waiting")
PREEMPTED = Figure("preempted", "Pods preempted")
MEAN_WAIT = Figure("meanWaitSeconds", "Mean wait, s")
LONG_WAIT = Figure("p99WaitSeconds", "99th percentile wait, s")
NODES_USED = Figure("nodesUsed", "Nodes used")
EXPOSED = Figure("exposedServices", "Services exposed to a host")
BUSIEST = Figure("busiestNodeCpuPercent", "Busiest node's CPU, %")
ON_OVERLOADED = Figure("podsOnOverloadedNodesPercent", "Pods on nodes over 90% CPU, %")
UNMET_CPU = Figure("unmetCpuPercent", "CPU wanted and not had, %")
IDLE = "idle:"

_UNITS = {CPU: ("CPU, cores", 1000), MEMORY: ("memory, GiB", 2**30)}


class Gauges:
    def __init__(self, workload: Workload, view: View, host_label: str) -> None:
        self._view = view
        self._host_label = host_label
        self.notes: list[str] = []
        self.uses = {each.pod.uid: each.use for each in workload.arrivals if each.use}
        self._shapes = Counter(each.pod.requests.amounts for each in workload.arrivals)
        asked = {name for shape in self._shapes for name in shape if is_accelerator(name, shape[name], view)}
        self._accelerators = sorted(asked)
        self._resident_pods = view.nodes.requested[PODS].copy()

    def read(self) -> Readings:
        nodes = self._view.nodes
        rows = nodes.rows
        readings = {NODES_USED: float(np.count_nonzero(nodes.requested[PODS][rows] > self._resident_pods[rows]))}
        for name in self._accelerators:
            readings[Figure(IDLE + name, f"Idle {name}")] = float(self._free(name).sum())
        return readings | dict(self._stranded()) | (dict(self._load()) if self.uses else {})

    def exposure(self) -> Readings:
        """As `ballast audit` finds it. It takes far longer than the other figures."""
        found = audit(self._view, self._host_label)
        exposed = {(each.namespace, each.service) for each in found.findings if each.avoidable}
        if found.services and found.unknown_nodes:
            nodes = f"Nodes with no label {self._host_label} ({len(found.unknown_nodes):,})"
            self.notes.append(f"{nodes} count as hosts of their own, so more services may be exposed.")
        return {EXPOSED: float(len(exposed))} if found.services else {}

    def _free(self, resource: str) -> np.ndarray:
        return np.maximum(-self._view.nodes.shortfall(resource, 0, self._view.nodes.rows), 0).astype(float)

    def _stranded(self) -> Iterator[tuple[Figure, float]]:
        """A node's free room counts in proportion to the demand for it that comes from pods too large for the node."""
        free = {name: self._free(name) for name in {PODS, *(name for shape in self._shapes for name in shape)}}
        names = [name for name in (*self._accelerators, CPU, MEMORY) if name in free]
        stranded, demand = np.zeros((2, len(names)))
        room = np.array([free[name] for name in names]).reshape(len(names), len(free[PODS]))
        for shape, count in self._shapes.items():
            too_full = np.logical_or.reduce([free[name] < amount for name, amount in {**shape, PODS: 1}.items()])
            asked = np.array([count * shape.get(name, 0) for name in names], float)
            stranded += asked * room[:, too_full].sum(axis=1)
            demand += asked
        for name, amount in zip(names, stranded / demand, strict=True):
            title, unit = _UNITS.get(name, (name, 1))
            yield Figure(f"stranded:{name}", f"Stranded {title}"), float(amount / unit)

    def _load(self) -> Iterator[tuple[Figure, float]]:
        nodes = self._view.nodes
        cpu, capacity = wanted(self._view, self.uses)[0, nodes.rows], nodes.allocatable[CPU][nodes.rows]
        pods = nodes.requested[PODS][nodes.rows]
        yield BUSIEST, 100 * float((cpu / capacity).max())
        yield ON_OVERLOADED, 100 * float(pods[cpu > _OVERLOADED * capacity].sum() / max(pods.sum(), 1))
        yield UNMET_CPU, 100 * float(np.maximum(cpu - capacity, 0).sum() / max(cpu.sum(), 1))
