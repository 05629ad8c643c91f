"""Which rows have changed, so that a cached answer is redone for those rows alone."""

_MAX_LENGTH = 8192


class Journal:
    def __init__(self) -> None:
        self.position = 0
        self._rows: list[int] = []

    def note(self, row: int) -> None:
        self.position += 1
        self._rows.append(row)
        if len(self._rows) > _MAX_LENGTH:
            del self._rows[: _MAX_LENGTH // 2]

    def note_all(self) -> None:
        self.position += 1
        self._rows.clear()

    def since(self, position: int) -> list[int] | None:
        """The rows noted after that position, or None if it may be any of them."""
        count = self.position - position
        return self._rows[len(self._rows) - count :] if count <= len(self._rows) else None
