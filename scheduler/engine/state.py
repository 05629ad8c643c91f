"""What the engine's parts share: the cluster, the queue, the waiting steps and the instructions not yet handed out."""

from collections.abc import Callable, Sequence
from random import Random

from msgspec.structs import replace

from scheduler.cluster.cluster import Cluster
from scheduler.engine.blame import blame
from scheduler.engine.changes import ledger_triggers
from scheduler.engine.entry import Entry
from scheduler.engine.holdouts import Holdouts
from scheduler.engine.messages import Instruction, Warn
from scheduler.engine.queue import Backoff, Queue
from scheduler.engine.status import SCHEDULER_ERROR, Statuses
from scheduler.engine.tasks import Tasks
from scheduler.framework import Change, Trigger, Wake
from scheduler.objects.kinds import NODE, POD
from scheduler.objects.pod import Pod, Waiting


class State:
    def __init__(self, clock: Callable[[], float], random: Random, backoff: Backoff) -> None:
        self.now = clock
        self.random = random
        self.outbox: list[Instruction] = []
        self.emit = self.outbox.append
        self.cluster = Cluster(clock)
        self.queue = Queue(clock, backoff)
        self.tasks = Tasks(clock, self.emit)
        self.statuses = Statuses(clock, self.emit)
        self.holdouts = Holdouts(self.cluster, self.tasks, self._holdout_changed)
        self._preparing: set[str] = set()
        self.missed: set[Trigger] = set()
        """What has happened since the attempt in the slow lane entered it."""

    def announce_change(self, change: Change, triggers: Sequence[Trigger]) -> None:
        changed = change.new or change.old
        self.tasks.notify(change.kind, changed)
        if triggers:
            if self.queue.slow_lane is not None:
                self.missed.update(triggers)
            self.queue.wake(change, triggers)
            if change.kind is NODE and triggers[0] is not Wake.NODE_OTHER:
                self._wake_nominees(changed.name, NODE.name)

    def set_pod(self, uid: str, pod: Pod | None, soft: bool = False, preparing: bool = False) -> None:
        """Change the ledger for good, and wake whoever that could help, and the nominees that it could hinder.

        A `preparing` hold keeps its room as a firm one does, but no Binding has been sent, so it can still be dropped.
        """
        (self._preparing.add if preparing else self._preparing.discard)(uid)
        was_soft = uid in self.cluster.soft_holds
        old = self.cluster.set_pod(uid, pod, soft)
        if old is None and pod is None:
            return
        self.holdouts.follow(old, pod)
        triggers = ledger_triggers(old, pod, became_firm=was_soft and not soft)
        self.announce_change(Change(POD, old, pod), triggers)
        if old is not None and not was_soft and Wake.POD_LEFT in triggers:
            self._wake_nominees(old.node_name, Wake.POD_LEFT.name)
        if pod is not None and Wake.POD_ARRIVED in triggers:
            self._wake_nominees(pod.node_name, Wake.POD_ARRIVED.name)

    def nominate(self, pod: Pod, node: str) -> None:
        """Give a pod a soft hold on a node, or with no node, end its hold."""
        self.set_pod(pod.uid, replace(pod, node_name=node) if node else None, soft=True)

    def held_node(self, uid: str) -> str:
        held = self.cluster.pods.get(uid)
        return held.node_name if held else ""

    def holds_firmly(self, uid: str) -> bool:
        return uid in self.cluster.pods and uid not in self.cluster.soft_holds and uid not in self._preparing

    def retry_later(self, entry: Entry, waiting: Waiting, cause: str) -> None:
        """Give up the pod's hold, and back off."""
        self.nominate(entry.pod, "")
        self.queue.retry_later(entry, error=cause == SCHEDULER_ERROR)
        self.statuses.show(entry, waiting)
        entry.cause = cause

    def warn(self, error: Exception) -> str:
        """Log what a plugin raised, and give it in words."""
        message = blame(error)
        self.emit(Warn(message, error))
        return message

    def _holdout_changed(self, pod: Pod) -> None:
        self.announce_change(Change(POD, pod, pod), [Wake.POD_READINESS])
        self._wake_nominees(pod.node_name, "PodOverdue")

    def _wake_nominees(self, node: str, event: str) -> None:
        """Our own pods that have a soft hold on a node, and are not in an attempt."""
        cluster = self.cluster
        for pod in cluster.pods_on(cluster.nodes.row_of(node)) if cluster.soft_holds and node in cluster.nodes else ():
            entry = self.queue.entries.get(pod.uid) if pod.uid in cluster.soft_holds else None
            if entry is not None and entry.task is None:
                self.queue.activate(entry, event)
