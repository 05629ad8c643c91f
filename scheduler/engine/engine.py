"""The scheduler, with no I/O: events go in, and instructions come out."""

import math
from collections.abc import Callable, Iterable
from random import Random
from typing import Any

from scheduler.engine.attempt import attempt
from scheduler.engine.guard import Guard
from scheduler.engine.intake import Intake
from scheduler.engine.messages import Backlog, Deleted, Event, Instruction, Listed, Proposed, Replied, Updated
from scheduler.engine.queue import Backoff
from scheduler.engine.state import State
from scheduler.engine.tasks import Task
from scheduler.framework import Background, Pause, Profile, Steps, View
from scheduler.objects.kinds import NAMESPACE, NODE, POD, Kind

_DEFAULT_BACKOFF = Backoff()
_RESTART_BACKGROUND_SECONDS = 10.0


class Engine:
    """`handle` keeps the view current and answers for the guard, so a standby calls just that. `step` places pods."""

    def __init__(
        self,
        profiles: Iterable[Profile],
        clock: Callable[[], float],
        random: Random,
        backoff: Backoff = _DEFAULT_BACKOFF,
    ) -> None:
        self.profiles = {profile.name: profile for profile in profiles}
        watched = (kind for each in self.profiles.values() for plugin in each.plugins for kind in plugin.watches)
        self.kinds: tuple[Kind[Any], ...] = tuple(dict.fromkeys([POD, NODE, NAMESPACE, *watched]))
        """What must be listed and watched."""
        self.state = State(clock, random, backoff)
        self._unlisted = set(self.kinds)
        self.guard = Guard(self.state, self.profiles)
        self._intake = Intake(self.state, self.profiles, self.guard)
        self._unstarted = [plugin for profile in self.profiles.values() for plugin in profile.backgrounds]

    @property
    def view(self) -> View:
        return self.state.cluster

    @property
    def synced(self) -> bool:
        """Whether every kind's first list has been applied. Nothing is decided before."""
        return not self._unlisted

    def handle(self, event: Event) -> list[Instruction]:
        match event:
            case Updated():
                self._intake.updated(event.kind, event.object)
            case Replied():
                self.state.tasks.reply(event.call_id, event.result)
            case Deleted():
                self._intake.deleted(event.kind, event.object)
            case Proposed():
                self.guard.review(event)
            case Listed():
                self._intake.listed(event.kind, event.objects)
                self._unlisted.discard(event.kind)
        return self._instructions()

    def step(self) -> list[Instruction]:
        """A short piece of work: resume one step whose wait is over, and try one pod."""
        if self._unlisted:
            return []
        state = self.state
        while self._unstarted:
            state.tasks.run(Task(self._keep_running(self._unstarted.pop())))
        state.tasks.run_one_due()
        if (entry := state.queue.pop()) is not None:
            entry.task = Task(attempt(state, entry))
            state.tasks.run(entry.task)
        return self._instructions()

    def due_in(self) -> float | None:
        """Seconds until `step` has work, 0 if it has now, or None if only an event can bring any."""
        if self._unlisted:
            return None
        if self._unstarted:
            return 0.0
        times = (self.state.queue.next_due(), self.state.tasks.next_due())
        due = min((time for time in times if time is not None), default=math.inf)
        return None if due == math.inf else max(0.0, due - self.state.now())

    def backlog(self) -> Backlog:
        return self.state.queue.backlog()

    def _keep_running(self, plugin: Background) -> Steps[None]:
        while True:
            try:
                return (yield from plugin.background(self.view))
            except Exception as error:
                self.state.warn(error)
            yield Pause(_RESTART_BACKGROUND_SECONDS)

    def _instructions(self) -> list[Instruction]:
        self.state.tasks.turn += 1
        instructions = self.state.outbox.copy()
        self.state.outbox.clear()
        return instructions
