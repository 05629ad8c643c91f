"""Sends one Binding, and stays with it until its outcome is beyond doubt."""

import asyncio
import logging
import time
from collections.abc import Callable
from http import HTTPStatus

from scheduler.kube.backoff import Backoff
from scheduler.kube.client import DEADLINE_SECONDS, TRUSTED_BODY, ApiClient
from scheduler.kube.errors import RequestError
from scheduler.kube.reading import read_object
from scheduler.objects.kinds import POD
from scheduler.objects.pod import Pod

EPOCH = "ballast/leader-epoch"
"""An annotation on each Binding: the lease's epoch, by which a late one from an old leader can be told."""

IN_FLIGHT = 64
# The server is told to give up on a request after our own deadline, and may have received it just as we gave up.
SETTLE_SECONDS = DEADLINE_SECONDS + 1
SERVERS_DEFAULT_TIMEOUT_SECONDS = 60

log = logging.getLogger(__name__)


class Binder:
    def __init__(self, client: ApiClient, on_unclear: Callable[[], None]) -> None:
        self.epoch: int | None = None
        self.in_line = 0
        """The Bindings that are being sent or wait for their turn. One that waits to try again is not among them."""
        self._client = client
        self._on_unclear = on_unclear
        self._turns = asyncio.Semaphore(IN_FLIGHT)
        self._half_empty = asyncio.Event()

    async def half_empty(self) -> None:
        while self.in_line > IN_FLIGHT // 2:
            self._half_empty.clear()
            await self._half_empty.wait()

    async def bind(self, pod: Pod, node: str) -> str:
        """Returns "" once the pod is on that node, or else why it is not and now never will be by this Binding."""
        backoff = Backoff(longest=10)
        settled_at = 0.0
        while True:
            try:
                await self._send(pod, node)
                return ""
            except RequestError as error:
                if error.unclear:
                    settled_at = time.monotonic() + SETTLE_SECONDS
                    self._on_unclear()
                if not error.transient:
                    # A conflict is also the answer to a pod that is already where we want it.
                    in_doubt = settled_at or error.status == HTTPStatus.CONFLICT
                    return "" if in_doubt and await self._final_node(pod, settled_at) == node else str(error)
                log.warning("Will send the Binding of %s again: %s", pod.full_name, error)
                await backoff.wait(error)

    async def confirm(self, pod: Pod) -> str:
        """After somebody else's unclear try: the pod's node, or "" once that try can no longer land."""
        return await self._final_node(pod, time.monotonic() + SERVERS_DEFAULT_TIMEOUT_SECONDS)

    async def _send(self, pod: Pod, node: str) -> None:
        metadata: dict[str, object] = {"name": pod.name, "uid": pod.uid}
        if self.epoch is not None:
            metadata["annotations"] = {EPOCH: str(self.epoch)}
        body = {"apiVersion": "v1", "kind": "Binding", "metadata": metadata, "target": {"kind": "Node", "name": node}}
        self.in_line += 1
        try:
            # A throttled Binding keeps its turn while it waits, so that a 429 slows all of them.
            async with self._turns:
                await self._client.request(
                    "POST", f"{POD.path(pod.namespace, pod.name)}/binding", body, query=TRUSTED_BODY
                )
        finally:
            self.in_line -= 1
            if self.in_line == IN_FLIGHT // 2:
                self._half_empty.set()

    async def _final_node(self, pod: Pod, settled_at: float) -> str:
        """An earlier try may still be on its way, so only a read begun after `settled_at` proves the pod unbound."""
        backoff = Backoff(first=1)
        while True:
            asked_at = time.monotonic()
            try:
                async with self._turns:
                    found = await read_object(self._client, POD, pod.namespace, pod.name)
            except RequestError as error:
                log.warning("Cannot yet tell whether %s is bound: %s", pod.full_name, error)
                await backoff.wait(error)
                continue
            if found is None or found.uid != pod.uid:
                return ""
            if found.node_name or asked_at >= settled_at:
                return found.node_name
            await backoff.wait()
