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
        self._missing = group.plugin.missing(group.key, members[0].pod, state.cluster)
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
        verdicts = {binding: binding.objection() if state.tasks.turn != self._turn else None for binding in self._ready}
        ready = sum(verdict is None for verdict in verdicts.values())
        too_few = f"only {ready} of the {self._missing} members that its group needs were ready to be bound"
        for binding, task in list(self._ready.items()):
            state.tasks.resume(task, verdicts[binding] or (too_few if ready < self._missing else None))
        state.queue.release_group(self._group, started=ready >= self._missing)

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
