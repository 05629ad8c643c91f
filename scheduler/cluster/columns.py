"""One property of every node, such as a label, as small integers that NumPy can work on."""

from collections.abc import Callable, Hashable, Sequence
from typing import Any, Generic, TypeVar

import numpy as np
from numpy.typing import NDArray

from scheduler.cluster.arrays import Mask, Rows, Scores
from scheduler.objects.node import Node

V = TypeVar("V", bound=Hashable)


class Column(Generic[V]):
    """`values[codes[row]]` is that node's value. The nodes that share a code form a domain.

    Code 0 stands for None: a node without the property, or a row without a node. `values` may also hold values
    that no node has any longer.
    """

    def __init__(self, read: Callable[[Node], V | None], nodes: Sequence[Node | None]) -> None:
        self._read = read
        self.values: list[V | None] = [None]
        self._codes_by_value: dict[V | None, int] = {None: 0}
        self.codes = np.array([self._encode(node) for node in nodes], dtype=np.intp)

    def update(self, row: int, node: Node | None) -> None:
        self.codes[row] = self._encode(node)

    def _encode(self, node: Node | None) -> int:
        value = None if node is None else self._read(node)
        code = self._codes_by_value.setdefault(value, len(self.values))
        if code == len(self.values):
            self.values.append(value)
        return code

    def among(self, values: Sequence[V | None], rows: Rows) -> Mask:
        """Which of the rows have one of these values."""
        wanted = np.zeros(len(self.values), dtype=np.bool_)
        wanted[[self._codes_by_value[value] for value in values if value in self._codes_by_value]] = True
        return wanted[self.codes[rows]]

    def map(self, function: Callable[[V | None], Any], rows: Rows, dtype: type = np.bool_) -> NDArray[Any]:
        """The function of each row's value. It is called once per distinct value, not once per node."""
        codes = self.codes[rows]
        present = np.flatnonzero(np.bincount(codes))
        results: NDArray[Any] = np.zeros(len(self.values), dtype=dtype)
        results[present] = [function(self.values[code]) for code in present.tolist()]
        return results[codes]

    def totals(self, per_row: NDArray[Any]) -> Scores:
        """Sums by code, of an array that has an entry for every row. Rows with no value add to nothing."""
        some = (per_row != 0).nonzero()[0]  # A service is on few of the rows, and this is much faster than adding all.
        sums = np.bincount(self.codes[some], per_row[some], len(self.values)).astype(np.float64, copy=False)
        sums[0] = 0
        return sums

    def in_domain(self, per_row: NDArray[Any], rows: Rows) -> Scores:
        """For each of the rows, the sum over its whole domain."""
        return self.totals(per_row)[self.codes[rows]]
