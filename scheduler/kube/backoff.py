"""How long to wait before trying the API server again."""

import asyncio
import logging
import math
import random
from collections.abc import Awaitable, Callable
from typing import TypeVar

from scheduler.kube.errors import RequestError

T = TypeVar("T")

log = logging.getLogger(__name__)


class Backoff:
    """Doubles, with jitter so that many waiters do not come back together, and never undercuts a Retry-After."""

    def __init__(self, first: float = 0.1, longest: float = 5.0) -> None:
        self._first = self._next = first
        self._longest = longest

    def reset(self) -> None:
        self._next = self._first

    async def wait(self, error: RequestError | None = None) -> None:
        seconds = self._next * random.uniform(0.5, 1.0)
        self._next = min(2 * self._next, self._longest)
        await asyncio.sleep(max(seconds, error.retry_after if error else 0.0))


async def persistently(request: Callable[[], Awaitable[T]], tries: float = math.inf) -> T:
    """Repeat a request that is safe to repeat, for as long as its failures are of the kind that passes."""
    backoff = Backoff()
    while True:
        try:
            return await request()
        except RequestError as error:
            tries -= 1
            if not error.transient or tries <= 0:
                raise
            log.warning("Will try again: %s", error)
            await backoff.wait(error)
