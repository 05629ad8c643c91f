"""The fields of a Pod's JSON that are read, and how they become a `Pod`."""

from datetime import datetime
from functools import lru_cache
from sys import intern

import msgspec
from msgspec import Raw, field
from msgspec.structs import replace

from scheduler.objects.affinity import NO_AFFINITY, pod_terms, read_affinity, read_spread_constraints
from scheduler.objects.affinity_annotation import ANNOTATION, with_annotation
from scheduler.objects.decoding import ABSENT, decoder, interned, read_labels, shared
from scheduler.objects.limits import excess
from scheduler.objects.metadata import read_annotations, read_ballast_annotations, read_controller
from scheduler.objects.pod import ANY_ADDRESS, HostPort, Pod, Waiting
from scheduler.objects.pod_volumes import read_volumes
from scheduler.objects.resources import ContainerResources, Requests, pod_requests
from scheduler.objects.taints import Toleration


class Wire(msgspec.Struct, omit_defaults=True, rename="camel", gc=False):
    """Base of short-lived decoded JSON. A `Raw` field is parsed later, once for all the objects that share it."""


class WireMetadata(Wire):
    name: str
    namespace: str = ""
    uid: str = ""
    resource_version: str = ""
    creation_timestamp: str | None = None
    deletion_timestamp: str | None = None
    labels: Raw = ABSENT
    annotations: Raw = ABSENT
    owner_references: Raw = ABSENT


class _Named(Wire):
    name: str = ""


class _Port(Wire):
    host_port: int = 0
    host_ip: str = field(name="hostIP", default="")
    protocol: str = ""


class _Container(Wire):
    name: str = ""
    image: str = ""
    resources: Raw = ABSENT
    ports: tuple[_Port, ...] = ()
    restart_policy: str = ""


class _Spec(Wire):
    containers: tuple[_Container, ...] = ()
    init_containers: tuple[_Container, ...] = ()
    resources: Raw = ABSENT
    overhead: Raw = ABSENT
    scheduler_name: str = "default-scheduler"
    node_name: str = ""
    priority: int = 0
    preemption_policy: str = ""
    termination_grace_period_seconds: int = 30
    scheduling_gates: tuple[_Named, ...] = ()
    node_selector: Raw = ABSENT
    affinity: Raw = ABSENT
    topology_spread_constraints: Raw = ABSENT
    tolerations: Raw = ABSENT
    volumes: Raw = ABSENT
    resource_claims: tuple[_Named, ...] = ()
    workload_ref: _Named | None = None
    scheduling_group: _Named | None = None


class _Condition(Wire):
    type: str = ""
    status: str = ""
    reason: str = ""
    message: str = ""


class _ContainerStatus(Wire):
    name: str = ""
    resources: Raw = ABSENT
    allocated_resources: Raw = ABSENT


class _Status(Wire):
    phase: str = ""
    start_time: str | None = None
    nominated_node_name: str = ""
    conditions: tuple[_Condition, ...] = ()
    container_statuses: tuple[_ContainerStatus, ...] = ()
    init_container_statuses: tuple[_ContainerStatus, ...] = ()


class WirePod(Wire):
    metadata: WireMetadata
    spec: _Spec
    status: _Status = field(default_factory=_Status)


_NO_CONDITION = _Condition()
_NO_STATUS = _ContainerStatus()
_read_tolerations = shared(decoder(tuple[Toleration, ...]), ())


