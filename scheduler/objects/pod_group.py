"""The PodGroup of scheduler-plugins, which names a gang."""

from msgspec import field

from scheduler.objects.decoding import Value
from scheduler.objects.kinds import Kind
from scheduler.objects.metadata import Metadata, Object

POD_GROUP_LABEL = "scheduling.x-k8s.io/pod-group"


class PodGroupAnnotations(Value, frozen=True):
    """Each names a node label. The gang keeps to nodes that have one value of it."""

    required_topology: str = field(name="ballast/topology-required", default="")
    preferred_topology: str = field(name="ballast/topology-preferred", default="")


class PodGroupMetadata(Metadata, frozen=True):
    annotations: PodGroupAnnotations = PodGroupAnnotations()


class PodGroupSpec(Value, frozen=True):
    min_member: int = 1


class PodGroupStatus(Value, frozen=True):
    phase: str = ""
    running: int = 0
    succeeded: int = 0
    failed: int = 0


class PodGroup(Object, frozen=True):
    metadata: PodGroupMetadata
    spec: PodGroupSpec = PodGroupSpec()
    status: PodGroupStatus = PodGroupStatus()


POD_GROUP: Kind[PodGroup] = Kind("PodGroup", "scheduling.x-k8s.io/v1alpha1", "podgroups", PodGroup, optional=True)
