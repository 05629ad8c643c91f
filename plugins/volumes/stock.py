"""Things that have a size and can be reached from some nodes, laid out to be searched for every node at once.

Thousands of local volumes have as many node affinities, but these differ only in their values. So terms are filed on
one shelf for each form that they take, and a search costs a few array operations a shelf.
"""

from array import array
from collections.abc import Hashable, Iterable, Sequence
from functools import partial

import numpy as np
from numpy.typing import NDArray

from scheduler.framework import Mask, Rows, Scope, View
from scheduler.objects.selectors import Requirement
from scheduler.objects.volumes import Topology

Slots = NDArray[np.intp]
"""Items by their place in a stock."""
NOTHING = -1
Key = tuple[str, str]
"""An item's name and namespace."""


class _Shelf:
    """Terms that ask for values of the same labels, and have the same other requirements."""

    def __init__(self, keys: tuple[str, ...], others: tuple[Requirement, ...]) -> None:
        self._keys = keys
        self._others = others
        self._places: dict[tuple[str | None, ...], int] = {}
        """A number for each combination of values that an item or a node has."""
        self._listed_slots = array("q")
        self._listed_places = array("q")

    @property
    def unused_places(self) -> int:
        """At least this many have no item."""
        return len(self._places) - len(self._listed_places)

    def add(self, slot: int, values: tuple[str, ...]) -> None:
        self._listed_slots.append(slot)
        self._listed_places.append(self._place(values))

    def best(self, ranks: Slots, taken: Sequence[Slots], view: View, rows: Rows) -> Slots:
        """For each row, the lowest rank within reach that is not taken there. `len(ranks)` stands for none."""
        none = len(ranks)
        row_places = view.cached(self, Scope.NODE, partial(self._places_of, view))[rows]
        places, listed = np.array(self._listed_places), ranks[np.array(self._listed_slots)]
        best = np.full(len(rows), none)
        # Each round looks at the next best of every place. Only so many of them can be taken.
        for _ in range(len(taken) + 1):
            by_place = np.full(len(self._places), none)
            np.minimum.at(by_place, places, listed)
            offered = by_place[row_places]
            for earlier in taken:
                offered[offered == earlier] = none
            np.minimum(best, offered, out=best)
            listed[listed == by_place[places]] = none
        return np.where(view.nodes.meeting(self._others, rows), best, none) if self._others else best

    def _place(self, values: tuple[str | None, ...]) -> int:
        return self._places.setdefault(values, len(self._places))

    def _places_of(self, view: View, rows: Rows) -> Slots:
        labels = (view.nodes[row].labels for row in rows.tolist())
        return np.array([self._place(tuple(map(each.get, self._keys))) for each in labels], dtype=np.intp)


class Stock:
    """Slots are never reused, so its owner replaces a stock that is `worn`."""

    def __init__(self, view: View) -> None:
        self._view = view
        self.keys: list[Key] = []
        """By slot."""
        self._slots: dict[Key, int] = {}
        self._sizes = array("q")
        self._on_offer = bytearray()
        self._tagged: dict[Hashable, array[int]] = {}
        self._shelves: dict[Hashable, _Shelf] = {}
        self._by_size: Slots = np.zeros(0, dtype=np.intp)

    @property
    def worn(self) -> bool:
        """Whether it is mostly the remains of items and nodes that are gone."""
        if len(self.keys) > 2 * len(self._slots) + 256:
            return True
        return any(shelf.unused_places > 2 * len(self._view.nodes) for shelf in self._shelves.values())

    def add(self, key: Key, size: int, topology: Topology, tags: Iterable[Hashable] = ()) -> None:
        slot = self._slots[key] = len(self.keys)
        self.keys.append(key)
        self._sizes.append(size)
        self._on_offer.append(True)
        for tag in tags:
            self._tagged.setdefault(tag, array("q")).append(slot)
        for term in topology:
            self._shelve(slot, term)

    def discard(self, key: Key) -> None:
        self.offer(key, False)
        self._slots.pop(key, None)

    def offer(self, key: Key, offered: bool) -> None:
        if key in self._slots:
            self._on_offer[self._slots[key]] = offered

    def at_least(self, size: int) -> Mask:
        """By slot, the items on offer that are large enough."""
        return np.array(self._on_offer, dtype=np.bool_) & (np.array(self._sizes) >= size)

    def tagged(self, *tags: Hashable) -> Mask:
        """By slot, the items with any of the tags."""
        mask = np.zeros(len(self.keys), dtype=np.bool_)
        for tag in tags:
            if tag in self._tagged:
                mask[np.array(self._tagged[tag])] = True
        return mask

    def smallest(self, wanted: Mask, rows: Rows, taken: Sequence[Slots] = ()) -> Slots:
        """For each row, the smallest wanted item within reach that is not taken there, or NOTHING."""
        count = len(self.keys)
        if not wanted.any():
            return np.full(len(rows), NOTHING)
        if len(self._by_size) != count:
            self._by_size = np.argsort(np.array(self._sizes), kind="stable")
        ranks = np.full(count + 1, count)  # The last is NOTHING's.
        ranks[self._by_size] = np.arange(count)
        taken_ranks, wanted_ranks = [ranks[slots] for slots in taken], np.where(wanted, ranks[:-1], count)
        best = np.full(len(rows), count)
        for shelf in self._shelves.values():
            np.minimum(best, shelf.best(wanted_ranks, taken_ranks, self._view, rows), out=best)
        slots: Slots = np.append(self._by_size, NOTHING)[best]
        return slots

    def _shelve(self, slot: int, term: tuple[Requirement, ...]) -> None:
        """An item is listed once for each value of its longest list. Any other list is part of the shelf's form."""
        lists = [each for each in term if each.operator == "In"]
        longest = max(lists, key=lambda each: len(each.values), default=None)
        exact = [each for each in lists if len(each.values) == 1 and each is not longest]
        keys = tuple([each.key for each in (*exact, longest) if each is not None])
        form = keys, tuple([each for each in term if each is not longest and each not in exact])
        shelf = self._shelves.get(form) or self._shelves.setdefault(form, _Shelf(*form))
        values = tuple([each.values[0] for each in exact])
        for listed in [values] if longest is None else [(*values, value) for value in longest.values]:
            shelf.add(slot, listed)
