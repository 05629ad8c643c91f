"""A least-recently-used store of arrays, bounded in bytes."""

from collections import OrderedDict
from collections.abc import Callable, Hashable
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from numpy.typing import NDArray

K = TypeVar("K", bound=Hashable)

_ENTRY_OVERHEAD = 1024
# The bound grows with the cluster, so that a larger one has room for as many arrays.
_BYTES_PER_ROW = 2048
_MIN_BYTES = 2**20


@dataclass(slots=True)
class Kept:
    array: NDArray[Any]
    position: int = 0
    """The place in a journal up to which the array is right."""


class ArrayCache(Generic[K]):
    def __init__(self, on_drop: Callable[[K], None] = lambda key: None) -> None:
        self.entries: OrderedDict[K, Kept] = OrderedDict()
        self._bytes = 0
        self._on_drop = on_drop

    def get(self, key: K) -> Kept | None:
        kept = self.entries.get(key)
        if kept is not None:
            self.entries.move_to_end(key)
        return kept

    def put(self, key: K, kept: Kept) -> None:
        self.drop(key)
        self.entries[key] = kept
        self._bytes += kept.array.nbytes + _ENTRY_OVERHEAD
        while self._bytes > max(_MIN_BYTES, _BYTES_PER_ROW * len(kept.array)):
            self.drop(next(iter(self.entries)))

    def drop(self, key: K) -> None:
        kept = self.entries.pop(key, None)
        if kept is not None:
            self._bytes -= kept.array.nbytes + _ENTRY_OVERHEAD
            self._on_drop(key)
