"""A node, as the scheduler keeps it."""

from sys import intern

import msgspec
from msgspec import Raw, field

from scheduler.objects.decoding import ABSENT, FrozenMap, Labels, Value, decoder, interned, read_labels, shared
from scheduler.objects.metadata import read_annotations
from scheduler.objects.pod_wire import Wire, WireMetadata
from scheduler.objects.quantity import MAX_AMOUNT, Quantity, amount
from scheduler.objects.taints import Taint

HOST_LABEL = "ballast/physical-host"
HOSTNAME_LABEL = "kubernetes.io/hostname"
ZONE_LABEL = "topology.kubernetes.io/zone"


class Image(Value, frozen=True):
    names: tuple[str, ...] | None = None
    size_bytes: int = 0


class Node(msgspec.Struct, frozen=True, gc=False, kw_only=True):
    uid: str
    name: str
    resource_version: str
    labels: Labels
    annotations: Labels
    cordoned: bool
    taints: tuple[Taint, ...]
    allocatable: FrozenMap[str, int]
    """In millicores for CPU, and whole units for the rest."""
    images: tuple[Image, ...]

    @property
    def namespace(self) -> str:
        return ""


class _Spec(Wire):
    unschedulable: bool = False
    taints: Raw = ABSENT


class _Status(Wire):
    allocatable: Raw = ABSENT
    images: tuple[Image, ...] = ()


class WireNode(Wire):
    metadata: WireMetadata
    spec: _Spec = field(default_factory=_Spec)
    status: _Status = field(default_factory=_Status)


def _allocatable(text: bytes) -> FrozenMap[str, int]:
    quantities = msgspec.json.decode(text, type=dict[str, Quantity])
    # Just under the cap, so that a request that was cut down to the cap never fits.
    return FrozenMap({intern(name): min(amount(name, value), MAX_AMOUNT - 1) for name, value in quantities.items()})


_read_allocatable = shared(_allocatable, FrozenMap[str, int]())
_read_taints = shared(decoder(tuple[Taint, ...]), ())


def build_node(wire: WireNode) -> Node:
    metadata = wire.metadata
    return Node(
        uid=metadata.uid,
        name=intern(metadata.name),
        resource_version=metadata.resource_version,
        labels=read_labels(metadata.labels),
        annotations=read_annotations(metadata.annotations),
        cordoned=wire.spec.unschedulable,
        taints=_read_taints(wire.spec.taints),
        allocatable=_read_allocatable(wire.status.allocatable),
        images=tuple(map(interned, wire.status.images)),
    )
