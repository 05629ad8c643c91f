"""What a pod asks of a node, by the rules that the kubelet admits it by."""

from collections import Counter
from functools import lru_cache
from typing import NamedTuple

import msgspec

from scheduler.objects.decoding import FrozenMap, Value
from scheduler.objects.quantity import Quantity, nanos, rounded_up

CPU = "cpu"
MEMORY = "memory"
STORAGE = "ephemeral-storage"
PODS = "pods"

# Scoring counts these for a container that leaves the request out, so that such pods do not all pile on one node.
_PLACEHOLDERS = {CPU: nanos("100m"), MEMORY: nanos("200Mi")}
# The columns that hold a node's totals with those placeholders. No real resource has a space in its name.
WITH_PLACEHOLDERS = {CPU: "cpu with placeholders", MEMORY: "memory with placeholders"}


class Requests(Value, frozen=True):
    """A pod's totals, in millicores for CPU and whole units for the rest."""

    amounts: FrozenMap[str, int]
    """Each resource that the pod asks for more than zero of."""
    scored: FrozenMap[str, int]
    """The same, with placeholders for missing CPU and memory requests."""
    charges: FrozenMap[str, int]
    """What it adds to a node's `requested` columns: the amounts, one pod slot, and the totals with placeholders."""


class ContainerResources(NamedTuple):
    """One container's part, still as JSON, so that equal pods are summed once."""

    spec: bytes
    """Its `resources`."""
    init: bool = False
    sidecar: bool = False
    running: bytes = b""
    """Its status's `resources`, which lag the spec during a resize."""
    allocated: bytes = b""


class _Requirements(msgspec.Struct):
    requests: dict[str, Quantity] = {}


def is_extended(resource: str) -> bool:
    """Whether it is a resource of a device plugin or an operator, such as `nvidia.com/gpu`."""
    return "/" in resource and "kubernetes.io/" not in resource and not resource.startswith("requests.")


def is_scalar(resource: str) -> bool:
    """Whether it is tracked, beside CPU, memory and ephemeral storage."""
    return (
        is_extended(resource)
        or "kubernetes.io/" in resource
        or resource.startswith(("hugepages-", "attachable-volumes-"))
    )


@lru_cache(1024)
def pod_requests(
    containers: tuple[ContainerResources, ...], pod_level: bytes, overhead: bytes, resize_infeasible: bool
) -> Requests:
    """Sum exactly, and round up once. `containers` keeps the order of the init containers."""
    costs = [(container, _cost(container, resize_infeasible)) for container in containers]
    whole_pod = {
        name: value
        for name, value in _requests_of(pod_level).items()
        if name in (CPU, MEMORY) or name.startswith("hugepages-")
    }
    extra = _resource_list(overhead)

    def total(placeholders: dict[str, int]) -> dict[str, int]:
        exact = Counter(_peak(costs, placeholders) | whole_pod)
        exact.update(extra)
        return {
            name: rounded_up(name, value)
            for name, value in exact.items()
            if name in (CPU, MEMORY, STORAGE) or is_scalar(name)
        }

    real = total({})
    scored = total(_PLACEHOLDERS)
    # Once on a node, a pod with pod-level requests gets a placeholder only for what it requests nowhere.
    placed = total({name: value for name, value in _PLACEHOLDERS.items() if name not in real}) if whole_pod else scored
    amounts = {name: value for name, value in real.items() if value}
    charges = amounts | {PODS: 1} | {column: placed.get(name, 0) for name, column in WITH_PLACEHOLDERS.items()}
    return Requests(FrozenMap(amounts), FrozenMap(scored), FrozenMap(charges))


def _peak(costs: list[tuple[ContainerResources, dict[str, int]]], placeholders: dict[str, int]) -> dict[str, int]:
    """The most that is needed at once: while an init container runs, or when all the others do."""
    steady: Counter[str] = Counter()
    sidecars: Counter[str] = Counter()
    starting: dict[str, int] = {}
    for container, written in costs:
        cost = placeholders | written
        if container.init and not container.sidecar:
            starting = _largest(starting, {name: value + sidecars[name] for name, value in cost.items()})
        else:
            steady.update(cost)
            if container.sidecar:
                sidecars.update(cost)
    return _largest(steady, starting)


def _cost(container: ContainerResources, resize_infeasible: bool) -> dict[str, int]:
    wanted = _requests_of(container.spec)
    if not container.running or (container.init and not container.sidecar):
        return wanted
    held = _largest(_requests_of(container.running), _resource_list(container.allocated))
    return held if resize_infeasible else _largest(wanted, held)


def _largest(first: dict[str, int], second: dict[str, int]) -> dict[str, int]:
    return {name: max(first.get(name, 0), second.get(name, 0)) for name in {**first, **second}}


def _requests_of(requirements: bytes) -> dict[str, int]:
    return _exact(msgspec.json.decode(requirements or b"{}", type=_Requirements).requests)


def _resource_list(text: bytes) -> dict[str, int]:
    return _exact(msgspec.json.decode(text or b"{}", type=dict[str, Quantity]))


def _exact(quantities: dict[str, Quantity]) -> dict[str, int]:
    return {name: nanos(quantity) for name, quantity in quantities.items()}
