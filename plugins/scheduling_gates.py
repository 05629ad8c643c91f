"""A pod is not tried until its scheduling gates are removed."""

from scheduler.framework import PreEnqueue, View
from scheduler.objects.pod import Pod, Waiting


class SchedulingGates(PreEnqueue):
    wakes = frozenset()

    def pre_enqueue(self, pod: Pod, view: View) -> Waiting | None:
        return (
            Waiting("SchedulingGated", f"waiting for scheduling gates: {', '.join(pod.gates)}") if pod.gates else None
        )
