"""A node can attach only so many of a CSI driver's volumes."""

from typing import Any

from plugins.volumes.attachments import Attachments
from plugins.volumes.claims import absence, concerns, own_objects
from plugins.volumes.disks import Sources, disks_of, sources_of
from plugins.volumes.migration import migrated_rows
from plugins.volumes.topology import named
from scheduler.framework import Change, Filter, Objections, Reason, Rows, Trigger, View, Wake
from scheduler.objects.kinds import POD
from scheduler.objects.pod import Pod
from scheduler.objects.storage import CSI_NODE, STORAGE_CLASS, VOLUME_ATTACHMENT
from scheduler.objects.volumes import CLAIM, PERSISTENT_VOLUME

_FULL = Reason("node(s) exceed max volume count", eviction_may_help=True)


class NodeVolumeLimits(Filter[Sources]):
    watches = (CLAIM, PERSISTENT_VOLUME, STORAGE_CLASS, CSI_NODE, VOLUME_ATTACHMENT)
    wakes = frozenset({Wake.POD_LEFT, Wake.POD_ARRIVED})

    def filter_shape(self, pod: Pod) -> Sources | None:
        return sources_of(pod) if pod.volumes else None

    def leans_on_pods(self, shape: Sources) -> bool:
        """A disk that two pods share takes up one place, whichever of them ends up bound."""
        return False

    def pre_filter(self, shape: Sources, view: View) -> str | None:
        for migration, handle in shape.inline:
            if handle is None:
                return (
                    f"the pod has a {migration.plugin} volume that the CSI driver {migration.driver} cannot take over"
                )
        return absence(shape.claims, view)

    def filter(self, shape: Sources, view: View, rows: Rows) -> Objections:
        attachments = view.tracker(Attachments)
        added: dict[str, Any] = {}  # By driver: one number for every node, or an array of them.
        for disk, migration in disks_of(shape, view).items():
            new: Any = 1 if migration is None else migrated_rows(migration, view, rows)
            if nodes := attachments.nodes_using(disk):
                new = new & ~named(view, rows, *nodes)
            added[disk.driver] = added.get(disk.driver, 0) + new
        for driver, count in added.items():
            # A node that is over its limit still takes a pod that adds nothing.
            yield _FULL, attachments.room(driver, rows).clip(0) < count

    def sleeps_until(self, shape: Sources, view: View) -> frozenset[Trigger]:
        return self.triggers if self.pre_filter(shape, view) is None else own_objects(shape.claims, view)

    def could_help(self, shape: Sources, change: Change, view: View) -> bool:
        if change.kind is POD and change.old is not None:
            return bool(change.old.volumes) and (change.new is None or change.new.node_name != change.old.node_name)
        if change.kind is POD:
            arrived = disks_of(sources_of(change.new), view) if change.new.volumes else None
            return bool(arrived and arrived.keys() & disks_of(shape, view))
        if change.kind is CSI_NODE or concerns(shape.claims, change, view):
            return True
        attachments = view.tracker(Attachments)
        shared = attachments.put_to_use
        return attachments.freed_room or bool(shared and shared & disks_of(shape, view).keys())
