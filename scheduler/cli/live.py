"""Reads a running cluster, and the configuration that Ballast is deployed with."""

import asyncio
import dataclasses
from collections.abc import Awaitable, Callable
from http import HTTPStatus
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from scheduler.analysis.kinds import key_of, kinds_to_read
from scheduler.analysis.snapshot import Snapshot
from scheduler.cli.inputs import Inputs, usable
from scheduler.cli.progress import Progress
from scheduler.engine.config import load_configuration, parse_configuration
from scheduler.kube.client import ApiClient, connect
from scheduler.kube.errors import StatusError
from scheduler.kube.reading import list_objects, read_object
from scheduler.objects.decoding import NO_LABELS, Labels
from scheduler.objects.documents import parse_documents
from scheduler.objects.errors import UserError
from scheduler.objects.kinds import NODE, POD, Kind
from scheduler.objects.metadata import Object

T = TypeVar("T")

USUAL_NAMESPACE = "ballast-system"
USUAL_NAME = "ballast"
_CHART_LABELS = "app.kubernetes.io/name=ballast,app.kubernetes.io/component=scheduler"
_CONFIG_KEY = "config.yaml"


class ConfigMap(Object, frozen=True):
    data: Labels = NO_LABELS


_CONFIG_MAP: Kind[ConfigMap] = Kind("ConfigMap", "v1", "configmaps", ConfigMap)


class _Items(msgspec.Struct):
    items: list[msgspec.Raw] = []


def read_live(config: Path | None, kubeconfig: Path | None, context: str | None, report: Progress) -> Inputs:
    return with_client(kubeconfig, context, lambda client: read_inputs(client, config, report))


def with_client(kubeconfig: Path | None, context: str | None, use: Callable[[ApiClient], Awaitable[T]]) -> T:
    async def run() -> T:
        async with connect(kubeconfig, context) as client:
            return await use(client)

    return asyncio.run(run())


async def read_inputs(client: ApiClient, config: Path | None, report: Progress) -> Inputs:
    snapshot = Snapshot("the cluster")
    deployed = None if config else await _deployed_configuration(client)
    if isinstance(deployed, ConfigMap):
        source, text = f"ConfigMap {deployed.namespace}/{deployed.name}", deployed.data[_CONFIG_KEY]
        inputs = Inputs(snapshot, *usable(lambda: parse_configuration(text, source), source))
        inputs.deployed_in = deployed.namespace
        snapshot.configuration = parse_documents(text, source)[0]
    else:
        inputs = Inputs(snapshot, load_configuration(config), str(config or f"the defaults, as {deployed}"))
    inputs.namespace = client.credentials.current().namespace
    # Pods come first, so that no pod's node, owner or claim is unknown merely because it is new.
    report("Reading pods")
    listed = {POD: await _list(client, POD)}
    report("Reading nodes, workloads and storage")
    others = [kind for kind in kinds_to_read(inputs.configuration.profiles) if kind is not POD]
    listed |= zip(others, await asyncio.gather(*(_list(client, kind) for kind in others)), strict=True)
    snapshot.items = {key_of(kind): items for kind, items in listed.items() if items is not None}
    if forbidden := [kind.plural for kind, items in listed.items() if items is None]:
        snapshot.source = "what you may read of the cluster"
        inputs.notes.append(f"You may not list these in all namespaces, so they are left out: {', '.join(forbidden)}.")
    return inputs


async def _list(client: ApiClient, kind: Kind[Any]) -> list[msgspec.Raw] | None:
    """None if that is forbidden, and answers can do without."""
    undecoded: Kind[Any] = dataclasses.replace(kind, wire=msgspec.Raw, build=None)
    try:
        return (await list_objects(client, undecoded)).objects
    except StatusError as error:
        if kind in (POD, NODE) or error.status != HTTPStatus.FORBIDDEN:
            raise
        return None


async def _deployed_configuration(client: ApiClient) -> ConfigMap | str:
    """Or why there is none. The usual place goes first, as anyone can put the chart's labels on a ConfigMap."""
    try:
        usual = await read_object(client, _CONFIG_MAP, USUAL_NAMESPACE, USUAL_NAME)
        if usual is not None and _CONFIG_KEY in usual.data:
            return usual
        body = await client.request("GET", _CONFIG_MAP.path(), query={"labelSelector": _CHART_LABELS})
    except StatusError as error:
        if error.status != HTTPStatus.FORBIDDEN:
            raise
        return "you may not read the deployed one"
    labelled = map(_CONFIG_MAP.decode, msgspec.json.decode(body, type=_Items).items)
    found = [each for each in labelled if _CONFIG_KEY in each.data]
    if len(found) > 1:
        names = ", ".join(f"{each.namespace}/{each.name}" for each in found)
        raise UserError(f"several ConfigMaps hold a Ballast configuration ({names}). Give one with --config")
    return found[0] if found else "none is deployed"