def build_pod(wire: WirePod) -> Pod:
    metadata, spec, status = wire.metadata, wire.spec, wire.status
    conditions = {condition.type: condition for condition in status.conditions}
    scheduled = conditions.get("PodScheduled", _NO_CONDITION)
    disruption = conditions.get("DisruptionTarget", _NO_CONDITION)
    namespace = intern(metadata.namespace)
    terminating = metadata.deletion_timestamp is not None
    labels = read_labels(metadata.labels)
    annotations = (read_ballast_annotations if spec.node_name else read_annotations)(metadata.annotations)
    affinity, problem = read_affinity(spec.affinity), ""
    if ANNOTATION in annotations:
        affinity, problem = with_annotation(affinity, annotations[ANNOTATION], labels)
    pod = Pod(
        uid=metadata.uid or f"{namespace}/{metadata.name}",
        name=metadata.name,
        namespace=namespace,
        resource_version=metadata.resource_version,
        created=epoch_seconds(metadata.creation_timestamp) or 0.0,
        labels=labels,
        annotations=annotations,
        owner=read_controller(metadata.owner_references),
        terminating=terminating,
        scheduler_name=intern(spec.scheduler_name),
        node_name=intern(spec.node_name),
        priority=spec.priority,
        may_preempt=spec.preemption_policy != "Never",
        grace_seconds=spec.termination_grace_period_seconds,
        gates=tuple([gate.name for gate in spec.scheduling_gates]),
        requests=_requests(spec, status, conditions.get("PodResizePending", _NO_CONDITION).reason == "Infeasible"),
        node_selector=read_labels(spec.node_selector),
        node_affinity=affinity.node_affinity,
        terms=() if affinity is NO_AFFINITY else pod_terms(affinity, namespace),
        spread_constraints=read_spread_constraints(spec.topology_spread_constraints),
        tolerations=_read_tolerations(spec.tolerations),
        host_ports=_host_ports(spec),
        volumes=read_volumes(spec.volumes),
        images=interned(tuple([container.image for container in (*spec.init_containers, *spec.containers)])),
        problem=problem or _unsupported_rule(spec),
        phase=intern(status.phase),
        ready=conditions.get("Ready", _NO_CONDITION).status == "True",
        started=epoch_seconds(status.start_time),
        nominated_node=status.nominated_node_name,
        waiting=interned(Waiting(scheduled.reason, scheduled.message)) if scheduled.status == "False" else None,
        preempted=terminating and disruption.status == "True" and disruption.reason == "PreemptionByScheduler",
    )
    if not (pod.node_name or pod.problem) and (problem := excess(pod)):
        return replace(pod, problem=problem)
    return pod


@lru_cache(256)
def epoch_seconds(timestamp: str | None) -> float | None:
    try:
        return datetime.fromisoformat(timestamp or "").timestamp()
    except ValueError:  # Go reads the year 0, and Python does not.
        return None


def _requests(spec: _Spec, status: _Status, resize_infeasible: bool) -> Requests:
    reported = (*status.init_container_statuses, *status.container_statuses) if spec.node_name else ()
    statuses = {report.name: report for report in reported}
    parts = []
    for init, containers in ((True, spec.init_containers), (False, spec.containers)):
        for container in containers:
            report = statuses.get(container.name, _NO_STATUS)
            sidecar = init and container.restart_policy == "Always"
            running, allocated = bytes(report.resources), bytes(report.allocated_resources)
            parts.append(ContainerResources(bytes(container.resources), init, sidecar, running, allocated))
    return pod_requests(tuple(parts), bytes(spec.resources), bytes(spec.overhead), resize_infeasible)


def _host_ports(spec: _Spec) -> tuple[HostPort, ...]:
    sidecars = [container for container in spec.init_containers if container.restart_policy == "Always"]
    return tuple(
        [
            HostPort(port.protocol or "TCP", port.host_port, port.host_ip or ANY_ADDRESS)
            for container in (*sidecars, *spec.containers)
            for port in container.ports
            if port.host_port > 0
        ]
    )


def _unsupported_rule(spec: _Spec) -> str:
    if spec.resource_claims:
        return "spec.resourceClaims is set, and Ballast does not support dynamic resource allocation"
    if spec.workload_ref is not None or spec.scheduling_group is not None:
        return "the pod belongs to a scheduling.k8s.io workload group, which Ballast does not support"
    return ""
