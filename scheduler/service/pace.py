"""How hard the engine may work. Other schedulers' Bindings wait for the guard, which shares its event loop."""

import asyncio
import time

from scheduler.kube.binding import IN_FLIGHT

SLICE_SECONDS = 0.005
"""The longest that the engine is stepped before I/O gets its turn. More leaves the API server idle, less costs CPU."""
MAKE_WAY_SECONDS = 5.0
TURNS_PER_ANSWER = 3
PROMPT_SECONDS = 0.001
SAMPLE_SECONDS = 0.005
FEWEST_IN_FLIGHT = 2
ADJUSTMENT = 1.1


class Pace:
    """Flat out, except for a while after the guard was asked.

    The engine then takes one step in each turn of the loop. Replies come in batches, which make long turns too, so the
    Bindings in flight are held to as many as leave half of the answers prompt.
    """

    def __init__(self) -> None:
        self._makes_way_until = 0.0
        self._window = float(FEWEST_IN_FLIGHT)
        self._in_use = asyncio.Event()

    def make_way(self) -> None:
        self._makes_way_until = time.monotonic() + MAKE_WAY_SECONDS

    def limits(self) -> tuple[float, int]:
        """For how many seconds the engine may be stepped, and how many Bindings may be in flight."""
        if time.monotonic() >= self._makes_way_until:
            return SLICE_SECONDS, IN_FLIGHT
        self._in_use.set()
        return 0.0, round(self._window)

    def adjust(self, answer_seconds: float) -> None:
        window = self._window * ADJUSTMENT if answer_seconds <= PROMPT_SECONDS else self._window / ADJUSTMENT
        self._window = min(max(window, FEWEST_IN_FLIGHT), IN_FLIGHT)

    async def keep_adjusting(self) -> None:
        """Real calls are too few to steer by, so this times the turns that one would take."""
        while True:
            await self._in_use.wait()
            await asyncio.sleep(SAMPLE_SECONDS)
            self._in_use.clear()
            started = time.monotonic()
            for _ in range(TURNS_PER_ANSWER):
                await asyncio.sleep(0)
            self.adjust(time.monotonic() - started)
