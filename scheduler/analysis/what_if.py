"""For programs such as autoscalers: change a copy of a cluster, try pods on it, and undo."""

import itertools
from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from scheduler.analysis.admission import Admission
from scheduler.analysis.gaps import note_gaps
from scheduler.analysis.plan.outage import needs_another_node, unbound
from scheduler.analysis.simulation import Simulation
from scheduler.analysis.snapshot import Manifest, convert
from scheduler.analysis.trials import gang_with, place, plan_gang, put_on, undo, why_not
from scheduler.framework import Trial
from scheduler.objects.errors import UserError
from scheduler.objects.kinds import NODE
from scheduler.objects.pod import Pod
from scheduler.objects.resources import PODS


class Outcome(NamedTuple):
    node: str | None
    reason: str = ""
    """Why there is no node."""


class WhatIf:
    """`add_node`, `remove_node`, `try_pod` and `try_pods` each make one step, which `undo` takes back."""

    def __init__(self, simulation: Simulation) -> None:
        self._simulation = simulation
        self._view = simulation.view
        self._admission = Admission(simulation.snapshot)
        self._numbers = itertools.count()
        self._steps: list[Trial] = []
        note_gaps(self._simulation, list(self._view.pending.values()))

    @property
    def notes(self) -> list[str]:
        """What could not be known offline."""
        return list(self._simulation.notes)

    def nodes(self) -> list[str]:
        return sorted(node.name for node in self._view.objects(NODE))

    def pending_pods(self) -> list[Pod]:
        """Every scheduler's that have no node or nomination yet, the highest priority and then the oldest first."""
        waiting = (pod for pod in self._view.pending.values() if pod.uid not in self._view.pods)
        return sorted(waiting, key=lambda pod: (-pod.priority, pod.created))

    def add_node(self, manifest: Manifest) -> None:
        node = convert(NODE, manifest, "add_node")
        if self._view.objects(NODE).get(node.name) is not None:
            raise UserError(f"add_node: there is already a node {node.name}")
        if not node.allocatable.get(PODS):
            raise UserError(f"add_node: the node {node.name} has no status.allocatable.pods, so no pod would fit")
        self._step().put(NODE, node)

    def remove_node(self, name: str) -> list[Pod]:
        """Gives those of its pods that need another node, ready for `try_pods`."""
        if not len(rows := self._view.nodes.rows_named(name)):
            raise UserError(f"there is no node {name}")
        pods, trial = list(self._view.pods_on(int(rows[0]))), self._step()
        for pod in pods:
            trial.remove_pod(pod.uid)
        trial.remove(NODE, name)
        return [replace(unbound(pod), reserved=()) for pod in pods if needs_another_node(pod)]

    def try_pod(self, pod: Pod | Manifest) -> Outcome:
        """Place a pod where the scheduler would, with no preemption. It takes up room until it is undone."""
        return self.try_pods([pod])[0]

    def try_pods(self, pods: Sequence[Pod | Manifest]) -> list[Outcome]:
        """In order, except that the members of a gang are placed together or not at all."""
        read = [pod if isinstance(pod, Pod) else self._admitted(pod) for pod in pods]
        simulation, trial = self._simulation, self._step()
        outcomes: dict[str, Outcome] = {}
        for pod in read:
            if pod.uid in outcomes:
                continue
            if members := gang_with(simulation, pod, read):
                outcomes |= self._try_gang(members, trial)
            else:
                node = place(simulation, pod, trial)
                outcomes[pod.uid] = Outcome(node, "" if node else why_not(simulation.cycle(pod)))
        return [outcomes[pod.uid] for pod in read]

    def undo(self, steps: int = 1) -> None:
        if steps > len(self._steps):
            raise UserError(f"there are only {len(self._steps)} steps to undo")
        for _ in range(steps):
            undo(self._steps.pop())

    def _step(self) -> Trial:
        self._steps.append(self._view.trial())
        return self._steps[-1]

    def _admitted(self, manifest: Manifest) -> Pod:
        """A manifest stands for a new pod each time, so one template can be tried over and over."""
        uid = f"tried-{next(self._numbers)}"
        metadata = {"name": uid, "namespace": "default"} | manifest.get("metadata", {}) | {"uid": uid}
        return unbound(self._admission.pod(manifest | {"metadata": metadata}, "try_pod"))

    def _try_gang(self, members: list[Pod], trial: Trial) -> dict[str, Outcome]:
        plan = plan_gang(self._simulation, members)
        outcomes = {pod.uid: Outcome(None, plan.waiting.message if plan.waiting else "") for pod in members}
        for pod in members if plan.waiting is None else ():
            cycle, node = self._simulation.cycle(pod), plan.nodes.get(pod.uid)
            placed = node is not None and put_on(cycle, self._view.nodes.row_of(node), trial)
            outcomes[pod.uid] = Outcome(node) if placed else Outcome(None, why_not(cycle))
        return outcomes
