"""Which pod is next: priority, backoff, and waking parked pods."""

from collections import Counter
from collections.abc import Callable, Hashable, Iterable
from typing import NamedTuple

from scheduler.engine.entry import Blocked, Entry, Membership, Parked
from scheduler.engine.heap import Heap
from scheduler.engine.messages import Backlog
from scheduler.framework import Change, Trigger, Wake

# A woken pod may cut its backoff short, but not just after a futile attempt. That bounds the work spent on such pods.
_LEAST_REST = 0.01
_REST_PER_EFFORT = 4
# A net under plugins that declare too few wakes. It also renews the pods' messages and Events.
MAX_PARKED_SECONDS = 300.0


class Backoff(NamedTuple):
    initial_seconds: float = 1.0
    max_seconds: float = 10.0

    def after(self, failures: int) -> float:
        return min(self.initial_seconds * 2.0 ** min(failures - 1, 30), self.max_seconds)


class Queue:
    """Each entry is active, set aside, backing off, parked or in an attempt. A scout is parked as well."""

    def __init__(self, clock: Callable[[], float], backoff: Backoff) -> None:
        self._now = clock
        self._backoff = backoff
        self.entries: dict[str, Entry] = {}
        self._active: Heap[Entry] = Heap()
        self._set_aside: Heap[Entry] = Heap()
        self._backing_off: Heap[Entry] = Heap()
        self._woken: Heap[Entry] = Heap()
        """Those backing off that may go early."""
        self._rest_ends = 0.0
        self._parked: dict[Hashable, Parked] = {}
        self._hopeless: dict[Hashable, Parked] = {}
        """Those that are asleep, by the shape of the pod that was last tried."""
        self._parked_until: Heap[Parked] = Heap()
        self._asleep: dict[Trigger, dict[Parked, None]] = {}
        self._arrivals: Counter[tuple[str, str]] = Counter()
        self._members: dict[Membership, dict[Entry, None]] = {}
        self._bystanders: dict[Membership | None, dict[Entry, None]] = {}
        """For each group that is starting, the members that wait to see how it goes."""
        self.slow_lane: Entry | None = None
        """The one attempt that may wait before it holds room. Any more would overtake each other and repeat work."""

    def add(self, entry: Entry) -> None:
        self.entries[entry.pod.uid] = entry
        self.regroup(entry, entry.group)
        self.activate(entry, "PodAdd")

    def remove(self, entry: Entry) -> None:
        del self.entries[entry.pod.uid]
        self.regroup(entry, None)

    def regroup(self, entry: Entry, group: Membership | None) -> None:
        self.withdraw(entry)
        if entry.group in self._members:
            self._members[entry.group].pop(entry, None)
            if not self._members[entry.group]:
                del self._members[entry.group]
        entry.group = group
        if group is not None:
            self._members.setdefault(group, {})[entry] = None

    def members(self, group: Membership) -> Iterable[Entry]:
        return self._members.get(group, ())

    def wait_with_group(self, entry: Entry, group: Membership) -> bool:
        """If a group is starting or parked, a member that turns up joins it, in place of making its own attempt."""
        parked = self._parked.get(group)
        if group in self._bystanders:
            self.withdraw(entry)
            self._bystanders[group][entry] = None
        elif parked is not None and parked.scout is not entry:
            self.join(entry, group)
            if parked.scout is None:
                self._send_scout(parked, "PodAdd")
        else:
            return False
        return True

    def is_starting(self, group: Membership) -> bool:
        return group in self._bystanders

    def hold_group(self, group: Membership, members: list[Entry]) -> None:
        for entry in members:
            self.withdraw(entry)
        self._bystanders[group] = dict.fromkeys(members)

    def release_group(self, group: Membership, started: bool) -> None:
        for entry in self._bystanders.pop(group):
            if started:
                self.activate(entry, "GroupStarted")
            else:
                self.retry_later(entry, error=False)

    def withdraw(self, entry: Entry) -> None:
        """Take an entry out of wherever it waits."""
        self._unschedule(entry)
        if entry.group in self._bystanders:
            self._bystanders[entry.group].pop(entry, None)
        parked, entry.parked = entry.parked, None
        if parked is None:
            return
        if parked.blocked.gated:
            entry.queued_at = self._now()
        del parked.members[entry]
        if not parked.members:
            self._stop_listening(parked)
            self._parked_until.discard(parked)
            del self._parked[parked.key]
        elif parked.scout is entry:
            parked.scout = next(iter(parked.members))
            self._push(self._active, parked.scout)

    def activate(self, entry: Entry, event: str) -> None:
        self.withdraw(entry)
        self._push(self._active, entry)
        self._arrivals["active", event] += 1

    def set_aside(self, entry: Entry) -> None:
        """Until the slow lane is free."""
        self._push(self._set_aside, entry)

    def retry_later(self, entry: Entry, error: bool) -> None:
        """After a failure that no change in the cluster will answer."""
        self.withdraw(entry)
        self._count_failure(entry, error)
        self._backing_off.push(entry, entry.backoff_ends)
        self._arrivals["backoff", "ScheduleAttemptFailure"] += 1

    @property
    def anyone_parked(self) -> bool:
        return bool(self._hopeless)

    def hopeless(self, shape: Hashable) -> Parked | None:
        """Where a pod of this shape is parked, if nothing that could help has happened since it was tried."""
        return self._hopeless.get(shape)

    def park(self, entry: Entry, key: Hashable, blocked: Blocked, outdated: bool, effort: float) -> None:
        """`outdated` says that the cluster changed while the attempt waited, so that a wake may have been missed."""
        now = self._now()
        if key not in self._parked:
            self._parked[key] = Parked(key, blocked, scout=entry)
            self._parked_until.push(self._parked[key], now + MAX_PARKED_SECONDS)
        parked = self.join(entry, key)
        if parked.scout is not entry:
            return
        parked.blocked = blocked
        if blocked.retry_in is not None:
            self._parked_until.push(parked, now + min(blocked.retry_in, MAX_PARKED_SECONDS))
        if outdated:
            self._backing_off.push(entry, entry.backoff_ends)
            return
        parked.scout = None
        self._rest_ends = now + min(max(_LEAST_REST, _REST_PER_EFFORT * effort), self._backoff.initial_seconds)
        if blocked.shape is not None:
            self._hopeless[blocked.shape] = parked
        for trigger in blocked.triggers:
            self._asleep.setdefault(trigger, {})[parked] = None

    def join(self, entry: Entry, key: Hashable) -> Parked:
        parked = self._parked[key]
        if entry.parked is not parked:
            self.withdraw(entry)
            entry.parked, parked.members[entry] = parked, None
        self._arrivals["gated" if parked.blocked.gated else "unschedulable", "ScheduleAttemptFailure"] += 1
        if not parked.blocked.gated:
            self._count_failure(entry, error=False)
        return parked

    def wake(self, change: Change, triggers: Iterable[Trigger]) -> None:
        for trigger in triggers:
            for parked in list(self._asleep.get(trigger, ())):
                if any(could_help(change) for could_help in parked.blocked.triggers[trigger]):
                    self._send_scout(parked, trigger.name if isinstance(trigger, Wake) else change.kind.name)

    def pop(self) -> Entry | None:
        now = self._now()
        for parked in self._parked_until.pop_until(now):
            parked.scout = None
            self._parked_until.push(parked, now + MAX_PARKED_SECONDS)
            for entry in list(parked.members):
                if entry.task is None:
                    self.activate(entry, "UnschedulableTimeout")
                else:
                    parked.scout = entry
        for entry in self._backing_off.pop_until(now):
            self._woken.discard(entry)
            self._push(self._active, entry)
            self._arrivals["active", "BackoffComplete"] += 1
        fronts = [first for heap in self._open_heaps(now) if (first := heap.first()) is not None]
        if not fronts:
            return None
        entry = min(fronts)[2]
        self._unschedule(entry)
        return entry

    def next_due(self) -> float | None:
        """When `pop` may next have something."""
        now = self._now()
        if any(self._open_heaps(now)):
            return now
        times = [first[0] for heap in (self._backing_off, self._parked_until) if (first := heap.first()) is not None]
        return min([*times, self._rest_ends] if self._woken else times, default=None)

    def backlog(self) -> Backlog:
        by_queue = Counter(active=len(self._active) + len(self._set_aside), backoff=len(self._backing_off))
        by_queue.update(unschedulable=0, gated=0)
        for parked in self._parked.values():
            by_queue["gated" if parked.blocked.gated else "unschedulable"] += len(parked.members) - bool(parked.scout)
        waiting = [entry for entry in self.entries.values() if not (entry.parked and entry.parked.blocked.gated)]
        now = self._now()
        oldest = now - min((entry.queued_at for entry in waiting), default=now)
        oldest_group = now - min((entry.queued_at for entry in waiting if entry.group), default=now)
        by_cause = Counter(entry.cause for entry in self.entries.values() if entry.cause)
        return Backlog(by_queue, by_cause, oldest, oldest_group, dict(self._arrivals))

    def _open_heaps(self, now: float) -> list[Heap[Entry]]:
        heaps = [self._active]
        if self.slow_lane is None:
            heaps.append(self._set_aside)
        if now >= self._rest_ends:
            heaps.append(self._woken)
        return heaps

    def _send_scout(self, parked: Parked, event: str) -> None:
        self._stop_listening(parked)
        scout = parked.scout = next(iter(parked.members))
        if scout.backoff_ends <= self._now():
            self._push(self._active, scout)
            self._arrivals["active", event] += 1
        else:
            self._backing_off.push(scout, scout.backoff_ends)
            self._push(self._woken, scout)
            self._arrivals["backoff", event] += 1

    def _stop_listening(self, parked: Parked) -> None:
        if self._hopeless.get(parked.blocked.shape) is parked:
            del self._hopeless[parked.blocked.shape]
        for trigger in parked.blocked.triggers:
            if (sleepers := self._asleep.get(trigger)) is not None:
                sleepers.pop(parked, None)
                if not sleepers:
                    del self._asleep[trigger]

    def _count_failure(self, entry: Entry, error: bool) -> None:
        entry.errors = entry.errors + 1 if error else 0
        entry.failures += not error
        entry.backoff_ends = self._now() + self._backoff.after(entry.errors or entry.failures)

    def _unschedule(self, entry: Entry) -> None:
        for heap in (self._active, self._set_aside, self._backing_off, self._woken):
            heap.discard(entry)

    @staticmethod
    def _push(heap: Heap[Entry], entry: Entry) -> None:
        try:
            order = (0, *entry.profile.queue_sort.sort_key(entry.pod))
        except Exception:
            order = (1,)  # A broken sort plugin must not lose the pod.
        heap.push(entry, order)
