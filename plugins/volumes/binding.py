"""A pod goes where its bound volumes can be reached, and where its other claims can get one."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from plugins.volumes.claims import Uses, absence, all_claims, concerns, existing, own_objects, waits_for_pod
from plugins.volumes.handover import Handover
from plugins.volumes.matching import Match, matches, suits
from plugins.volumes.migration import migrated_rows, migrated_topology, translate
from plugins.volumes.supply import Promise, Supply, promises, ref_to
from plugins.volumes.topology import within
from scheduler.framework import (
    Arguments,
    Change,
    Filter,
    Objections,
    PreBind,
    Reason,
    Reserve,
    Rows,
    Steps,
    Trigger,
    View,
    Wake,
)
from scheduler.objects.kinds import NODE, POD
from scheduler.objects.pod import Pod
from scheduler.objects.storage import CSI_DRIVER, CSI_NODE, STORAGE_CAPACITY, STORAGE_CLASS
from scheduler.objects.volumes import ANYWHERE, CLAIM, PERSISTENT_VOLUME, Claim

_OUT_OF_REACH = Reason("node(s) didn't match PersistentVolume's node affinity")
_VOLUME_MISSING = Reason("node(s) unavailable due to one or more pvc(s) bound to non-existent pv(s)")
_CANNOT_MIGRATE = Reason("node(s) would hand an in-tree volume to a CSI driver that cannot take it over")
_NO_VOLUME = Reason("node(s) didn't find available persistent volumes to bind")
_NO_SPACE = Reason("node(s) did not have enough free storage")


class BindingArgs(Arguments, frozen=True):
    bind_timeout_seconds: Annotated[int, Meta(ge=0)] = 600


class VolumeBinding(Filter[Uses], Reserve, PreBind):
    Args = BindingArgs
    watches = (CLAIM, PERSISTENT_VOLUME, STORAGE_CLASS, CSI_NODE, CSI_DRIVER, STORAGE_CAPACITY)
    wakes = frozenset({Wake.NODE_LABELS, Wake.POD_LEFT})

    def filter_shape(self, pod: Pod) -> Uses | None:
        return all_claims(pod) or None

    def pre_filter(self, shape: Uses, view: View) -> str | None:
        if (message := absence(shape, view)) is not None:
            return message
        for claim in existing(shape, view):
            if claim.lost:
                return f'persistentvolumeclaim "{claim.name}" has lost its persistentvolume "{claim.volume_name}"'
            if claim.metadata.deletion_timestamp is not None:
                return f'persistentvolumeclaim "{claim.name}" is being deleted'
            if not claim.bound and not waits_for_pod(claim, view):
                return f'pod has unbound immediate PersistentVolumeClaims: "{claim.name}"'
        return None

    def filter(self, shape: Uses, view: View, rows: Rows) -> Objections:
        claims = existing(shape, view)
        for claim in claims:
            if claim.bound:
                yield from _objections_to_bound(claim, view, rows)
        for match in matches([claim for claim in claims if not claim.bound], view, rows):
            yield from _objections_to_provisioning(match, view, rows)

    def reserve(self, pod: Pod, row: int, view: View) -> list[Promise]:
        if not pod.volumes:
            return []
        found = matches(_unbound(all_claims(pod), view), view, np.array([row]))
        return [Promise(ref_to(match.claim), match.volume_on(0, view)) for match in found]

    def pre_bind(self, pod: Pod, view: View) -> Steps[None] | None:
        return Handover(pod, view, self.args.bind_timeout_seconds).run() if pod.reserved and promises(pod) else None

    def sleeps_until(self, shape: Uses, view: View) -> frozenset[Trigger]:
        own = own_objects(shape, view)
        if self.pre_filter(shape, view) is not None:
            return own
        return own | (self.triggers - {CLAIM} if _unbound(shape, view) else {Wake.NODE_LABELS, CSI_NODE})

    def could_help(self, shape: Uses, change: Change, view: View) -> bool:
        if change.kind is POD and not change.old.reserved:
            return False
        if change.kind is NODE or concerns(shape, change, view):
            return True
        if change.kind is CSI_NODE:
            return bool((change.old and change.old.migrated) != (change.new and change.new.migrated))
        return change.kind is not CLAIM and any(_may_supply(claim, change, view) for claim in _unbound(shape, view))


def _unbound(uses: Uses, view: View) -> list[Claim]:
    return [claim for claim in existing(uses, view) if not claim.bound]


def _objections_to_bound(claim: Claim, view: View, rows: Rows) -> Objections:
    volume = view.objects(PERSISTENT_VOLUME).get(claim.volume_name)
    if volume is None:
        yield _VOLUME_MISSING, np.ones(len(rows), dtype=np.bool_)
    elif volume.in_tree and (translation := translate(volume.in_tree, volume.metadata.labels)):
        migrated = migrated_rows(translation.migration, view, rows)
        as_migrated = within(migrated_topology(volume, translation.migration), view, rows)
        yield _OUT_OF_REACH, ~np.where(migrated, as_migrated, within(volume.topology, view, rows))
        if translation.handle is None:
            yield _CANNOT_MIGRATE, migrated
    elif volume.topology != ANYWHERE:
        yield _OUT_OF_REACH, ~within(volume.topology, view, rows)


def _objections_to_provisioning(match: Match, view: View, rows: Rows) -> Objections:
    storage_class = view.objects(STORAGE_CLASS).get(match.claim.storage_class)
    possible = within(storage_class.topology if storage_class else (), view, rows)
    if match.barred is not None:
        possible &= ~match.barred
    yield _NO_VOLUME, ~match.found & ~possible
    driver = storage_class and view.objects(CSI_DRIVER).get(storage_class.provisioner)
    if driver and driver.spec.storage_capacity:
        yield _NO_SPACE, ~match.found & possible & ~view.tracker(Supply).has_capacity(match.claim, rows)


def _may_supply(claim: Claim, change: Change, view: View) -> bool:
    kind, old, new = change
    if kind is STORAGE_CAPACITY:
        return new is not None and new.storage_class == claim.storage_class and new.size >= claim.size
    if kind is PERSISTENT_VOLUME:
        named_it = any(each and each.claim_ref and each.claim_ref.names(claim) for each in (old, new))
        return named_it or (new is not None and new.free and suits(new, claim))
    if kind is POD:
        volumes = view.objects(PERSISTENT_VOLUME)
        return any(
            promise.claim.names(claim) or ((held := volumes.get(promise.volume)) and held.free and suits(held, claim))
            for promise in promises(old)
        )
    return kind is CSI_DRIVER
