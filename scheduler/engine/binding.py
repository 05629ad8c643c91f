"""From a chosen node to a bound pod. The hold is soft while anything waits, and firm once a Binding may be sent."""

from collections.abc import Iterator
from contextlib import contextmanager

from msgspec.structs import replace

from scheduler.engine.outcome import Outcome
from scheduler.framework import BindResult, CallError, Cycle, Notice, Pause, Steps, settled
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
        self._checked_at = 0

    def hold(self, row: int) -> bool:
        """Hold room on a row that has just passed the filters."""
        cycle, state, outcome = self._cycle, self._state, self.outcome
        outcome.enter("Reserve")
        with self._released_on_error():
            with cycle.own_room():
                self._notices = [notice for each in cycle.profile.remarks if (notice := each.remark(cycle, row))]
            reserved = cycle.reserve(row)
        if isinstance(reserved, str):
            return self._refuse(reserved)
        self._held = replace(cycle.pod, node_name=cycle.view.nodes.names[row], reserved=reserved)
        self._checked_at = state.tasks.turn
        state.queue.withdraw(outcome.entry)
        outcome.leave_slow_lane()
        state.set_pod(self._held.uid, self._held, soft=True)
        return True

    def prepare(self) -> Steps[bool]:
        """Run the permit and pre-bind plugins, and make sure that the node still fits if they waited."""
        cycle, view = self._cycle, self._cycle.view
        steps = [("Permit", plugin.permit) for plugin in cycle.profile.permits]
        steps += [("PreBind", plugin.pre_bind) for plugin in cycle.profile.pre_binds]
        with self._released_on_error():
            for point, step in steps:
                self.outcome.enter(point)
                if (refusal := (yield from settled(step(self._held, view)))) is not None:
                    break
            else:
                refusal = None if self._checked_at == self._state.tasks.turn else self.objection()
        return True if refusal is None else self._refuse(refusal)

    def wait_for(self, verdict: Steps[str | None]) -> Steps[bool]:
        """Keep the hold until somebody else says go, or refuses with a message."""
        with self._released_on_error():
            refusal = yield from verdict
        return True if refusal is None else self._refuse(refusal)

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
        node = self._held.node_name
        diagnosis = self._cycle.diagnose(self._cycle.view.nodes.rows_named(node))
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
            if self._state.cluster.soft_holds.get(self._held.uid) is self._held:
                self._state.set_pod(self._held.uid, None)
            self._cycle.unreserve()
            raise
