"""What the PV controller and the provisioners would do, played out."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from plugins.volumes.matching import suits
from scheduler.framework import View
from scheduler.objects.kinds import NODE, Kind
from scheduler.objects.metadata import Metadata, Object
from scheduler.objects.node import ZONE_LABEL
from scheduler.objects.selectors import Requirement
from scheduler.objects.storage import STORAGE_CLASS
from scheduler.objects.volumes import (
    ANYWHERE,
    CLAIM,
    PERSISTENT_VOLUME,
    Claim,
    ClaimRef,
    CsiSource,
    PersistentVolume,
    Topology,
)

Updates = Iterator[tuple[Kind[Any], Object]]

PROVISIONING_NOTE = "New volumes are taken to be made without fail, and to serve the zone of their pod's node."
IMMEDIATE_NOTE = (
    "A claim that is bound before its pod has a node is taken to get a volume in a zone that suits the pod."
)


def bind(claim: Claim, volume: PersistentVolume) -> Updates:
    ref = ClaimRef(claim.namespace, claim.name, claim.uid)
    yield PERSISTENT_VOLUME, replace(volume, metadata=_next_version(volume), claim_ref=ref, free=False)
    yield CLAIM, replace(claim, metadata=_next_version(claim), volume_name=volume.name, bound=True)


def provision_for_node(claim: Claim, node_name: str, view: View) -> Updates:
    """How far a volume reaches is up to its driver. Most reach one zone."""
    node = view.objects(NODE).get(node_name)
    zone = node.labels.get(ZONE_LABEL) if node else None
    return bind(claim, _new_volume(claim, ((Requirement(ZONE_LABEL, "In", (zone,)),),) if zone else ANYWHERE, view))


def create_claim(claim: Claim, view: View) -> Updates:
    """A new claim is bound at once, if it can be, unless its class waits for a pod."""
    storage_class = view.objects(STORAGE_CLASS).get(claim.storage_class)
    yield CLAIM, claim
    if storage_class is not None and storage_class.waits_for_pod and not claim.volume_name:
        return
    suitable = [volume for volume in view.objects(PERSISTENT_VOLUME) if _would_bind(volume, claim)]
    if suitable:
        yield from bind(claim, min(suitable, key=lambda volume: (volume.claim_ref is None, volume.size)))
    elif storage_class is not None and storage_class.topology and not claim.volume_name:
        yield from bind(claim, _new_volume(claim, storage_class.topology, view))


def _would_bind(volume: PersistentVolume, claim: Claim) -> bool:
    available = volume.claim_ref.names(claim) if volume.claim_ref else volume.free
    selected = claim.volume_selector is None or claim.volume_selector.matches(volume.metadata.labels)
    wanted = volume.name == claim.volume_name if claim.volume_name else selected
    return available and wanted and suits(volume, claim) and set(claim.access_modes) <= set(volume.access_modes)


def _new_volume(claim: Claim, topology: Topology, view: View) -> PersistentVolume:
    name = f"pvc-{claim.uid or f'{claim.namespace}-{claim.name}'}"
    storage_class = view.objects(STORAGE_CLASS).get(claim.storage_class)
    return PersistentVolume(
        metadata=Metadata(name, uid=name),
        storage_class=claim.storage_class,
        size=claim.size,
        access_modes=claim.access_modes,
        volume_mode=claim.volume_mode,
        attributes_class=claim.attributes_class,
        topology=topology,
        claim_ref=None,
        free=False,
        csi=CsiSource(storage_class.provisioner if storage_class else "", name),
        in_tree=None,
    )


def _next_version(kept: Object) -> Metadata:
    return replace(kept.metadata, resource_version=f"{kept.resource_version}+")
