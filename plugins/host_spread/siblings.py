"""Which pods are replicas of one service."""

from functools import lru_cache
from typing import NamedTuple

from scheduler.framework import Counts, Identity, View
from scheduler.framework.workloads import controller_of, is_replica
from scheduler.objects.decoding import Labels
from scheduler.objects.kinds import SERVICE
from scheduler.objects.pod import Pod
from scheduler.objects.selectors import EVERYTHING, LabelSelector, PodQuery, Requirement

GROUP_LABEL = "ballast/spread-group"
_REVISION_LABEL = "pod-template-hash"
# The Job controller puts this on its pods, so a Service's query can leave them out.
_NOT_OF_A_JOB = Requirement("batch.kubernetes.io/job-name", "DoesNotExist")


class Siblings(NamedTuple):
    name: str
    """Such as "ReplicaSet web-5d9c", for messages."""
    pods: PodQuery
    all_revisions: PodQuery | None = None
    """For a Deployment, its pods of any ReplicaSet."""
    desired: int | None = None
    superseded: PodQuery | None = None
    """Those of `pods` that are other revisions of the pod's own Deployment. They are not siblings."""

    def per_row(self, view: View) -> Counts:
        counts = view.count(self.pods)
        return counts if self.superseded is None else counts - view.count(self.superseded)


def siblings_of(pod: Pod | Identity, view: View) -> Siblings | None:
    """By the spread group, or else the controller, or else a Service. A Job's pods have none."""
    if pod.owner is not None and pod.owner.kind in ("Job", "DaemonSet"):
        return None
    if group := pod.labels.get(GROUP_LABEL):
        return _of_group(group, pod, view)
    if pod.owner is not None and is_replica(pod):
        pods = PodQuery(frozenset([pod.namespace]), EVERYTHING, owner_uid=pod.owner.uid, terminating=False)
        name = f"{pod.owner.kind} {pod.owner.name}"
        if (controller := controller_of(pod, view)) is None:
            return Siblings(name, pods)
        return Siblings(name, pods, _all_revisions(pod.namespace, controller.selector), controller.spec.replicas)
    for service in view.objects(SERVICE).selecting(pod):
        if service.selector is not None:
            return Siblings(f"Service {service.name}", _query(pod.namespace, service.selector.narrowed(_NOT_OF_A_JOB)))
    return None


def _of_group(group: str, pod: Pod | Identity, view: View) -> Siblings:
    name, members = f"spread group {group}", _query(pod.namespace, LabelSelector(Labels({GROUP_LABEL: group})))
    controller = controller_of(pod, view)
    revisions = _all_revisions(pod.namespace, controller.selector) if controller else None
    if revisions is None or revisions.selector is None or _REVISION_LABEL not in pod.labels:
        return Siblings(name, members)
    others = revisions.selector.narrowed(
        Requirement(GROUP_LABEL, "In", (group,)),
        Requirement(_REVISION_LABEL, "Exists"),
        Requirement(_REVISION_LABEL, "NotIn", (pod.labels[_REVISION_LABEL],)),
    )
    return Siblings(name, members, all_revisions=members, superseded=_query(pod.namespace, others))


def _query(namespace: str, selector: LabelSelector) -> PodQuery:
    return PodQuery(frozenset([namespace]), selector, terminating=False)


@lru_cache(1024)
def _all_revisions(namespace: str, selector: LabelSelector | None) -> PodQuery | None:
    """A Deployment's selector is its ReplicaSet's, less the revision."""
    if selector is None or _REVISION_LABEL not in selector.match_labels:
        return None
    shared = Labels({key: value for key, value in selector.match_labels.items() if key != _REVISION_LABEL})
    return _query(namespace, LabelSelector(shared, selector.match_expressions))
