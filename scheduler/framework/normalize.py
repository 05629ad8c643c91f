"""Ways to bring raw scores into 0..100, with kube-scheduler's rounding."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from scheduler.cluster.arrays import Scores

MAX_SCORE = 100


def highest(array: NDArray[Any]) -> float:
    """Twice as fast as `max`."""
    return float(array[array.argmax()])


def lowest(array: NDArray[Any]) -> float:
    return float(array[array.argmin()])


def share_of_highest(raw: Scores) -> Scores:
    top = highest(raw)
    return np.floor(MAX_SCORE * raw / top) if top else raw


def lowest_to_highest(raw: Scores) -> Scores:
    """The lowest gets 0 and the highest 100, unrounded. If all are equal, all get 0."""
    bottom = lowest(raw)
    span = highest(raw) - bottom
    return MAX_SCORE * ((raw - bottom) / span) if span else np.zeros(len(raw))
