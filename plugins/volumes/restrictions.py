"""Volumes that pods cannot share: a ReadWriteOncePod claim anywhere, and some inline disks on one node."""

from collections.abc import Hashable, Iterator
from typing import NamedTuple

from plugins.volumes.claims import ClaimUse, Uses, absence, concerns, existing, named_claims, own_objects
from plugins.volumes.topology import named
from scheduler.framework import Change, Filter, Having, Objections, Reason, Rows, Trigger, View, Wake
from scheduler.objects.kinds import NODE, POD
from scheduler.objects.pod import Pod
from scheduler.objects.volumes import CLAIM, Claim

_DISK_TAKEN = Reason("node(s) had no available disk", eviction_may_help=True)
_CLAIM_TAKEN = (
    "node(s) unavailable due to PersistentVolumeClaim with ReadWriteOncePod access mode already in-use by another pod"
)


class Mount(NamedTuple):
    disk: Hashable
    exclusive: bool

    @property
    def rivals(self) -> list["Mount"]:
        return [self, Mount(self.disk, False)] if self.exclusive else [Mount(self.disk, True)]


class Shape(NamedTuple):
    claims: Uses
    rivals: tuple[Mount, ...]


def _mounts(pod: Pod) -> Iterator[Mount]:
    for volume in pod.volumes:
        if ebs := volume.aws_elastic_block_store:
            yield Mount(("ebs", ebs.volume_id), True)
        elif gce := volume.gce_persistent_disk:
            yield Mount(("gce", gce.pd_name), not gce.read_only)
        elif iscsi := volume.iscsi:
            yield Mount(("iscsi", iscsi.iqn), not iscsi.read_only)
        elif rbd := volume.rbd:
            yield from (Mount(("rbd", monitor, rbd.pool, rbd.image), not rbd.read_only) for monitor in rbd.monitors)


class VolumeRestrictions(Filter[Shape]):
    watches = (CLAIM,)
    wakes = frozenset({Wake.POD_LEFT, Wake.NODE_REMOVED})

    def filter_shape(self, pod: Pod) -> Shape | None:
        if not pod.volumes:
            return None
        return Shape(named_claims(pod), tuple([rival for mount in _mounts(pod) for rival in mount.rivals]))

    def pre_filter(self, shape: Shape, view: View) -> str | None:
        return absence(shape.claims, view)

    def filter(self, shape: Shape, view: View, rows: Rows) -> Objections:
        for rival in shape.rivals:
            yield _DISK_TAKEN, view.count(Having(_mounts, rival))[rows] > 0
        for node in _nodes_of_sole_users(shape.claims, view):
            there = named(view, rows, node)
            yield Reason(_CLAIM_TAKEN, eviction_may_help=True), there
            yield Reason(_CLAIM_TAKEN), ~there

    def sleeps_until(self, shape: Shape, view: View) -> frozenset[Trigger]:
        own = own_objects(shape.claims, view)
        return own | self.wakes if shape.rivals or _unshared(shape.claims, view) else own

    def could_help(self, shape: Shape, change: Change, view: View) -> bool:
        if change.kind is POD:
            left: Pod = change.old
            return not {*shape.claims, *shape.rivals}.isdisjoint([*named_claims(left), *_mounts(left)])
        return change.kind is NODE or concerns(shape.claims, change, view)


def _unshared(uses: Uses, view: View) -> list[Claim]:
    return [claim for claim in existing(uses, view) if "ReadWriteOncePod" in claim.access_modes]


def _nodes_of_sole_users(uses: Uses, view: View) -> set[str]:
    """As with every other rule, a pod whose node is gone is in nobody's way."""
    return {
        user.node_name
        for claim in _unshared(uses, view)
        for user in view.members(Having(named_claims, ClaimUse(claim.name, claim.namespace)))
        if len(view.nodes.rows_named(user.node_name))
    }
