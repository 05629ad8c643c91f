"""The informers of several kinds, started so that together they give a view that is safe to decide on."""

import asyncio
from collections.abc import Iterable
from typing import Any

from scheduler.kube.client import ApiClient
from scheduler.kube.informer import Informer, Sink
from scheduler.objects.kinds import NODE, POD, Kind


class View:
    """The watches run in `tasks`, so that one that crashes takes its owner down rather than leave it blind."""

    def __init__(self, client: ApiClient, kinds: Iterable[Kind[Any]], sink: Sink, tasks: asyncio.TaskGroup) -> None:
        wanted: list[Kind[Any]] = [POD, NODE, *kinds]
        self.informers = {kind: Informer(client, kind, sink) for kind in wanted}
        self._tasks = tasks
        self._watches: list[asyncio.Task[None]] = []

    @property
    def current(self) -> bool:
        """False while pods or nodes are known to be changing unseen."""
        return self.informers[POD].current and self.informers[NODE].current

    @property
    def lag(self) -> float:
        """For how many seconds pods or nodes may have been changing unseen."""
        return max(self.informers[POD].lag, self.informers[NODE].lag)

    async def list_afresh(self) -> None:
        """Returns once a new list of every kind has been applied, with the watches running."""
        await self.stop()
        async with asyncio.TaskGroup() as lists:
            # Nodes are read after pods, so a listed pod's node is never unknown merely because it is new.
            lists.create_task(self._start(POD, NODE))
            for kind in self.informers.keys() - {POD, NODE}:
                lists.create_task(self._start(kind))

    async def stop(self) -> None:
        for watch in self._watches:
            watch.cancel()
        await asyncio.gather(*self._watches, return_exceptions=True)
        self._watches.clear()

    def has_reached(self, pod_version: str) -> bool:
        ours = self.informers[POD].version
        return ours.isdecimal() and pod_version.isdecimal() and int(ours) >= int(pod_version)

    async def _start(self, *kinds: Kind[Any]) -> None:
        for kind in kinds:
            await self.informers[kind].list()
            self._watches.append(self._tasks.create_task(self.informers[kind].follow()))
