"""A cluster's objects at one moment, from a saved snapshot, kubectl's output or the API server."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from typing import Any, BinaryIO, Self, TypeVar

import msgspec
from msgspec import Raw

from scheduler.analysis.alike_pods import AlikePods
from scheduler.analysis.kinds import key_of, mistaken_for, qualified_name
from scheduler.objects.documents import MAX_DEPTH, parse_documents, read_as_json
from scheduler.objects.errors import UserError
from scheduler.objects.kinds import POD, Kind
from scheduler.objects.metadata import Identified

T = TypeVar("T", bound=Identified)
Manifest = dict[str, Any]

API_VERSION = "ballast/v1"
KIND = "Snapshot"
MAX_JSON_BYTES = 2**30
MAX_YAML_BYTES = 128 * 2**20


class _Document(msgspec.Struct, rename="camel", gc=False):
    api_version: str | None = None
    kind: str | None = None
    items: list[Raw] | None = None
    objects: Raw = Raw()
    configuration: Raw = Raw()


class _Item(msgspec.Struct, rename="camel", gc=False):
    api_version: str | None = None
    kind: str | None = None


class _Name(msgspec.Struct, gc=False):
    name: Any = ""
    namespace: Any = ""


class _Named(msgspec.Struct, gc=False):
    metadata: _Name = msgspec.field(default_factory=_Name)


_decode_item = msgspec.json.Decoder(_Item).decode


@dataclass
class Snapshot:
    source: str
    """Names it in messages."""
    items: dict[str, list[Raw]] = field(default_factory=dict)
    """Each object's JSON, by qualified kind. An empty list is known to be empty, and a missing one is unknown."""
    configuration: Manifest | None = None
    """The scheduler's, if it was saved too."""
    _decoded: dict[Kind[Any], dict[tuple[str, str], tuple[Any, Raw]]] = field(default_factory=dict, repr=False)

    @classmethod
    def of(cls, manifests: Iterable[Manifest], source: str = "the manifests") -> Self:
        snapshot = cls(source)
        for manifest in manifests:
            snapshot._add(msgspec.json.encode(manifest))
        return snapshot

    @classmethod
    def read(cls, stream: BinaryIO, source: str) -> Self:
        """From a saved snapshot, or any YAML or JSON of objects and lists of them. Raises UserError."""
        snapshot = cls(source)
        for document in read_as_json(stream, source, MAX_JSON_BYTES, MAX_YAML_BYTES):
            try:
                snapshot._add(document)
            except ValueError as error:
                raise UserError(f"{source}: not a snapshot or Kubernetes objects: {error}") from None
            except RecursionError:
                raise UserError(f"{source}: nested deeper than the limit of {MAX_DEPTH} levels") from None
        for key in snapshot.items:
            if meant := mistaken_for(key):
                raise UserError(f"{source}: Kubernetes has no kind {key!r}. For a {meant}, check kind and apiVersion")
        return snapshot

    def include(self, other: "Snapshot") -> None:
        """Where both have an object, the other's wins."""
        for key, items in other.items.items():
            self.items[key] = [*self.items.get(key, ()), *items]
        self.configuration = other.configuration or self.configuration
        self._decoded.clear()

    def has(self, kind: Kind[Any]) -> bool:
        return key_of(kind) in self.items

    def require(self, *kinds: Kind[Any]) -> None:
        if lacking := [kind.plural for kind in kinds if not self.has(kind)]:
            found = f"only {', '.join(sorted(self.items)[:8])}" if self.items else "no objects at all"
            raise UserError(f"{self.source}: has no {' or '.join(lacking)}, which the answer needs. It has {found}")

    def lacking(self, kinds: Iterable[Kind[Any]], consequence: str) -> list[str]:
        """A note, if it is unknown whether the cluster has any objects of some of these kinds."""
        plurals = " or ".join(kind.plural for kind in kinds if not self.has(kind))
        return [f"There are no {plurals} in {self.source}, so {consequence}."] if plurals else []

    def objects(self, kind: Kind[T]) -> list[T]:
        return [decoded for decoded, _ in self._by_name(kind).values()]

    def raw(self, kind: Kind[Any]) -> list[Raw]:
        """The JSON of each object that `objects` gives."""
        return [raw for _, raw in self._by_name(kind).values()]

    def get(self, kind: Kind[T], name: str, namespace: str = "") -> T | None:
        found = self._by_name(kind).get((namespace, name))
        return found[0] if found else None

    def manifest(self, kind: Kind[Any], name: str, namespace: str = "") -> Manifest:
        """A fresh copy of all that is known of an object."""
        return as_manifest(self._by_name(kind)[namespace, name][1], self.source)

    def _by_name(self, kind: Kind[Any]) -> dict[tuple[str, str], tuple[Any, Raw]]:
        if kind not in self._decoded:
            self._decoded[kind] = {(each[0].namespace, each[0].name): each for each in self._decode(kind)}
        return self._decoded[kind]

    def _decode(self, kind: Kind[Any]) -> Iterator[tuple[Any, Raw]]:
        decode = AlikePods().decode if kind is POD else kind.decode
        for raw in self.items.get(key_of(kind), ()):
            try:
                decoded = decode(raw)
                if decoded.namespace or not kind.namespaced:
                    yield decoded, raw
                    continue
            except (ValueError, RecursionError):
                pass
            yield self._decode_leniently(kind, raw)

    def _decode_leniently(self, kind: Kind[Any], raw: Raw) -> tuple[Any, Raw]:
        """As the API server would take it: nulls count as absent, and the namespace has a default."""
        manifest = as_manifest(raw, self.source)
        if kind.namespaced and isinstance(metadata := manifest.get("metadata"), dict):
            metadata["namespace"] = metadata.get("namespace") or "default"
        return convert(kind, manifest, self.source), Raw(msgspec.json.encode(manifest))

    def _add(self, text: bytes | Raw) -> None:
        if bytes(memoryview(text)[:1]) == b"[":
            return self._add_items(msgspec.json.decode(text, type=list[Raw]), _Document())
        header = _header(text)
        if header.kind == KIND and (header.api_version or "").startswith("ballast/"):
            self._add_saved(header)
        elif header.kind is None and header.items is not None:
            raise ValueError("the list has no kind, which kubectl writes last. Is the file cut short?")
        elif header.kind and header.kind.endswith("List") and header.items is not None:
            self._add_items(header.items, header)
        elif header.kind != "List":
            self._add_items([Raw(text)], _Document())
        return None

    def _add_items(self, items: list[Raw], parent: _Document) -> None:
        """The API server's own lists name the kind once, and not in each item."""
        inherited = (parent.kind or "").removesuffix("List")
        if inherited:
            self.items.setdefault(qualified_name(parent.api_version or "", inherited), [])
        for raw in items:
            item = _decode_item(raw)
            kind, api_version = item.kind or inherited, item.api_version or (inherited and parent.api_version)
            if not kind or not api_version:
                name = msgspec.json.decode(raw, type=_Named).metadata.name
                raise ValueError(f"{f'the object {name}' if name else 'a document'} has no kind or no apiVersion")
            if kind == "List":
                self._add(raw)
            else:
                self.items.setdefault(qualified_name(api_version, kind), []).append(raw)

    def _add_saved(self, header: _Document) -> None:
        if header.api_version != API_VERSION:
            raise UserError(f"{self.source}: a {header.api_version} snapshot, and this Ballast reads {API_VERSION}")
        objects = msgspec.json.decode(header.objects or b"null", type=dict[str, list[Raw]])
        configuration = msgspec.json.decode(header.configuration or b"null", type=Manifest | None)
        self.include(Snapshot(self.source, objects, configuration))


def _header(text: bytes | Raw) -> _Document:
    try:
        return msgspec.json.decode(text, type=_Document)
    except msgspec.ValidationError:
        item = _decode_item(text)  # A custom resource may use the name `items` for anything.
        if item.kind is None or item.kind.endswith("List"):
            raise
        return _Document(item.api_version, item.kind)


def as_manifest(raw: Raw, source: str) -> Manifest:
    try:
        (manifest,) = parse_documents(bytes(raw).decode(), source)
    except ValueError:
        manifest = None
    if not isinstance(manifest, dict):
        raise UserError(f"{source}: holds something that is not an object in UTF-8")
    return manifest


def convert(kind: Kind[T], manifest: Manifest, source: str) -> T:
    try:
        return kind.convert(manifest)
    except (ValueError, RecursionError) as error:
        metadata = manifest.get("metadata")
        name = metadata.get("name", "") if isinstance(metadata, dict) else ""
        raise UserError(f"{source}: {f'{kind.name} {name}'.strip()} cannot be read: {error}") from None
