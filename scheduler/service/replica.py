"""The life of one replica: catch up, stand by, lead, hand over."""

import asyncio
import contextlib
import gc
import logging
import time
from collections.abc import Callable

from scheduler.engine.engine import Engine
from scheduler.kube.binding import Binder
from scheduler.kube.errors import NotLeaderError, RequestError
from scheduler.kube.lease import Lease
from scheduler.kube.view import View
from scheduler.objects.kinds import POD
from scheduler.service.driver import Driver
from scheduler.service.guard_duty import GuardDuty
from scheduler.service.metrics import Metrics
from scheduler.service.reports import Reports

CATCH_UP_SECONDS = 1.0
# Together these stay within a pod's default grace period of 30 s.
FINISH_BINDINGS_SECONDS = 15.0
GUARD_LINGERS_SECONDS = 2.0
FINISH_EVENTS_SECONDS = 5.0

log = logging.getLogger(__name__)


class Replica:
    def __init__(
        self,
        engine: Engine,
        driver: Driver,
        view: View,
        binder: Binder,
        reports: Reports,
        metrics: Metrics,
        lease: Lease | None,
        guard: GuardDuty | None,
    ) -> None:
        self.ready = False
        self._engine = engine
        self._driver = driver
        self._view = view
        self._binder = binder
        self._reports = reports
        self._metrics = metrics
        self._lease = lease
        self._guard = guard
        self._renewing: asyncio.Task[None] | None = None
        self._caught_up = False

    async def live(self, tasks: asyncio.TaskGroup, stop: asyncio.Event) -> None:
        """Returns once told to stop, and done. Losing the lease fails `tasks`."""
        working = tasks.create_task(self._work(tasks))
        await stop.wait()
        log.info("Stopping")
        self.ready = False
        working.cancel()
        self._reports.forget_statuses()
        settled = await _within(FINISH_BINDINGS_SECONDS, self._bindings_are_seen)
        self._metrics.leader.set(0)
        if self._guard:
            self._guard.stop_publishing()
        if self._renewing:
            self._renewing.cancel()
        if self._lease and self._lease.claimed:
            if settled:
                await self._hand_over(self._lease)
            else:
                log.warning("Leaving the lease to expire, since some Bindings may still land")
        if self._guard and self._binder.epoch is not None:
            # Other schedulers may not have seen our last pods yet, and the next leader needs a moment to take over.
            await asyncio.sleep(GUARD_LINGERS_SECONDS)
            await self._guard.withdraw()
        await _within(FINISH_EVENTS_SECONDS, lambda: self._reports.idle and not self._driver.bindings_open)

    async def _work(self, tasks: asyncio.TaskGroup) -> None:
        await self._view.list_afresh()
        gc.freeze()  # What start-up made stays for long, and walking it would stall the loop at each full collection.
        self.ready = True
        cluster = self._engine.view
        log.info("Read %d nodes and %d pods", len(cluster.nodes.rows), len(cluster.pods.keys() | cluster.pending))
        if self._lease:
            log.info("Standing by for the lease, as %s", self._lease.identity)
            pod_version = await self._lease.acquire()
            self._renewing = tasks.create_task(self._lease.keep())
            await self._begin_epoch(self._lease.epoch, tasks)
            await self._catch_up(pod_version)
        elif self._guard:
            await self._begin_epoch(time.time_ns() // 10**6, tasks)  # With no lease, the clock tells runs apart.
        self._caught_up = True
        self._metrics.leader.set(1)
        log.info("Scheduling the pods whose schedulerName is %s", " or ".join(self._engine.profiles))
        await self._driver.decide(lambda: self._view.current)

    async def _begin_epoch(self, epoch: int, tasks: asyncio.TaskGroup) -> None:
        """Before catching up, so that a late Binding of the last leader is either refused or seen."""
        self._binder.epoch = epoch
        if self._guard:
            await self._guard.take_up(epoch, tasks)

    async def _catch_up(self, pod_version: str) -> None:
        """Our watch may be behind the last leader's Bindings."""
        if pod_version and await _within(CATCH_UP_SECONDS, lambda: self._view.has_reached(pod_version)):
            log.info("Took the lease, which was handed over")
        else:
            log.info("Took the lease, and will read the cluster again")
            await self._view.list_afresh()

    def _bindings_are_seen(self) -> bool:
        """A firm hold on a pod that still looks pending is a Binding that the watch has not yet shown."""
        ours = self._engine.view.pending.keys() - self._engine.guard.admissions.holds.keys()
        return not any(map(self._engine.state.holds_firmly, ours))

    async def _hand_over(self, lease: Lease) -> None:
        pods = self._view.informers[POD]
        with contextlib.suppress(NotLeaderError):
            try:
                await lease.release((pods.last_change or pods.version) if self._caught_up else "")
                log.info("Handed over the lease")
            except RequestError as error:
                log.warning("Leaving the lease to expire: %s", error)


async def _within(seconds: float, condition: Callable[[], bool]) -> bool:
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(seconds):
            while not condition():  # noqa: ASYNC110 (only at a handover, and simpler than an event from each source)
                await asyncio.sleep(0.005)
    return condition()
