"""Coscheduling: a gang is tried as a whole, and bound only if its minimum fits."""

from collections.abc import Sequence
from typing import Annotated

from msgspec import Meta

from plugins.coscheduling.gang import Gang, gang_of
from plugins.coscheduling.planner import Planner
from plugins.coscheduling.status import keep_statuses
from plugins.coscheduling.turns import Turns
from scheduler.framework import (
    Arguments,
    Background,
    Cycle,
    Filter,
    Group,
    GroupPlan,
    Objections,
    Reason,
    Rows,
    Score,
    Scores,
    Steps,
    Tier,
    View,
    Wake,
    share_of_highest,
)
from scheduler.objects.pod import Pod, Waiting
from scheduler.objects.pod_group import POD_GROUP

_INCOMPLETE = "WaitingForGang"
"""Not `Unschedulable`, since no new node would help."""

_NO_DOMAIN = Reason("node(s) lacked the label of the gang's required topology")
_OTHER_DOMAIN = Reason("node(s) were outside the gang's required topology domain")


class CoschedulingArgs(Arguments, frozen=True):
    keep_room_after_seconds: Annotated[float, Meta(ge=0)] = 60
    keep_room_for_seconds: Annotated[float, Meta(ge=0)] = 900
    """0 means that no gang keeps room."""


class Coscheduling(Group[Gang], Filter[Gang], Score[tuple[Gang, str]], Background):
    Args = CoschedulingArgs
    args: CoschedulingArgs
    watches = (POD_GROUP,)
    wakes = frozenset({Wake.POD_LEFT, Wake.POD_RELABELLED, Wake.NODE_LABELS, Wake.NODE_REMOVED})
    tier = Tier.PREFERENCES
    default_weight = 2

    def __init__(self, args: CoschedulingArgs | None = None) -> None:
        super().__init__(args)
        self._turns = Turns(self.args.keep_room_after_seconds, self.args.keep_room_for_seconds)

    def group_of(self, pod: Pod) -> Gang | None:
        return gang_of(pod)

    def missing(self, group: Gang, member: Pod, view: View) -> int:
        return group.missing(view, member)

    def can_lose(self, group: Gang, view: View) -> int:
        pod_group, standing = group.pod_group(view), group.standing(view)
        minimum = pod_group.spec.min_member if pod_group else 0
        # One that is already broken has nothing left to protect, and nor has a gang of one.
        return standing - minimum if standing >= minimum > 1 else standing

    def place_group(self, group: Gang, members: Sequence[Cycle]) -> Steps[GroupPlan]:
        view = members[0].view
        pod_group, needed = group.pod_group(view), group.missing(view, members[0].pod)
        if pod_group is not None and len(members) >= needed:
            return (yield from Planner(group, pod_group, members, needed, self._turns).plan())
        self._turns.is_not_waiting(group)
        if pod_group is None:
            message = f"PodGroup {group} does not exist, or its CustomResourceDefinition is not installed"
        else:
            message = f"gang {group} has fewer than the {pod_group.spec.min_member} schedulable members that it needs"
        return GroupPlan(waiting=Waiting(_INCOMPLETE, message), wakes=frozenset({group.ref, Wake.POD_ARRIVED}))

    def filter_shape(self, pod: Pod) -> Gang | None:
        return gang_of(pod)

    def filter(self, shape: Gang, view: View, rows: Rows) -> Objections:
        group = shape.pod_group(view)
        if group is not None and (key := group.metadata.annotations.required_topology):
            domains = view.nodes.label(key)
            members, codes = domains.totals(shape.standing_per_row(view)), domains.codes[rows]
            if not members.any():  # A soft hold may never be bound, so it cannot open a second domain.
                members = domains.totals(shape.per_row(view))
            yield _NO_DOMAIN, codes == 0
            if members.any():
                yield _OTHER_DOMAIN, (members[codes] == 0) & (codes > 0)

    def pre_score(self, pod: Pod, view: View) -> tuple[Gang, str] | None:
        if (gang := gang_of(pod)) is None or (group := gang.pod_group(view)) is None:
            return None
        key = group.metadata.annotations.preferred_topology
        return (gang, key) if key else None

    def score(self, shape: tuple[Gang, str], view: View, rows: Rows) -> Scores:
        gang, key = shape
        return view.nodes.label(key).in_domain(gang.per_row(view), rows)

    def normalize(self, raw: Scores) -> Scores:
        return share_of_highest(raw)

    def background(self, view: View) -> Steps[None]:
        return keep_statuses(view, self.scheduler_name)
