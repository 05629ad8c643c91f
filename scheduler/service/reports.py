"""Pods' conditions and Events: the writes that tell people what happened, and that wait behind Bindings."""

import asyncio
import logging
import time
from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass

from scheduler.engine.messages import Announce, MarkWaiting
from scheduler.kube.backoff import Backoff, persistently
from scheduler.kube.client import ApiClient
from scheduler.kube.errors import NotLeaderError, RequestError
from scheduler.kube.events import PodEvent, write_event
from scheduler.kube.pod_writes import mark_waiting

WRITERS = 16
MAX_QUEUED_EVENTS = 30_000
MAX_WARNED_PODS = 10_000
MAX_WARNINGS_PER_POD = 4
EVENT_TRIES = 10
SERIES_UPDATE_SECONDS = 60.0
STATUS_RETRY_SECONDS = 5.0

log = logging.getLogger(__name__)


@dataclass(slots=True)
class _Series:
    event: PodEvent
    next_update: float = 0.0


class Reports:
    """Conditions go before Events, since autoscalers act on them. There is at most one per pod, and none is dropped.

    While `busy()`, a single writer runs: too little to slow a burst, yet no stream of Bindings can starve it. In a
    burst so long that Events would be dropped, they all run.
    """

    def __init__(
        self,
        status_client: ApiClient,
        event_client: ApiClient,
        tasks: asyncio.TaskGroup,
        busy: Callable[[], bool],
        on_dropped: Callable[[], None],
    ) -> None:
        self._status_client = status_client
        self._event_client = event_client
        self._tasks = tasks
        self._busy = busy
        self._on_dropped = on_dropped
        self._latest: dict[str, MarkWaiting] = {}
        """By pod UID, until it has been written."""
        self._due: OrderedDict[str, None] = OrderedDict()
        self._events: OrderedDict[Hashable, PodEvent] = OrderedDict()
        self._warnings: OrderedDict[str, dict[Hashable, _Series]] = OrderedDict()
        """By pod UID, and then by notice."""
        self._writers = 0
        self._backoff = Backoff()

    @property
    def idle(self) -> bool:
        return not self._writers

    def mark(self, status: MarkWaiting) -> None:
        self._latest[status.pod.uid] = status
        self._make_due(status.pod.uid)

    def forget_status(self, uid: str) -> None:
        """The pod is being bound."""
        self._latest.pop(uid, None)

    def forget_pod(self, uid: str) -> None:
        self.forget_status(uid)
        self._warnings.pop(uid, None)

    def forget_statuses(self) -> None:
        """They are the next leader's to write."""
        self._latest.clear()

    def announce(self, announcement: Announce) -> None:
        pod, notice = announcement.pod, announcement.notice
        key = (pod.uid, notice)
        if series := self._warnings.get(pod.uid, {}).get(notice):
            event = series.event
            event.count += 1
            event.last_seen = time.time_ns()
            self._warnings.move_to_end(pod.uid)
            if time.monotonic() < series.next_update:
                return
            series.next_update = time.monotonic() + SERIES_UPDATE_SECONDS
        else:
            action, profile, related = announcement.action, announcement.profile, announcement.related
            event = PodEvent(pod, notice.warning, notice.reason, notice.note, action, profile, related)
            if notice.warning:
                of_pod = self._warnings.setdefault(pod.uid, {})
                of_pod[notice] = _Series(event)
                if len(of_pod) > MAX_WARNINGS_PER_POD:
                    del of_pod[next(iter(of_pod))]
                if len(self._warnings) > MAX_WARNED_PODS:
                    self._warnings.popitem(last=False)
        if len(self._events) < MAX_QUEUED_EVENTS:
            self._events[key] = event
            self.resume()
        else:
            self._on_dropped()

    def resume(self) -> None:
        """Start as many writers as there is work and leave for. Call it when `busy()` may have turned false."""
        while self._writers < min(len(self._due) + len(self._events), self._allowed()):
            self._writers += 1
            self._tasks.create_task(self._write())

    def _allowed(self) -> int:
        return 1 if len(self._events) < MAX_QUEUED_EVENTS // 2 and self._busy() else WRITERS

    def _make_due(self, uid: str) -> None:
        self._due[uid] = None
        self.resume()

    async def _write(self) -> None:
        try:
            while (self._due or self._events) and self._writers <= self._allowed():
                if self._due:
                    await self._write_status(self._due.popitem(last=False)[0])
                else:
                    await self._write_event(self._events.popitem(last=False)[1])
                self.resume()
        finally:
            self._writers -= 1

    async def _write_status(self, uid: str) -> None:
        status = self._latest.get(uid)
        if status is None:
            return
        try:
            await mark_waiting(self._status_client, status.pod, status.waiting, status.nominated_node)
        except NotLeaderError:
            self.forget_statuses()
        except RequestError as error:
            log.warning("Will write the condition of %s later: %s", status.pod.full_name, error)
            # It steps out of line, so that a pod whose status a policy refuses holds up no other.
            asyncio.get_running_loop().call_later(STATUS_RETRY_SECONDS, self._retry_status, uid)
            if error.transient:
                await self._backoff.wait(error)
        else:
            self._backoff.reset()
            if self._latest.get(uid) is status:
                del self._latest[uid]

    def _retry_status(self, uid: str) -> None:
        if uid in self._latest:
            self._make_due(uid)

    async def _write_event(self, event: PodEvent) -> None:
        try:
            await persistently(lambda: write_event(self._event_client, event), EVENT_TRIES)
        except RequestError as error:
            log.warning("Dropped the %s Event of %s: %s", event.reason, event.pod.full_name, error)
            self._on_dropped()
