"""What the loss of each physical host would do to the services on it."""

from collections import Counter
from collections.abc import Container, Generator, Iterable
from typing import NamedTuple

from scheduler.analysis.answers import Answer
from scheduler.analysis.services import Risk, Service, services_in
from scheduler.framework import View
from scheduler.objects.kinds import NODE
from scheduler.objects.node import HOST_LABEL


class Place(NamedTuple):
    """A host, or else a node whose host is unknown."""

    host: str | None
    node: str | None = None


class Finding(Answer):
    host: str | None
    node: str | None
    """Set, in place of the host, for a node whose host is unknown."""
    risk: Risk
    namespace: str
    service: str
    lost: int
    up: int
    wanted: int
    avoidable: bool
    """Whether an even spread over the cluster's hosts would lessen the risk."""


class Unverified(Answer):
    """A service that is at risk, or at a worse one, if nodes with an unknown host turn out to share one."""

    namespace: str
    service: str
    risk: Risk
    on_unknown_hosts: int


class Audit(Answer):
    safe: bool
    hosts: int
    services: int
    findings: list[Finding]
    """Those that placement could avoid come first, and then the worst."""
    unknown_nodes: list[str]
    unverified: list[Unverified]


_SEVERITY = {risk: -rank for rank, risk in enumerate([*Risk, None])}


def audit(view: View, host_label: str = HOST_LABEL, namespace: str | None = None) -> Audit:
    steps = audit_in_steps(view, host_label, namespace)
    try:
        while True:
            next(steps)
    except StopIteration as end:
        result: Audit = end.value
        return result


def audit_in_steps(
    view: View, host_label: str, namespace: str | None = None, schedulers: Container[str] | None = None
) -> Generator[None, None, Audit]:
    """Yields after each short piece of work, for the running scheduler to get on with its own."""
    places = places_of_nodes(view, host_label)
    hosts = len({place.host for place in places.values()} - {None})
    findings: list[Finding] = []
    unverified: list[Unverified] = []
    services, on_unknown = 0, False
    for service in services_in(view, namespace):
        yield
        if service is None or not service.pods:
            continue
        if schedulers is not None and not any(pod.scheduler_name in schedulers for pod in service.pods):
            continue
        services += Risk.BUDGET not in service.needs
        counts = Counter(places.get(pod.node_name) or Place(None, pod.node_name) for pod in service.pods)
        found = list(_findings(service, counts, hosts)) if service.risk_of_losing(max(counts.values())) else []
        findings += found
        if unknown := sum(count for place, count in counts.items() if place.host is None):
            on_unknown = True
            worst = service.risk_of_losing(unknown + max((n for place, n in counts.items() if place.host), default=0))
            if worst is not None and all(_SEVERITY[worst] > _SEVERITY[finding.risk] for finding in found):
                unverified.append(Unverified(service.namespace, service.name, worst, unknown))
    findings.sort(
        key=lambda f: (not f.avoidable, -_SEVERITY[f.risk], f.host or "", f.node or "", f.namespace, f.service)
    )
    unverified.sort(key=lambda each: (each.namespace, each.service))
    unknown_nodes = sorted(name for name, place in places.items() if place.host is None)
    return Audit(not findings and not on_unknown, hosts, services, findings, unknown_nodes, unverified)


def places_of_nodes(view: View, host_label: str) -> dict[str, Place]:
    hosts = {node.name: node.labels.get(host_label) for node in view.objects(NODE)}
    return {name: Place(host) if host else Place(None, name) for name, host in hosts.items()}


def _findings(service: Service, counts: Counter[Place], hosts: int) -> Iterable[Finding]:
    up = len(service.pods)
    at_best = service.risk_of_losing(service.fair_share(hosts))
    for place, count in counts.items():
        if (risk := service.risk_of_losing(count)) is not None:
            avoidable = _SEVERITY[risk] > _SEVERITY[at_best]
            yield Finding(*place, risk, service.namespace, service.name, count, up, service.wanted, avoidable)
