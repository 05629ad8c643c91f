"""A volume with zone or region labels is only reachable from there."""

from functools import partial

import numpy as np

from plugins.volumes.claims import Uses, absence, concerns, existing, named_claims, own_objects, waits_for_pod
from plugins.volumes.topology import SUCCESSORS, zones_in
from scheduler.framework import Change, Filter, Mask, Objections, Reason, Rows, Scope, Trigger, View, Wake
from scheduler.objects.kinds import NODE
from scheduler.objects.pod import Pod
from scheduler.objects.storage import STORAGE_CLASS
from scheduler.objects.volumes import CLAIM, PERSISTENT_VOLUME

_ELSEWHERE = Reason("node(s) had no available volume zone")
_LABELS = (*SUCCESSORS, *SUCCESSORS.values())


class VolumeZone(Filter[Uses]):
    watches = (CLAIM, PERSISTENT_VOLUME, STORAGE_CLASS)
    wakes = frozenset({Wake.NODE_LABELS})

    def filter_shape(self, pod: Pod) -> Uses | None:
        return named_claims(pod) or None

    def pre_filter(self, shape: Uses, view: View) -> str | None:
        for claim in existing(shape, view):
            if not claim.volume_name and not waits_for_pod(claim, view):
                return f'persistentvolumeclaim "{claim.name}" has no volume yet'
            if claim.volume_name and view.objects(PERSISTENT_VOLUME).get(claim.volume_name) is None:
                return f'persistentvolume "{claim.volume_name}" not found'
        return absence(shape, view)

    def filter(self, shape: Uses, view: View, rows: Rows) -> Objections:
        for claim in existing(shape, view):
            volume = view.objects(PERSISTENT_VOLUME).get(claim.volume_name)
            for key, label in volume.metadata.labels.items() if volume else ():
                # kube-scheduler ignores a label with an empty part.
                if key in _LABELS and all(zones := zones_in(label)):
                    outside = view.cached((_outside, key, zones), Scope.NODE, partial(_outside, key, zones, view))
                    yield _ELSEWHERE, outside[rows]

    def sleeps_until(self, shape: Uses, view: View) -> frozenset[Trigger]:
        return own_objects(shape, view) | self.wakes

    def could_help(self, shape: Uses, change: Change, view: View) -> bool:
        return change.kind is NODE or concerns(shape, change, view)


def _outside(key: str, zones: tuple[str, ...], view: View, rows: Rows) -> Mask:
    label = view.nodes.label
    lacks = {each: label(each).among([None], rows) for each in _LABELS}
    inside = label(key).among(zones, rows) | (lacks[key] & label(SUCCESSORS.get(key, key)).among(zones, rows))
    # A node with none of the labels is taken to be in a cluster of one zone.
    unlabelled: Mask = np.logical_and.reduce(list(lacks.values()))
    return ~(inside | unlabelled)
