"""Which pods a rebalance may evict."""

from typing import Any

from plugins.extenders import Extenders
from plugins.host_spread.plugin import MODE_ANNOTATION
from plugins.host_spread.siblings import siblings_of
from scheduler.analysis.kinds import TEMPLATED
from scheduler.analysis.services import wanted_replicas, workload_of
from scheduler.analysis.simulation import Simulation
from scheduler.framework.workloads import controller_of
from scheduler.objects.kinds import DISRUPTION_BUDGET, POD
from scheduler.objects.pod import Pod

DO_NOT_EVICT = {"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "karpenter.sh/do-not-disrupt": "true"}


def why_it_must_stay(pod: Pod, simulation: Simulation, delete_local_data: bool) -> str:
    """Words that follow the pod's name, or none if it may be evicted."""
    return _not_ours(pod, simulation) or _unsettled(pod, simulation) or _protected(pod, simulation, delete_local_data)


def _not_ours(pod: Pod, simulation: Simulation) -> str:
    """Why no replacement would come, or why it is unknown where one would go."""
    profiles = {profile.name: profile for profile in simulation.configuration.profiles}
    owner, controller = pod.owner, controller_of(pod, simulation.view)
    if owner is None or controller is None or controller.uid != owner.uid or controller.metadata.deletion_timestamp:
        return "has no known ReplicaSet, StatefulSet or ReplicationController to recreate it"
    templated: Any = simulation.snapshot.get(TEMPLATED[owner.kind], owner.name, pod.namespace)
    template = templated.spec.template.spec
    # A policy may set the scheduler's name on pods. Only a ReplicaSet's template is sure not to have changed since.
    unchanged = owner.kind == "ReplicaSet" and template.scheduler_name in ("", "default-scheduler")
    if (
        pod.scheduler_name not in profiles
        or template.node_name
        or not (unchanged or template.scheduler_name in profiles)
    ):
        return "is not placed by Ballast"
    profile = profiles[pod.scheduler_name]
    if any(isinstance(plugin, Extenders) and plugin.reviews(pod) for plugin in profile.reviews):
        return "is placed with an extender, which cannot be asked"
    if any(plugin.group_of(pod) is not None for plugin in profile.groups):
        return "belongs to a gang"
    return "has host spreading turned off" if pod.annotations.get(MODE_ANNOTATION) == "off" else ""


def _protected(pod: Pod, simulation: Simulation, delete_local_data: bool) -> str:
    manifest = simulation.snapshot.manifest(POD, pod.name, pod.namespace)
    annotations = manifest["metadata"].get("annotations", {})
    if key := next((key for key, value in DO_NOT_EVICT.items() if annotations.get(key) == value), None):
        return f"has the annotation {key}"
    if any(volume.ephemeral for volume in pod.volumes):
        return "would lose an ephemeral volume"
    if not delete_local_data and any("emptyDir" in volume for volume in manifest["spec"].get("volumes", ())):
        return "would lose an emptyDir, which --delete-emptydir-data allows"
    view = simulation.view
    budgets = view.objects(DISRUPTION_BUDGET).selecting(pod)
    if len(budgets) > 1:
        return "has more than one PodDisruptionBudget, so it cannot be evicted"
    if budgets and budgets[0].status.disruptions_allowed < 1:
        return f"is held by PodDisruptionBudget {budgets[0].name}"
    return ""


def _unsettled(pod: Pod, simulation: Simulation) -> str:
    """One replica of a service is away at a time, so none may be missing already, and no rollout under way."""
    view, snapshot = simulation.view, simulation.snapshot
    siblings = siblings_of(pod, view)
    members = list(view.members(siblings.all_revisions or siblings.pods)) if siblings else [pod]
    # By the snapshot, since the moves that are planned so far have left their pods not yet Ready.
    ready = sum(bool((now := snapshot.get(POD, each.name, each.namespace)) and now.ready) for each in members)
    deployment = [each for each in members if workload_of(each, view) == workload_of(pod, view)]
    rolling = len({each.owner for each in deployment}) > 1
    if rolling or ready < max(len(members), wanted_replicas(members, view)):
        return "must wait until all the replicas are Ready, and any rollout is over"
    return ""
