"""PersistentVolumes and their claims."""

from msgspec import field

from scheduler.objects.decoding import Value, interned
from scheduler.objects.kinds import Kind
from scheduler.objects.metadata import Metadata, Object
from scheduler.objects.pod_volumes import InTreeSources
from scheduler.objects.quantity import Quantity, amount
from scheduler.objects.selectors import LabelSelector, NodeSelector, Requirement

SELECTED_NODE = "volume.kubernetes.io/selected-node"
BOUND_BY_CONTROLLER = "pv.kubernetes.io/bound-by-controller"

Topology = tuple[tuple[Requirement, ...], ...]
"""The nodes whose labels meet every requirement of any one term."""
ANYWHERE: Topology = ((),)


class Claim(Object, frozen=True, kw_only=True):
    storage_class: str
    size: int
    """In bytes."""
    access_modes: tuple[str, ...]
    volume_mode: str
    attributes_class: str
    volume_selector: LabelSelector | None
    volume_name: str
    bound: bool
    """The PV controller has finished binding it. Its phase is not the test."""
    lost: bool
    selected_node: str | None
    """The node that a provisioner was asked to make its volume for."""


class ClaimRef(Value, frozen=True):
    namespace: str = ""
    name: str = ""
    uid: str = ""
    """Empty where a user has set a volume aside for a claim by name."""

    def names(self, claim: Claim) -> bool:
        return (self.namespace, self.name) == (claim.namespace, claim.name) and self.uid in ("", claim.uid)


class CsiSource(Value, frozen=True):
    driver: str = ""
    volume_handle: str = ""


class PersistentVolume(Object, frozen=True, kw_only=True):
    storage_class: str
    size: int
    """In bytes."""
    access_modes: tuple[str, ...]
    volume_mode: str
    attributes_class: str
    topology: Topology
    claim_ref: ClaimRef | None
    free: bool
    """Available, not being deleted, and set aside for no claim."""
    csi: CsiSource | None
    in_tree: InTreeSources | None


class _Annotations(Value, frozen=True):
    storage_class: str | None = field(name="volume.beta.kubernetes.io/storage-class", default=None)
    bind_completed: str | None = field(name="pv.kubernetes.io/bind-completed", default=None)
    selected_node: str | None = field(name=SELECTED_NODE, default=None)

    def class_or(self, named_in_spec: str | None) -> str:
        return interned((named_in_spec or "") if self.storage_class is None else self.storage_class)


class _Metadata(Metadata, frozen=True):
    annotations: _Annotations = _Annotations()


class _Status(Value, frozen=True):
    phase: str = ""


class _Size(Value, frozen=True):
    storage: Quantity = 0


class _Resources(Value, frozen=True):
    requests: _Size = _Size()


class _ClaimSpec(Value, frozen=True):
    storage_class_name: str | None = None
    resources: _Resources = _Resources()
    access_modes: tuple[str, ...] = ()
    volume_mode: str = "Filesystem"
    volume_attributes_class_name: str | None = None
    selector: LabelSelector | None = None
    volume_name: str = ""


class _WireClaim(Value, frozen=True):
    metadata: _Metadata
    spec: _ClaimSpec = _ClaimSpec()
    status: _Status = _Status()


class _NodeAffinity(Value, frozen=True):
    required: NodeSelector | None = None


class _VolumeSpec(InTreeSources, frozen=True):
    storage_class_name: str | None = None
    capacity: _Size = _Size()
    access_modes: tuple[str, ...] = ()
    volume_mode: str = "Filesystem"
    volume_attributes_class_name: str | None = None
    node_affinity: _NodeAffinity = _NodeAffinity()
    claim_ref: ClaimRef | None = None
    csi: CsiSource | None = None


class _WireVolume(Value, frozen=True):
    metadata: _Metadata
    spec: _VolumeSpec = _VolumeSpec()
    status: _Status = _Status()


def _build_claim(wire: _WireClaim) -> Claim:
    spec, annotations = wire.spec, wire.metadata.annotations
    return Claim(
        metadata=wire.metadata,
        storage_class=annotations.class_or(spec.storage_class_name),
        size=amount("storage", spec.resources.requests.storage),
        access_modes=interned(spec.access_modes),
        volume_mode=interned(spec.volume_mode),
        attributes_class=spec.volume_attributes_class_name or "",
        volume_selector=spec.selector,
        volume_name=spec.volume_name,
        bound=bool(spec.volume_name) and annotations.bind_completed is not None,
        lost=wire.status.phase == "Lost",
        selected_node=annotations.selected_node,
    )


def _build_volume(wire: _WireVolume) -> PersistentVolume:
    spec, metadata = wire.spec, wire.metadata
    in_tree = {name: source for name in InTreeSources.__struct_fields__ if (source := getattr(spec, name))}
    return PersistentVolume(
        metadata=metadata,
        storage_class=metadata.annotations.class_or(spec.storage_class_name),
        size=amount("storage", spec.capacity.storage),
        access_modes=interned(spec.access_modes),
        volume_mode=interned(spec.volume_mode),
        attributes_class=spec.volume_attributes_class_name or "",
        topology=_topology(spec.node_affinity.required),
        claim_ref=spec.claim_ref,
        free=wire.status.phase == "Available" and spec.claim_ref is None and metadata.deletion_timestamp is None,
        csi=spec.csi,
        in_tree=InTreeSources(**in_tree) if in_tree else None,
    )


def _topology(required: NodeSelector | None) -> Topology:
    """Kubernetes matches a volume against a node's labels alone, so `matchFields` always passes."""
    if required is None:
        return ANYWHERE
    terms = (term for term in required.node_selector_terms if term.match_expressions or term.match_fields)
    return interned(tuple(term.match_expressions for term in terms if term.well_formed))


CLAIM: Kind[Claim] = Kind("PersistentVolumeClaim", "v1", "persistentvolumeclaims", _WireClaim, _build_claim)
PERSISTENT_VOLUME: Kind[PersistentVolume] = Kind(
    "PersistentVolume", "v1", "persistentvolumes", _WireVolume, _build_volume, namespaced=False
)
