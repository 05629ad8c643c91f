"""An index on any property of pods or of other objects, which a plugin names by a function."""

from collections.abc import Callable, Collection, Hashable, Iterable
from typing import Generic, TypeVar

T = TypeVar("T")

Trait = Callable[[T], Iterable[Hashable]]
"""Gives the values to find an object by. Its index is kept under the function, so pass the same one each time."""


class TraitIndex(Generic[T]):
    def __init__(self, trait: Trait[T]) -> None:
        self._trait = trait
        self._by_value: dict[Hashable, dict[Hashable, T]] = {}

    def having(self, value: Hashable) -> Collection[T]:
        return self._by_value.get(value, {}).values()

    def update(self, key: Hashable, item: T, delta: int) -> Iterable[Hashable]:
        """Add (+1) or remove (-1) an item, and give its distinct values."""
        values = dict.fromkeys(self._trait(item))
        for value in values:
            if delta > 0:
                self._by_value.setdefault(value, {})[key] = item
            else:
                del self._by_value[value][key]
                if not self._by_value[value]:
                    del self._by_value[value]
        return values
