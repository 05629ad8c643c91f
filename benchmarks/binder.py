"""A binder that decides nothing: the most that a scheduler could get from this API server.

python -m benchmarks.binder SANDBOX_KUBECONFIG [--events]
"""

import asyncio
import base64
import datetime
import itertools
import json
import ssl
import sys
from collections.abc import Iterator
from pathlib import Path

import aiohttp
import uvloop

IN_FLIGHT = 64


async def _names(session: aiohttp.ClientSession, path: str) -> list[str]:
    metadata_only = {"Accept": "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"}
    async with session.get(path, headers=metadata_only) as response:
        return [item["metadata"]["name"] for item in (await response.json())["items"]]


async def _post(session: aiohttp.ClientSession, path: str, body: object) -> None:
    async with session.post(path, json=body) as response:
        await response.read()


async def _bind(session: aiohttp.ClientSession, placements: Iterator[tuple[str, str]], events: bool) -> None:
    for pod, node in placements:
        binding = {"metadata": {"name": pod}, "target": {"name": node}}
        await _post(session, f"/api/v1/namespaces/default/pods/{pod}/binding", binding)
        if events:
            event = {
                "metadata": {"name": pod},
                "eventTime": datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
                "regarding": {"kind": "Pod", "namespace": "default", "name": pod},
                "reportingController": "binder",
                "reportingInstance": "binder",
                "type": "Normal",
                "action": "Binding",
                "reason": "Scheduled",
                "note": f"Assigned default/{pod} to {node}",
            }
            await _post(session, "/apis/events.k8s.io/v1/namespaces/default/events", event)


async def main(kubeconfig: str, events: bool) -> None:
    config = json.loads(kubeconfig)
    cluster, user = config["clusters"][0]["cluster"], config["users"][0]["user"]
    tls = ssl.create_default_context(cadata=base64.b64decode(cluster["certificate-authority-data"]).decode())
    async with aiohttp.ClientSession(
        cluster["server"],
        connector=aiohttp.TCPConnector(ssl=tls),
        headers={"Authorization": f"Bearer {user['token']}"},
        raise_for_status=True,
    ) as session:
        nodes, pods = await _names(session, "/api/v1/nodes"), await _names(session, "/api/v1/pods")
        placements = zip(pods, itertools.cycle(nodes))
        await asyncio.gather(*(_bind(session, placements, events) for _ in range(IN_FLIGHT)))
        await asyncio.Event().wait()  # Like a scheduler, it stays to be measured.


if __name__ == "__main__":
    uvloop.run(main(Path(sys.argv[1]).read_text(), "--events" in sys.argv))
