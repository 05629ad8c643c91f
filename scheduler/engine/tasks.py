"""Runs steps that wait. They are generators, so the engine can suspend them and never awaits."""

import itertools
from collections.abc import Callable, Hashable
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from scheduler.engine.heap import Heap
from scheduler.engine.messages import Call, Instruction
from scheduler.framework import Pause, Ref, Request, Steps, Until
from scheduler.objects.kinds import Kind
from scheduler.objects.metadata import Identified


@dataclass(eq=False, slots=True)
class Task:
    steps: Steps[None]
    """They must catch their own errors."""
    call_id: int = 0
    until: Until | None = None
    deadline: float = 0.0


class Tasks:
    def __init__(self, clock: Callable[[], float], emit: Callable[[Instruction], None]) -> None:
        self.turn = 0
        """Rises with each event and step of the engine, by which a step can tell that it waited."""
        self._now = clock
        self._emit = emit
        self._call_ids = itertools.count(1)
        self._calling: dict[int, Task] = {}
        self._due: Heap[Task] = Heap()
        self._watching: dict[Hashable, dict[Task, None]] = {}

    def run(self, task: Task, result: Any = None) -> None:
        """Start or resume a task, until it waits or ends."""
        try:
            wait = task.steps.throw(result) if isinstance(result, Exception) else task.steps.send(result)
        except StopIteration:
            return
        match wait:
            case Request():
                task.call_id = next(self._call_ids)
                self._calling[task.call_id] = task
                self._emit(Call(task.call_id, wait))
            case Pause():
                self._due.push(task, self._now() + wait.seconds)
            case Until():
                task.until, task.deadline = wait, self._now() + wait.seconds
                for subject in wait.on:
                    self._watching.setdefault(subject, {})[task] = None
                self._check(task, wait)
            case _:
                self.run(task, TypeError(f"a step yielded {type(wait).__name__}, which is not something to wait for"))

    def reply(self, call_id: int, result: Any) -> None:
        if (task := self._calling.pop(call_id, None)) is not None:
            self.run(task, result)

    def notify(self, kind: Kind[Any], changed: Identified) -> None:
        if self._watching:
            self.signal(kind)
            self.signal(Ref(kind, changed.name, changed.namespace))

    def signal(self, subject: Hashable) -> None:
        for task in self._watching.get(subject, ()):
            self._due.push(task, self._now())

    def resume(self, task: Task, result: Any) -> None:
        self._stop_waiting(task)
        self.run(task, result)

    def run_one_due(self) -> None:
        task = next(self._due.pop_until(self._now()), None)
        if task is not None and task.until is not None:
            self._check(task, task.until)
        elif task is not None:
            self.run(task)

    def next_due(self) -> float | None:
        first = self._due.first()
        return None if first is None else float(first[0])

    def cancel(self, task: Task) -> None:
        self._calling.pop(task.call_id, None)
        self._stop_waiting(task)
        with suppress(Exception):  # From a plugin's own clean-up, with no attempt left to fail.
            task.steps.close()

    def _check(self, task: Task, until: Until) -> None:
        outcome: bool | Exception
        try:
            outcome = until.ready()
        except Exception as error:
            outcome = error
        if outcome or self._now() >= task.deadline:
            self.resume(task, outcome)
        else:
            self._due.push(task, task.deadline)

    def _stop_waiting(self, task: Task) -> None:
        self._due.discard(task)
        for subject in dict.fromkeys(task.until.on if task.until else ()):
            del self._watching[subject][task]
            if not self._watching[subject]:
                del self._watching[subject]
        task.until = None
