"""PhysicalHostSpread: fewest siblings on the host, then in the zone, then on the node."""

from typing import NamedTuple

import numpy as np

from plugins.host_spread.siblings import Siblings, siblings_of
from scheduler.framework import (
    Arguments,
    Change,
    Counts,
    Cycle,
    Filter,
    Identity,
    Mask,
    Notice,
    Objections,
    Reason,
    Remark,
    Rows,
    Score,
    Scores,
    Tier,
    View,
    Wake,
    lowest_to_highest,
)
from scheduler.framework.accelerators import uses_accelerators
from scheduler.framework.normalize import highest
from scheduler.framework.workloads import WORKLOAD_KINDS
from scheduler.objects.kinds import POD, SERVICE
from scheduler.objects.node import HOST_LABEL, ZONE_LABEL
from scheduler.objects.pod import Pod
from scheduler.objects.selectors import is_label_key

MODE_ANNOTATION = "ballast/host-spread"
_MODES = ("preferred", "required", "off")

_UNKNOWN_HOST = Reason("node(s) had no known physical host")
_SIBLING_THERE = Reason("node(s) were on a physical host that already has a replica", eviction_may_help=True)


class HostSpreadArgs(Arguments, frozen=True):
    host_label: str = HOST_LABEL

    def __post_init__(self) -> None:
        if not is_label_key(self.host_label):
            raise ValueError("hostLabel is not a valid label key")


class Requiring(NamedTuple):
    pod: Identity
    mode: str


class Spreading(NamedTuple):
    siblings: Siblings
    loosely: bool
    """For accelerator pods, which would break up every free node if they went one to a host."""


class PhysicalHostSpread(Filter[Requiring], Score[Spreading], Remark):
    Args = HostSpreadArgs
    args: HostSpreadArgs
    watches = WORKLOAD_KINDS
    wakes = frozenset({Wake.POD_LEFT, Wake.POD_RELABELLED, Wake.NODE_LABELS, Wake.NODE_REMOVED})
    tier = Tier.SPREADING
    # Where tiers are off, one sibling more or less must outweigh a difference in free room.
    default_weight = 5

    def filter_shape(self, pod: Pod) -> Requiring | None:
        mode = pod.annotations.get(MODE_ANNOTATION, "preferred")
        return None if mode in ("preferred", "off") else Requiring(Identity(pod.namespace, pod.labels, pod.owner), mode)

    def pre_filter(self, shape: Requiring, view: View) -> str | None:
        if shape.mode not in _MODES:
            return f"the annotation {MODE_ANNOTATION} is {shape.mode[:40]!r}, and must be one of {', '.join(_MODES)}"
        return None

    def filter(self, shape: Requiring, view: View, rows: Rows) -> Objections:
        hosts = view.nodes.label(self.args.host_label)
        yield _UNKNOWN_HOST, hosts.codes[rows] == 0
        if (siblings := siblings_of(shape.pod, view)) is not None:
            yield _SIBLING_THERE, hosts.in_domain(siblings.per_row(view), rows) > 0

    def could_help(self, shape: Requiring, change: Change, view: View) -> bool:
        if change.kind is not POD:
            return change.kind is SERVICE or change.kind not in WORKLOAD_KINDS
        siblings = siblings_of(shape.pod, view)
        return siblings is not None and change.old is not None and view.matches(siblings.pods, change.old)

    def pre_score(self, pod: Pod, view: View) -> Spreading | None:
        if pod.annotations.get(MODE_ANNOTATION) == "off" or (siblings := siblings_of(pod, view)) is None:
            return None
        return Spreading(siblings, loosely=uses_accelerators(pod, view))

    def score(self, shape: Spreading, view: View, rows: Rows) -> Scores:
        """Several counts in order of rank, folded into one number. Lower is better."""
        hosts = view.nodes.label(self.args.host_label)
        host_codes = hosts.codes[rows]

        def on_hosts(per_row: Counts, on_nodes: Counts) -> Scores:
            """A node with no host label is a host of its own."""
            return np.maximum(hosts.totals(per_row)[host_codes], on_nodes)

        siblings = shape.siblings.per_row(view)
        on_node = siblings[rows]
        on_host = on_hosts(siblings, on_node)
        if shape.loosely:
            return np.maximum(on_host + 1 - self._half(shape.siblings, view), 0)
        in_zone = view.nodes.label(ZONE_LABEL).in_domain(siblings, rows)
        levels: list[Scores | Counts | Mask] = [in_zone, on_node, host_codes == 0]
        if shape.siblings.all_revisions is not None:
            revisions = view.count(shape.siblings.all_revisions)
            levels.append(on_hosts(revisions, revisions[rows]) if np.count_nonzero(revisions != siblings) else on_host)
        folded = on_host
        for level in levels:
            # Twice the range, so that the last count on the host is clearly worth more than all that ranks below it.
            if top := highest(level):
                folded = folded * (2 * top + 1) + level
        return folded

    def normalize(self, raw: Scores) -> Scores:
        return lowest_to_highest(-raw)

    def remark(self, cycle: Cycle, row: int) -> Notice | None:
        """Say why a replica shares a host while another host has none."""
        view = cycle.view
        if (shape := self.pre_score(cycle.pod, view)) is None:
            return None
        hosts = view.nodes.label(self.args.host_label)
        on_node = shape.siblings.per_row(view)
        per_host, code = hosts.totals(on_node), hosts.codes[row]
        if (per_host[code] if code else on_node[row]) < (self._half(shape.siblings, view) if shape.loosely else 1):
            return None
        vacant = per_host == 0
        vacant[0] = False
        rows = vacant[hosts.codes].nonzero()[0]
        if not len(rows):
            return None
        if len(cycle.feasible(rows)):
            why = "the pod's own preferences, or other scores, ranked this node higher"
        else:
            why = f"none of their nodes fits: {cycle.diagnose(rows).causes()}"
        where = f"host {hosts.values[code]}" if code else f"node {view.nodes.names[row]}"
        note = f"Shares {where} with another replica of {shape.siblings.name}. Other hosts have no replica, but {why}."
        return Notice("SharedHost", note, warning=True)

    @staticmethod
    def _half(siblings: Siblings, view: View) -> int:
        """Half of the desired replicas, rounded up. With no controller to say, those placed so far and this one."""
        desired = siblings.desired or int(siblings.per_row(view).sum()) + 1
        return (desired + 1) // 2
