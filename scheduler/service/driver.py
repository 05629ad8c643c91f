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
from scheduler.service.reports import Reports

SLICE_SECONDS = 0.002
"""The longest that the engine is stepped before watches, probes and the lease get their turn."""

# Deciding far ahead of the API server would only make decisions stale, and let low priorities overtake a late high one.
MAX_BINDINGS_IN_LINE = IN_FLIGHT + 32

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

    async def verdict_on(self, binding: Proposed) -> Refusal | None:
        verdict: asyncio.Future[Refusal | None] = asyncio.get_running_loop().create_future()
        self._verdicts[binding.id] = verdict
        self._feed(binding)
        return await asyncio.shield(verdict)

    async def decide(self, view_is_current: Callable[[], bool]) -> None:
        """Step the engine whenever it has work, until cancelled."""
        engine, binder, loop = self._engine, self._outside.binder, asyncio.get_running_loop()
        while True:
            self._news.clear()
            slice_ends = time.monotonic() + SLICE_SECONDS
            due_in = engine.due_in() if view_is_current() else None
            # A Binding joins the line only when its task first runs, which is after this slice.
            most_open = self.bindings_open + MAX_BINDINGS_IN_LINE - binder.in_line
            while due_in == 0 and self.bindings_open < most_open and time.monotonic() < slice_ends:
                self._carry_out(engine.step())
                due_in = engine.due_in()
            if due_in == 0 and self.bindings_open < most_open:
                await asyncio.sleep(0)
                continue
            # A Binding that steps out of line to wait for another try brings no news, so look again soon.
            wait = 0.05 if due_in == 0 else due_in
            alarm = None if wait is None else loop.call_later(max(wait, 0.001), self._news.set)
            await self._news.wait()
            if alarm:
                alarm.cancel()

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
        log.info("Bound %s/%s to %s", pod.namespace, pod.name, attempt.detail)
    elif attempt.result == "error":
        log.warning("Failed to schedule %s: %s", pod.full_name, attempt.detail)
    else:
        log.log(logging.INFO if attempt.attempts == 1 else logging.DEBUG, "%s waits: %s", pod.full_name, attempt.detail)
