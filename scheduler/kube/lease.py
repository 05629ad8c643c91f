"""Leader election on a Lease. Each process trusts only its own clock, and only to measure time that has passed."""

import asyncio
import functools
import logging
import math
import secrets
import socket
import time
from dataclasses import dataclass
from http import HTTPStatus
from typing import Any
from urllib.parse import quote

import msgspec

from scheduler.kube.client import DEADLINE_SECONDS, ApiClient
from scheduler.kube.errors import NotLeaderError, RequestError
from scheduler.kube.times import micro_time

POD_VERSION = "ballast/pod-version"
"""An annotation left by a leader that stopped cleanly: a pod watch at this version has seen all that it bound."""

LOOKS_PER_RETRY_PERIOD = 4

log = logging.getLogger(__name__)

# Where there is one, the clock that also counts time for which the machine was suspended.
_now = functools.partial(time.clock_gettime, getattr(time, "CLOCK_BOOTTIME", time.CLOCK_MONOTONIC))


@dataclass(frozen=True)
class LeaseSettings:
    name: str
    namespace: str
    duration: float = 15.0
    """Others wait this long, from the last renewal that they saw."""
    renew_deadline: float = 10.0
    """The leader stops this long after it sent its last renewal that succeeded."""
    retry_period: float = 2.0


class _Spec(msgspec.Struct, rename="camel", omit_defaults=True):
    holder_identity: str = ""
    lease_duration_seconds: int = 0
    acquire_time: str | None = None
    renew_time: str | None = None
    lease_transitions: int = 0


class _Record(msgspec.Struct):
    metadata: dict[str, Any]
    spec: _Spec = msgspec.field(default_factory=_Spec)


class Lease:
    """Give it a client of its own, so that renewals never wait for a connection."""

    def __init__(self, client: ApiClient, settings: LeaseSettings) -> None:
        self.identity = f"{socket.gethostname()}_{secrets.token_hex(8)}"
        self.claimed = False
        """Whether the Lease may be ours. A write can take it although its reply never comes."""
        self._client = client
        self._settings = settings
        self._collection = f"/apis/coordination.k8s.io/v1/namespaces/{quote(settings.namespace, safe='')}/leases"
        self._path = f"{self._collection}/{quote(settings.name, safe='')}"
        self._record = _Record({"name": settings.name})
        self._free_at = 0.0
        self._renewed_at = -math.inf

    @property
    def epoch(self) -> int:
        """Rises with each change of leader."""
        return self._record.spec.lease_transitions

    def seconds_left(self) -> float:
        """The fence for writes: how long it is at least until another may lead."""
        age = _now() - self._renewed_at
        if age >= self._settings.renew_deadline:
            raise NotLeaderError(f"lost the lease {self._settings.namespace}/{self._settings.name}")
        return self._settings.duration - age

    async def acquire(self) -> str:
        """Wait to become the leader. Returns the pod version that the last one left, if it left one."""
        pause = self._settings.retry_period / LOOKS_PER_RETRY_PERIOD
        while True:
            try:
                await self._read()
                if _now() >= self._free_at:
                    return await self._take()
            except RequestError as error:
                if error.status != HTTPStatus.CONFLICT:
                    if not error.transient:
                        raise
                    log.warning("Will try again: %s", error)
                    await asyncio.sleep(max(self._settings.retry_period, error.retry_after))
            await asyncio.sleep(pause)

    async def keep(self) -> None:
        """Renew until cancelled, or raise NotLeaderError."""
        pause = self._settings.retry_period
        while True:
            await asyncio.sleep(min(pause, self._until_fenced()))
            self.seconds_left()
            try:
                async with asyncio.timeout(self._until_fenced()):
                    await self._update(self._record.metadata.get("annotations"), renew_time=micro_time())
                pause = self._settings.retry_period
            except TimeoutError:
                pause = 0
            except RequestError as error:
                log.warning("The lease was not renewed: %s", error)
                pause = max(self._settings.retry_period / LOOKS_PER_RETRY_PERIOD, error.retry_after)

    async def release(self, pod_version: str) -> None:
        """Let another lead at once. Only if `claimed`, no write of ours can still land, and `keep` has stopped."""
        annotations = self._record.metadata.get("annotations", {}) | ({POD_VERSION: pod_version} if pod_version else {})
        self._renewed_at = -math.inf
        try:
            await self._update(annotations, holder_identity="")
        finally:
            self._renewed_at = -math.inf  # the write counted as a renewal

    def _until_fenced(self) -> float:
        return self._renewed_at + self._settings.renew_deadline - _now()

    async def _take(self) -> str:
        spec = self._record.spec
        annotations = dict(self._record.metadata.get("annotations", {}))
        pod_version = str(annotations.pop(POD_VERSION, ""))
        now, seconds = micro_time(), math.ceil(self._settings.duration)
        self.claimed = True
        await self._write(annotations, _Spec(self.identity, seconds, now, now, spec.lease_transitions + 1))
        return "" if spec.holder_identity else pod_version

    async def _update(self, annotations: dict[str, str] | None, **changes: str) -> None:
        try:
            await self._write(annotations, msgspec.structs.replace(self._record.spec, **changes))
        except RequestError as error:
            if error.status not in (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND):
                raise
            # It may only be our own last write, whose reply was lost.
            await self._read()
            if self._record.spec.holder_identity != self.identity:
                self._renewed_at = -math.inf
                self.seconds_left()
            await self._write(annotations, msgspec.structs.replace(self._record.spec, **changes))

    async def _read(self) -> None:
        try:
            record = await self._request("GET", self._path)
        except RequestError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
            # Deleting the Lease frees nothing: its holder may still be at work, and will make it again.
            self._record = _Record({"name": self._settings.name}, self._record.spec)
            return
        if record.spec != self._record.spec:
            taken = record.spec.holder_identity not in ("", self.identity)
            self._free_at = _now() + record.spec.lease_duration_seconds if taken else 0.0
        self._record = record
        self.claimed = record.spec.holder_identity == self.identity

    async def _write(self, annotations: dict[str, str] | None, spec: _Spec) -> None:
        record = _Record(self._record.metadata | {"annotations": annotations}, spec)
        method, path = ("PUT", self._path) if "resourceVersion" in record.metadata else ("POST", self._collection)
        sent_at = _now()
        self._record = await self._request(method, path, record)
        self._renewed_at = sent_at

    async def _request(self, method: str, path: str, record: _Record | None = None) -> _Record:
        # Short enough that a dead connection leaves time for another try.
        deadline = min(self._settings.renew_deadline / 3, DEADLINE_SECONDS)
        body = await self._client.request(method, path, record, deadline=deadline, tries=1)
        return msgspec.json.decode(body, type=_Record)
