"""A binder that decides nothing: the most that a scheduler could get from this API server.

python -m benchmarks.binder SANDBOX_KUBECONFIG [--events]
"""

import asyncio
import itertools
import sys
from collections.abc import Iterator
from pathlib import Path

import uvloop

from scheduler.kube.binding import IN_FLIGHT, Binder
from scheduler.kube.client import ApiClient, connect
from scheduler.kube.events import PodEvent, write_event
from scheduler.kube.reading import list_objects
from scheduler.objects.kinds import NODE, POD
from scheduler.objects.node import Node
from scheduler.objects.pod import Pod


async def _bind(client: ApiClient, placements: Iterator[tuple[Pod, Node]], events: bool) -> None:
    binder = Binder(client, lambda: None)
    for pod, node in placements:
        await binder.bind(pod, node.name)
        if events:
            note = f"Assigned {pod.full_name} to {node.name}"
            await write_event(client, PodEvent(pod, False, "Scheduled", note, "Binding", "binder"))


async def main(kubeconfig: Path, events: bool) -> None:
    async with connect(kubeconfig) as client:
        nodes, pods = await list_objects(client, NODE), await list_objects(client, POD)
        placements = zip(pods.objects, itertools.cycle(nodes.objects))
        await asyncio.gather(*(_bind(client, placements, events) for _ in range(IN_FLIGHT)))
        await asyncio.Event().wait()  # Like a scheduler, it stays to be measured.


if __name__ == "__main__":
    uvloop.run(main(Path(sys.argv[1]), "--events" in sys.argv))
