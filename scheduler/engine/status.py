"""What a waiting pod's owner is told: its condition, its nominated node and its Events."""

from collections.abc import Callable

from scheduler.engine.entry import Entry
from scheduler.engine.messages import Announce, Instruction, MarkWaiting
from scheduler.framework import Notice
from scheduler.objects.pod import Waiting
from scheduler.objects.text import MAX_NOTE_BYTES, clipped

SCHEDULER_ERROR = "SchedulerError"
_REPEAT_EVENT_SECONDS = 60.0


class Statuses:
    def __init__(self, clock: Callable[[], float], emit: Callable[[Instruction], None]) -> None:
        self._now = clock
        self._emit = emit

    def show(self, entry: Entry, waiting: Waiting, nominated_node: str = "") -> None:
        message = clipped(waiting.message, MAX_NOTE_BYTES)
        entry.status = (Waiting(waiting.reason, message), nominated_node)
        self.sync(entry)
        last_message, last_time = entry.announced
        if message != last_message or self._now() - last_time >= _REPEAT_EVENT_SECONDS:
            entry.announced = (message, self._now())
            notice = Notice("FailedScheduling", message, warning=True)
            self._emit(Announce(entry.pod, notice, "Scheduling", entry.profile.name))

    def sync(self, entry: Entry) -> None:
        """Write the status, unless the pod shows it, or it has been sent for this version of the pod."""
        pod = entry.pod
        if entry.status is None or entry.status == (pod.waiting, pod.nominated_node):
            return
        if entry.status_sent != (entry.status, pod.resource_version):
            entry.status_sent = (entry.status, pod.resource_version)
            self._emit(MarkWaiting(pod, *entry.status))
