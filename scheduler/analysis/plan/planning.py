"""Plays a change out on the engine, and reports where everything ended up."""

from collections.abc import Callable, Iterator, Sequence
from typing import Any

from msgspec.structs import replace

from scheduler.analysis import provisioning
from scheduler.analysis.admission import Admission
from scheduler.analysis.answers import Answer
from scheduler.analysis.gaps import note_gaps
from scheduler.analysis.kinds import LIMIT_RANGE, PRIORITY_CLASS, RUNTIME_CLASS, WORKLOADS, key_of, kinds_to_read
from scheduler.analysis.plan.outage import Outage, lost_nodes, remove_nodes
from scheduler.analysis.plan.workloads import Workload
from scheduler.analysis.services import host_label_of, workload_of
from scheduler.analysis.simulation import Simulation
from scheduler.analysis.snapshot import Manifest, Snapshot, as_manifest, convert
from scheduler.analysis.trials import gang_with, place
from scheduler.objects.decoding import Labels
from scheduler.objects.errors import UserError
from scheduler.objects.kinds import DISRUPTION_BUDGET, NAMESPACE, NODE, POD, SERVICE, Kind
from scheduler.objects.pod import Pod
from scheduler.objects.pod_group import POD_GROUP
from scheduler.objects.storage import STORAGE_CLASS
from scheduler.objects.volumes import CLAIM, PERSISTENT_VOLUME

DEFAULT_MORE = 1000
_SUPPORTING: tuple[Kind[Any], ...] = (NAMESPACE, SERVICE, POD_GROUP, STORAGE_CLASS, PERSISTENT_VOLUME, CLAIM)
_ONLY_IF_NEW = (PERSISTENT_VOLUME, CLAIM)


class PodPlan(Answer):
    name: str
    node: str | None
    host: str | None
    reason: str | None
    """Why it has no node."""
    was_on: str | None = None


class WorkloadPlan(Answer):
    kind: str
    namespace: str
    name: str
    pods: list[PodPlan]
    replaces: int = 0
    """Its pods that are in the cluster already."""
    more: int | None = None
    """How many more replicas would fit, with no preemption."""
    more_is_capped: bool = False


class Victim(Answer):
    pod: str
    node: str
    priority: int
    preemptor: str


class Plan(Answer):
    fits: bool
    workloads: list[WorkloadPlan]
    lost_nodes: list[str]
    displaced: list[WorkloadPlan]
    preempted: list[Victim]


def plan(
    simulation: Simulation,
    manifests: Snapshot | None = None,
    outage: Outage | None = None,
    namespace: str = "default",
    most_more: int = DEFAULT_MORE,
    report: Callable[[str], None] = lambda message: None,
) -> Plan:
    """`namespace` is for manifests that name none. The simulation is left as the change would leave the cluster."""
    new = _in_namespace(manifests, namespace) if manifests else Snapshot("")
    admission = Admission(simulation.snapshot, new)
    workloads = list(_workloads(new, namespace, admission))
    if manifests is not None and not workloads:
        raise UserError(f"{new.source}: has no Deployment, StatefulSet, Job, DaemonSet or Pod to place")
    used = {*WORKLOADS, *map(key_of, (*_SUPPORTING, LIMIT_RANGE, PRIORITY_CLASS, RUNTIME_CLASS))}
    if others := sorted(key.partition(".")[0] for key in new.items.keys() - used):
        simulation.note(f"These kinds are passed over: {', '.join(others)}.")
    if lost := lost_nodes(simulation, outage or Outage()):
        simulation.snapshot.require(POD)

    report("Placing the pods that are already waiting")
    simulation.settle()
    if simulation.placed:
        simulation.note(f"{len(simulation.placed)} pod(s) that were already waiting would be placed first.")
    simulation.preemptions.clear()

    report("Placing pods")
    replaced = _remove_replaced(simulation, workloads)
    displaced = remove_nodes(simulation, lost)
    _create_supporting(simulation, new, admission)
    created = [_create(simulation, workload, running) for workload, running in zip(workloads, replaced, strict=True)]
    simulation.settle()
    note_gaps(simulation, [*displaced, *(pod for pods in created for pod in pods)], new_pods=bool(workloads))
    if simulation.preemptions:
        simulation.note(*simulation.snapshot.lacking([DISRUPTION_BUDGET], "no budget keeps a pod from preemption"))

    planned = []
    for workload, pods, running in zip(workloads, created, replaced, strict=True):
        outcome = WorkloadPlan(workload.kind, workload.namespace, workload.name, _outcomes(simulation, pods), running)
        if workload.scales and most_more:
            report(f"Counting how many more of {workload.name} would fit")
            waits = any(pod.node is None for pod in outcome.pods)
            outcome.more = 0 if waits else _count_more(simulation, workload, len(pods), most_more)
            outcome.more_is_capped = outcome.more == most_more
        planned.append(outcome)
    moved = _by_workload(simulation, displaced)
    victims = [Victim(pod.full_name, pod.node_name, pod.priority, by.full_name) for pod, by in simulation.preemptions]
    fits = all(pod.node is not None for workload in (*planned, *moved) for pod in workload.pods)
    return Plan(fits, planned, sorted(node.name for node in lost), moved, victims)


