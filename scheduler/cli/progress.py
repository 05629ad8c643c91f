"""A line on the terminal that says what is going on. Pipes and files never see it."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from scheduler.objects.text import printable

Progress = Callable[[str], None]


@contextmanager
def progress(message: str) -> Iterator[Progress]:
    """Gives a function that changes the message. The line is erased at the end."""
    if not sys.stderr.isatty():
        yield lambda message: None
        return
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status(Text(printable(message)), refresh_per_second=4) as status:
        yield lambda message: status.update(Text(printable(message)))
