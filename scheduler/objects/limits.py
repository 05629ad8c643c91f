"""The most that one pending pod may ask, so that its attempt cannot keep the other pods waiting for long."""

from collections.abc import Iterator

from scheduler.objects.pod import Pod
from scheduler.objects.selectors import NodeSelectorTerm


def excess(pod: Pod) -> str:
    """The first limit that the pod is past, in words for its owner, or nothing."""
    for count, limit, what in _sizes(pod):
        if count > limit:
            return f"the pod has {count:,} {what}, and Ballast's limit is {limit:,}"
    return ""


def _sizes(pod: Pod) -> Iterator[tuple[int, int, str]]:
    yield len(pod.terms), 100, "pod affinity and anti-affinity terms"
    yield len(pod.spread_constraints), 20, "topology spread constraints"
    yield len(pod.tolerations), 1000, "tolerations"
    yield len(pod.requests.amounts), 100, "kinds of requested resource"
    yield len(pod.images), 200, "containers"
    yield len(pod.volumes), 256, "persistent volumes"
    # Media servers list a port for each stream.
    yield len(pod.host_ports), 2000, "host ports"
    yield len(pod.node_selector) + sum(map(_requirements, _node_terms(pod))), 1000, "requirements on nodes"


def _node_terms(pod: Pod) -> Iterator[NodeSelectorTerm]:
    if pod.node_affinity.required is not None:
        yield from pod.node_affinity.required.node_selector_terms
    yield from (wish.preference for wish in pod.node_affinity.preferred)


def _requirements(term: NodeSelectorTerm) -> int:
    return len(term.match_expressions) + len(term.match_fields) or 1
