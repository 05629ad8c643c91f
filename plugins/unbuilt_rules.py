"""Keeps a pod Pending if it has a rule that no plugin checks."""

from scheduler.framework import PreEnqueue, View, Wake
from scheduler.objects.pod import Pod, Waiting


class UnbuiltRules(PreEnqueue):
    wakes = frozenset({Wake.POD_LEFT})

    def pre_enqueue(self, pod: Pod, view: View) -> Waiting | None:
        return Waiting("Unsupported", "Ballast does not check volumes") if pod.volumes else None
