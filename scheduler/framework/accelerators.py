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


def is_plentiful(resource: str, amount: float, view: View) -> bool:
    return units_per_node(resource, view) >= _PLENTY * amount


def is_accelerator(resource: str, amount: float, view: View) -> bool:
    """Whether pods that ask for this much of it want a device, such as a GPU, and not one of many access tokens."""
    if not is_extended(resource) or is_plentiful(resource, amount, view):
        return False
    having = np.count_nonzero(view.nodes.allocatable[resource])
    few = units_per_node(resource, view) <= _MOST_DEVICES * amount
    return bool(having and (few or having < _NEARLY_ALL * len(view.nodes.rows)))


def uses_accelerators(pod: Pod, view: View) -> bool:
    return any(is_accelerator(resource, amount, view) for resource, amount in pod.requests.amounts.items())
