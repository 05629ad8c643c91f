"""Labels a Node as it is created, from the cached inventory."""

import asyncio
import logging
import math
from collections.abc import AsyncIterator
from pathlib import Path
from typing import Any

import kopf

from scheduler.hosts.inventory import Node
from scheduler.hosts.metrics import Metrics
from scheduler.hosts.reconciler import Reconciler
from scheduler.hosts.redaction import describe
from scheduler.hosts.serving_certificate import renewing_context

PATH = "label-node"

log = logging.getLogger(__name__)


def register_webhook(registry: kopf.OperatorRegistry, reconciler: Reconciler, metrics: Metrics) -> None:
    @kopf.on.mutate("v1", "nodes", id=PATH, registry=registry)
    async def label_node(*, body: kopf.Body, patch: kopf.Patch, **request: Any) -> None:
        # kopf turns an exception into a refusal, which no failurePolicy overrides.
        try:
            if request["operation"] == "CREATE" and (host := reconciler.locate(Node.from_body(body)).host):
                patch.metadata.labels[reconciler.label] = host
        except Exception as error:
            metrics.errors.labels("webhook").inc()
            log.warning("Admitting a Node without its label: %s", describe(error))


class WebhookServer:
    """kopf's server, held back until its certificate exists."""

    def __init__(
        self, address: str, port: int, directory: Path, certificate_written: asyncio.Event | None, metrics: Metrics
    ) -> None:
        self.listening = False
        self._address = address
        self._port = port
        self._directory = directory
        self._certificate_written = certificate_written
        self._metrics = metrics

    async def __call__(self, fn: kopf.WebhookFn) -> AsyncIterator[kopf.WebhookClientConfig]:
        if self._certificate_written:
            await self._certificate_written.wait()
        async with kopf.WebhookServer(
            addr=self._address,
            port=self._port,
            certfile=self._directory / "tls.crt",
            pkeyfile=self._directory / "tls.key",
            context=renewing_context(self._directory, self._metrics),
            # kopf's own reload closes the port for a moment, and ends the process if the files do not match.
            file_check_interval=math.inf,
        ) as server:
            async for client_config in server(fn):
                self.listening = True
                yield client_config
