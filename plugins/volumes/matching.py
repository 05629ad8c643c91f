"""How each of a pod's unbound claims would get a volume, on every node at once."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from plugins.volumes.stock import NOTHING, Slots
from plugins.volumes.supply import Supply, promised
from plugins.volumes.topology import named, within
from scheduler.framework import Mask, Rows, View
from scheduler.objects.volumes import PERSISTENT_VOLUME, Claim, PersistentVolume


class Match(NamedTuple):
    claim: Claim
    found: Mask
    """Where a volume exists for it. Elsewhere one must be provisioned."""
    volume: str = ""
    """That volume, if it was set aside for the claim."""
    slots: Slots | None = None
    """Or else the free volume on each row."""
    barred: Mask | None = None
    """Where it cannot be provisioned, as that has begun for another node."""

    def volume_on(self, place: int, view: View) -> str:
        if not self.found[place]:
            return ""
        return self.volume if self.slots is None else view.tracker(Supply).volume_name(self.claim, self.slots[place])


def matches(claims: list[Claim], view: View, rows: Rows) -> Iterator[Match]:
    """The smallest claim chooses first, and each takes the smallest volume that will do."""
    taken: dict[str, list[Slots]] = {}
    for claim in sorted(claims, key=lambda claim: claim.size):
        held_node, held_volume = promised(claim, view) or (None, "")
        node = claim.selected_node if claim.selected_node is not None or held_volume else held_node
        if node is not None:
            yield Match(claim, np.zeros(len(rows), dtype=np.bool_), barred=~named(view, rows, node))
        elif (volume := _set_aside(claim, held_volume, view)) is not None:
            yield Match(claim, within(volume.topology, view, rows), volume.name)
        else:
            earlier = taken.setdefault(claim.storage_class, [])
            earlier.append(view.tracker(Supply).free_volumes(claim, rows, earlier))
            yield Match(claim, earlier[-1] > NOTHING, slots=earlier[-1])


def _set_aside(claim: Claim, held_volume: str, view: View) -> PersistentVolume | None:
    """The volume that names the claim, or is about to. Its phase, labels and access modes do not matter."""
    volumes = view.objects(PERSISTENT_VOLUME)
    naming = volumes.having(_claimed_by, (claim.name, claim.namespace))
    candidates = [volume for volume in naming if volume.claim_ref and volume.claim_ref.names(claim)]
    if not candidates and (held := volumes.get(held_volume)) is not None and held.claim_ref is None:
        candidates = [held]
    return min((each for each in candidates if suits(each, claim)), key=lambda each: each.name, default=None)


def suits(volume: PersistentVolume, claim: Claim) -> bool:
    """The tests that even a volume set aside for the claim must pass."""
    return (
        volume.size >= claim.size
        and volume.storage_class == claim.storage_class
        and volume.volume_mode == claim.volume_mode
        and volume.attributes_class == claim.attributes_class
        and volume.metadata.deletion_timestamp is None
    )


def _claimed_by(volume: PersistentVolume) -> list[tuple[str, str]]:
    return [] if volume.claim_ref is None else [(volume.claim_ref.name, volume.claim_ref.namespace)]
