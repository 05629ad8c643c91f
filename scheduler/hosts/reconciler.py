"""Keeps each Node's label equal to what the inventory says, in rounds."""

import asyncio
import contextlib
import dataclasses
import logging
import time
from functools import partial
from http import HTTPStatus

from scheduler.hosts.inventory import NOT_LISTED, Inventory, Match, Node
from scheduler.hosts.labels import label_value
from scheduler.hosts.lists import NODES, list_all
from scheduler.hosts.metrics import NODE_STATES, Metrics
from scheduler.hosts.provider import Provider
from scheduler.hosts.redaction import describe
from scheduler.hosts.threads import in_background
from scheduler.kube.client import MERGE_PATCH, ApiClient
from scheduler.kube.errors import RequestError

PATCHES_IN_FLIGHT = 16
LEAST_SECONDS_BETWEEN_ROUNDS = 2.0
ROUNDS_AN_INVENTORY_IS_TRUSTED = 10
SECONDS_BETWEEN_ROLL_CALLS = 600

log = logging.getLogger(__name__)


class Reconciler:
    """It only ever sets the label. Not finding a node is no evidence that its label is wrong."""

    def __init__(self, client: ApiClient, provider: Provider, label: str, interval: float, metrics: Metrics) -> None:
        self.label = label
        self._client = client
        self._provider = provider
        self._interval = interval
        self._metrics = metrics
        self._nodes: dict[str, Node] = {}  # By UID: kopf keeps no order between two Nodes of one name.
        self._inventory: Inventory | None = None
        self._last_complete: Inventory | None = None
        self._read_at = self._complete_at = time.monotonic()
        self._trouble = ""
        self._round_wanted = asyncio.Event()
        self._queue: asyncio.Queue[str] = asyncio.Queue()
        self._queued: set[str] = set()
        self._patch_failure_logged = False
        metrics.inventory_age.set_function(lambda: time.monotonic() - self._complete_at)
        for state in NODE_STATES:
            metrics.nodes.labels(state).set_function(partial(self._count, state))

    def locate(self, node: Node) -> Match:
        """From memory. The match's host is a label value."""
        match = self._inventory.locate(node) if self._inventory else NOT_LISTED
        if not match.host:
            return match
        # Of a machine and its clone, a partial inventory may show only the wrong one.
        complete = self._last_complete
        if complete and complete is not self._inventory and (earlier := complete.locate(node)).ambiguous:
            return earlier
        return Match(label_value(match.host), match.how)

    def _state(self, node: Node) -> str:
        if not (current := node.labels.get(self.label)):
            return "unlabelled"
        return "labelled" if self.locate(node).host == current else "stale"

    def _count(self, state: str) -> int:
        return sum(self._state(node) == state for node in self._nodes.values())

    def node_seen(self, node: Node) -> None:
        before = self._nodes.get(node.uid)
        if node == before:
            return
        self._nodes[node.uid] = node
        match, current = self.locate(node), node.labels.get(self.label)
        if match.host and not current:
            self._enqueue(node.uid)
        elif match.host and match.host != current:
            # Whoever wrote the label may know better, such as the other replica in a rolling update: ask first.
            self._round_wanted.set()
        elif match == NOT_LISTED and (before is None or _identity(before) != _identity(node)):
            self._round_wanted.set()

    def node_deleted(self, node: Node) -> None:
        self._nodes.pop(node.uid, None)

    async def run(self) -> None:
        await asyncio.gather(
            self._run_rounds(), self._call_the_roll(), *(self._patch_queued() for _ in range(PATCHES_IN_FLIGHT))
        )

    async def _run_rounds(self) -> None:
        while True:
            self._round_wanted.clear()
            started = time.monotonic()
            answered = await self._read_inventory()
            took = time.monotonic() - started
            self._metrics.inventory_duration.observe(took)
            if answered:
                self._patch_failure_logged = False
                for node in self._nodes.values():
                    if self.locate(node).host not in (None, node.labels.get(self.label)):
                        self._enqueue(node.uid)
            await asyncio.sleep(least_rest(self._interval, took, answered=answered))
            with contextlib.suppress(TimeoutError):
                await asyncio.wait_for(self._round_wanted.wait(), started + self._interval - time.monotonic())

    async def _read_inventory(self) -> bool:
        try:
            self._inventory = await asyncio.wrap_future(in_background(self._provider.inventory))
        except Exception as error:
            self._report(f"cannot read the inventory: {describe(error)}")
            if time.monotonic() - self._read_at > ROUNDS_AN_INVENTORY_IS_TRUSTED * self._interval:
                self._inventory = None
            return False
        self._read_at = time.monotonic()
        if problems := self._inventory.problems:
            self._report("; ".join(problems[:5]) + (f"; and {len(problems) - 5} more" if problems[5:] else ""))
        else:
            self._last_complete, self._complete_at = self._inventory, self._read_at
            if self._trouble:
                log.info("The inventory is complete again.")
            self._trouble = ""
        return True

    def _report(self, trouble: str) -> None:
        self._metrics.errors.labels("inventory").inc()
        if trouble != self._trouble:
            log.warning("Keeping the labels that cannot be checked: %s", trouble)
        self._trouble = trouble

    def _enqueue(self, uid: str) -> None:
        if uid not in self._queued:
            self._queued.add(uid)
            self._queue.put_nowait(uid)

    async def _patch_queued(self) -> None:
        while True:
            uid = await self._queue.get()
            if node := self._nodes.get(uid):
                await self._patch(node)
            self._queued.remove(uid)

    async def _patch(self, node: Node) -> None:
        match, current = self.locate(node), node.labels.get(self.label)
        if match.host is None or match.host == current:
            return
        # The UID keeps the label off a new Node that has taken this one's name.
        patch = {"metadata": {"uid": node.uid, "labels": {self.label: match.host}}}
        try:
            await self._client.request("PATCH", f"{NODES}/{node.name}", patch, content_type=MERGE_PATCH)
        except RequestError as error:
            self._patch_failed(node.name, error)
            return
        self._metrics.patches.inc()
        log.info(
            "%s is on %s (%smatched by %s)", node.name, match.host, f"was {current}; " if current else "", match.how
        )
        if self._nodes.get(node.uid) is node:
            # Or a round that ran before the watch caught up would write it again.
            self._nodes[node.uid] = dataclasses.replace(node, labels={**node.labels, self.label: match.host})

    def _patch_failed(self, name: str, error: RequestError) -> None:
        """The next round tries again."""
        if error.status == HTTPStatus.NOT_FOUND:
            return
        self._metrics.errors.labels("patch").inc()
        if not self._patch_failure_logged:
            log.warning("Cannot label %s: %s", name, error)
        self._patch_failure_logged = True

    async def _call_the_roll(self) -> None:
        """kopf does not report a node that was deleted while its watch was broken."""
        while True:
            await asyncio.sleep(SECONDS_BETWEEN_ROLL_CALLS)
            known = list(self._nodes.values())
            with contextlib.suppress(RequestError):
                present = {body["metadata"]["uid"] async for body in list_all(self._client, NODES)}
                for node in known:
                    if node.uid not in present:
                        self.node_deleted(node)


def least_rest(interval: float, took: float, *, answered: bool) -> float:
    """New nodes bring the next round forward, but never so far as to crowd a slow or failing provider."""
    until_due = interval - took
    return max(min(took, until_due) if answered else until_due, min(LEAST_SECONDS_BETWEEN_ROUNDS, interval))


def _identity(node: Node) -> tuple[str, str]:
    return node.provider_id, node.system_uuid
