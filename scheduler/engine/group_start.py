"""The starting line of a group. No member is bound until enough of them are ready, volumes and all."""

import math

from scheduler.engine.binding import Binding
from scheduler.engine.entry import Entry, Membership
from scheduler.engine.state import State
from scheduler.engine.tasks import Task
from scheduler.framework import Steps, Until

_FOREVER = Until(lambda: False, (), math.inf)


class GroupStart:
    def __init__(self, state: State, group: Membership, members: list[Entry]) -> None:
        self._state = state
        self._group = group
        self._turn = state.tasks.turn
        self._member_pod = members[0].pod
        self._missing_at_first = self._missing()
        self._preparing = 0
        self._ready: dict[Binding, Task] = {}
        state.queue.hold_group(group, members)

    def add(self, binding: Binding, row: int) -> None:
        entry = binding.outcome.entry
        entry.task = Task(binding.outcome.guarding(self._member(binding, row)))
        self._state.tasks.run(entry.task)

    def run(self) -> Steps[None]:
        state = self._state
        yield Until(lambda: not self._preparing, (self,), math.inf)
        try:
            refusal = self._refusal()
        except Exception as error:
            refusal = state.warn(error)
        for task in list(self._ready.values()):
            state.tasks.resume(task, refusal)
        state.queue.release_group(self._group, started=refusal is None)

    def _refusal(self) -> str | None:
        """Of the whole group, which may have lost running members or changed its minimum during the waits."""
        if self._state.tasks.turn != self._turn:
            self._drop_those_that_stopped_fitting()
        ready = len(self._ready)
        needed = max(self._missing_at_first, ready + self._missing())
        if ready >= needed:
            return None
        return f"only {ready} of the {needed} members that its group needs were ready to be bound"

    def _drop_those_that_stopped_fitting(self) -> None:
        """Again and again, since a member may have fitted only beside one that is dropped."""
        while objections := [(task, why) for binding, task in self._ready.items() if (why := binding.objection())]:
            for task, why in objections:
                self._state.tasks.resume(task, why)

    def _missing(self) -> int:
        """Members that are ready count as placed."""
        return self._group.plugin.missing(self._group.key, self._member_pod, self._state.cluster)

    def _member(self, binding: Binding, row: int) -> Steps[None]:
        self._preparing += 1
        try:
            prepared = binding.hold(row) and (yield from binding.prepare())
        finally:
            self._preparing -= 1
            self._state.tasks.signal(self)
        if prepared and (yield from binding.wait_for(self._verdict(binding))):
            yield from binding.send()

    def _verdict(self, binding: Binding) -> Steps[str | None]:
        assert binding.outcome.entry.task is not None
        self._ready[binding] = binding.outcome.entry.task
        try:
            refusal: str | None = yield _FOREVER
            return refusal
        finally:
            del self._ready[binding]
