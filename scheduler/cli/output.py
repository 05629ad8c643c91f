"""Answers on standard output: wrapped text and tables for people, and JSON for programs."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import msgspec
from rich.cells import cell_len
from rich.console import Console
from rich.padding import Padding
from rich.table import Column, Table
from rich.text import Text

from scheduler.analysis.answers import Answer
from scheduler.cli.options import Format
from scheduler.objects.text import printable

A = TypeVar("A", bound=Answer)

GOOD, BAD, CAUTION = "bold green", "bold red", "yellow"
MOST_ROWS = 30
_GAP = 2
_INDENT = (0, 0, 0, _GAP)
_NARROWEST_PROSE = 20


class Page:
    """Nothing that it is given is read as markup, or can steer the terminal."""

    def __init__(self, most_rows: int | None = MOST_ROWS) -> None:
        self._console = Console(highlight=False, emoji=False)
        self._most_rows = most_rows

    def line(self, text: str = "", style: str = "") -> None:
        self._print(_text(text, style))

    def heading(self, text: str) -> None:
        self.line()
        self.line(text, "bold")

    def indented(self, text: str) -> None:
        self._print(Padding(_text(text), _INDENT, expand=False))

    def table(self, headers: Sequence[str], rows: Sequence[Sequence[object]]) -> None:
        """Numbers go to the right. A cell that is a list has a line for each item.

        Names get copied and searched for, so where columns would break one, each row is shown as a list instead.
        """
        titles, cells = [*map(_cell, headers)], [[*map(_cell, row)] for row in rows[: self._most_rows]]
        room = self._console.width - _GAP * len(headers)
        if (widths := _widths(list(zip(titles, *cells, strict=True)), room)) is None:
            self._list(titles, cells)
        else:
            numeric = [all(isinstance(row[place], int) for row in rows) for place in range(len(headers))]
            columns = [
                Column(title, justify="right" if right else "left", width=width)
                for title, right, width in zip(titles, numeric, widths, strict=True)
            ]
            self._grid(columns, cells, show_header=any(headers))
        if left_out := len(rows) - len(cells):
            self.indented(f"... and {left_out:,} more, which -o wide or -o json shows.")

    def _list(self, titles: list[Text], rows: list[list[Text]]) -> None:
        if any(titles):
            lines = [line for row in rows for line in ([], *zip(titles, row, strict=True))][1:]
            self._grid([Column(style="dim", no_wrap=True), Column(overflow="fold")], lines, show_header=False)
            return
        for row in rows:
            for place, cell in enumerate(filter(None, row)):
                self._print(Padding(cell, (0, 0, 0, 2 * _GAP if place else _GAP), expand=False))

    def _grid(self, columns: list[Column], rows: Iterable[Sequence[Text]], show_header: bool) -> None:
        table = Table(*columns, box=None, pad_edge=False, show_header=show_header, header_style="dim")
        for row in rows:
            table.add_row(*row)
        self._print(Padding(table, _INDENT, expand=False))

    def _print(self, part: Text | Padding) -> None:
        with self._console.capture() as captured:
            self._console.print(part)
        print("\n".join(line.rstrip(" ") for line in captured.get().splitlines()), flush=True)


def show(answer: A, output: Format, draw: Callable[[Page, A], None], configuration: str, notes: Iterable[str]) -> None:
    if output is Format.JSON:
        document = msgspec.to_builtins(answer) | {"configuration": configuration, "notes": list(notes)}
        # In ASCII, since JSON allows control characters above U+007E, and a terminal obeys some of them.
        print(msgspec.json.format(json.dumps(document)))
        return
    page = Page(None if output is Format.WIDE else MOST_ROWS)
    draw(page, answer)
    page.line()
    for note in notes:
        page.line(f"Note: {note}", CAUTION)
    page.line(f"Configuration: {configuration}.", "dim")


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'' if number == 1 else 's'}"


def some(names: Sequence[str], most: int = 3) -> str:
    more = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + more


def _text(value: object, style: str = "") -> Text:
    return Text(f"{value:,}" if isinstance(value, int) else printable(str(value)), style)


def _cell(value: object) -> Text:
    return Text("\n").join(map(_text, value if isinstance(value, list) else [value]))


def _widths(columns: Sequence[Sequence[Text]], room: int) -> list[int] | None:
    """The widest columns give way first, but never so far that a word breaks. None if that is not enough."""
    texts = ["\n".join(cell.plain for cell in column) for column in columns]
    wanted = [max(map(cell_len, text.split("\n"))) for text in texts]
    longest_words = [max(map(cell_len, text.split()), default=0) for text in texts]
    for most in range(room, _NARROWEST_PROSE - 1, -1):
        widths = [max(word, min(whole, most)) for word, whole in zip(longest_words, wanted, strict=True)]
        if sum(widths) <= room:
            return widths
    return None
