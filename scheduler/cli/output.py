"""Answers on standard output: wrapped text and tables for people, and JSON for programs."""

import json
from collections.abc import Callable, Iterable, Sequence
from typing import TypeVar

import msgspec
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
_INDENT = (0, 0, 0, 2)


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
        """Numbers go to the right. A cell that is a list has a line for each item."""
        numeric = [bool(rows) and all(isinstance(row[place], int) for row in rows) for place in range(len(headers))]
        columns = [
            Column(_text(header), justify="right" if right else "left", overflow="fold")
            for header, right in zip(headers, numeric, strict=True)
        ]
        table = Table(*columns, box=None, pad_edge=False, show_header=any(headers), header_style="dim")
        for row in rows[: self._most_rows]:
            table.add_row(*(Text("\n").join(map(_text, cell if isinstance(cell, list) else [cell])) for cell in row))
        self._print(Padding(table, _INDENT, expand=False))
        if left_out := len(rows) - table.row_count:
            self.indented(f"... and {left_out:,} more, which -o wide or -o json shows.")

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
