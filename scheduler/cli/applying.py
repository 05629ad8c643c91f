"""Carries a rebalancing out, one eviction at a time."""

import asyncio
import sys
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from http import HTTPStatus
from pathlib import Path
from typing import TypeVar

import msgspec
from msgspec.structs import replace

from scheduler.analysis.rebalance import Move, Rebalancing, rebalance
from scheduler.analysis.services import host_label_of
from scheduler.analysis.simulation import Simulation
from scheduler.cli.inputs import Inputs
from scheduler.cli.live import USUAL_NAME, USUAL_NAMESPACE, read_inputs
from scheduler.cli.progress import Progress
from scheduler.framework.workloads import controller_of
from scheduler.kube.client import ApiClient
from scheduler.kube.errors import RequestError, StatusError
from scheduler.kube.pod_writes import request_eviction
from scheduler.kube.reading import Page, read_object
from scheduler.objects.decoding import Value
from scheduler.objects.errors import UserError
from scheduler.objects.kinds import DISRUPTION_BUDGET, NODE, POD, Kind
from scheduler.objects.metadata import Identified, Object
from scheduler.objects.pod import Pod
from scheduler.objects.pod_wire import epoch_seconds
from scheduler.objects.text import printable

T = TypeVar("T")
K = TypeVar("K", bound=Identified)

_POLL_SECONDS = 1.0
_BUDGET_CATCH_UP_SECONDS = 15.0
_STALE_LEASE_SECONDS = 60.0


class _StoppedError(Exception):
    pass


class _Holder(Value, frozen=True):
    holder_identity: str = ""
    renew_time: str | None = None


class _Lease(Object, frozen=True):
    spec: _Holder = _Holder()

    def is_held(self, seconds: float) -> bool:
        return bool(self.spec.holder_identity) and time.time() - (epoch_seconds(self.spec.renew_time) or 0) <= seconds


_LEASE: Kind[_Lease] = Kind("Lease", "coordination.k8s.io/v1", "leases", _Lease)


@dataclass
class Applier:
    client: ApiClient
    config: Path | None
    namespace: str | None
    delete_local_data: bool
    most_evictions: int
    ready_seconds: float
    report: Progress

    async def run(self) -> tuple[Rebalancing, Inputs, Simulation]:
        """The cluster is read and planned afresh before each eviction, so none rests on a stale view."""
        done: list[Move] = []
        stopped = None
        while True:
            inputs = await read_inputs(self.client, self.config, self.report)
            if not inputs.snapshot.has(DISRUPTION_BUDGET):
                raise UserError("--apply needs the right to list poddisruptionbudgets in all namespaces")
            simulation = inputs.simulation()
            plan = rebalance(simulation, self.namespace, self.delete_local_data, self.report)
            if plan.moves and not stopped and len(done) >= self.most_evictions:
                stopped = f"--max-evictions is {self.most_evictions}, and {len(plan.moves)} more would help"
            if stopped or not plan.moves:
                return Rebalancing(done, plan.unrepaired, stopped), inputs, simulation
            try:
                await self._check_scheduler(inputs)
                await self._move(plan.moves[0], simulation, done)
            except (_StoppedError, RequestError) as error:
                if isinstance(error, RequestError) and not (done or error.transient):
                    raise
                return Rebalancing(done, plan.unrepaired, str(error)), inputs, simulation

    async def _move(self, move: Move, simulation: Simulation, done: list[Move]) -> None:
        pod = simulation.view.pods[move.uid]
        self.report(f"Evicting {pod.full_name} from {move.from_node}")
        await self._evict(pod)
        # At once, so that the record survives if the command is killed while it waits.
        print(printable(f"Evicted {pod.full_name} from {move.from_node}."), file=sys.stderr)
        done.append(replace(move, to_node="", to_host=""))
        self.report(f"Waiting for the replacement of {pod.full_name} to be Ready")
        new = await _poll(lambda: self._replacement(pod, simulation), self.ready_seconds)
        if new is None:
            raise _StoppedError(f"the replacement of {pod.full_name} was not Ready in {self.ready_seconds:g} s")
        node = simulation.view.objects(NODE).get(new.node_name)
        host = node.labels.get(host_label_of(simulation.engine.profiles.values()), "") if node else ""
        done[-1] = replace(move, to_node=new.node_name, to_host=host)
        if host in ("", move.from_host):
            raise _StoppedError(f"the replacement of {pod.full_name} went to {new.node_name}, which is no better")
        await _poll(lambda: self._budgets_allow(pod, simulation), _BUDGET_CATCH_UP_SECONDS)

    async def _check_scheduler(self, inputs: Inputs) -> None:
        """With no leader, a replacement would stay pending. A Lease that may not be read proves nothing."""
        election = inputs.configuration.leader_election
        known, name = election.resource_namespace or inputs.deployed_in, election.resource_name or USUAL_NAME
        places = [known] if known else list(dict.fromkeys([inputs.namespace, USUAL_NAMESPACE]))
        if not election.leader_elect:
            return
        for namespace in places:
            try:
                lease = await read_object(self.client, _LEASE, namespace, name)
            except StatusError as error:
                if error.status != HTTPStatus.FORBIDDEN:
                    raise
                if namespace == places[0]:
                    return
            else:
                if lease is not None and lease.is_held(election.lease_duration + _STALE_LEASE_SECONDS):
                    return
        leases = " or ".join(f"{namespace}/{name}" for namespace in places)
        raise _StoppedError(f"nobody holds the Lease {leases}, so Ballast would not place a replacement")

    async def _evict(self, pod: Pod) -> None:
        try:
            await request_eviction(self.client, pod)
        except StatusError as error:
            if error.status in (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT):
                raise _StoppedError(f"{pod.full_name} went away by itself") from None
            raise

    async def _replacement(self, old: Pod, simulation: Simulation) -> Pod | None:
        controller = controller_of(old, simulation.view)
        labels = controller.selector.match_labels if controller and controller.selector else {}
        pods = await self._list(POD, old.namespace, ",".join(f"{key}={value}" for key, value in labels.items()))
        known = simulation.view.pods
        new = (pod for pod in pods if pod.owner == old.owner and pod.uid not in known)
        return next((pod for pod in new if pod.ready and pod.node_name and not pod.terminating), None)

    async def _budgets_allow(self, pod: Pod, simulation: Simulation) -> bool | None:
        """A budget's status lags behind the pods, and the next plan would take it at its word."""
        names = {budget.name for budget in simulation.view.objects(DISRUPTION_BUDGET).selecting(pod)}
        budgets = await self._list(DISRUPTION_BUDGET, pod.namespace) if names else []
        return all(budget.status.disruptions_allowed for budget in budgets if budget.name in names) or None

    async def _list(self, kind: Kind[K], namespace: str, selector: str = "") -> list[K]:
        body = await self.client.request("GET", kind.path(namespace), query={"labelSelector": selector})
        return [kind.decode(item) for item in msgspec.json.decode(body, type=Page).items or ()]


async def _poll(ask: Callable[[], Awaitable[T | None]], seconds: float) -> T | None:
    deadline = time.monotonic() + seconds
    while True:
        if (answer := await ask()) is not None or time.monotonic() >= deadline:
            return answer
        await asyncio.sleep(_POLL_SECONDS)
