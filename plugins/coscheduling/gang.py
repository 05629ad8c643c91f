"""A gang, and who counts toward its minimum."""

from collections.abc import Collection
from typing import NamedTuple

from scheduler.framework import Counts, Having, Ref, View
from scheduler.objects.pod import Pod
from scheduler.objects.pod_group import POD_GROUP, POD_GROUP_LABEL, PodGroup


class Gang(NamedTuple):
    namespace: str
    name: str

    def __str__(self) -> str:
        return f"{self.namespace}/{self.name}"

    @property
    def ref(self) -> Ref:
        return Ref(POD_GROUP, self.name, self.namespace)

    def pod_group(self, view: View) -> PodGroup | None:
        return view.objects(POD_GROUP).get(self.name, self.namespace)

    def per_row(self, view: View) -> Counts:
        """Its members in the ledger that are not on their way out."""
        return view.count(Having(_staying_in, self))

    def placed(self, view: View) -> Collection[Pod]:
        return list(view.members(Having(_staying_in, self)))

    def finished(self, view: View) -> Collection[Pod]:
        return view.finished.having(_member_of, self)

    def standing_per_row(self, view: View) -> Counts:
        """Those that are bound, or about to be."""
        counts = self.per_row(view).copy()
        for pod in view.soft_holds.values():
            if self in _staying_in(pod):
                counts[view.nodes.row_of(pod.node_name)] -= 1
        return counts

    def standing(self, view: View) -> int:
        return int(self.standing_per_row(view).sum())

    def missing(self, view: View, waiting: Pod) -> int:
        """How many more must be placed at once, for this waiting member to be one of a whole gang."""
        if (group := self.pod_group(view)) is None:
            return 1
        standing = self.standing(view)
        # Members that succeeded count, unless they may be left over from an earlier run under the same name.
        done = sum(
            pod.phase == "Succeeded" and (standing > 0 or (pod.owner is not None and pod.owner == waiting.owner))
            for pod in (self.finished(view) if standing < group.spec.min_member else ())
        )
        return max(0, group.spec.min_member - standing - done)


def gang_of(pod: Pod) -> Gang | None:
    name = pod.labels.get(POD_GROUP_LABEL)
    return Gang(pod.namespace, name) if name else None


def _member_of(pod: Pod) -> tuple[Gang, ...]:
    gang = gang_of(pod)
    return () if gang is None else (gang,)


def _staying_in(pod: Pod) -> tuple[Gang, ...]:
    # The guard's stand-in names no scheduler. Its pod has an entry of its own, and must not count twice.
    return () if pod.terminating or pod.preempted or not pod.scheduler_name else _member_of(pod)
