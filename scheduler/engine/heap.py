"""A priority queue that items can also leave from the middle."""

import heapq
import itertools
from collections.abc import Hashable, Iterator
from typing import Any, Generic, TypeVar

T = TypeVar("T", bound=Hashable)

_arrivals = itertools.count()


class Heap(Generic[T]):
    """The lowest order comes first, and equal orders come in the order that they were pushed, across heaps too."""

    def __init__(self) -> None:
        self._heap: list[tuple[Any, int, T]] = []
        self._live: dict[T, tuple[Any, int, T]] = {}

    def __len__(self) -> int:
        return len(self._live)

    def __iter__(self) -> Iterator[T]:
        return iter(self._live)

    def push(self, item: T, order: Any) -> None:
        record = self._live[item] = (order, next(_arrivals), item)
        heapq.heappush(self._heap, record)
        self._compact()

    def discard(self, item: T) -> None:
        if self._live.pop(item, None) is not None:
            self._compact()

    def first(self) -> tuple[Any, int, T] | None:
        """The order, arrival number and item at the front."""
        while self._heap and self._live.get(self._heap[0][2]) is not self._heap[0]:
            heapq.heappop(self._heap)
        return self._heap[0] if self._heap else None

    def pop_until(self, order: Any) -> Iterator[T]:
        while (first := self.first()) is not None and first[0] <= order:
            self.discard(first[2])
            yield first[2]

    def _compact(self) -> None:
        if len(self._heap) > 2 * len(self._live) + 16:
            self._heap = sorted(self._live.values())
