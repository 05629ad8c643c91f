"""Higher priorities go first."""

from scheduler.framework import QueueSort
from scheduler.objects.pod import Pod


class PrioritySort(QueueSort):
    def sort_key(self, pod: Pod) -> tuple[int]:
        return (-pod.priority,)
