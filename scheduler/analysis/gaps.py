"""Says so when a dump lacks a kind that bears on the answer."""

from collections.abc import Sequence
from typing import Any

from scheduler.analysis.kinds import LIMIT_RANGE, PRIORITY_CLASS
from scheduler.analysis.simulation import Simulation
from scheduler.objects.errors import UserError
from scheduler.objects.kinds import DISRUPTION_BUDGET, NAMESPACE, POD, REPLICA_SET, SERVICE, STATEFUL_SET, Kind
from scheduler.objects.pod import Pod
from scheduler.objects.pod_group import POD_GROUP, POD_GROUP_LABEL
from scheduler.objects.storage import CSI_NODE, STORAGE_CLASS
from scheduler.objects.volumes import CLAIM, PERSISTENT_VOLUME


def note_gaps(simulation: Simulation, pods: Sequence[Pod], new_pods: bool = False) -> None:
    """For an answer about where these pods can go."""

    def needs(consequence: str, *kinds: Kind[Any]) -> None:
        absent = [kind for kind in kinds if kind is POD or not len(simulation.view.objects(kind))]
        simulation.note(*simulation.snapshot.lacking(absent, consequence))

    needs("every node counts as empty", POD)
    if new_pods:
        needs("new pods get no defaults from them", LIMIT_RANGE, PRIORITY_CLASS)
    if any(volume.persistent_volume_claim or volume.ephemeral for pod in pods for volume in pod.volumes):
        needs("the answer is wrong if the cluster has any", CLAIM, PERSISTENT_VOLUME, STORAGE_CLASS, CSI_NODE)
    if any(POD_GROUP_LABEL in pod.labels for pod in pods):
        needs("no gang can start", POD_GROUP)
    owners = {pod.owner.kind for pod in pods if pod.owner}
    needs("replicas may be spread otherwise", *(kind for kind in (REPLICA_SET, STATEFUL_SET) if kind.name in owners))
    if not simulation.snapshot.has(NAMESPACE):
        terms = (term for pod in (*pods, *simulation.view.pods.values()) for term in pod.terms)
        if any(term.pods.namespace_selector is not None for term in terms):
            simulation.note(*simulation.snapshot.lacking([NAMESPACE], "rules that select them by label match none"))


def note_audit_gaps(simulation: Simulation, namespace: str | None) -> None:
    snapshot, view = simulation.snapshot, simulation.view
    snapshot.require(POD)
    if namespace is not None and view.objects(NAMESPACE).get(namespace) is None:
        raise UserError(f"{snapshot.source} has no namespace {namespace}")
    owners = {pod.owner.kind for pod in view.pods.values() if pod.owner}
    controllers = [kind for kind in (REPLICA_SET, STATEFUL_SET) if kind.name in owners]
    simulation.note(
        *snapshot.lacking(controllers, "each service is taken to want just the pods that it has"),
        *snapshot.lacking([SERVICE], "pods with no controller are not checked"),
        *snapshot.lacking([DISRUPTION_BUDGET], "no budget is checked"),
    )
