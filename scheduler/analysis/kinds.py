"""What the offline commands read beyond what the scheduler watches: the inputs of admission, and a few more fields."""

import unicodedata
from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from msgspec import field

import plugins
from scheduler.framework import Profile
from scheduler.objects.decoding import NO_LABELS, Labels, Value
from scheduler.objects.kinds import DISRUPTION_BUDGET, NAMESPACE, NODE, POD, Kind
from scheduler.objects.metadata import Metadata, Object
from scheduler.objects.quantity import Quantity
from scheduler.objects.storage import STORAGE_CLASS, StorageClass
from scheduler.objects.workloads import ControllerSpec, ReplicationControllerSpec


class PriorityClass(Object, frozen=True):
    value: int = 0
    global_default: bool = False
    preemption_policy: str = "PreemptLowerPriority"


class _Overhead(Value, frozen=True):
    pod_fixed: dict[str, Quantity] = field(default_factory=dict)


class _Scheduling(Value, frozen=True):
    node_selector: Labels = NO_LABELS
    tolerations: tuple[dict[str, Any], ...] = ()


class RuntimeClass(Object, frozen=True):
    overhead: _Overhead | None = None
    scheduling: _Scheduling = _Scheduling()


class Limit(Value, frozen=True):
    type: str = ""
    min: dict[str, Quantity] = field(default_factory=dict)
    max: dict[str, Quantity] = field(default_factory=dict)
    default: dict[str, Quantity] = field(default_factory=dict)
    default_request: dict[str, Quantity] = field(default_factory=dict)
    max_limit_request_ratio: dict[str, Quantity] = field(default_factory=dict)


class _Limits(Value, frozen=True):
    limits: tuple[Limit, ...] = ()


class LimitRange(Object, frozen=True):
    spec: _Limits = _Limits()


class _DefaultMarks(Value, frozen=True):
    stable: str = field(name="storageclass.kubernetes.io/is-default-class", default="")
    beta: str = field(name="storageclass.beta.kubernetes.io/is-default-class", default="")


class _ClassMetadata(Metadata, frozen=True):
    annotations: _DefaultMarks = _DefaultMarks()


class MarkedStorageClass(StorageClass, frozen=True):
    metadata: _ClassMetadata

    @property
    def is_default(self) -> bool:
        return "true" in (self.metadata.annotations.stable, self.metadata.annotations.beta)


class TemplateSpec(Value, frozen=True):
    """Who would place a replacement pod."""

    scheduler_name: str = ""
    node_name: str = ""


class _Template(Value, frozen=True):
    spec: TemplateSpec = TemplateSpec()


class _TemplatedSpec(ControllerSpec, frozen=True):
    template: _Template = _Template()


class TemplatedController(Object, frozen=True):
    spec: _TemplatedSpec = _TemplatedSpec()


class _TemplatedReplicationSpec(ReplicationControllerSpec, frozen=True):
    template: _Template = _Template()


class TemplatedReplicationController(Object, frozen=True):
    spec: _TemplatedReplicationSpec = _TemplatedReplicationSpec()


PRIORITY_CLASS: Kind[PriorityClass] = Kind(
    "PriorityClass", "scheduling.k8s.io/v1", "priorityclasses", PriorityClass, namespaced=False
)
RUNTIME_CLASS: Kind[RuntimeClass] = Kind(
    "RuntimeClass", "node.k8s.io/v1", "runtimeclasses", RuntimeClass, namespaced=False
)
LIMIT_RANGE: Kind[LimitRange] = Kind("LimitRange", "v1", "limitranges", LimitRange)
MARKED_STORAGE_CLASS: Kind[Any] = replace(STORAGE_CLASS, wire=MarkedStorageClass)
TEMPLATED: dict[str, Kind[Any]] = {
    "ReplicaSet": Kind("ReplicaSet", "apps/v1", "replicasets", TemplatedController),
    "StatefulSet": Kind("StatefulSet", "apps/v1", "statefulsets", TemplatedController),
    "ReplicationController": Kind(
        "ReplicationController", "v1", "replicationcontrollers", TemplatedReplicationController
    ),
}


WORKLOADS = (
    "DaemonSet.apps",
    "StatefulSet.apps",
    "Deployment.apps",
    "ReplicaSet.apps",
    "ReplicationController",
    "Job.batch",
    "Pod",
)
"""The qualified names of those that `plan` places, in the order that it does."""


def qualified_name(api_version: str, kind: str) -> str:
    """Such as "Pod" or "StatefulSet.apps". Custom resources often reuse a built-in kind's name."""
    group = api_version.rpartition("/")[0]
    return f"{kind}.{group}" if group else kind


def key_of(kind: Kind[Any]) -> str:
    return qualified_name(kind.api_version, kind.name)


def mistaken_for(key: str) -> str | None:
    """The kind that was meant by one such as "deployment.apps" or "Deployment.extensions", which no server has."""

    def letters(name: str) -> str:
        return "".join(filter(str.isalpha, unicodedata.normalize("NFKC", name.partition(".")[0]).casefold()))

    known = (*WORKLOADS, *map(key_of, kinds_to_read()))
    is_custom = "." in key.partition(".")[2].strip(". ")  # A custom resource's group is a domain name.
    return None if is_custom or key in known else next((each for each in known if letters(each) == letters(key)), None)


def kinds_to_read(profiles: Iterable[Profile] = ()) -> list[Kind[Any]]:
    """For the default plugins and those of the profiles, each kind with the most fields that anyone reads of it."""
    everyone: list[Any] = [*plugins.DEFAULTS, *(plugin for profile in profiles for plugin in profile.plugins)]
    watched: list[Kind[Any]] = [POD, NODE, NAMESPACE, DISRUPTION_BUDGET]
    watched += [kind for plugin in everyone for kind in plugin.watches]
    ours: list[Kind[Any]] = [PRIORITY_CLASS, RUNTIME_CLASS, LIMIT_RANGE, MARKED_STORAGE_CLASS, *TEMPLATED.values()]
    return list({key_of(kind): kind for kind in (*watched, *ours)}.values())
