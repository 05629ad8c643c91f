"""Serves the binding guard: a validating webhook that puts other schedulers' Bindings to the engine."""

import asyncio
import contextlib
import ipaddress
import itertools
import logging
import secrets
import time
from collections.abc import AsyncIterator
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any

import msgspec
from aiohttp import web

from scheduler.engine.messages import Proposed, Refusal
from scheduler.kube.binding import EPOCH
from scheduler.kube.certificate import self_signed
from scheduler.kube.client import JSON
from scheduler.kube.guard_webhook import Door, Webhook
from scheduler.kube.view import View
from scheduler.objects.errors import UserError
from scheduler.service.driver import Driver
from scheduler.service.listening import listening, parse_address
from scheduler.service.metrics import Metrics

# The API server takes no larger body than 3 MB, and wraps it.
MAX_REVIEW_BYTES = 4 * 2**20
BLIND_AFTER_SECONDS = 30.0
"""With a view this old, the guard could refuse room that has long been free, and go on doing so."""

log = logging.getLogger(__name__)


@dataclass(frozen=True)
class GuardSettings:
    listen: str
    service: str | None = None
    observe_only: bool = False

    def __post_init__(self) -> None:
        host, _ = parse_address(self.listen)
        try:
            usable = not ipaddress.ip_address(host).is_unspecified
        except ValueError:
            usable = bool(host) and host.isascii() and not self.service
        if not usable:
            wanted = "this pod's IP address" if self.service else "a name or address of this machine"
            raise UserError(f"the API server cannot call the guard at {self.listen!r}: give {wanted} as the host")


class _Metadata(msgspec.Struct):
    name: str = ""
    uid: str = ""
    annotations: dict[str, str] = {}


class _Target(msgspec.Struct):
    name: str = ""


class _Binding(msgspec.Struct):
    metadata: _Metadata
    target: _Target


class _Request(msgspec.Struct, rename="camel"):
    uid: str
    namespace: str
    object: _Binding
    dry_run: bool = False


class _Review(msgspec.Struct):
    request: _Request


_decode_review = msgspec.json.Decoder(_Review).decode


class GuardServer:
    """A standby listens too, but nobody knows its path."""

    def __init__(self, settings: GuardSettings, webhook: Webhook, driver: Driver, view: View, metrics: Metrics) -> None:
        self.epoch = 0
        self.probe_name = f"ballast-guard-probe-{secrets.token_hex(8)}"
        self.probed = asyncio.Event()
        """Set by a dry run for a pod of that name."""
        host, port = parse_address(settings.listen)
        self._certificate = self_signed([webhook.server_name(host)])
        # Only those who may read webhook configurations learn the path, so others cannot make the guard hold room.
        self.door = Door(host, port, f"/{secrets.token_hex(16)}", self._certificate.certificate)
        self._settings = settings
        self._driver = driver
        self._view = view
        self._metrics = metrics
        self._ids = itertools.count()
        metrics.guard_enabled.set(1)

    @contextlib.asynccontextmanager
    async def serving(self) -> AsyncIterator[None]:
        application = web.Application(client_max_size=MAX_REVIEW_BYTES)
        application.add_routes([web.post(self.door.path, self._review)])
        async with listening(self._settings.listen, application, self._certificate.server_context()):
            yield

    async def _review(self, http_request: web.Request) -> web.Response:
        started = time.monotonic()
        try:
            request = _decode_review(await http_request.read()).request
        except (ValueError, RecursionError, ConnectionError):
            return web.Response(status=HTTPStatus.BAD_REQUEST, text="not an AdmissionReview of a Binding\n")
        response: dict[str, Any] = {"uid": request.uid, "allowed": True}
        if request.dry_run:
            if request.object.metadata.name == self.probe_name:
                self.probed.set()
        elif request.object.target.name:
            if (refusal := await self._judge(request)) is not None:
                response |= {"allowed": False, "status": {"code": HTTPStatus.CONFLICT, "message": refusal.message}}
            self._metrics.guard_seconds.observe(time.monotonic() - started)
        review = {"apiVersion": "admission.k8s.io/v1", "kind": "AdmissionReview", "response": response}
        return web.Response(body=msgspec.json.encode(review), content_type=JSON)

    async def _judge(self, request: _Request) -> Refusal | None:
        pod, node = request.object.metadata, request.object.target.name
        epoch = pod.annotations.get(EPOCH, "")
        outdated = epoch.isdecimal() and len(epoch) < 20 and int(epoch) < self.epoch
        enforced = not self._settings.observe_only and (outdated or self._view.lag < BLIND_AFTER_SECONDS)
        binding = Proposed(next(self._ids), request.namespace, pod.name, pod.uid, node, outdated, enforced)
        refusal = await self._driver.verdict_on(binding)
        self._metrics.count_review(refusal, enforced)
        if refusal is not None:
            action = "Refused" if enforced else "Would have refused"
            log.info("%s the Binding of %s/%s: %s", action, request.namespace, pod.name, refusal.message)
        return refusal if enforced else None
