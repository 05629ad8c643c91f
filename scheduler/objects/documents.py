"""The one reader of YAML and JSON that people write or save."""

import json
from collections.abc import Iterator
from typing import Any, BinaryIO

import yaml

from scheduler.objects.errors import UserError

MAX_BYTES = 16 * 2**20
MAX_DEPTH = 100
MAX_ALIASED_VALUES = 100_000


def read_documents(stream: BinaryIO, source: str, max_bytes: int = MAX_BYTES) -> list[Any]:
    """Each document that is not empty, as plain values. `source` names the input in errors.

    Keys are strings, and a key whose value is null is left out, as the API server would leave it.
    """
    data = stream.read(max_bytes + 1)
    if len(data) > max_bytes:
        raise UserError(f"{source}: larger than the limit of {max_bytes / 2**20:g} MiB")
    try:
        text = data.decode(json.detect_encoding(data))
    except UnicodeError as error:
        raise UserError(f"{source}: not UTF-8 or UTF-16 text ({error})") from None
    return parse_documents(text, source)


def parse_documents(text: str, source: str) -> list[Any]:
    try:
        try:
            # JSON as people save it (tabs, long lines) is not all YAML, and it parses far faster as JSON.
            documents = [json.loads(text, object_pairs_hook=_mapping)]
        except json.JSONDecodeError:
            documents = list(_yaml_documents(text))
    except yaml.MarkedYAMLError as error:
        where = f" line {error.problem_mark.line + 1}:" if error.problem_mark else ""
        raise UserError(f"{source}:{where} not valid YAML or JSON: {error.problem}") from None
    except RecursionError:
        raise UserError(f"{source}: nested deeper than the limit of {MAX_DEPTH} levels") from None
    except (yaml.YAMLError, ValueError) as error:
        raise UserError(f"{source}: {' '.join(str(error).split())}") from None
    return [document for document in documents if document is not None]


def _mapping(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    mapping = dict(pairs)
    if len(mapping) < len(pairs):
        seen: set[str] = set()
        repeated = next(key for key, _ in pairs if key in seen or seen.add(key))  # type: ignore[func-returns-value]
        raise ValueError(f"the key {repeated!r} is given twice")
    return {key: value for key, value in pairs if value is not None} if None in mapping.values() else mapping


class _Loader(yaml.CSafeLoader):
    """Keeps keys and timestamps as they are written, as Kubernetes does."""

    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> Any:
        if not all(isinstance(key, yaml.ScalarNode) for key, _ in node.value):
            raise ValueError(f"line {node.start_mark.line + 1}: a key is not plain text")
        _mapping([(key.value, value) for key, value in node.value if key.value != "<<"])
        self.flatten_mapping(node)
        merged = {key.value: self.construct_object(value, deep) for key, value in node.value}
        return {key: value for key, value in merged.items() if value is not None}


for _tag in ("timestamp", "value"):
    _Loader.add_constructor(f"tag:yaml.org,2002:{_tag}", lambda _, node: node.value)


def _yaml_documents(text: str) -> Iterator[Any]:
    _check_limits(text)
    return yaml.load_all(text, _Loader)


def _check_limits(text: str) -> None:
    """Walk the events first, since building a deep or self-multiplying document is what does the harm."""
    sizes: dict[str | None, int] = {}
    open_collections: list[tuple[str | None, int]] = []
    values = aliased = 0
    for event in yaml.parse(text, _Loader):
        values += 1
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, values))
            if event.anchor:
                sizes[event.anchor] = MAX_ALIASED_VALUES + 1  # An alias inside its own anchor never ends.
            if len(open_collections) > MAX_DEPTH:
                raise RecursionError
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, start = open_collections.pop()
            sizes[anchor] = values - start
        elif isinstance(event, yaml.AliasEvent):
            values += sizes.get(event.anchor, 1)
            aliased += sizes.get(event.anchor, 1)
            if aliased > MAX_ALIASED_VALUES:
                raise ValueError(f"YAML aliases expand past the limit of {MAX_ALIASED_VALUES:,} values")
