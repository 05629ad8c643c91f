"""The real kube-scheduler judges. BALLAST_DIFFERENTIAL_CLUSTERS=50 compares more, and `-s` shows the counts."""

import os
from collections import Counter
from random import Random

import pytest

from plugins.topology_spread.constraints import Constraint
from tests.differential.comparison import Comparison

CLUSTERS = int(os.environ.get("BALLAST_DIFFERENTIAL_CLUSTERS", 3))
PODS_PER_CLUSTER = 120


@pytest.fixture(scope="module")
def totals():
    counts = Counter()
    yield counts
    print("", *(f"{count:6} {what}" for what, count in sorted(counts.items())), sep="\n")


@pytest.mark.parametrize("seed", range(CLUSTERS))
def test_feasible_nodes_and_scores_equal_those_of_kube_scheduler(cluster, totals, seed):
    findings = Comparison(cluster, Random(seed), PODS_PER_CLUSTER).findings()
    totals.update(findings.counts)
    assert not findings.feasibility + findings.scores, "\n".join(findings.feasibility + findings.scores)
    assert findings.counts["pods"] == PODS_PER_CLUSTER


def test_the_comparison_catches_a_filter_broken_on_purpose(cluster, monkeypatch):
    comparison = Comparison(cluster, Random(0), PODS_PER_CLUSTER)
    sound = comparison.findings()
    assert not sound.feasibility
    assert min(sound.counts["pods that fit"], sound.counts["pods that fit nowhere"]) >= 10

    fewest = Constraint.fewest
    monkeypatch.setattr(Constraint, "fewest", lambda *arguments: fewest(*arguments) + 1)  # One more skew than allowed.
    assert comparison.findings().feasibility
