"""The running labeller: a kopf operator that watches Nodes and serves the webhook, beside the reconciler."""

import asyncio
import contextlib
import itertools
import logging
import tempfile
from pathlib import Path
from typing import Any

import kopf

from scheduler.hosts.ca_bundle import OwnCertificate
from scheduler.hosts.inventory import Node
from scheduler.hosts.kopf_login import register_login
from scheduler.hosts.lists import PAGE_SIZE
from scheduler.hosts.metrics import Metrics
from scheduler.hosts.options import Options
from scheduler.hosts.provider import Provider
from scheduler.hosts.reconciler import Reconciler
from scheduler.hosts.webhook import WebhookServer, register_webhook
from scheduler.kube.client import connect
from scheduler.kube.rights import Right, require
from scheduler.objects.errors import UserError
from scheduler.service.probes import serve_probes

log = logging.getLogger(__name__)


def run_labeller(provider: Provider, options: Options) -> None:
    """Run until SIGINT or SIGTERM."""
    try:
        asyncio.run(_operate(provider, options))
    except OSError as error:  # The webhook's port is taken, or no temporary folder is writable.
        raise UserError(f"the labeller cannot run: {error}") from error
    except UserError:
        raise
    except Exception:
        log.exception("The labeller has failed.")  # Logged, so that the traceback is redacted too.
        raise SystemExit(1) from None


async def _operate(provider: Provider, options: Options) -> None:
    async with connect(options.kubeconfig, options.context) as client, contextlib.AsyncExitStack() as stack:
        # A wrong address or a missing right is said once and plainly, where kopf would retry for ever.
        await require(client, [Right(verb, "nodes") for verb in ("list", "watch", "patch")])
        metrics, registry, settings = Metrics(), kopf.OperatorRegistry(), _kopf_settings()
        reconciler = Reconciler(client, provider, options.label, options.interval, metrics)
        register_login(registry, client.credentials)
        _register_watch(registry, reconciler)
        jobs = [reconciler.run]

        webhook = None
        if options.webhook_port:
            directory, written = options.webhook_cert_dir, None
            if directory is None:
                directory = Path(stack.enter_context(tempfile.TemporaryDirectory()))
                certificate = OwnCertificate(client, options.webhook_configuration or "", directory, metrics)
                written = certificate.written
                jobs.append(certificate.run)
            webhook = WebhookServer(options.listen_address, options.webhook_port, directory, written, metrics)
            settings.admission.server = webhook
            register_webhook(registry, reconciler, metrics)

        started = asyncio.Event()
        if options.metrics_port:

            def is_ready() -> bool:
                """A provider that is down fails no probe: a restart is no cure."""
                return webhook.listening if webhook else started.is_set()

            address = f"{options.listen_address}:{options.metrics_port}"
            await stack.enter_async_context(serve_probes(address, metrics.registry, is_ready))

        log.info("Keeping %s on every Node, with a round every %g s.", options.label, options.interval)
        operator = kopf.operator(
            registry=registry, settings=settings, clusterwide=True, standalone=True, ready_flag=started
        )
        tasks = [*(asyncio.create_task(job()) for job in jobs), asyncio.create_task(operator)]
        ended, running = await asyncio.wait(tasks, return_when=asyncio.FIRST_COMPLETED)
        for task in running:
            task.cancel()
        await asyncio.gather(*running, return_exceptions=True)
        ended.pop().result()


def _register_watch(registry: kopf.OperatorRegistry, reconciler: Reconciler) -> None:
    # Of kopf's handlers, only `event` and `mutate` leave no finalizer or annotation on the object.
    @kopf.on.event("v1", "nodes", registry=registry)
    async def node_changed(*, event: kopf.RawEvent, **_: Any) -> None:
        node = Node.from_body(event["object"])
        if event["type"] == "DELETED":
            reconciler.node_deleted(node)
        else:
            reconciler.node_seen(node)


def _kopf_settings() -> kopf.OperatorSettings:
    settings = kopf.OperatorSettings()
    settings.scanning.disabled = True
    settings.posting.enabled = False
    # Never written. Under the default name, kopf would take another kopf operator's finalizer off Nodes.
    settings.persistence.finalizer = "ballast/unused"
    settings.watching.chunk_size = PAGE_SIZE
    settings.networking.connect_timeout = 10
    # An API server that is away is waited for, however long.
    settings.networking.error_backoffs = itertools.repeat(2)
    return settings
