"""Which extended resources are scarce enough to place pods by."""

import numpy as np

from scheduler.cluster.view import View
from scheduler.objects.pod import Pod
from scheduler.objects.resources import is_extended

# Device plugins that hand out mere access, as for FUSE, KVM or a network card, advertise about a hundred units or more.
_PLENTY = 100
_NEARLY_EVERY_NODE = 0.9


def is_accelerator(resource: str, view: View) -> bool:
    """Whether it is an extended resource, such as a GPU, and not one that nearly every node has plenty of."""
    if not is_extended(resource):
        return False
    units = view.nodes.allocatable[resource]
    return bool(units.any() and np.count_nonzero(units >= _PLENTY) < _NEARLY_EVERY_NODE * len(view.nodes.rows))


def uses_accelerators(pod: Pod, view: View) -> bool:
    return any(is_accelerator(resource, view) for resource in pod.requests.amounts)
