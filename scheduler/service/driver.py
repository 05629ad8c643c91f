"""Feeds the engine, steps it, and carries out its instructions."""

import asyncio
import logging
import time
from collections.abc import Callable, Iterable, Mapping
from typing import Any

from scheduler.engine.engine import Engine
from scheduler.engine.messages import (
    Announce,
    Attempted,
    Call,
    Deleted,
    Event,
    Instruction,
    Listed,
    MarkWaiting,
    Proposed,
    Refusal,
    Replied,
    Updated,
    Verdict,
    Warn,
)
from scheduler.framework.requests import CallError, CreateBinding, Request
from scheduler.kube.binding import IN_FLIGHT
from scheduler.kube.errors import NotLeaderError
from scheduler.objects.errors import UserError
from scheduler.objects.kinds import POD, Kind
from scheduler.service.handlers import Handler, Outside
from scheduler.service.metrics import Metrics
from scheduler.service.pace import Pace
from scheduler.service.reports import Reports

BINDINGS_IN_A_BURST = 16

log = logging.getLogger(__name__)


class Driver:
    """The informers' sink. A standby has one too, and never calls `decide`."""

    def __init__(
        self,
        engine: Engine,
        handlers: Mapping[type[Request], Handler],
        outside: Outside,
        reports: Reports,
        metrics: Metrics,
        tasks: asyncio.TaskGroup,
    ) -> None:
        self.bindings_open = 0
        self._engine = engine
        self._handlers = handlers
        self._outside = outside
        self._reports = reports
        self._metrics = metrics
        self._tasks = tasks
        self._pace = Pace()
        self._placing = False
        """Whether the last slice bound any pod."""
        self._news = asyncio.Event()
        self._verdicts: dict[int, asyncio.Future[Refusal | None]] = {}

    def listed(self, kind: Kind[Any], objects: list[Any]) -> None:
        self._feed(Listed(kind, objects))

    def changed(self, kind: Kind[Any], item: Any) -> None:
        self._feed(Updated(kind, item))

    def deleted(self, kind: Kind[Any], item: Any) -> None:
        if kind is POD:
            self._reports.forget_pod(item.uid)
        self._feed(Deleted(kind, item))

    def following(self, kind: Kind[Any]) -> None:
        self._news.set()

    @property
    def in_a_burst(self) -> bool:
        """Whether Bindings queue up for the API server, or are coming as fast as the engine can decide."""
        in_line = self._outside.binder.in_line
        return in_line >= BINDINGS_IN_A_BURST or (self._placing and self._engine.due_in() == 0)

    async def verdict_on(self, binding: Proposed) -> Refusal | None:
        verdict: asyncio.Future[Refusal | None] = asyncio.get_running_loop().create_future()
        self._verdicts[binding.id] = verdict
        self._pace.make_way()
        self._feed(binding)
        return await asyncio.shield(verdict)

    async def decide(self, view_is_current: Callable[[], bool]) -> None:
        """Step the engine whenever it has work, until cancelled.

        Deciding far ahead of the API server would make decisions stale, and let low priorities overtake a late high
        one. A full line is left to drain to half, as a run of decisions costs much less than as many between replies.
        """
        engine, binder, pace, loop = self._engine, self._outside.binder, self._pace, asyncio.get_running_loop()
        self._tasks.create_task(pace.keep_adjusting())
        while True:
            if binder.in_line >= IN_FLIGHT:
                await binder.half_empty()
            self._news.clear()
            slice_seconds, most_in_line = pace.limits()
            due_in = engine.due_in() if view_is_current() else None
            if (room := most_in_line - binder.in_line) > 0:
                due_in = self._run_slice(due_in, slice_seconds, room)
                if due_in == 0:
                    await asyncio.sleep(0)
                    continue
            alarm = None if due_in is None else loop.call_later(max(due_in, 0.001), self._news.set)
            await self._news.wait()
            if alarm:
                alarm.cancel()

    def _run_slice(self, due_in: float | None, seconds: float, room: int) -> float | None:
        """Gives when the engine is next due. A Binding joins the line only after this, when its task first runs."""
        ends, were_open = time.monotonic() + seconds, self.bindings_open
        while due_in == 0 and self.bindings_open < were_open + room:
            self._carry_out(self._engine.step())
            due_in = self._engine.due_in()
            if time.monotonic() >= ends:
                break
        self._placing = self.bindings_open > were_open
        return due_in

    def _feed(self, event: Event) -> None:
        self._carry_out(self._engine.handle(event))
        self._news.set()

    def _carry_out(self, instructions: Iterable[Instruction]) -> None:
        for instruction in instructions:
            match instruction:
                case Call(request=CreateBinding(pod=pod)):
                    self.bindings_open += 1
                    self._reports.forget_status(pod.uid)
                    self._tasks.create_task(self._bind(instruction))
                case Call():
                    self._tasks.create_task(self._answer(instruction))
                case Announce():
                    self._reports.announce(instruction)
                case Attempted():
                    self._metrics.count_attempt(instruction)
                    _log_attempt(instruction)
                case MarkWaiting():
                    self._reports.mark(instruction)
                case Verdict():
                    self._verdicts.pop(instruction.id).set_result(instruction.refusal)
                case Warn():
                    log.error("%s", instruction.message, exc_info=instruction.error)

    async def _bind(self, call: Call) -> None:
        result = await self._answer(call)
        self.bindings_open -= 1
        if not isinstance(result, Exception):
            (self._metrics.bound if result.bound else self._metrics.refused).inc()
        self._reports.resume()

    async def _answer(self, call: Call) -> Any:
        kind = type(call.request)
        handler = next((self._handlers[each] for each in kind.__mro__ if each in self._handlers), None)
        try:
            if handler is None:
                raise CallError(f"no package has registered a handler for {kind.__name__}")
            result = await handler(call.request, self._outside)
        except (CallError, UserError, NotLeaderError) as error:
            result = CallError(str(error))
        except Exception as error:
            log.exception("The handler for %s failed", kind.__name__)
            # Only its type, since what another package raises may hold credentials, and this is shown on the pod.
            result = CallError(f"the handler for {kind.__name__} failed with {type(error).__name__}")
        self._feed(Replied(call.id, result))
        return result


def _log_attempt(attempt: Attempted) -> None:
    pod = attempt.pod
    if attempt.result == "scheduled":
        log.debug("Bound %s/%s to %s", pod.namespace, pod.name, attempt.detail)
    elif attempt.result == "error":
        log.warning("Failed to schedule %s: %s", pod.full_name, attempt.detail)
    else:
        log.log(logging.INFO if attempt.attempts == 1 else logging.DEBUG, "%s waits: %s", pod.full_name, attempt.detail)
