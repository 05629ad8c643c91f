"""The fewest evictions that repair the audit's findings."""

from collections import Counter
from collections.abc import Callable
from functools import partial

from msgspec.structs import replace

from scheduler.analysis.answers import Answer
from scheduler.analysis.audit import Place, places_of_nodes
from scheduler.analysis.evictable import why_it_must_stay
from scheduler.analysis.gaps import note_audit_gaps, note_gaps
from scheduler.analysis.plan.outage import unbound
from scheduler.analysis.services import Risk, Service, host_label_of, services_in
from scheduler.analysis.simulation import Simulation
from scheduler.analysis.trials import fitting, put_on, undo
from scheduler.framework import Cycle, Rows, Trial
from scheduler.objects.pod import Pod


class Move(Answer):
    namespace: str
    pod: str
    uid: str
    service: str
    risk: Risk
    from_node: str
    from_host: str | None
    to_node: str
    to_host: str
    """One of the equally good hosts that the scheduler would choose among."""


class Unrepaired(Answer):
    namespace: str
    service: str
    risk: Risk
    reason: str


class Rebalancing(Answer):
    moves: list[Move]
    unrepaired: list[Unrepaired]
    stopped: str | None = None
    """Why carrying it out ended early."""


def rebalance(
    simulation: Simulation,
    namespace: str | None = None,
    delete_local_data: bool = False,
    report: Callable[[str], None] = lambda message: None,
) -> Rebalancing:
    note_audit_gaps(simulation, namespace)
    planner = _Planner(simulation, namespace, delete_local_data)
    at_risk = sorted(filter(planner.worst_risk, planner.services), key=planner.exposure, reverse=True)
    result = Rebalancing([], [])
    with simulation.view.trial() as trial:
        for done, service in enumerate(at_risk):
            report(f"Looking for repairs: {done} of {len(at_risk)} services")
            moves, obstacle = planner.repair(service, trial)
            result.moves += moves
            if (risk := planner.worst_risk(service)) is not None:
                result.unrepaired.append(Unrepaired(service.namespace, service.name, risk, obstacle))
    note_gaps(simulation, [pod for service in at_risk for pod in service.pods])
    return result


class _Planner:
    def __init__(self, simulation: Simulation, namespace: str | None, delete_local_data: bool) -> None:
        self._simulation = simulation
        self._view = view = simulation.view
        self._delete_local_data = delete_local_data
        self._places = places_of_nodes(view, host_label_of(simulation.engine.profiles.values()))
        self._hosts = len({place.host for place in self._places.values()} - {None})
        self.services = [service for service in services_in(view, namespace) if service is not None and service.pods]
        self._counts = {service: Counter(map(self._place_of, service.pods)) for service in self.services}
        self._services_of: dict[str, list[Service]] = {}
        for service in self.services:
            for pod in service.pods:
                self._services_of.setdefault(pod.uid, []).append(service)
        self._moved: set[str] = set()

    def exposure(self, service: Service) -> tuple[int, ...]:
        """How many hosts pose each risk, the worst risk first."""
        risks = Counter(map(service.risk_of_losing, self._counts[service].values()))
        return tuple(risks[risk] for risk in Risk)

    def worst_risk(self, service: Service) -> Risk | None:
        return service.risk_of_losing(max(self._counts[service].values()))

    def repair(self, service: Service, trial: Trial) -> tuple[list[Move], str]:
        """Moves pods off the fullest host while that is possible, and keeps the moves up to the last that helped."""
        steps: list[tuple[Move, Trial]] = []
        best, needed, obstacle = self.exposure(service), 0, ""
        while (risk := self.worst_risk(service)) is not None:
            if isinstance(step := self._next_move(service, risk), str):
                obstacle = step
                break
            steps.append(step)
            if self.exposure(service) < best:
                best, needed = self.exposure(service), len(steps)
        for _, useless in reversed(steps[needed:]):
            undo(useless)
        for _, kept in steps[:needed]:
            trial.on_undo(partial(undo, kept))
        return [move for move, _ in steps[:needed]], obstacle

    def _next_move(self, service: Service, risk: Risk) -> tuple[Move, Trial] | str:
        counts = self._counts[service]
        if len(service.pods) == 1:
            return "it has only one replica up"
        if max(counts.values()) <= service.fair_share(self._hosts):
            spread = "the spread that accelerator pods get" if service.uses_accelerators else "an even spread"
            return f"{spread} over the known hosts has the same risk"
        exposed = [pod for pod in service.pods if service.risk_of_losing(counts[self._place_of(pod)])]
        obstacle = ""
        for pod in sorted(exposed, key=lambda pod: (-counts[self._place_of(pod)], -pod.created, pod.name)):
            if pod.uid in self._moved:
                continue
            outcome = why_it_must_stay(pod, self._simulation, self._delete_local_data) or self._move(pod, service, risk)
            if not isinstance(outcome, str):
                return outcome
            obstacle = obstacle or f"{pod.name} {outcome}"
        return obstacle or "no pod is left to move"

    def _move(self, pod: Pod, service: Service, risk: Risk) -> tuple[Move, Trial] | str:
        cycle = self._simulation.cycle(unbound(pod))
        best = self._best_rows(cycle)
        if pod.owner is not None and pod.owner.kind != "StatefulSet":
            # Its replacement is usually placed while it is still terminating, and still takes up room.
            with self._view.trial() as meanwhile:
                meanwhile.add_pod(replace(pod, uid=f"{pod.uid}/leaving", terminating=True))
                possible = [best, self._best_rows(cycle)]
        else:
            possible = [best]
        if not all(map(len, possible)):
            return "would fit on no other node"
        names = self._view.nodes.names
        landings = {self._places[names[row]] for rows in possible for row in rows.tolist()}
        if unknown := next((place.node for place in landings if place.host is None), None):
            return f"could land on {unknown}, whose host is unknown"
        if not all(self._is_better(pod, service, place) for place in landings):
            return "could land somewhere no better"
        row, source = int(possible[-1][0]), self._place_of(pod)
        target, trial = self._places[names[row]], self._view.trial()
        if not put_on(cycle, row, trial):
            undo(trial)
            return "would fit on no other node"
        self._shift(pod, source, target)
        self._moved.add(pod.uid)
        trial.on_undo(lambda: self._shift(pod, target, source))
        trial.on_undo(lambda: self._moved.discard(pod.uid))
        where = (pod.node_name, source.host, names[row], target.host or "")
        return Move(pod.namespace, pod.name, pod.uid, service.name, risk, *where), trial

    def _best_rows(self, cycle: Cycle) -> Rows:
        """All that tie, since the scheduler chooses among them at random."""
        rows = fitting(self._simulation, cycle)
        with cycle.own_room():
            for ranked in cycle.rank(rows) if len(rows) else ():
                rows = ranked.best
        return rows

    def _is_better(self, pod: Pod, service: Service, target: Place) -> bool:
        """More even for this service, and no worse for any other that the pod counts toward."""
        source, counts = self._place_of(pod), self._counts[service]
        if counts[target] + 1 >= counts[source]:
            return False
        others = (each for each in self._services_of[pod.uid] if each is not service)
        return all(
            self._counts[other][target] < self._counts[other][source]
            or other.risk_of_losing(self._counts[other][target] + 1)
            == other.risk_of_losing(self._counts[other][target])
            for other in others
        )

    def _shift(self, pod: Pod, source: Place, target: Place) -> None:
        for service in self._services_of[pod.uid]:
            self._counts[service].update({source: -1, target: 1})

    def _place_of(self, pod: Pod) -> Place:
        return self._places.get(pod.node_name) or Place(None, pod.node_name)
