"""What the load-aware scores share: polling, and the load to expect on each node."""

import logging
import math
from abc import abstractmethod
from collections.abc import Iterable
from functools import partial
from typing import Any, ClassVar

import numpy as np

from plugins.load_aware.arguments import LoadArgs
from plugins.load_aware.recent_pods import Estimate, RecentPods
from plugins.load_aware.sources import Load, MetricsApi, Prometheus
from scheduler.framework import (
    Amounts,
    Background,
    CallError,
    Measure,
    Measured,
    Pause,
    Rows,
    Scope,
    Score,
    Steps,
    View,
)
from scheduler.objects.pod import Pod
from scheduler.objects.resources import WITH_PLACEHOLDERS
from scheduler.objects.text import printable

log = logging.getLogger(__name__)


class LoadScorer(Score[Estimate], Background, Measured):
    args: LoadArgs
    resources: ClassVar[tuple[str, ...]]
    reads_deviation: ClassVar[bool]

    def __init__(self, args: Any = None) -> None:
        super().__init__(args)

        class OwnRecentPods(RecentPods):
            resource_count = len(self.resources)
            estimate = staticmethod(self.estimate)

        self._recent_pods = OwnRecentPods
        self._load = Load(*np.zeros((2, len(self.resources), 0)))
        self._measured_nodes: Amounts = np.zeros(0, dtype=np.int64)
        self._read_at = -math.inf
        self._errors = 0

    @abstractmethod
    def estimate(self, pod: Pod) -> Estimate:
        """What a pod is taken to use until it has been measured."""

    def pre_score(self, pod: Pod, view: View) -> Estimate:
        return self.estimate(pod)

    def expected_load(self, newcomer: Estimate, view: View, rows: Rows) -> Load:
        """With the newcomer on each of the rows. Axes: resource, row."""
        mean, deviation = self._figures(view, rows)
        allocatable = np.maximum([view.nodes.allocatable[name][rows] for name in self.resources], 1)
        requested = np.array([view.nodes.requested[WITH_PLACEHOLDERS[name]][rows] for name in self.resources])
        unseen = view.tracker(self._recent_pods).totals[:, rows]
        used = np.where(np.isnan(mean), requested, mean * allocatable + unseen)
        return Load((used + np.array(newcomer)[:, None]) / allocatable, np.where(np.isnan(mean), 0, deviation))

    def background(self, view: View) -> Steps[None]:
        args = self.args
        from_prometheus = args.metric_provider.type == "Prometheus"
        source = Prometheus(args, self.resources, self.reads_deviation) if from_prometheus else None
        read = (source or MetricsApi(args, self.resources)).read
        view.tracker(self._recent_pods)
        trouble = ""
        while True:
            asked_at, before = view.now(), trouble
            try:
                self._keep((yield from read(view)), asked_at, view)
                unmatched = len(view.nodes.rows) and np.isnan(self._load.mean).all()
                trouble = "the source has no current figure under any node's name" if unmatched else ""
            except (CallError, ValueError) as error:
                self._errors += 1
                trouble = printable(str(error))
            if trouble and trouble != before:
                log.warning("%s falls back on requests as its figures go stale: %s", self.name, trouble)
            # While the source is down, estimates stay as they were when the figures were read, until both are unused.
            shown_until = max(self._read_at, asked_at - args.stale_after) - args.reporting_delay
            view.tracker(self._recent_pods).fade(shown_until, args.window)
            yield Pause(args.poll_interval)

    def measures(self, view: View) -> Iterable[Measure]:
        own = {"plugin": self.name}
        missing = int(np.isnan(self._figures(view, view.nodes.rows).mean).any(axis=0).sum())
        for basis, count in (("load", len(view.nodes.rows) - missing), ("requests", missing)):
            about = "Nodes scored by measured load, and by requests for want of a fresh figure. Only the leader polls."
            yield Measure("ballast_load_aware_nodes", about, count, own | {"basis": basis})
        yield Measure("ballast_load_aware_poll_errors_total", "Polls for load that failed.", self._errors, own)

    def _keep(self, load: Load, asked_at: float, view: View) -> None:
        mean = np.where(np.isfinite(load.mean), np.maximum(load.mean, 0), math.nan)
        self._load = Load(mean, np.clip(np.nan_to_num(load.deviation), 0, 1))
        self._measured_nodes = _identities(view).copy()
        self._read_at = asked_at

    def _figures(self, view: View, rows: Rows) -> Load:
        if view.now() - self._read_at > self.args.stale_after or not len(self._measured_nodes):
            return Load(*np.full((2, len(self.resources), len(rows)), math.nan))
        # Since the poll, a row may have been added, or have passed to another node.
        same = self._measured_nodes.take(rows, mode="clip") == _identities(view)[rows]
        mean, deviation = (figure.take(rows, axis=1, mode="clip") for figure in self._load)
        return Load(np.where(same, mean, math.nan), deviation)


def _identities(view: View) -> Amounts:
    return view.cached(_identities, Scope.NODE, partial(_identify, view))


def _identify(view: View, rows: Rows) -> Amounts:
    return np.array([hash(view.nodes.names[row]) for row in rows.tolist()], dtype=np.int64)
