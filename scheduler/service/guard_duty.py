"""The leader's duty to the binding guard: point the API server at it, and keep checking that it is called."""

import asyncio
import contextlib
import logging

from scheduler.kube.client import ApiClient
from scheduler.kube.errors import NotLeaderError, RequestError
from scheduler.kube.guard_webhook import Webhook, own_bindings
from scheduler.objects.kinds import POD
from scheduler.service.guard import GuardServer
from scheduler.service.metrics import Metrics

CHECK_SECONDS = 10.0
FIRST_CHECK_SECONDS = 3.0
"""The longest that a guard which cannot be reached delays a new leader."""
WITHDRAW_SECONDS = 2.0
# Every cluster has it, and the guard exempts only kube-system and Ballast's own.
PROBE_NAMESPACE = "kube-public"

log = logging.getLogger(__name__)


class GuardDuty:
    """`fenced` stops writing when the lease is in doubt. `uncounted` keeps the probes out of the API's error rate."""

    def __init__(
        self, server: GuardServer, webhook: Webhook, fenced: ApiClient, uncounted: ApiClient, metrics: Metrics
    ) -> None:
        self._server = server
        self._webhook = webhook
        self._fenced = fenced
        self._uncounted = uncounted
        self._metrics = metrics
        self._bypass = ""
        self._checked = asyncio.Event()
        self._keeping: asyncio.Task[None] | None = None

    async def take_up(self, epoch: int, tasks: asyncio.TaskGroup) -> None:
        """Returns once the API server asks this process, and so refuses the last leader. Or else after a short wait."""
        self._server.epoch = epoch
        self._keeping = tasks.create_task(self._keep())
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(self._checked.wait(), FIRST_CHECK_SECONDS)

    def stop_publishing(self) -> None:
        if self._keeping:
            self._keeping.cancel()
        self._metrics.guard_reachable.set(0)

    async def withdraw(self) -> None:
        """Does nothing if another leader has published since."""
        try:
            await asyncio.wait_for(self._webhook.withdraw(self._uncounted), WITHDRAW_SECONDS)
        except (RequestError, TimeoutError) as error:
            log.warning("The API server still has the guard's address: %s", str(error) or "no answer in time")

    async def _keep(self) -> None:
        reported = None
        while True:
            try:
                self._bypass = self._bypass or await own_bindings(self._uncounted, self._server.epoch)
                await self._webhook.publish(self._fenced, self._server.door, self._bypass)
                problem = "" if await self._is_called() else self._unreachable()
            except RequestError as error:
                problem = str(error)
            except NotLeaderError:
                return  # Renewing the lease fails too, and ends the process.
            self._metrics.guard_reachable.set(not problem)
            self._checked.set()
            if problem != reported and problem:
                log.warning("The binding guard is off, so other schedulers can race with Ballast: %s", problem)
            elif problem != reported:
                log.info("The API server asks the binding guard about other schedulers' Bindings")
            reported = problem
            # Helm creates the configuration after the pod, so a problem may pass soon.
            await asyncio.sleep(CHECK_SECONDS / 5 if problem else CHECK_SECONDS)

    async def _is_called(self) -> bool:
        """The webhook fails open, in silence. So send it a dry run, for a pod that does not exist."""
        name, probed = self._server.probe_name, self._server.probed
        binding = {"metadata": {"name": name}, "target": {"name": "none"}}
        probed.clear()
        # A new configuration takes a moment to be in force.
        for pause in (0, 0.02, 0.05, 0.2, 1):
            await asyncio.sleep(pause)
            with contextlib.suppress(RequestError):
                path = f"{POD.path(PROBE_NAMESPACE, name)}/binding"
                await self._uncounted.request("POST", path, binding, query={"dryRun": "All"}, deadline=5, tries=1)
            if probed.is_set():
                return True
        return False

    def _unreachable(self) -> str:
        door = self._server.door
        return f"the API server does not reach port {door.port} of {door.host}; its log says why"
