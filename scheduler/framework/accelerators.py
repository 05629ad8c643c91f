"""Which extended resources are scarce enough to place pods by."""

import numpy as np

from scheduler.cluster.view import View
from scheduler.objects.pod import Pod
from scheduler.objects.resources import is_extended

# About as many pods as a node can run. A resource that serves this many is never what a node runs out of.
_PLENTY = 100


def units_per_node(resource: str, view: View) -> float:
    """The mean, over the nodes that have any."""
    units = view.nodes.allocatable[resource]
    return float(units.sum(dtype=np.float64) / max(np.count_nonzero(units), 1))


def is_accelerator(resource: str, amount: float, view: View) -> bool:
    """Whether pods that ask for this much of it want a device, such as a GPU, and not one of many access tokens."""
    return is_extended(resource) and 0 < units_per_node(resource, view) < _PLENTY * amount


def uses_accelerators(pod: Pod, view: View) -> bool:
    return any(is_accelerator(resource, amount, view) for resource, amount in pod.requests.amounts.items())
