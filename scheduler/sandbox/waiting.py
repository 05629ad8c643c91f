"""Waiting for a condition, never for a fixed time."""

import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def wait_for(
    condition: Callable[[], T | None], what: str = "a condition", timeout: float = 90, interval: float = 0.05
) -> T:
    """Return the condition's first true answer, or raise TimeoutError."""
    deadline = time.monotonic() + timeout
    while True:
        asked = time.monotonic()
        if answer := condition():
            return answer
        now = time.monotonic()
        if now > deadline:
            raise TimeoutError(f"waited {timeout:g} s for {what}")
        # A costly question is asked less often, so that it does not slow down what it waits for.
        time.sleep(max(interval, min(now - asked, 1)))
