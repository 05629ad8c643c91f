"""Blocking SDK calls, run so that a server that hangs holds up neither the others nor the process's exit."""

import threading
from collections.abc import Callable, Iterable
from concurrent.futures import Future, wait
from functools import partial
from typing import TypeVar

from scheduler.hosts.inventory import Machine
from scheduler.hosts.redaction import describe
from scheduler.objects.errors import UserError

T = TypeVar("T")

# With the default interval, an answer that is waited for shows a migration within a minute.
PATIENCE_SECONDS = 25


def in_background(call: Callable[[], T]) -> Future[T]:
    """Like an executor's `submit`, whose threads the interpreter would wait for at exit."""
    future: Future[T] = Future()
    future.set_running_or_notify_cancel()

    def run() -> None:
        try:
            future.set_result(call())
        except Exception as error:
            future.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return future


class Servers:
    """Several servers that each know some of the machines, asked side by side."""

    def __init__(self, names: Iterable[str], read: Callable[[str], list[Machine]]) -> None:
        self._reads = {name: partial(read, name) for name in names}
        self._calls: dict[str, Future[list[Machine]]] = {}

    def read(self) -> tuple[list[Machine], list[str]]:
        """The machines of those that answered, and what went wrong with the rest. Raises if none answered."""
        # A slow server's call carries over. Once it has ended, it stands in for the next one if that is slow too.
        late = {name: self._calls.pop(name) for name, call in list(self._calls.items()) if call.done()}
        started = {name: in_background(read) for name, read in self._reads.items() if name not in self._calls}
        self._calls |= started
        # One that was slow to fail is probably still down, and would hold up every round.
        hopeful = [call for name, call in started.items() if name not in late or not late[name].exception()]
        wait(hopeful, timeout=PATIENCE_SECONDS if len(self._calls) > 1 else None)

        machines: list[Machine] = []
        problems = []
        for name in self._reads:
            call = self._calls.pop(name) if self._calls[name].done() else late.get(name)
            if call is None:
                problems.append(f"{name}: no answer yet")
                continue
            try:
                machines += call.result()
            except Exception as error:
                problems.append(f"{name}: {describe(error)}")
        if len(problems) == len(self._reads):
            raise UserError("; ".join(problems))
        return machines, problems
