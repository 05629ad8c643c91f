"""LoadVariationRiskBalancing: avoids nodes whose mean load plus its variation is high, for CPU or for memory."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from plugins.load_aware.arguments import LoadArgs
from plugins.load_aware.recent_pods import Estimate
from plugins.load_aware.scorer import LoadScorer
from scheduler.framework import MAX_SCORE, Rows, Scores, View
from scheduler.objects.pod import Pod
from scheduler.objects.resources import CPU, MEMORY


class RiskBalancingArgs(LoadArgs, frozen=True):
    safe_variance_margin: Annotated[float, Meta(ge=0, le=1000)] = 1.0
    safe_variance_sensitivity: Annotated[float, Meta(gt=0, le=1000)] = 1.0


class LoadVariationRiskBalancing(LoadScorer):
    Args = RiskBalancingArgs
    args: RiskBalancingArgs
    resources = (CPU, MEMORY)
    reads_deviation = True

    def estimate(self, pod: Pod) -> Estimate:
        return tuple(pod.requests.scored.get(name, 0) for name in self.resources)

    def score(self, shape: Estimate, view: View, rows: Rows) -> Scores:
        mean, deviation = self.expected_load(shape, view, rows)
        variation = self.args.safe_variance_margin * deviation ** (1 / self.args.safe_variance_sensitivity)
        risk = (np.minimum(mean, 1) + np.minimum(variation, 1)) / 2
        scores: Scores = np.floor(MAX_SCORE * (1 - risk.max(axis=0)) + 0.5)
        return scores
