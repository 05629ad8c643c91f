"""The ways that an attempt can end, and what the queue, the pod and the metrics are told of each."""

from collections.abc import Hashable, Sequence
from typing import Literal

from scheduler.engine.entry import Blocked, Entry
from scheduler.engine.messages import Announce, Attempted
from scheduler.engine.state import State
from scheduler.engine.status import SCHEDULER_ERROR
from scheduler.framework import UNSCHEDULABLE, CallError, Notice, Steps
from scheduler.objects.pod import Waiting


class Outcome:
    def __init__(self, state: State, entry: Entry) -> None:
        self.state = state
        self.entry = entry
        self.victims: int | None = None
        self._started = self._point_started = state.now()
        self._turn = state.tasks.turn
        self._point = ""
        self._point_seconds: dict[str, float] = {}

    def guarding(self, steps: Steps[None]) -> Steps[None]:
        """Run an attempt so that whatever it raises fails that attempt alone."""
        task = self.entry.task  # A group's attempt hands its own pod on to another task.
        try:
            yield from steps
        except Exception as error:
            message = self.describe(error)
            if self.entry.task is task:
                self.failed(message)
        finally:
            if self.entry.task is task:
                self.entry.task = None
            self.leave_slow_lane()

    def describe(self, error: Exception) -> str:
        return str(error) if isinstance(error, CallError) else self.state.warn(error)

    @property
    def still_queued(self) -> bool:
        return self.state.queue.entries.get(self.entry.pod.uid) is self.entry

    @property
    def waited(self) -> bool:
        return self.state.tasks.turn != self._turn

    def enter(self, point: str) -> None:
        now = self.state.now()
        if self._point:
            self._point_seconds[self._point] = now - self._point_started
        self._point, self._point_started = point, now

    def enter_slow_lane(self) -> bool:
        """If another attempt has it, the pod is set aside, and this attempt must end."""
        queue = self.state.queue
        if queue.slow_lane not in (None, self.entry):
            queue.set_aside(self.entry)
            return False
        if queue.slow_lane is None:
            queue.slow_lane = self.entry
            self.state.missed.clear()
        return True

    def leave_slow_lane(self) -> None:
        if self.state.queue.slow_lane is self.entry:
            self.state.queue.slow_lane = None

    def parked(self, key: Hashable, blocked: Blocked, along: Sequence[Entry] = ()) -> None:
        """`along` are the other members of the pod's group."""
        state = self.state
        # Room that was chosen before a wait may have been spoiled by anything.
        holds = any(state.held_node(entry.pod.uid) for entry in (self.entry, *along))
        outdated = self.waited and any(holds or trigger in blocked.triggers for trigger in state.missed)
        state.queue.park(self.entry, key, blocked, outdated, effort=state.now() - self._started)
        for entry in along:
            state.queue.join(entry, key)
        for entry in (self.entry, *along):
            entry.cause = blocked.cause
            if not entry.pod.gates:  # The API server writes the condition of a pod with gates.
                nominated = state.held_node(entry.pod.uid) if blocked.shows_hold else ""
                state.statuses.show(entry, blocked.waiting, nominated)
        if not blocked.gated:
            self._record("unschedulable", blocked.waiting.message)

    def refused(self, message: str) -> None:
        """A step after the choice of node said no."""
        self._retry(Waiting(UNSCHEDULABLE, message), self._point)
        self._record("unschedulable", message)

    def failed(self, message: str) -> None:
        self._retry(Waiting(SCHEDULER_ERROR, message), SCHEDULER_ERROR)
        self._record("error", message)

    def scheduled(self, node: str, notices: list[Notice]) -> None:
        pod, profile = self.entry.pod, self.entry.profile
        self.entry.cause = ""
        for notice in (Notice("Scheduled", f"Successfully assigned {pod.full_name} to {node}"), *notices):
            self.state.emit(Announce(pod, notice, "Binding", profile.name))
        self._record("scheduled", node)

    def _retry(self, waiting: Waiting, cause: str) -> None:
        if self.still_queued:
            self.state.retry_later(self.entry, waiting, cause)

    def _record(self, result: Literal["scheduled", "unschedulable", "error"], detail: str) -> None:
        self.enter("")
        entry, now = self.entry, self._point_started
        entry.attempts += 1
        if entry.first_attempt_at is None:
            entry.first_attempt_at = self._started
        times = (now - self._started, entry.attempts, now - entry.first_attempt_at, self._point_seconds)
        self.state.emit(Attempted(entry.pod, entry.profile.name, result, detail, *times, self.victims))
