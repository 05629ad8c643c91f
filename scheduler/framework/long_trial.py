"""A trial that can wait, and that lets other work run while it goes on."""

from collections.abc import Callable
from typing import Any, TypeVar

from scheduler.cluster.cluster import Trial
from scheduler.cluster.view import View
from scheduler.framework.requests import Pause, Steps

T = TypeVar("T")

_SECONDS_BETWEEN_PAUSES = 0.1


class LongTrial:
    """Its changes are undone for each wait and made again after it, on a cluster that may have moved on."""

    def __init__(self, view: View) -> None:
        self._view = view
        self._trial = view.trial()
        self._changes: list[Callable[[Trial], object]] = []
        self._pause_at = view.now() + _SECONDS_BETWEEN_PAUSES

    def do(self, change: Callable[[Trial], object]) -> None:
        """For the steps given to `run` to call."""
        self._changes.append(change)
        change(self._trial)

    def run(self, steps: Steps[T]) -> Steps[T]:
        """The steps may yield `Pause()` as often as they like. It counts only when they have run for a while."""
        self._changes = []
        reply: Any = None
        waited = False
        try:
            while True:
                with self._trial:
                    if waited:
                        self._replay()
                    wait = steps.throw(reply) if isinstance(reply, Exception) else steps.send(reply)
                    while wait == Pause() and self._view.now() < self._pause_at:
                        wait = steps.send(None)
                try:
                    reply = yield wait
                except Exception as error:
                    reply = error
                waited = True
        except StopIteration as end:
            result: T = end.value
            return result

    def _replay(self) -> None:
        started = self._view.now()
        for change in self._changes:
            change(self._trial)
        now = self._view.now()
        # Leave more time for new work than the replay took, or a very long trial would never end.
        self._pause_at = now + max(_SECONDS_BETWEEN_PAUSES, 2 * (now - started))
