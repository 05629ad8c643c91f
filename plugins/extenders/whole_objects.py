"""Pods and Nodes with every field, as JSON. The engine keeps only the fields that it reads."""

from collections.abc import Sequence
from http import HTTPStatus
from urllib.parse import urlencode

import msgspec
from msgspec import Raw

from scheduler.framework import ApiCall, CallError, Response, Steps, View
from scheduler.objects.decoding import decoder
from scheduler.objects.kinds import NODE, POD
from scheduler.objects.metadata import Object
from scheduler.objects.pod import Pod

_PAGE_SIZE = 500
_NODES_PER_READ = 50
"""Listing this many nodes costs about as much as reading one."""

_identify = decoder(Object)


class _Page(msgspec.Struct):
    items: list[Raw]
    metadata: dict[str, str | int]


def whole_pod(pod: Pod) -> Steps[Raw | None]:
    """None if it is gone."""
    body = yield from _read(POD.path(pod.namespace, pod.name))
    return Raw(body) if body is not None and _identify(body).uid == pod.uid else None


class WholeNodes:
    """A node is read again only after the watch has shown it change."""

    def __init__(self) -> None:
        self._kept: dict[str, tuple[str, Raw]] = {}

    def read(self, names: Sequence[str], view: View) -> Steps[list[Raw]]:
        """Those of the nodes that still exist."""
        watched = view.objects(NODE)
        # Versions are noted before reading, so that a change during the read is not missed.
        versions = {name: node.resource_version for name in names if (node := watched.get(name))}
        self._kept = {name: kept for name, kept in self._kept.items() if watched.get(name)}
        stale = {name for name, version in versions.items() if self._kept.get(name, ("",))[0] != version}
        many = len(stale) > 1 + len(view.nodes.rows) // _NODES_PER_READ
        fresh = yield from (_listed() if many else _each(stale))
        self._kept |= {name: (versions[name], fresh[name].copy()) for name in stale if name in fresh}
        return [self._kept[name][1] for name in versions if name in self._kept]


def _each(names: set[str]) -> Steps[dict[str, Raw]]:
    found = {}
    for name in names:
        if (body := (yield from _read(NODE.path(name=name)))) is not None:
            found[name] = Raw(body)
    return found


def _listed() -> Steps[dict[str, Raw]]:
    found: dict[str, Raw] = {}
    query: dict[str, str | int] = {"limit": _PAGE_SIZE}
    while (body := (yield from _read(f"{NODE.path()}?{urlencode(query)}"))) is not None:
        page = msgspec.json.decode(body, type=_Page)
        found |= {_identify(item).name: item for item in page.items}
        if not page.metadata.get("continue"):
            break
        query["continue"] = page.metadata["continue"]
    return found


def _read(path: str) -> Steps[bytes | None]:
    response: Response = yield ApiCall("GET", path)
    if response.status == HTTPStatus.NOT_FOUND:
        return None
    if not response.ok:
        raise CallError(f"cannot read {path} for an extender: the API server answered {response.status}")
    return response.body
