"""What the engine's parts share: the cluster, the queue, the waiting steps and the instructions not yet handed out."""

import traceback
from collections.abc import Callable, Sequence
from random import Random

from msgspec.structs import replace

from scheduler.cluster.cluster import Cluster
from scheduler.engine.changes import ledger_triggers
from scheduler.engine.entry import Entry
from scheduler.engine.messages import Announce, Instruction, MarkWaiting, Warn
from scheduler.engine.queue import Backoff, Queue
from scheduler.engine.tasks import Tasks
from scheduler.framework import Change, Notice, Plugin, Trigger, Wake
from scheduler.objects.kinds import POD
from scheduler.objects.pod import Pod, Waiting
from scheduler.objects.text import clipped

SCHEDULER_ERROR = "SchedulerError"
MAX_NOTE_BYTES = 1024
_REPEAT_EVENT_SECONDS = 60.0


class State:
    def __init__(self, clock: Callable[[], float], random: Random, backoff: Backoff) -> None:
        self.now = clock
        self.random = random
        self.outbox: list[Instruction] = []
        self.emit = self.outbox.append
        self.cluster = Cluster(clock)
        self.queue = Queue(clock, backoff)
        self.tasks = Tasks(clock, self.emit)
        self._preparing: set[str] = set()
        self.changes = 0
        """Counts the changes that could wake a pod."""

    def announce_change(self, change: Change, triggers: Sequence[Trigger]) -> None:
        self.tasks.notify(change.kind, change.new or change.old)
        if triggers:
            self.changes += 1
            self.queue.wake(change, triggers)

    def set_pod(self, uid: str, pod: Pod | None, soft: bool = False, preparing: bool = False) -> None:
        """Change the ledger for good, and wake whoever that could help.

        A `preparing` hold keeps its room as a firm one does, but no Binding has been sent, so it can still be dropped.
        """
        (self._preparing.add if preparing else self._preparing.discard)(uid)
        was_soft = uid in self.cluster.soft_holds
        old = self.cluster.set_pod(uid, pod, soft)
        if old is None and pod is None:
            return
        triggers = ledger_triggers(old, pod, became_firm=was_soft and not soft)
        self.announce_change(Change(POD, old, pod), triggers)
        if old is not None and not was_soft and Wake.POD_LEFT in triggers:
            for nominee in self.nominees_on(old.node_name):
                self.queue.activate(nominee, Wake.POD_LEFT.name)

    def nominate(self, pod: Pod, node: str) -> None:
        """Give a pod a soft hold on a node, or with no node, end its hold."""
        self.set_pod(pod.uid, replace(pod, node_name=node) if node else None, soft=True)

    def held_node(self, uid: str) -> str:
        held = self.cluster.pods.get(uid)
        return held.node_name if held else ""

    def holds_firmly(self, uid: str) -> bool:
        return uid in self.cluster.pods and uid not in self.cluster.soft_holds and uid not in self._preparing

    def nominees_on(self, node: str) -> list[Entry]:
        """Our own pods that have a soft hold on a node, and are not in an attempt."""
        cluster = self.cluster
        if not cluster.soft_holds:
            return []
        held = (pod for row in cluster.nodes.rows_named(node).tolist() for pod in cluster.pods_on(row))
        entries = (self.queue.entries.get(pod.uid) for pod in held if pod.uid in cluster.soft_holds)
        return [entry for entry in entries if entry is not None and entry.task is None]

    def retry_later(self, entry: Entry, waiting: Waiting, cause: str) -> None:
        """Give up the pod's hold, and back off."""
        self.nominate(entry.pod, "")
        self.queue.retry_later(entry, error=cause == SCHEDULER_ERROR)
        self.show(entry, waiting)
        entry.cause = cause

    def show(self, entry: Entry, waiting: Waiting, shows_hold: bool = True) -> None:
        """Tell the pod's owner why it waits, by its condition and an Event."""
        message = clipped(waiting.message, MAX_NOTE_BYTES)
        entry.status = (Waiting(waiting.reason, message), self.held_node(entry.pod.uid) if shows_hold else "")
        self.sync_status(entry)
        last_message, last_time = entry.announced
        if message != last_message or self.now() - last_time >= _REPEAT_EVENT_SECONDS:
            entry.announced = (message, self.now())
            notice = Notice("FailedScheduling", message, warning=True)
            self.emit(Announce(entry.pod, notice, "Scheduling", entry.profile.name))

    def sync_status(self, entry: Entry) -> None:
        pod = entry.pod
        if entry.status is None or entry.status == (pod.waiting, pod.nominated_node):
            return
        if entry.status_sent != (entry.status, pod.resource_version):
            entry.status_sent = (entry.status, pod.resource_version)
            self.emit(MarkWaiting(pod, *entry.status))

    def warn(self, error: Exception) -> str:
        """Log what a plugin raised, and put it in words that name the plugin."""
        callers = (frame.f_locals.get("self") for frame, _ in traceback.walk_tb(error.__traceback__))
        names = [caller.name for caller in callers if isinstance(caller, Plugin)]
        message = f"{f'plugin {names[-1]}' if names else 'the attempt'} failed: {type(error).__name__}: {error}"
        self.emit(Warn(message, error))
        return message
