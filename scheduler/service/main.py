"""Puts the running scheduler together."""

import asyncio
import contextlib
import logging
import signal
import time
from pathlib import Path
from random import Random

import uvloop

from scheduler.engine.config import Configuration
from scheduler.engine.engine import Engine
from scheduler.kube.binding import Binder
from scheduler.kube.client import ApiClient
from scheduler.kube.credentials import Credentials
from scheduler.kube.errors import NotLeaderError
from scheduler.kube.guard_webhook import InstalledWebhook, StandaloneWebhook, Webhook
from scheduler.kube.lease import Lease, LeaseSettings
from scheduler.kube.rights import require
from scheduler.kube.view import View
from scheduler.objects.errors import UserError
from scheduler.service.driver import Driver
from scheduler.service.gauges import Gauges
from scheduler.service.guard import GuardServer, GuardSettings
from scheduler.service.guard_duty import GuardDuty
from scheduler.service.handlers import Outside, load_handlers
from scheduler.service.host_risk import HostRisk
from scheduler.service.http_calls import HttpCalls
from scheduler.service.memory import collect_less_often, keep_returning_free_memory
from scheduler.service.metrics import Metrics
from scheduler.service.plugin_metrics import PluginMetrics
from scheduler.service.probes import serve_probes
from scheduler.service.replica import Replica
from scheduler.service.reports import Reports
from scheduler.service.rights import needed_rights

DEFAULT_LEASE_NAME = "ballast"

log = logging.getLogger(__name__)


class _StoppedError(Exception):
    """Ends the task group, and with it whatever still runs."""


def run(
    configuration: Configuration,
    kubeconfig: Path | None,
    context: str | None,
    listen: str,
    guard: GuardSettings | None = None,
) -> None:
    """Returns after SIGTERM or SIGINT. Raises UserError if it cannot start, or NotLeaderError."""
    collect_less_often()
    try:
        uvloop.run(_serve(configuration, kubeconfig, context, listen, guard))
    except ExceptionGroup as group:
        _, unknown = group.split((_StoppedError, UserError, NotLeaderError))
        if unknown and isinstance(group.exceptions[0], NotLeaderError):
            # Work that is cut off by the loss of the lease can fail in its turn, and must not hide the cause.
            log.warning("While stopping: %r", unknown.exceptions[0])
        elif unknown:
            raise
        first: Exception = group
        while isinstance(first, ExceptionGroup):
            first = first.exceptions[0]
        if not isinstance(first, _StoppedError):
            raise first from None


async def _serve(
    configuration: Configuration, kubeconfig: Path | None, context: str | None, listen: str, guard: GuardSettings | None
) -> None:
    engine = Engine(configuration.profiles, time.monotonic, Random(), configuration.backoff)
    handlers = load_handlers()
    metrics = Metrics(list(engine.profiles))
    credentials = await Credentials.find(kubeconfig, context)
    settings = _lease_settings(configuration, credentials.access.namespace)

    async with contextlib.AsyncExitStack() as stack:
        # Only `fenced` needs the lease. Events do no harm from an old leader, and may be finished after a handover.
        fenced, unfenced, for_lease = [
            await stack.enter_async_context(ApiClient(credentials, metrics.count_request)) for _ in range(3)
        ]
        http = await stack.enter_async_context(HttpCalls())
        webhook = _webhook(guard, credentials.access.namespace)
        await require(unfenced, [*needed_rights(engine, settings), *(webhook.rights() if guard else ())])
        lease = Lease(for_lease, settings) if settings else None
        fenced.fence = lease.seconds_left if lease else None

        tasks = asyncio.TaskGroup()
        binder = Binder(fenced, metrics.unclear.inc)
        reports = Reports(fenced, unfenced, tasks, lambda: driver.in_a_burst, metrics.events_dropped.inc)
        outside = Outside(fenced, binder, http, lambda kind: kind in view.informers and view.informers[kind].current)
        driver: Driver = Driver(engine, handlers, outside, reports, metrics, tasks)
        view: View = View(unfenced, engine.kinds, driver, tasks)
        duty = None
        if guard:
            server = GuardServer(guard, webhook, driver, view, metrics)
            await stack.enter_async_context(server.serving())
            duty = GuardDuty(server, webhook, fenced, await stack.enter_async_context(ApiClient(credentials)), metrics)
        replica = Replica(engine, driver, view, binder, reports, metrics, lease, duty)
        metrics.registry.register(Gauges(engine, view.informers))
        metrics.registry.register(PluginMetrics(engine))
        metrics.registry.register(host_risk := HostRisk(engine))

        stop = asyncio.Event()
        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stop.set)
        async with serve_probes(listen, metrics.registry, lambda: replica.ready), tasks:
            tasks.create_task(metrics.measure_stalls())
            tasks.create_task(keep_returning_free_memory())
            tasks.create_task(host_risk.keep_auditing())
            await replica.live(tasks, stop)
            raise _StoppedError


def _webhook(guard: GuardSettings | None, own_namespace: str) -> Webhook:
    return InstalledWebhook(guard.service, own_namespace) if guard and guard.service else StandaloneWebhook()


def _lease_settings(configuration: Configuration, own_namespace: str) -> LeaseSettings | None:
    election = configuration.leader_election
    if not election.leader_elect:
        return None
    name, namespace = election.resource_name or DEFAULT_LEASE_NAME, election.resource_namespace or own_namespace
    return LeaseSettings(name, namespace, election.lease_duration, election.renew_deadline, election.retry_period)
