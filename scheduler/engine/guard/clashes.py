"""Whether another scheduler's choice of node has stopped fitting because of Ballast.

That scheduler may be configured in any way, so only resources, host ports and required anti-affinity count.
"""

from collections.abc import Collection, Iterable, Iterator

from msgspec.structs import replace

from plugins.inter_pod_affinity import InterPodAffinity
from plugins.inter_pod_affinity.running_terms import RunningTerms
from plugins.node_ports import NodePorts
from plugins.node_resources import NodeResourcesFit
from plugins.priority_sort import PrioritySort
from scheduler.engine.guard.admissions import WHOLE_NODE, Admissions
from scheduler.engine.guard.promises import Promises
from scheduler.engine.messages import Cause, Refusal
from scheduler.engine.state import State
from scheduler.framework import Cycle, Having, Identity, PodSet, Profile, Reason
from scheduler.objects.affinity import Term
from scheduler.objects.pod import Pod

_BELOW_ANY_PRIORITY = -(2**31)

Objections = dict[Reason, Cause]


class Clashes:
    def __init__(
        self, state: State, scheduler_names: Collection[str], admissions: Admissions, promises: Promises
    ) -> None:
        self._state = state
        self._view = state.cluster
        self._scheduler_names = scheduler_names
        self._admissions = admissions
        self._promises = promises
        # One profile each, so that a filter which cannot answer yet does not silence the others.
        self._profiles: dict[Cause, Profile] = {
            "resources": Profile.of("guard", [PrioritySort(), NodeResourcesFit()]),
            "ports": Profile.of("guard", [PrioritySort(), NodePorts()]),
            "anti-affinity": Profile.of("guard", [PrioritySort(), InterPodAffinity()]),
        }

    def of(self, pod: Pod, node: str) -> Refusal | None:
        view, priority = self._view, pod.priority
        if self._has_ours_but_is_unseen(node):
            return Refusal("resources", f"Ballast has placed pods on node {node}, and cannot yet see its size")
        # At the lowest priority it takes no soft hold by itself. Which of them give way is decided here.
        pod = replace(pod, priority=_BELOW_ANY_PRIORITY, terms=_repelling_terms(pod))
        if not self._objections(pod, node):
            return None
        nearby = {other.uid: other for other in self._nearby(pod, node) if other.uid != pod.uid}.values()
        soft = [other for other in nearby if other.uid in view.soft_holds]
        nominees = [other for other in soft if other.priority >= priority and self._promises.defends_nomination(other)]
        staying = [other for other in nearby if other.uid not in view.soft_holds and self._stands_against(other, pod)]
        with view.trial() as trial:
            for uid in {other.uid for other in nearby} - {other.uid for other in staying}:
                trial.remove_pod(uid)
            if (refusal := self._caused_by_placements(pod, node, staying)) or not nominees:
                return refusal
            # A nominee starts only when its victims have gone, so the two never need room at once.
            for other in staying:
                if any(other.node_name == each.node_name and other.makes_way_for(each.priority) for each in nominees):
                    trial.remove_pod(other.uid)
            before = self._objections(pod, node)
            for nominee in nominees:
                trial.add_pod(nominee)
            if self._objections(pod, node).keys() - before.keys():
                return Refusal("nomination", f"the room on node {node} is kept for a pod that preempted others for it")
        return None

    def _has_ours_but_is_unseen(self, node: str) -> bool:
        """As when a Node is deleted and made again, and the other scheduler sees that first."""
        nodes = self._view.nodes
        if len(nodes.rows_named(node)) or node not in nodes.names:
            return False
        return any(other.scheduler_name in self._scheduler_names for other in self._view.pods_on(nodes.row_of(node)))

    def _caused_by_placements(self, pod: Pod, node: str, nearby: list[Pod]) -> Refusal | None:
        """Bound pods count as well as holds, since the other scheduler may not have seen them when it chose."""
        ours = [other for other in nearby if other.scheduler_name in self._scheduler_names]
        if not ours or not (objections := self._objections(pod, node)):
            return None
        others = [other for other in nearby if other.scheduler_name not in self._scheduler_names]
        admitted = [other for other in others if other.uid in self._admissions.holds]
        without_ours = self._objections(pod, node, without=[*ours, *admitted])
        with_only_ours = self._objections(pod, node, without=others)
        # The other scheduler may have seen a pod leave that we still count. Only what we have not seen bound can then
        # be news to it.
        unseen = (other for other in ours if other.node_name == node and other.uid in self._view.pending)
        contested = {resource for other in unseen for resource in other.requests.charges}
        for reason, cause in objections.items():
            if reason not in without_ours or reason in with_only_ours or reason.resource in contested:
                return Refusal(cause, f"Ballast has placed a pod that leaves it no place on node {node}: {reason.text}")
        return None

    def _objections(self, pod: Pod, node: str, without: Iterable[Pod] = ()) -> Objections:
        """Those that other pods are the cause of. A node that lacks a resource is the other scheduler's own affair."""
        view, rows = self._view, self._view.nodes.rows_named(node)
        with view.trial() as trial:
            for other in without:
                trial.remove_pod(other.uid)
            found = {
                finding.reason: cause
                for cause, profile in self._profiles.items()
                for finding in Cycle(profile, pod, view, self._state.random).diagnose(rows).findings
            }
        lacking = {reason.resource for reason in found if reason.resource and not reason.eviction_may_help}
        return {why: cause for why, cause in found.items() if why.eviction_may_help and why.resource not in lacking}

    def _stands_against(self, other: Pod, pod: Pod) -> bool:
        if other.uid in self._admissions.holds:
            return self._admissions.holds[other.uid] != pod.uid and other.requests is not WHOLE_NODE
        return self._state.holds_firmly(other.uid) or self._promises.defends_preparation(other)

    def _nearby(self, pod: Pod, node: str) -> Iterator[Pod]:
        """Every pod that a trial may need to lift: those on the node, and those elsewhere that a term is about."""
        view, row = self._view, self._view.nodes.row_of(node)
        yield from view.pods_on(row)
        about = {each.term for each in view.tracker(RunningTerms).about(Identity(pod.namespace, pod.labels))}
        sets: list[tuple[Term, PodSet]] = [(term, term.pods) for term in pod.terms]
        sets += [(term, Having(_repelling_terms, term)) for term in about if _repels(term)]
        for term, pods in sets:
            domains = view.nodes.label(term.topology_key)
            if domains.in_domain(view.count(pods), view.nodes.rows_named(node)).any():
                near = domains.codes == domains.codes[row]
                yield from (other for other in view.members(pods) if near[view.nodes.row_of(other.node_name)])


def _repels(term: Term) -> bool:
    return term.anti and term.weight is None


def _repelling_terms(pod: Pod) -> tuple[Term, ...]:
    return tuple(dict.fromkeys(filter(_repels, pod.terms)))
