"""From a chosen node to a bound pod. The hold is soft until pre-bind, and firm once a Binding may be sent."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

from msgspec.structs import replace

from scheduler.engine.outcome import Outcome
from scheduler.framework import BindResult, CallError, Cycle, Notice, Pause, Steps, View, settled
from scheduler.framework.requests import ConfirmBinding
from scheduler.objects.pod import Pod

_CONFIRM_AGAIN_SECONDS = 1.0


class Binding:
    def __init__(self, outcome: Outcome, cycle: Cycle) -> None:
        self.outcome = outcome
        self._state = outcome.state
        self._cycle = cycle
        self._held: Pod = cycle.pod
        self._notices: list[Notice] = []

    def hold(self, row: int) -> bool:
        """Hold room on a row that has just passed the filters."""
        cycle, state, outcome = self._cycle, self._state, self.outcome
        outcome.enter("Reserve")
        with self._released_on_error():
            with cycle.own_room():
                self._notices = [notice for each in cycle.profile.remarks if (notice := each.remark(cycle, row))]
            reserved = cycle.reserve(row)
        cycle.takes_held_room = True  # Against whoever is nominated here while the pod waits.
        if isinstance(reserved, str):
            return self._refuse(reserved)
        self._held = replace(cycle.pod, node_name=cycle.view.nodes.names[row], reserved=reserved)
        state.queue.withdraw(outcome.entry)
        outcome.leave_slow_lane()
        state.set_pod(self._held.uid, self._held, soft=True)
        return True

    def prepare(self) -> Steps[bool]:
        """Run the permit and pre-bind plugins, and make sure that the node still fits if they waited."""
        profile = self._cycle.profile
        permits = [plugin.permit for plugin in profile.permits]
        if permits and not (yield from self.wait_for(self._ask("Permit", permits))):
            return False
        # Pre-bind writes cannot be undone: a volume is tied to its node for good. So from here the room is kept.
        self._state.set_pod(self._held.uid, self._held, preparing=True)
        return (yield from self.wait_for(self._ask("PreBind", [plugin.pre_bind for plugin in profile.pre_binds])))

    def _ask(self, point: str, steps: Sequence[Callable[[Pod, View], Any]]) -> Steps[str | None]:
        turn = self._state.tasks.turn
        for step in steps:
            self.outcome.enter(point)
            refusal: str | None = yield from settled(step(self._held, self._cycle.view))
            if refusal is not None:
                return refusal
        return None if turn == self._state.tasks.turn else self.objection()

    def wait_for(self, verdict: Steps[str | None]) -> Steps[bool]:
        """Keep the hold until somebody else says go, or refuses with a message."""
        with self._released_on_error():
            refusal = yield from verdict
        return True if refusal is None else self._refuse(refusal)

    def may_go_alone(self) -> bool:
        """A member beyond its group's minimum may have become one that the group lacks, if it waited."""
        group, view = self.outcome.entry.group, self._cycle.view
        if group is None or not self.outcome.waited:
            return True
        with self._released_on_error(), view.trial() as trial:
            trial.remove_pod(self._held.uid)
            missing = group.plugin.missing(group.key, self._cycle.pod, view)
        return not missing or self._refuse("its group fell below its minimum while the pod waited")

    def send(self) -> Steps[None]:
        outcome, held = self.outcome, self._held
        self._state.set_pod(held.uid, held)
        outcome.enter("Bind")
        sent_at = self._state.tasks.turn
        try:
            result = yield from self._ask_binders()
        except Exception as error:
            result = BindResult(False, outcome.describe(error))
            if sent_at != self._state.tasks.turn and (yield from self._was_bound()):
                result = BindResult(True)
        if result.bound:
            outcome.scheduled(held.node_name, self._notices)
        else:
            self._cycle.unreserve()
            outcome.failed(f"binding to {held.node_name} failed: {result.message}")

    def _ask_binders(self) -> Steps[BindResult]:
        for plugin in self._cycle.profile.binds:
            if (result := (yield from plugin.bind(self._held, self._cycle.view))) is not None:
                return result
        return BindResult(False, "no bind plugin took the pod")

    def _was_bound(self) -> Steps[bool]:
        """After an unclear error, the hold stands until there is evidence either way."""
        while self.outcome.still_queued:
            try:
                result: BindResult = yield ConfirmBinding(self._held)
            except CallError:
                yield Pause(_CONFIRM_AGAIN_SECONDS)
            else:
                return result.bound
        return self._state.held_node(self._held.uid) == self._held.node_name

    def objection(self) -> str | None:
        view, node = self._cycle.view, self._held.node_name
        with view.trial() as trial:
            if self._held.uid not in view.soft_holds:
                # Whoever was nominated here since has allowed for this pod, and waits for others to leave.
                for neighbour in [pod for pod in view.pods_on(view.nodes.row_of(node)) if pod.uid in view.soft_holds]:
                    trial.remove_pod(neighbour.uid)
            diagnosis = self._cycle.diagnose(view.nodes.rows_named(node))
        if not len(diagnosis.rows):
            return f"node {node} was removed while the pod waited to be bound"
        return f"node {node} stopped fitting while the pod waited: {diagnosis.causes()}" if diagnosis.findings else None

    def _refuse(self, message: str) -> bool:
        self._cycle.unreserve()
        self.outcome.refused(message)
        return False

    @contextmanager
    def _released_on_error(self) -> Iterator[None]:
        """Cancellation counts too: the pod was changed or deleted."""
        try:
            yield
        except BaseException:
            self._state.set_pod(self._held.uid, None)
            self._cycle.unreserve()
            raise
