"""Which controller and which Services a pod belongs to."""

from typing import Any

from scheduler.cluster.queries import Identity
from scheduler.cluster.view import View
from scheduler.objects.kinds import REPLICA_SET, REPLICATION_CONTROLLER, SERVICE, STATEFUL_SET, Kind
from scheduler.objects.pod import Pod
from scheduler.objects.workloads import Controller, ReplicationController

_CONTROLLERS: dict[tuple[str, str], Kind[Any]] = {
    (kind.api_version, kind.name): kind for kind in (REPLICA_SET, STATEFUL_SET, REPLICATION_CONTROLLER)
}
WORKLOAD_KINDS: tuple[Kind[Any], ...] = (*_CONTROLLERS.values(), SERVICE)
"""What a plugin must watch to use this module."""


def is_replica(pod: Pod | Identity) -> bool:
    """Whether a ReplicaSet, StatefulSet or ReplicationController owns it, seen yet or not."""
    return pod.owner is not None and (pod.owner.api_version, pod.owner.kind) in _CONTROLLERS


def controller_of(pod: Pod | Identity, view: View) -> Controller | ReplicationController | None:
    kind = _CONTROLLERS.get((pod.owner.api_version, pod.owner.kind)) if pod.owner else None
    return view.objects(kind).get(pod.owner.name, pod.namespace) if kind and pod.owner else None
