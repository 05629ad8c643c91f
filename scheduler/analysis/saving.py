"""A snapshot's file: only the fields that scheduling reads."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

import msgspec
from msgspec import Raw

from scheduler.analysis.evictable import DO_NOT_EVICT
from scheduler.analysis.kinds import key_of
from scheduler.analysis.snapshot import API_VERSION, KIND, Manifest, Snapshot
from scheduler.objects.kinds import NODE, POD, Kind
from scheduler.objects.metadata import BALLAST_PREFIX
from scheduler.objects.pod_volumes import Volume

_CONDITIONS = ("PodScheduled", "Ready", "DisruptionTarget", "PodResizePending")
_PRIVATE_SETTINGS = ("tlsConfig", "clientConnection", "token")
_URL_CREDENTIALS = re.compile(r"(?<=://)[^/]*@")


class _Spec(msgspec.Struct, rename="camel"):
    host_network: bool | None = None


class _Unwatched(msgspec.Struct):
    spec: _Spec


def saved(snapshot: Snapshot, kinds: Iterable[Kind[Any]]) -> Iterator[bytes]:
    """JSON in pieces, with an object to a line."""
    header = {"apiVersion": API_VERSION, "kind": KIND, "configuration": _without_secrets(snapshot.configuration)}
    yield msgspec.json.encode(header)[:-1] + b',"objects":{'
    for number, kind in enumerate(kind for kind in kinds if snapshot.has(kind)):
        yield b",\n"[not number :] + msgspec.json.encode(key_of(kind)) + b":["
        for index, raw in enumerate(snapshot.raw(kind)):
            yield b",\n"[not index :] + _trimmed(kind, raw)
        yield b"]"
    yield b"\n}}\n"


def _trimmed(kind: Kind[Any], raw: Raw) -> bytes:
    """Decoding drops whatever the kind does not read. Pods and nodes keep some parts whole, which are cut here."""
    text = msgspec.json.encode(kind.decode_wire(raw))
    if kind is not POD and kind is not NODE:
        return text
    manifest = msgspec.json.decode(text)
    annotations = manifest["metadata"].pop("annotations", None) or {}
    if kept := {
        key: value for key, value in annotations.items() if key.startswith(BALLAST_PREFIX) or key in DO_NOT_EVICT
    }:
        manifest["metadata"]["annotations"] = kept
    if kind is POD:
        _trim_pod(manifest)
        if msgspec.json.decode(raw, type=_Unwatched).spec.host_network:
            manifest["spec"]["hostNetwork"] = True
    return msgspec.json.encode(manifest)


def _trim_pod(manifest: Manifest) -> None:
    spec, status = manifest["spec"], manifest.get("status", {})
    volumes = (
        msgspec.to_builtins(msgspec.convert(volume, Volume)) | ({"emptyDir": {}} if "emptyDir" in volume else {})
        for volume in spec.pop("volumes", None) or ()
    )
    if with_storage := [volume for volume in volumes if volume.keys() - {"name"}]:
        spec["volumes"] = with_storage
    status["conditions"] = [each for each in status.get("conditions", ()) if each.get("type") in _CONDITIONS]
    for condition in status["conditions"]:
        if condition["type"] != "PodScheduled":
            condition.pop("message", None)


def _without_secrets(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _without_secrets(each) for key, each in value.items() if key not in _PRIVATE_SETTINGS}
    if isinstance(value, list):
        return list(map(_without_secrets, value))
    return _URL_CREDENTIALS.sub("", value) if isinstance(value, str) else value
