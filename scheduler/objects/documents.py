"""The one reader of YAML and JSON that people write or save."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, BinaryIO

import msgspec
import yaml

from scheduler.objects.errors import UserError

MAX_BYTES = 16 * 2**20
MAX_DEPTH = 100
MAX_ALIASED_VALUES = 100_000

_MERGE_KEY = "<<"
_UNREADABLE = object()
_SPACE = re.compile(r"\s*")


def read_documents(stream: BinaryIO, source: str, max_bytes: int = MAX_BYTES) -> list[Any]:
    """Each document that is not empty, as plain values. `source` names the input in errors.

    Keys are strings, and a key whose value is null is left out, as the API server would leave it.
    """
    return parse_documents(read_text(stream, source, max_bytes), source)


def read_text(stream: BinaryIO, source: str, max_bytes: int) -> str:
    return _text(_read(stream, source, max_bytes), source)


def read_as_json(stream: BinaryIO, source: str, max_bytes: int, max_parsed_bytes: int) -> list[bytes]:
    """Each document as JSON. A file that is one JSON object is checked and not parsed, so it may be far larger."""
    data = _read(stream, source, max_bytes)
    try:
        if data[:1] == b"{":
            msgspec.json.decode(data, type=msgspec.Raw)
            return [data]
        problem = "only a single JSON object may be larger, as from kubectl get -o json"
    except RecursionError:
        raise _too_deep(source) from None
    except ValueError as error:
        problem = f"it is not one whole JSON object, which may be larger: {error}"
    if len(data) > max_parsed_bytes:
        raise UserError(f"{_too_large(source, max_parsed_bytes)}, and {problem}")
    try:
        return [msgspec.json.encode(document) for document in parse_documents(_text(data, source), source)]
    except UnicodeError as error:
        raise UserError(f"{source}: not valid text ({error})") from None


def parse_documents(text: str, source: str) -> list[Any]:
    try:
        try:
            # JSON as people save it (tabs, long lines) is not all YAML, and it parses far faster as JSON.
            documents = list(_json_documents(text))
        except json.JSONDecodeError:
            documents = list(_yaml_documents(text))
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        where = f" line {mark.line + 1}:" if mark else ""
        hint = _likely_cause(text, mark.index) if mark else ""
        raise UserError(f"{source}:{where} not valid YAML or JSON: {error.problem}{hint}") from None
    except RecursionError:
        raise _too_deep(source) from None
    except (yaml.YAMLError, ValueError) as error:
        raise UserError(f"{source}: {' '.join(str(error).split())}") from None
    return [document for document in documents if document is not None]


def _likely_cause(text: str, index: int) -> str:
    if not text[index:].strip():
        return ". Is the file cut short?"
    if text.startswith(("\t", "```"), index):
        return ". Indent with spaces, not tabs" if text[index] == "\t" else ". Remove the Markdown fence"
    return ". The file has no-break spaces" if "\N{NO-BREAK SPACE}" in text else ""


def _read(stream: BinaryIO, source: str, max_bytes: int) -> bytes:
    if stream.seekable():
        start = stream.tell()
        size = stream.seek(0, 2) - start
        stream.seek(start)
        if size > max_bytes:
            raise _too_large(source, max_bytes)
    data = stream.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise _too_large(source, max_bytes)
    return data


def _text(data: bytes, source: str) -> str:
    try:
        return data.decode(json.detect_encoding(data))
    except UnicodeError as error:
        raise UserError(f"{source}: not UTF-8 or UTF-16 text ({error})") from None


def _too_large(source: str, max_bytes: int) -> UserError:
    return UserError(f"{source}: larger than the limit of {max_bytes / 2**20:g} MiB")


def _too_deep(source: str) -> UserError:
    return UserError(f"{source}: nested deeper than the limit of {MAX_DEPTH} levels")


def _mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        seen: set[str] = set()
        repeated = next(key for key, _ in pairs if key in seen or seen.add(key))  # type: ignore[func-returns-value]
        raise ValueError(f"the key {repeated!r} is given twice")
    return {key: value for key, value in pairs if value is not None} if None in mapping.values() else mapping


def _json_documents(text: str) -> Iterator[Any]:
    """One object after another, as kubectl takes them."""
    decoder, position = json.JSONDecoder(object_pairs_hook=_mapping), 0
    while (space := _SPACE.match(text, position)) and space.end() < len(text):
        if position and text[space.end()] != "{":
            raise json.JSONDecodeError("not an object", text, position)
        document, position = decoder.raw_decode(text, space.end())
        yield document


@dataclass(slots=True)
class _Open:
    """A collection that has begun. A mapping's items are its keys and values in turn."""

    is_mapping: bool
    anchor: str | None = None
    values_before: int = 0
    items: list[Any] = field(default_factory=list)

    def close(self) -> Any:
        if not self.is_mapping:
            return self.items
        pairs = list(zip(self.items[::2], self.items[1::2], strict=True))
        if _MERGE_KEY not in self.items[::2]:
            return _mapping(pairs)
        own = [pair for pair in pairs if pair[0] != _MERGE_KEY]
        merged: dict[str, Any] = {}
        for bases in (value for key, value in pairs if key == _MERGE_KEY):
            for base in reversed(bases) if isinstance(bases, list) else [bases]:
                if not isinstance(base, dict):
                    raise ValueError("only mappings can be merged with <<")
                merged |= base
        return {key: value for key, value in merged.items() if key not in dict(own)} | _mapping(own)


