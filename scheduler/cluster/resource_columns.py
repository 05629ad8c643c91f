"""An amount of each resource, for each row."""

from collections.abc import Collection, Mapping

import numpy as np

from scheduler.cluster.arrays import Amounts
from scheduler.objects.quantity import MAX_AMOUNT


class ResourceColumns:
    """Sums are kept exactly and shown capped, so that no run of huge requests can wrap round to look like room."""

    def __init__(self) -> None:
        self._zeros: Amounts = np.zeros(0, dtype=np.int64)
        self._columns: dict[str, Amounts] = {}
        self._exact: dict[str, dict[int, int]] = {}

    def __getitem__(self, resource: str) -> Amounts:
        return self._columns.get(resource, self._zeros)

    def names(self) -> Collection[str]:
        """The resources that some row has any of."""
        return self._columns.keys()

    def add(self, row: int, amounts: Mapping[str, int], sign: int) -> None:
        for resource, amount in amounts.items():
            if not amount:
                continue
            exact = self._exact.get(resource)
            if exact is None:
                exact = self._exact[resource] = {}
                self._columns[resource] = np.zeros(len(self._zeros), dtype=np.int64)
            total = exact[row] = exact.get(row, 0) + sign * amount
            self._columns[resource][row] = total if total < MAX_AMOUNT else MAX_AMOUNT
            if not total:
                del exact[row]
                if not exact:
                    del self._exact[resource], self._columns[resource]

    def grow(self, size: int) -> None:
        extra = size - len(self._zeros)
        if not extra:
            return
        self._zeros = np.zeros(size, dtype=np.int64)
        self._zeros.flags.writeable = False
        self._columns = {resource: np.pad(column, (0, extra)) for resource, column in self._columns.items()}
