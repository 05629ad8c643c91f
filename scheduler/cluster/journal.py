"""Which rows have changed, so that a cached answer is redone for those rows alone."""

import numpy as np

from scheduler.cluster.arrays import Rows

_MAX_LENGTH = 8192


class Journal:
    def __init__(self) -> None:
        self.position = 0
        self._rows: list[int] = []
        self._last_asked = (0, 0)
        self._last_answer: Rows = np.zeros(0, dtype=np.intp)

    def note(self, row: int) -> None:
        self.position += 1
        self._rows.append(row)
        if len(self._rows) > _MAX_LENGTH:
            del self._rows[: _MAX_LENGTH // 2]

    def note_all(self) -> None:
        self.position += 1
        self._rows.clear()

    def since(self, position: int, at_most: int) -> Rows | None:
        """The distinct rows noted after that position, or None if it may be any of them."""
        count = self.position - position
        if count > min(at_most, len(self._rows)):
            return None
        if self._last_asked != (position, count):  # Each plugin of a cycle asks the same.
            self._last_asked = (position, count)
            self._last_answer = np.array(list(set(self._rows[len(self._rows) - count :])), dtype=np.intp)
        return self._last_answer
