"""What a pod's volumes take up of a node's attach limits."""

from typing import NamedTuple

from plugins.volumes.claims import Uses, all_claims, existing
from plugins.volumes.migration import MIGRATIONS, Migration, Translation, translate
from scheduler.framework import View
from scheduler.objects.decoding import NO_LABELS
from scheduler.objects.pod import Pod
from scheduler.objects.storage import STORAGE_CLASS
from scheduler.objects.volumes import PERSISTENT_VOLUME, Claim


class Disk(NamedTuple):
    driver: str
    handle: str


Disks = dict[Disk, Migration | None]
"""Each with the migration that a node must have made for the disk to count there, if any."""


class Sources(NamedTuple):
    """All that decides a pod's disks."""

    claims: Uses
    inline: tuple[Translation, ...]


def sources_of(pod: Pod) -> Sources:
    return Sources(all_claims(pod), tuple([each for volume in pod.volumes if (each := translate(volume, NO_LABELS))]))


def disks_of(sources: Sources, view: View) -> Disks:
    disks: Disks = {}
    for source in (*sources.inline, *[_behind(claim, view) for claim in existing(sources.claims, view)]):
        if isinstance(source, Disk):
            disks[source] = None
        elif source is not None and source.handle:
            migration = source.migration
            disks.setdefault(Disk(migration.driver, source.handle), migration if migration.optional else None)
    return disks


def _behind(claim: Claim, view: View) -> Disk | Translation | None:
    volume = view.objects(PERSISTENT_VOLUME).get(claim.volume_name)
    if volume is not None and volume.csi is not None:
        return Disk(volume.csi.driver, volume.csi.volume_handle)
    if volume is not None:
        return None if volume.in_tree is None else translate(volume.in_tree, volume.metadata.labels)
    storage_class = view.objects(STORAGE_CLASS).get(claim.storage_class)
    if storage_class is None:
        return None
    # Until it has a volume, the claim stands for the one that its class will make.
    handle = f"the volume of {claim.namespace}/{claim.name}"
    migration = MIGRATIONS.get(storage_class.provisioner)
    return Disk(storage_class.provisioner, handle) if migration is None else Translation(migration, handle)
