"""One workload, under one configuration, with one seed."""

import heapq
import math
from collections.abc import Callable
from itertools import count, takewhile
from statistics import fmean
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace

from plugins.load_aware.arguments import MetricProvider
from plugins.load_aware.scorer import LoadScorer
from scheduler.analysis.evaluate import figures
from scheduler.analysis.evaluate.figures import Gauges, Readings
from scheduler.analysis.evaluate.load import node_metrics
from scheduler.analysis.evaluate.recorded import recreated
from scheduler.analysis.evaluate.workload import Arrival, Workload
from scheduler.analysis.simulation import Simulation
from scheduler.engine.config import Configuration
from scheduler.framework import ApiCall, Response
from scheduler.objects.kinds import POD
from scheduler.objects.node import HOST_LABEL

CHECKPOINTS = 40


class Run(NamedTuple):
    readings: Readings
    timeline: list[Readings]
    """At even steps through the arrivals."""
    notes: list[str]


class Replay:
    def __init__(
        self, workload: Workload, configuration: Configuration, seed: int, host_label: str = HOST_LABEL
    ) -> None:
        self._workload = workload
        has_load = any(arrival.use for arrival in workload.arrivals)
        if has_load:
            _poll_metrics_api(configuration)
        self._simulation = Simulation(workload.cluster, configuration, seed, self._load if has_load else None)
        for pod in workload.residents:
            self._simulation.put(POD, pod)
        self._gauges = Gauges(workload, self._simulation.view, host_label)
        self._waiting: dict[str, Arrival] = {}
        self._running: dict[str, Arrival] = {}
        self._departures: list[tuple[float, str]] = []
        self._waits: list[float] = []
        self._preempted = 0
        self._serials = count()

    def run(self, report: Callable[[float], None] = lambda share: None) -> Run:
        arrivals, timeline = self._workload.arrivals, []
        for step in range(1, CHECKPOINTS + 1):
            for arrival in arrivals[len(arrivals) * (step - 1) // CHECKPOINTS : len(arrivals) * step // CHECKPOINTS]:
                self._pass_time(arrival.at)
                self._submit(arrival)
                self._catch_up()
            if step == CHECKPOINTS and self._workload.warm_up == 1:
                self._come_to_rest()
            timeline.append({figures.WAITING: float(len(self._waiting)), **self._gauges.read()})
            report(step / CHECKPOINTS)
        steady = timeline[max(math.ceil(self._workload.warm_up * CHECKPOINTS) - 1, 0) :]
        means = {figure: fmean(each[figure] for each in steady) for figure in steady[0]}
        readings = {figures.PLACED: float(len(arrivals) - len(self._waiting)), **means, **self._totals()}
        readings |= self._gauges.exposure()
        return Run(readings, timeline, [*self._simulation.notes, *self._gauges.notes])

    def _totals(self) -> Readings:
        totals = {figures.PREEMPTED: float(self._preempted)} if self._preempted else {}
        if self._workload.warm_up < 1:
            # Pods that still wait count too, or starving them would look good.
            waits = self._waits + [self._simulation.time - each.at for each in self._waiting.values()]
            totals |= {figures.MEAN_WAIT: fmean(waits), figures.LONG_WAIT: float(np.percentile(waits, 99))}
        return totals

    def _submit(self, arrival: Arrival) -> None:
        self._waiting[arrival.pod.uid] = arrival
        self._simulation.submit(replace(arrival.pod, created=float(next(self._serials))))

    def _pass_time(self, until: float) -> None:
        """It stops wherever the engine has work, so that each placement is noted at its true time."""
        simulation = self._simulation
        while simulation.time < until:
            departure = self._departures[0][0] if self._departures else math.inf
            work = simulation.time + (simulation.engine.due_in() or math.inf)
            simulation.run(min(until, departure, work) - simulation.time)
            self._catch_up()

    def _come_to_rest(self) -> None:
        self._simulation.settle()
        while self._catch_up():
            self._simulation.settle()

    def _catch_up(self) -> int:
        """Do all that is due now. Returns how many rounds of recreated and departing pods that took."""
        rounds = 0
        while True:
            self._simulation.run()
            self._note_placements()
            if not (self._recreate_victims() or self._depart()):
                return rounds
            rounds += 1

    def _note_placements(self) -> None:
        now = self._simulation.time
        for uid in list(takewhile(self._waiting.__contains__, reversed(self._simulation.placed))):
            arrival = self._running[uid] = self._waiting.pop(uid)
            self._waits.append(now - arrival.at)
            if arrival.lasts < math.inf:
                heapq.heappush(self._departures, (now + arrival.lasts, uid))

    def _recreate_victims(self) -> bool:
        victims = [each.victim for each in self._simulation.preemptions[self._preempted :]]
        for victim in victims:
            self._preempted += 1
            if arrival := self._running.pop(victim.uid, None) or self._waiting.pop(victim.uid, None):
                again = recreated(arrival.pod, f"{victim.full_name} {self._preempted}")
                self._submit(arrival._replace(pod=again, at=self._simulation.time))
        return bool(victims)

    def _depart(self) -> bool:
        due = bool(self._departures) and self._departures[0][0] <= self._simulation.time
        if due and (arrival := self._running.pop(heapq.heappop(self._departures)[1], None)):
            self._simulation.delete(POD, arrival.pod)
        return due

    def _load(self, request: ApiCall) -> Response:
        return node_metrics(self._simulation.view, self._gauges.uses)


def _poll_metrics_api(configuration: Configuration) -> None:
    """Whichever source is configured, since both give the same mean and deviation."""
    for plugin in (plugin for profile in configuration.profiles for plugin in profile.plugins):
        if isinstance(plugin, LoadScorer):
            plugin.args = replace(plugin.args, metric_provider=MetricProvider())
