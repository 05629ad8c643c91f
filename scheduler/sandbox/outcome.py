"""Judges placements from what the API server holds, with none of the scheduler's own code."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterable
from decimal import Decimal
from functools import cache

from kubernetes.utils.quantity import parse_quantity

from scheduler.sandbox.manifests import Manifest


@cache
def _amount(quantity: str) -> Decimal:
    return Decimal(parse_quantity(quantity))  # type: ignore[no-untyped-call]


def _occupying(pods: Iterable[Manifest]) -> list[Manifest]:
    return [
        pod for pod in pods if pod["spec"].get("nodeName") and pod["status"]["phase"] not in ("Succeeded", "Failed")
    ]


def overfull_nodes(nodes: Iterable[Manifest], pods: Iterable[Manifest]) -> list[str]:
    """The nodes whose pods' containers ask for more than the node has. Init containers and overhead are not counted."""
    used: dict[str, dict[str, Decimal]] = defaultdict(lambda: defaultdict(Decimal))
    for pod in _occupying(pods):
        on_node = used[pod["spec"]["nodeName"]]
        on_node["pods"] += 1
        for container in pod["spec"]["containers"]:
            for resource, quantity in container["resources"].get("requests", {}).items():
                on_node[resource] += _amount(quantity)
    room = {node["metadata"]["name"]: node["status"]["allocatable"] for node in nodes}
    return [
        name
        for name, allocatable in room.items()
        if any(total > _amount(allocatable.get(resource, "0")) for resource, total in used[name].items())
    ]


def replicas_per_domain(nodes: Iterable[Manifest], pods: Iterable[Manifest], key: str) -> dict[str, Counter[str]]:
    """For each value of the pod label `app`, its replicas per value of the node label `key`."""
    domains = {node["metadata"]["name"]: node["metadata"]["labels"][key] for node in nodes}
    counts: dict[str, Counter[str]] = defaultdict(Counter)
    for pod in _occupying(pods):
        if app := pod["metadata"].get("labels", {}).get("app"):
            counts[app][domains[pod["spec"]["nodeName"]]] += 1
    return dict(counts)


def is_even(replicas: Counter[str], domains: int) -> bool:
    """Whether no domain holds more than its even share, rounded up."""
    return max(replicas.values()) <= math.ceil(replicas.total() / domains)
