"""A cordoned node takes only the pods that tolerate being on one."""

from scheduler.framework import Filter, Objections, Reason, Rows, Scope, View, Wake
from scheduler.objects.node import Node
from scheduler.objects.pod import Pod
from scheduler.objects.taints import Taint

_CORDON = Taint("node.kubernetes.io/unschedulable", "NoSchedule")
_CORDONED = Reason("node(s) were unschedulable")


def _cordoned(node: Node) -> bool:
    return node.cordoned


class NodeUnschedulable(Filter[tuple[()]]):
    filter_scope = Scope.NODE
    wakes = frozenset({Wake.NODE_TAINTS})

    def filter_shape(self, pod: Pod) -> tuple[()] | None:
        return None if _CORDON.tolerated_by(pod.tolerations) else ()

    def filter(self, shape: tuple[()], view: View, rows: Rows) -> Objections:
        yield _CORDONED, view.nodes.column(_cordoned).among([True], rows)
