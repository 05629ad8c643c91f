"""Whole collections from an API server, as plain dicts."""

from collections.abc import AsyncIterator
from typing import Any

import msgspec

from scheduler.kube.client import ApiClient
from scheduler.kube.reading import pages

NODES = "/api/v1/nodes"
PAGE_SIZE = 500


async def list_all(client: ApiClient, path: str) -> AsyncIterator[dict[str, Any]]:
    async for page in pages(client, path, {"limit": str(PAGE_SIZE)}):
        for item in page.items or ():
            yield msgspec.json.decode(item)
