"""A pod that names a node can go only there."""

import numpy as np

from scheduler.framework import Filter, Objections, Reason, Rows, Scope, View
from scheduler.objects.pod import Pod

_OTHER_NODE = Reason("node(s) didn't match the requested node name")


class NodeName(Filter[str]):
    filter_scope = Scope.NODE
    wakes = frozenset()

    def filter_shape(self, pod: Pod) -> str | None:
        return pod.node_name or None

    def filter(self, shape: str, view: View, rows: Rows) -> Objections:
        yield _OTHER_NODE, ~np.isin(rows, view.nodes.rows_named(shape))
