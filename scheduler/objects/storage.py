"""The kinds of storage.k8s.io: classes, and what CSI drivers report."""

from msgspec import field

from scheduler.objects.decoding import FrozenMap, Value, interned
from scheduler.objects.kinds import Kind
from scheduler.objects.metadata import Metadata, Object
from scheduler.objects.quantity import Quantity, amount
from scheduler.objects.selectors import LabelSelector, Requirement
from scheduler.objects.volumes import ANYWHERE, Topology

_API = "storage.k8s.io/v1"


class _AllowedValues(Value, frozen=True):
    key: str
    values: tuple[str, ...] = ()


class _AllowedTopology(Value, frozen=True):
    match_label_expressions: tuple[_AllowedValues, ...] = ()


class StorageClass(Object, frozen=True):
    provisioner: str = ""
    volume_binding_mode: str = "Immediate"
    allowed_topologies: tuple[_AllowedTopology, ...] = ()

    @property
    def waits_for_pod(self) -> bool:
        return self.volume_binding_mode == "WaitForFirstConsumer"

    @property
    def topology(self) -> Topology:
        """Where it can provision volumes."""
        if self.provisioner in ("", "kubernetes.io/no-provisioner"):
            return ()
        if not self.allowed_topologies:
            return ANYWHERE
        terms = (term.match_label_expressions for term in self.allowed_topologies)
        return tuple(tuple(Requirement(each.key, "In", each.values) for each in term) for term in terms if term)


class _DriverSpec(Value, frozen=True):
    storage_capacity: bool = False


class CsiDriver(Object, frozen=True):
    spec: _DriverSpec = _DriverSpec()


class StorageCapacity(Object, frozen=True):
    storage_class: str
    size: int
    """The largest volume that can be made, in bytes."""
    topology: Topology


class _WireCapacity(Value, frozen=True):
    metadata: Metadata
    storage_class_name: str = ""
    node_topology: LabelSelector | None = None
    capacity: Quantity | None = None
    maximum_volume_size: Quantity | None = None


def _build_capacity(wire: _WireCapacity) -> StorageCapacity:
    largest = wire.capacity if wire.maximum_volume_size is None else wire.maximum_volume_size
    topology = () if wire.node_topology is None else (wire.node_topology.requirements,)
    return StorageCapacity(wire.metadata, wire.storage_class_name, amount("storage", largest or 0), topology)


class CsiNode(Object, frozen=True):
    limits: FrozenMap[str, int]
    """How many volumes can be attached, for each driver that has a limit."""
    migrated: frozenset[str]
    """The in-tree plugins whose work the kubelet hands to CSI drivers."""


class _NodeAnnotations(Value, frozen=True):
    migrated: str = field(name="storage.alpha.kubernetes.io/migrated-plugins", default="")


class _NodeMetadata(Metadata, frozen=True):
    annotations: _NodeAnnotations = _NodeAnnotations()


class _Allocatable(Value, frozen=True):
    count: int | None = None


class _NodeDriver(Value, frozen=True):
    name: str
    allocatable: _Allocatable = _Allocatable()


class _NodeSpec(Value, frozen=True):
    drivers: tuple[_NodeDriver, ...] | None = None


class _WireCsiNode(Value, frozen=True):
    metadata: _NodeMetadata
    spec: _NodeSpec = _NodeSpec()


def _build_csi_node(wire: _WireCsiNode) -> CsiNode:
    metadata = wire.metadata
    limits = {each.name: count for each in wire.spec.drivers or () if (count := each.allocatable.count) is not None}
    return CsiNode(
        Metadata(metadata.name, uid=metadata.uid, resource_version=metadata.resource_version),
        interned(FrozenMap(limits)),
        interned(frozenset(filter(None, metadata.annotations.migrated.split(",")))),
    )


class _AttachmentSource(Value, frozen=True):
    persistent_volume_name: str = ""


class _AttachmentSpec(Value, frozen=True):
    attacher: str = ""
    node_name: str = ""
    source: _AttachmentSource = _AttachmentSource()


class VolumeAttachment(Object, frozen=True):
    spec: _AttachmentSpec = _AttachmentSpec()


STORAGE_CLASS: Kind[StorageClass] = Kind("StorageClass", _API, "storageclasses", StorageClass, namespaced=False)
CSI_DRIVER: Kind[CsiDriver] = Kind("CSIDriver", _API, "csidrivers", CsiDriver, namespaced=False)
CSI_NODE: Kind[CsiNode] = Kind("CSINode", _API, "csinodes", _WireCsiNode, _build_csi_node, namespaced=False)
STORAGE_CAPACITY: Kind[StorageCapacity] = Kind(
    "CSIStorageCapacity", _API, "csistoragecapacities", _WireCapacity, _build_capacity
)
VOLUME_ATTACHMENT: Kind[VolumeAttachment] = Kind(
    "VolumeAttachment", _API, "volumeattachments", VolumeAttachment, namespaced=False
)