def _in_namespace(manifests: Snapshot, namespace: str) -> Snapshot:
    def filled_in(key: str, manifest: Manifest) -> Manifest:
        kind, _, group = key.partition(".")
        if key not in everywhere and isinstance(metadata := manifest.get("metadata"), dict):
            metadata["namespace"] = metadata.get("namespace") or namespace
        return {"kind": kind, "apiVersion": f"{group}/v1" if group else "v1"} | manifest

    everywhere = {key_of(kind) for kind in kinds_to_read() if not kind.namespaced}
    read = (filled_in(key, as_manifest(raw, manifests.source)) for key, raws in manifests.items.items() for raw in raws)
    return Snapshot.of(read, manifests.source)


def _workloads(new: Snapshot, namespace: str, admission: Admission) -> Iterator[Workload]:
    """Where a workload is given twice, the last stands, as with `kubectl apply`."""
    for key in WORKLOADS:
        manifests = (as_manifest(raw, new.source) for raw in new.items.get(key, ()))
        read = (Workload(key.partition(".")[0], each, namespace, admission, new.source) for each in manifests)
        yield from {(each.namespace, each.name): each for each in read if not each.is_helm_test}.values()


def _remove_replaced(simulation: Simulation, workloads: Sequence[Workload]) -> list[int]:
    """The plan is of the end of a rollout, when a workload's old pods are gone. Gives how many each had."""
    view = simulation.view
    old: dict[tuple[str, str, str], list[Pod]] = {(each.namespace, each.kind, each.name): [] for each in workloads}
    namespaces = {workload.namespace for workload in workloads}
    for pod in (view.pods | view.pending).values():
        if pod.namespace in namespaces:
            old.get((pod.namespace, *workload_of(pod, view)), []).append(pod)
    for pod in (pod for pods in old.values() for pod in pods):
        simulation.delete(POD, pod)
    return [sum(not pod.terminating for pod in pods) for pods in old.values()]


def _create_supporting(simulation: Simulation, new: Snapshot, admission: Admission) -> None:
    view = simulation.view
    for kind in _SUPPORTING:
        for each in new.objects(kind):
            if kind in _ONLY_IF_NEW and view.objects(kind).get(each.name, each.namespace):
                continue
            manifest = new.manifest(kind, each.name, each.namespace)
            if kind is CLAIM:
                _create_claims(simulation.put, simulation, [admission.claim(manifest, new.source)])
            elif kind is PERSISTENT_VOLUME:
                simulation.put(kind, convert(kind, manifest | {"status": {"phase": "Available"}}, new.source))
            elif kind is NAMESPACE:
                labels = Labels(each.metadata.labels | {"kubernetes.io/metadata.name": each.name})
                simulation.put(kind, replace(each, metadata=replace(each.metadata, labels=labels)))
            else:
                simulation.put(kind, each)


def _create_claims(put: Callable[[Kind[Any], Any], None], simulation: Simulation, claims: Sequence[Any]) -> None:
    for claim in claims:
        for kind, changed in provisioning.create_claim(claim, simulation.view):
            put(kind, changed)
            if kind is PERSISTENT_VOLUME:
                simulation.note(provisioning.IMMEDIATE_NOTE)


def _create(simulation: Simulation, workload: Workload, running: int) -> list[Pod]:
    count = workload.count(running)
    if (controller := workload.controller(count)) is not None:
        simulation.put(*controller)
    replicas = list(workload.replicas(count, simulation.view))
    for replica in replicas:
        _create_claims(simulation.put, simulation, replica.claims)
        simulation.submit(replica.pod)
    return [replica.pod for replica in replicas]


def _count_more(simulation: Simulation, workload: Workload, first: int, most: int) -> int | None:
    with simulation.view.trial() as trial:
        for more in range(most):
            pod, claims = workload.replica(first + more, simulation.view)
            if not more and gang_with(simulation, pod, ()):
                return None  # Its gang has not started, so it cannot be placed by itself.
            _create_claims(trial.put, simulation, claims)
            if place(simulation, pod, trial) is None:
                return more
    return most


def _outcomes(simulation: Simulation, pods: Sequence[Pod], moved: bool = False) -> list[PodPlan]:
    nodes, host_label = simulation.view.objects(NODE), host_label_of(simulation.engine.profiles.values())
    outcomes = []
    for pod in pods:
        was_on = pod.node_name if moved else None
        if (node := nodes.get(simulation.placed.get(pod.uid, ""))) is not None:
            outcomes.append(PodPlan(pod.name, node.name, node.labels.get(host_label), None, was_on))
        elif pod.gates:
            outcomes.append(PodPlan(pod.name, None, None, f"it has scheduling gates: {', '.join(pod.gates)}", was_on))
        else:
            waiting = simulation.waiting.get(pod.uid)
            outcomes.append(PodPlan(pod.name, None, None, waiting.message if waiting else "it is preempted", was_on))
    return outcomes


def _by_workload(simulation: Simulation, displaced: Sequence[Pod]) -> list[WorkloadPlan]:
    grouped: dict[tuple[str, str, str], list[Pod]] = {}
    for pod in displaced:
        grouped.setdefault((pod.namespace, *workload_of(pod, simulation.view)), []).append(pod)
    return [
        WorkloadPlan(kind, namespace, name, _outcomes(simulation, pods, moved=True))
        for (namespace, kind, name), pods in sorted(grouped.items())
    ]
