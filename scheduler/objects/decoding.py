"""From JSON bytes to immutable values, with equal values shared between objects."""

import sys
from collections.abc import Callable
from functools import lru_cache
from typing import Any, Generic, TypeVar

import msgspec

K = TypeVar("K")
V = TypeVar("V")
T = TypeVar("T")

ABSENT = msgspec.Raw()
_MAX_SHARED_VALUES = 1024
_MAX_SHARED_BYTES = 8192


class Value(msgspec.Struct, frozen=True, cache_hash=True, omit_defaults=True, rename="camel"):
    """Base of the parts of an object: hashable, and spelled in JSON as Kubernetes spells them."""


class FrozenMap(dict[K, V], Generic[K, V]):
    """A hashable dict. Many objects share one, so never change it."""

    __slots__ = ("_hash",)
    _hash: int

    def __hash__(self) -> int:  # type: ignore[override]
        try:
            return self._hash
        except AttributeError:
            self._hash = hash(frozenset(self.items()))
            return self._hash


class Labels(FrozenMap[str, str]):
    """Labels, annotations or a node selector."""

    __slots__ = ()


NO_LABELS = Labels()


def decode_hook(kind: Any, value: Any) -> Any:
    """The `dec_hook` for any msgspec type that holds `Labels`."""
    if kind is not Labels:
        raise NotImplementedError(kind)
    return Labels({sys.intern(key): sys.intern(text) for key, text in msgspec.convert(value, dict[str, str]).items()})


def decoder(kind: Any) -> Callable[[bytes | msgspec.Raw], Any]:
    return msgspec.json.Decoder(kind, dec_hook=decode_hook).decode


def shared(parse: Callable[[bytes], T], absent: T) -> Callable[[msgspec.Raw], T]:
    """Parse each distinct piece of JSON once, so that replicas share the result and skip the work."""
    remembered = lru_cache(_MAX_SHARED_VALUES)(parse)

    def read(raw: msgspec.Raw) -> T:
        if not raw:
            return absent
        text = bytes(raw)
        if text == b"null":
            return absent
        return remembered(text) if len(text) <= _MAX_SHARED_BYTES else parse(text)

    return read


@lru_cache(4 * _MAX_SHARED_VALUES, typed=True)
def _first_seen(value: object) -> object:
    return value


def interned(value: T) -> T:
    """An equal value seen lately, if there is one, so that only one copy is kept."""
    return _first_seen(value)  # type: ignore[return-value]


read_labels: Callable[[msgspec.Raw], Labels] = shared(decoder(Labels), NO_LABELS)
