"""TargetLoadPacking: fills nodes up to a target of measured CPU use, and past it prefers the least used."""

import math
from typing import Annotated

import numpy as np
from msgspec import Meta

from plugins.load_aware.arguments import LoadArgs
from plugins.load_aware.recent_pods import Estimate
from plugins.load_aware.scorer import LoadScorer
from scheduler.framework import MAX_SCORE, Arguments, Rows, Scores, View
from scheduler.objects.pod import Pod
from scheduler.objects.quantity import Quantity, amount
from scheduler.objects.resources import CPU


class DefaultRequests(Arguments, frozen=True):
    cpu: Quantity = "1"

    def __post_init__(self) -> None:
        amount(CPU, self.cpu)


class TargetLoadPackingArgs(LoadArgs, frozen=True):
    target_utilization: Annotated[int, Meta(gt=0, lt=100)] = 40
    default_requests: DefaultRequests = DefaultRequests()
    default_requests_multiplier: str | float = "1.5"

    def __post_init__(self) -> None:
        super().__post_init__()
        try:
            usable = 0 < float(self.default_requests_multiplier) < math.inf
        except ValueError:
            usable = False
        if not usable:
            raise ValueError("defaultRequestsMultiplier must be a number above 0")


class TargetLoadPacking(LoadScorer):
    Args = TargetLoadPackingArgs
    args: TargetLoadPackingArgs
    resources = (CPU,)
    reads_deviation = False

    def estimate(self, pod: Pod) -> Estimate:
        requested = pod.requests.amounts.get(CPU, 0) * float(self.args.default_requests_multiplier)
        return (requested or amount(CPU, self.args.default_requests.cpu),)

    def score(self, shape: Estimate, view: View, rows: Rows) -> Scores:
        target = self.args.target_utilization
        # Sums of estimates carry rounding errors, which must not tip a node that is exactly on target over it.
        percent = np.round(100 * self.expected_load(shape, view, rows).mean[0], 6)
        rising = target + (MAX_SCORE - target) * percent / target
        falling = target * np.maximum(100 - percent, 0) / (100 - target)
        scores: Scores = np.floor(np.where(percent <= target, rising, falling) + 0.5)
        return scores
