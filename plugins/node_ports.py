"""Two pods on a node cannot listen on the same host port."""

from collections import Counter
from collections.abc import Hashable, Iterable

import numpy as np

from scheduler.framework import Change, Filter, Objections, Reason, Rows, Scope, Tracker, View, Wake
from scheduler.objects.pod import ANY_ADDRESS, HostPort, Pod

_TAKEN = Reason("node(s) didn't have free ports for the requested pod ports", eviction_may_help=True)


def _ports_in_use(pod: Pod) -> Iterable[Hashable]:
    """Each port with its address, and without."""
    return [use for port in pod.host_ports for use in (port, (port.protocol, port.port))]


def _clashing_uses(port: HostPort) -> Iterable[Hashable]:
    if port.address == ANY_ADDRESS:
        return [(port.protocol, port.port)]
    return [port, HostPort(port.protocol, port.port, ANY_ADDRESS)]


class PortsInUse(Tracker):
    """Sparse, since one pod may list thousands of ports, and an array for each would overflow the view's cache."""

    def __init__(self, view: View) -> None:
        super().__init__(view)
        self.rows_by_use: dict[Hashable, Counter[int]] = {}

    def update(self, pod: Pod, row: int, delta: int) -> None:
        for use in _ports_in_use(pod):
            by_row = self.rows_by_use.get(use) or self.rows_by_use.setdefault(use, Counter())
            by_row[row] += delta
            if not by_row[row]:
                del by_row[row]
            if not by_row:
                del self.rows_by_use[use]


class NodePorts(Filter[tuple[HostPort, ...]]):
    filter_scope = Scope.ROW
    wakes = frozenset({Wake.POD_LEFT})

    def filter_shape(self, pod: Pod) -> tuple[HostPort, ...] | None:
        return pod.host_ports or None

    def could_help(self, shape: tuple[HostPort, ...], change: Change, view: View) -> bool:
        return bool(change.old.host_ports)

    def filter(self, shape: tuple[HostPort, ...], view: View, rows: Rows) -> Objections:
        rows_by_use = view.tracker(PortsInUse).rows_by_use
        asked = set(rows.tolist())
        taken: set[int] = set()
        for port in shape:
            for use in _clashing_uses(port):
                if use in rows_by_use:
                    taken |= rows_by_use[use].keys() & asked
        yield _TAKEN, np.isin(rows, list(taken))
