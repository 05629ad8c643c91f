"""Notes when objects appear. It asks for metadata only, to take little of the CPU that it shares."""

import contextlib
import threading
import time
from collections.abc import Collection
from typing import Self

import msgspec
import urllib3

from scheduler.objects.errors import UserError
from scheduler.sandbox.client import Client
from scheduler.sandbox.processes import Process

_METADATA_ONLY = {"Accept": "application/json;as=PartialObjectMetadata;g=meta.k8s.io;v=v1"}
# kube-scheduler may preempt for a whole backlog before it binds any of it.
PATIENCE_SECONDS = 300


class _Metadata(msgspec.Struct):
    name: str = ""


class _Object(msgspec.Struct):
    metadata: _Metadata


class _Change(msgspec.Struct):
    object: _Object


class Observer:
    """Watches from now on. `seen` is when each name first came up, by `time.monotonic()`."""

    def __init__(
        self, cluster: Client, kind: str, fields: str | None = None, names: Collection[str] | None = None
    ) -> None:
        self.seen: dict[str, float] = {}
        self._names = names
        self._wanted = 0
        self._changed = threading.Condition()
        path = cluster.resource(kind).path()
        now = cluster.request("GET", path, limit=1)["metadata"]["resourceVersion"]
        self._response = cluster.send(
            "GET",
            path,
            headers=_METADATA_ONLY,
            watch=1,
            fieldSelector=fields,
            resourceVersion=now,
            timeoutSeconds=86400,
        )
        self._thread = threading.Thread(target=self._read, daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        with contextlib.suppress(ValueError, RuntimeError, OSError):  # The server may have closed it first.
            self._response.shutdown()
        self._thread.join()
        self._response.close()

    def wait_for(self, count: int, scheduler: Process) -> bool:
        """Wait until `count` names are seen. False means that nothing has happened for too long."""
        began = time.monotonic()
        with self._changed:
            self._wanted = count
            while not self._changed.wait_for(lambda: len(self.seen) >= count, timeout=1):
                if not scheduler.running:
                    raise UserError(f"{scheduler.name} has ended; its log ends: {scheduler.last_words()}")
                if not self._thread.is_alive():
                    raise UserError("the API server ended the benchmark's watch")
                if time.monotonic() - max([began, *self.seen.values()]) > PATIENCE_SECONDS:
                    return False
        return True

    def _read(self) -> None:
        decoder = msgspec.json.Decoder(_Change)
        with contextlib.suppress(urllib3.exceptions.HTTPError, msgspec.DecodeError):  # Either is the stream's end.
            for line in self._response:
                name = decoder.decode(line).object.metadata.name
                if name and (self._names is None or name in self._names):
                    with self._changed:
                        self.seen.setdefault(name, time.monotonic())
                        if len(self.seen) >= self._wanted:
                            self._changed.notify()
