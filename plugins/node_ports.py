"""Two pods on a node cannot listen on the same host port."""

from collections.abc import Hashable, Iterable

import numpy as np

from scheduler.framework import Filter, Having, Objections, Reason, Rows, Scope, View, Wake
from scheduler.objects.pod import ANY_ADDRESS, HostPort, Pod

_TAKEN = Reason("node(s) didn't have free ports for the requested pod ports", eviction_may_help=True)


def _ports_in_use(pod: Pod) -> Iterable[Hashable]:
    """Each port with its address, and without."""
    return [use for port in pod.host_ports for use in (port, (port.protocol, port.port))]


def _clashing_uses(port: HostPort) -> Iterable[Hashable]:
    if port.address == ANY_ADDRESS:
        return [(port.protocol, port.port)]
    return [port, HostPort(port.protocol, port.port, ANY_ADDRESS)]


class NodePorts(Filter[tuple[HostPort, ...]]):
    filter_scope = Scope.ROW
    wakes = frozenset({Wake.POD_LEFT})

    def filter_shape(self, pod: Pod) -> tuple[HostPort, ...] | None:
        return pod.host_ports or None

    def filter(self, shape: tuple[HostPort, ...], view: View, rows: Rows) -> Objections:
        taken = np.zeros(len(rows), dtype=np.bool_)
        for port in shape:
            for use in _clashing_uses(port):
                taken |= view.count(Having(_ports_in_use, use))[rows] > 0
        yield _TAKEN, taken
