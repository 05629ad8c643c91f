"""Which extended resources are scarce enough to place pods by."""

import numpy as np

from scheduler.cluster.view import View
from scheduler.objects.pod import Pod
from scheduler.objects.resources import is_extended

# About as many pods as a node can run. A resource that serves this many is never what a node runs out of.
_PLENTY = 100
# What nearly every node has is plumbing, such as network interfaces, unless a node has as few as it would devices.
_NEARLY_ALL = 0.9
_MOST_DEVICES = 16


def units_per_node(resource: str, view: View) -> float:
    """The mean, over the nodes that have any."""
    units = view.nodes.allocatable[resource]
    return float(units.sum(dtype=np.float64) / max(np.count_nonzero(units), 1))


def is_accelerator(resource: str, amount: float, view: View) -> bool:
    """Whether pods that ask for this much of it want a device, such as a GPU, and not one of many access tokens."""
    if not is_extended(resource) or not 0 < (units := units_per_node(resource, view)) < _PLENTY * amount:
        return False
    having = np.count_nonzero(view.nodes.allocatable[resource])
    return bool(units <= _MOST_DEVICES * amount or having < _NEARLY_ALL * len(view.nodes.rows))


def uses_accelerators(pod: Pod, view: View) -> bool:
    return any(is_accelerator(resource, amount, view) for resource, amount in pod.requests.amounts.items())
