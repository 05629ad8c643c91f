"""Notes when objects appear. It asks for metadata only, to take little of the CPU that it shares."""

import contextlib
import threading
import time
from collections.abc import Collection
from concurrent.futures import ThreadPoolExecutor
from typing import Self

import msgspec
import urllib3

from benchmarks.contestants import cpu_seconds
from scheduler.objects.errors import UserError
from scheduler.sandbox.client import Client
from scheduler.sandbox.processes import Process

_METADATA_ONLY = {"Accept": "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"}
# kube-scheduler may preempt for a whole backlog before it binds any of it.
PATIENCE_SECONDS = 300
# Longer than any backoff. A scheduler that uses under a second of CPU in this time, and binds nothing, has given up.
IDLE_SECONDS = 30


class _Metadata(msgspec.Struct, rename="camel"):
    name: str = ""
    resource_version: str = ""


class _Object(msgspec.Struct):
    metadata: _Metadata
    message: str = ""


class _Change(msgspec.Struct):
    type: str
    object: _Object


class Observer:
    """Watches from now on. `seen` is when each name first came up, by `time.monotonic()`."""

    def __init__(
        self, cluster: Client, kind: str, fields: str | None = None, names: Collection[str] | None = None
    ) -> None:
        self.seen: dict[str, float] = {}
        self._cluster, self._path = cluster, cluster.resource(kind).path()
        self._fields, self._names = fields, names
        self._wanted = 0
        self._closed = False
        self._changed = threading.Condition()

    def __enter__(self) -> Self:
        self._version = self._cluster.request("GET", self._path, limit=1)["metadata"]["resourceVersion"]
        self._response = self._watch()
        self._thread = ThreadPoolExecutor(1)
        self._following = self._thread.submit(self._follow)
        return self

    def __exit__(self, *_: object) -> None:
        with self._changed, contextlib.suppress(ValueError, RuntimeError, OSError):  # The server may have closed it.
            self._closed = True
            self._response.shutdown()
        self._thread.shutdown()
        self._response.close()

    def wait_for(self, count: int, scheduler: Process) -> bool:
        """Wait until `count` names are seen. False means that nothing has happened for too long."""
        began = busy_at = time.monotonic()
        cpu = 0.0
        with self._changed:
            self._wanted = count
            while not self._changed.wait_for(lambda: len(self.seen) >= count, timeout=1):
                if not scheduler.running:
                    raise UserError(f"{scheduler.name} has ended; its log ends: {scheduler.last_words()}")
                if self._following.done():
                    raise UserError(f"the benchmark's watch failed: {self._following.exception()}")
                now, seen_at = time.monotonic(), max([began, *self.seen.values()])
                if (used := cpu_seconds(scheduler)) > cpu + 1:
                    cpu, busy_at = used, now
                if now - seen_at > PATIENCE_SECONDS or now - max(seen_at, busy_at) > IDLE_SECONDS:
                    return False
        return True

    def _watch(self) -> urllib3.BaseHTTPResponse:
        query = {"watch": 1, "fieldSelector": self._fields, "resourceVersion": self._version}
        return self._cluster.send("GET", self._path, None, _METADATA_ONLY, **query)

    def _follow(self) -> None:
        decoder = msgspec.json.Decoder(_Change)
        while True:
            for line in self._response:
                self._note(decoder.decode(line))
            # In a burst, the API server drops a watch that falls even a little behind.
            with self._changed:
                if self._closed:
                    return
                self._response = self._watch()

    def _note(self, change: _Change) -> None:
        if change.type == "ERROR":
            raise UserError(change.object.message)
        name, self._version = change.object.metadata.name, change.object.metadata.resource_version
        if self._names is None or name in self._names:
            with self._changed:
                self.seen.setdefault(name, time.monotonic())
                if len(self.seen) >= self._wanted:
                    self._changed.notify()
