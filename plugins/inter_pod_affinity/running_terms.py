"""The terms of the pods in the ledger, indexed by the pods that they are about."""

from collections import Counter

from scheduler.framework import Having, Identity, QueryIndex, Tracker, View
from scheduler.objects.affinity import Term
from scheduler.objects.pod import Pod


def _terms(pod: Pod) -> list[tuple[Term, int]]:
    """A pod may give one preference twice, and it then counts twice, so each copy is numbered."""
    return [(term, copy) for term, copies in Counter(pod.terms).items() for copy in range(copies)] if pod.terms else []


class RunningTerms(Tracker):
    def __init__(self, view: View) -> None:
        super().__init__(view)
        self._carriers: Counter[tuple[Term, int]] = Counter()
        self._index: QueryIndex[tuple[Term, int]] = QueryIndex(view.namespace_labels)
        self.select_namespaces = 0
        """How many required anti-affinity terms choose their namespaces by label."""

    def update(self, pod: Pod, row: int, delta: int) -> None:
        for numbered in _terms(pod):
            term, selector = numbered[0], numbered[0].pods.namespace_selector
            if term.anti and term.weight is None and selector is not None and selector.requirements:
                self.select_namespaces += delta
            if numbered not in self._carriers:
                self._index.add(numbered, term.pods)
            self._carriers[numbered] += delta
            if not self._carriers[numbered]:
                del self._carriers[numbered]
                self._index.discard(numbered)

    def about(self, pod: Identity) -> list[tuple[Term, Having]]:
        """Each term that the pod matches, with the set of pods that have it."""
        return [(numbered[0], Having(_terms, numbered)) for numbered in self._index.matching(pod)]
