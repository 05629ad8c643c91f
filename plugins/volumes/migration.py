"""In-tree volumes, as the CSI drivers that have taken them over see them."""

import re
from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from plugins.volumes.topology import BETA_REGION_LABEL, BETA_ZONE_LABEL, REGION_LABEL, named, zones_in
from scheduler.framework import Mask, Rows, Scope, View
from scheduler.objects.node import ZONE_LABEL
from scheduler.objects.pod_volumes import InTreeSources
from scheduler.objects.selectors import Requirement
from scheduler.objects.storage import CSI_NODE, CsiNode
from scheduler.objects.volumes import PersistentVolume, Topology


class Migration(NamedTuple):
    plugin: str
    driver: str
    zone_label: str = ""
    """The driver's own label, which takes the place of the usual one in a volume's node affinity."""
    optional: bool = False
    """Its volumes count against the driver's limit only on nodes that say they have migrated."""


_EBS = Migration("kubernetes.io/aws-ebs", "ebs.csi.aws.com", "topology.ebs.csi.aws.com/zone")
_GCE = Migration("kubernetes.io/gce-pd", "pd.csi.storage.gke.io", "topology.gke.io/zone")
_CINDER = Migration("kubernetes.io/cinder", "cinder.csi.openstack.org", "topology.cinder.csi.openstack.org/zone")
_AZURE = Migration("kubernetes.io/azure-disk", "disk.csi.azure.com")
_PORTWORX = Migration("kubernetes.io/portworx-volume", "pxd.portworx.com", optional=True)
MIGRATIONS = {each.plugin: each for each in (_EBS, _GCE, _CINDER, _AZURE, _PORTWORX)}

_EBS_URL = re.compile(r"aws://[^/]*/+(vol-[^/]*)/*")


class Translation(NamedTuple):
    migration: Migration
    handle: str | None
    """None if the driver cannot take the volume over."""


def translate(sources: InTreeSources, labels: Mapping[str, str]) -> Translation | None:
    """None for a volume that is not a migrated one."""
    if ebs := sources.aws_elastic_block_store:
        return Translation(_EBS, _ebs_handle(ebs.volume_id))
    if gce := sources.gce_persistent_disk:
        return Translation(_GCE, _gce_handle(gce.pd_name, labels.get(BETA_ZONE_LABEL) or labels.get(ZONE_LABEL, "")))
    if azure := sources.azure_disk:
        return Translation(_AZURE, azure.disk_uri if azure.kind.lower() == "managed" else None)
    if cinder := sources.cinder:
        return Translation(_CINDER, cinder.volume_id)
    if portworx := sources.portworx_volume:
        return Translation(_PORTWORX, portworx.volume_id)
    return None


def _ebs_handle(volume_id: str) -> str | None:
    if not volume_id.startswith("aws://"):
        return volume_id
    return url[1] if (url := _EBS_URL.fullmatch(volume_id)) else None


def _gce_handle(disk: str, zone_label: str) -> str | None:
    zones = zones_in(zone_label)
    if len(zones) == 1:
        return f"projects/UNSPECIFIED/zones/{zone_label or 'UNSPECIFIED'}/disks/{disk}"
    regions = {zone.rpartition("-")[0] for zone in zones}
    if len(regions) > 1 or any(zone.count("-") != 2 for zone in zones):
        return None
    return f"projects/UNSPECIFIED/regions/{regions.pop()}/disks/{disk}"


def migrated_topology(volume: PersistentVolume, migration: Migration) -> Topology:
    """A volume's node affinity in its driver's labels. One that names no zone takes it from the volume's labels."""
    if not migration.zone_label:
        return volume.topology
    labels = volume.metadata.labels
    keys = {requirement.key for term in volume.topology for requirement in term}
    found = (key for source in (keys, labels) for key in (ZONE_LABEL, BETA_ZONE_LABEL) if key in source)
    zone_key = next(found, ZONE_LABEL)
    renamed = {BETA_REGION_LABEL: REGION_LABEL} if zone_key == BETA_ZONE_LABEL else {}
    added: list[Requirement] = []
    if any(requirement.key == zone_key and requirement.values for term in volume.topology for requirement in term):
        renamed[zone_key] = migration.zone_label
    elif zones := tuple(filter(None, zones_in(labels.get(zone_key, "")))):
        added.append(Requirement(migration.zone_label, "In", zones))
    return tuple(
        (*(Requirement(renamed.get(each.key, each.key), each.operator, each.values) for each in term), *added)
        for term in volume.topology
    )


def migrated_rows(migration: Migration, view: View, rows: Rows) -> Mask:
    """Which of the nodes hand this plugin's work to its driver."""
    csi_nodes = view.objects(CSI_NODE)

    def migrated(rows: Rows) -> Mask:
        return named(view, rows, *(each.name for each in csi_nodes.having(_migrated_plugins, migration.plugin)))

    return np.take(view.cached((migration, csi_nodes.version), Scope.NODE, migrated), rows)


def _migrated_plugins(csi_node: CsiNode) -> frozenset[str]:
    return csi_node.migrated