def _yaml_documents(text: str) -> list[Any]:
    """Built straight from the parser's events, so that the limits hold before any harm is done, in little memory."""
    top = _Open(is_mapping=False)
    stack = [top]
    anchors: dict[str | None, tuple[Any, int]] = {}
    values = aliased = 0
    event: Any
    for event in iter(yaml.CSafeLoader(text).get_event, None):
        values += 1
        is_key = top.is_mapping and not len(top.items) % 2
        if isinstance(event, yaml.ScalarEvent):
            # Keys stay as they are written, as in Kubernetes.
            value = event.value if is_key or not (event.implicit[0] or event.tag) else _scalar(event.value, event.tag)
            anchors[event.anchor] = (value, 1)
        elif isinstance(event, yaml.CollectionStartEvent):
            stack.append(top := _Open(isinstance(event, yaml.MappingStartEvent), event.anchor, values))
            anchors[event.anchor] = (None, MAX_ALIASED_VALUES + 1)  # An alias inside its own anchor never ends.
            if len(stack) > MAX_DEPTH + 1:
                raise RecursionError
            continue
        elif isinstance(event, yaml.CollectionEndEvent):
            value = stack.pop().close()
            anchors[top.anchor] = (value, values - top.values_before)
            top = stack[-1]
        elif isinstance(event, yaml.AliasEvent):
            value, size = _aliased(event, anchors, MAX_ALIASED_VALUES - aliased)
            values, aliased = values + size, aliased + size
        else:
            continue
        if value is _UNREADABLE:  # The text is not quoted back, as it may be a credential.
            raise ValueError(f"line {event.start_mark.line + 1}: a YAML tag or number is not supported. Quote it")
        if not isinstance(value, str) and top.is_mapping and not len(top.items) % 2:
            raise ValueError(f"line {event.start_mark.line + 1}: a key is not plain text")
        top.items.append(value)
    return top.items


def _aliased(event: Any, anchors: dict[str | None, tuple[Any, int]], allowance: int) -> tuple[Any, int]:
    if event.anchor not in anchors:
        raise ValueError(f"line {event.start_mark.line + 1}: an alias has no anchor. Quote text that starts with *")
    if anchors[event.anchor][1] > allowance:
        raise ValueError(f"YAML aliases expand past the limit of {MAX_ALIASED_VALUES:,} values")
    return anchors[event.anchor]


_SCALARS: Any = yaml.SafeLoader("")


@lru_cache(4096)
def _scalar(text: str, tag: str | None) -> Any:
    """Timestamps stay text too."""
    tag = tag or _SCALARS.resolve(yaml.ScalarNode, text, (True, False))
    name = tag.removeprefix("tag:yaml.org,2002:")
    if name in ("!", "str", "timestamp", "value", "merge", "yaml", "binary"):
        return text
    if name not in ("null", "bool", "int", "float"):
        return _UNREADABLE
    try:
        return _SCALARS.yaml_constructors[tag](_SCALARS, yaml.ScalarNode(tag, text))
    except (LookupError, ValueError):
        return _UNREADABLE
