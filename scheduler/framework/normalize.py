"""Ways to bring raw scores into 0..100, with kube-scheduler's rounding."""

import numpy as np

from scheduler.cluster.arrays import Scores

MAX_SCORE = 100


def share_of_highest(raw: Scores) -> Scores:
    highest = raw.max()
    return np.floor(MAX_SCORE * raw / highest) if highest else raw


def lowest_to_highest(raw: Scores) -> Scores:
    """The lowest gets 0 and the highest 100, unrounded. If all are equal, all get 0."""
    lowest = raw.min()
    span = raw.max() - lowest
    scaled: Scores = MAX_SCORE * ((raw - lowest) / span) if span else raw - lowest
    return scaled
