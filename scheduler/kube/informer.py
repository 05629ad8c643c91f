"""Follows one kind: a list, then a watch that is resumed for ever. It keeps no objects; its sink does."""

import asyncio
import logging
import random
import time
from contextlib import aclosing
from http import HTTPStatus
from typing import Any, Protocol

import msgspec

from scheduler.kube.backoff import Backoff, persistently
from scheduler.kube.client import ApiClient, Status
from scheduler.kube.errors import NoReplyError, RequestError, StatusError
from scheduler.kube.reading import decode_or_skip, list_objects, read_metadata
from scheduler.objects.kinds import Kind

# A healthy idle watch may send nothing at all. So the server is asked to end each one soon, and a watch that stays
# silent for longer than that is dead. Resuming costs the server next to nothing.
WATCH_SECONDS = (15, 20)
SILENCE_MARGIN_SECONDS = 3.0
LOOK_FOR_ABSENT_KIND_SECONDS = 10.0
SHORTEST_HEALTHY_WATCH_SECONDS = 1.0
# A watch that resumes after a break first replays what was missed, or says that it cannot. Nothing marks the end.
REPLAY_SECONDS = 0.25
# Its history is gone, its kind is gone, or the store was restored to before our version.
CANNOT_RESUME = (HTTPStatus.GONE, HTTPStatus.NOT_FOUND)
VERSION_TOO_LARGE = "Too large resource version"

log = logging.getLogger(__name__)


class Sink(Protocol):
    def listed(self, kind: Kind[Any], objects: list[Any]) -> None:
        """These are all that exist: any other was deleted."""

    def changed(self, kind: Kind[Any], item: Any) -> None: ...

    def deleted(self, kind: Kind[Any], item: Any) -> None: ...

    def following(self, kind: Kind[Any]) -> None:
        """The view of this kind has become current."""


class _Event(msgspec.Struct, gc=False):
    type: str
    object: msgspec.Raw


_decode_event = msgspec.json.Decoder(_Event).decode


class Informer:
    def __init__(self, client: ApiClient, kind: Kind[Any], sink: Sink) -> None:
        self.kind = kind
        self.version = ""
        """Everything up to this version has been given to the sink."""
        self.last_change = ""
        """The version of the last change, if the watch has seen one since the list. Any other watch will reach it."""
        self.current = False
        self._heard_at = time.monotonic()
        self._client = client
        self._sink = sink
        self._absent = False

    @property
    def lag(self) -> float:
        """For how many seconds the view may have been stale."""
        return 0.0 if self.current else time.monotonic() - self._heard_at

    async def list(self) -> None:
        """Give the sink a fresh list, waiting out any trouble that may pass. Not to be called while `follow` runs."""
        self.current = False
        await persistently(self._list)

    async def follow(self) -> None:
        """Runs until it is cancelled."""
        backoff = Backoff()
        while True:
            started = time.monotonic()
            failure = None
            try:
                await self._list_or_watch()
            except RequestError as error:
                failure = error
                self.current = False
                if error.status in CANNOT_RESUME or VERSION_TOO_LARGE in str(error):
                    log.info("Listing %s again: %s", self.kind.plural, error)
                    self.version = ""
                else:
                    log.warning("Will try again: %s", error)
            if self._heard_at - started > SHORTEST_HEALTHY_WATCH_SECONDS:
                backoff.reset()
                if not failure:
                    continue
            await backoff.wait(failure)

    async def _list_or_watch(self) -> None:
        if self._absent:
            await asyncio.sleep(LOOK_FOR_ABSENT_KIND_SECONDS)
        if not self.version:
            await self._list()
        if self.version:
            await self._watch()

    async def _list(self) -> None:
        objects, version = await list_objects(self._client, self.kind)
        if version or not self._absent:
            self._sink.listed(self.kind, objects)
        self.version, self.last_change, self._absent = version, "", not version
        self._become_current()

    async def _watch(self) -> None:
        seconds = random.randint(*WATCH_SECONDS)
        query = {"resourceVersion": self.version, "allowWatchBookmarks": "true", "timeoutSeconds": str(seconds)}
        async with aclosing(self._client.watch(self.kind.path(), query, seconds + SILENCE_MARGIN_SECONDS)) as batches:
            await anext(batches)
            replay = asyncio.get_running_loop().call_later(REPLAY_SECONDS, self._become_current)
            try:
                async for lines in batches:
                    for line in lines:
                        self._apply(line)
                    self._heard()
            finally:
                replay.cancel()
        self._heard()

    def _apply(self, line: bytes) -> None:
        try:
            event = _decode_event(line)
        except ValueError as error:
            raise NoReplyError(f"the watch of {self.kind.plural} is garbled: {error}", sent=True) from None
        if event.type == "ERROR":
            status = msgspec.json.decode(event.object, type=Status)
            raise StatusError(status.code, f"the watch of {self.kind.plural} ended: {status.message}")
        item = None if event.type == "BOOKMARK" else decode_or_skip(self.kind, event.object)
        if item is not None:
            self.version = self.last_change = item.resource_version
            (self._sink.deleted if event.type == "DELETED" else self._sink.changed)(self.kind, item)
        elif event.type == "DELETED":
            raise StatusError(HTTPStatus.GONE, "an object that cannot be read was deleted, and may have been known")
        else:
            self.version = read_metadata(event.object).resource_version

    def _heard(self) -> None:
        if self.current:
            self._heard_at = time.monotonic()

    def _become_current(self) -> None:
        self._heard_at = time.monotonic()
        if not self.current:
            self.current = True
            self._sink.following(self.kind)
