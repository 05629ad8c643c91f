"""What must hold. Room is judged on the true state, and rules on what the engine had been told when it decided."""

from collections import defaultdict

from scheduler.framework import CreateBinding
from scheduler.framework.requests import Evict
from tests.simulation.store import key_of, on_node, pending, running, uid_of
from tests.simulation.users import GANG_LABEL, REQUIRED_TOPOLOGY
from tests.support.plain_rules import PlainRules, finished, labels_of, node_of, selects, shortages, terminating
from tests.support.plain_volumes import PlainVolumes


class Invariants:
    """Those of one engine's lifetime."""

    def __init__(self, store, service, counted):
        self._store = store
        self._service = service
        self._view = service.engine.view
        self._told = service.told
        self._counted = counted
        self._victims_by_budget = defaultdict(set)
        self._were_preparing = set()
        self._guard_holds = service.engine.guard.admissions.holds
        self._weighed = set()
        self._weighed_at = None

    def check_call(self, request):
        assert self._service.engine.synced, "a decision came before the first lists"
        if isinstance(request, CreateBinding):
            self._check_binding(self._told["Pod"][request.pod.namespace, request.pod.name], request)
        elif isinstance(request, Evict):
            self._check_eviction(self._known(request.victim.uid))

    def check_verdict(self, binding, refusal):
        """For a pod that the engine has been told of, the guard refuses every clash with Ballast's and no more."""
        uid, node = uid_of(binding.pod), self._told["Node"].get(("", node_of(binding.pod)))
        pod = self._known(uid)
        if node is None or pod not in pending(self._told, "other"):
            return
        ours = [other for other in self._placed() if other["spec"]["schedulerName"] == "ballast"]
        if refusal is None:
            clash = PlainRules(self._told, ours).clash(pod, node)
            assert not clash or terminating(pod) or shortages(pod, node, []), f"{uid} is admitted in spite of {clash}"
        elif refusal.cause != "nomination":
            everyone = self._placed() + self._let_in() + self._preparing()
            rules = PlainRules(self._told, [other for other in everyone if uid_of(other) != uid])
            assert rules.clash(pod, node), f"{uid} is refused for nothing: {refusal.message}"

    def check_step(self):
        self._check_room()
        view, soft = self._view, self._view.soft_holds
        preparing = self._were_preparing = set(map(uid_of, self._preparing()))
        firm = {uid: pod.node_name for uid, pod in view.pods.items() if uid not in soft and uid not in preparing}
        for key, uid in self._guard_holds.items():
            assert firm.pop(key, None), f"the guard's hold {key} is not firm"
            assert uid not in map(uid_of, running(self._told)), f"the guard's hold {key} outlived its Binding"
        expected = {uid_of(pod): node_of(pod) for pod in self._placed()}
        assert firm == expected, f"the ledger is wrong about {sorted(firm.items() ^ expected.items())}"
        assert soft.keys() <= view.pending.keys(), "a soft hold outlived its pod"

    def check_rest(self):
        assert not self._preparing(), "an attempt is stuck with its hold"
        assert not self._guard_holds, f"the guard's holds {sorted(self._guard_holds)} have leaked"
        placed = self._placed()
        nominated = self._nominated()
        waiting = pending(self._told, "ballast")
        # A gang that has waited long may keep room.
        keeping = {uid_of(pod) for pod in waiting if GANG_LABEL in labels_of(pod)} & self._view.soft_holds.keys()
        held = self._view.soft_holds.keys() - keeping
        assert held == set(map(uid_of, nominated)), f"the soft holds at rest are {sorted(held)}"
        nominated += [on_node(pod, self._view.pods[uid_of(pod)].node_name) for pod in waiting if uid_of(pod) in keeping]
        for pod in waiting:
            if "schedulingGates" in pod["spec"]:
                continue
            status = pod.get("status", {})
            assert status.get("conditions"), f"{uid_of(pod)} waits without saying why"
            assert "nominatedNodeName" not in status, f"{uid_of(pod)} still shows a nominated node"
            others = (other for other in nominated if uid_of(other) != uid_of(pod))
            ahead = [other for other in others if _priority(other) >= _priority(pod)]
            for node in self._told["Node"].values() if self._needs_no_other(pod) else ():
                broken = self._broken(pod, node, placed) or (ahead and self._broken(pod, node, placed + ahead))
                assert broken, f"{uid_of(pod)} fits on {key_of(node)[1]}, and waits: {status['conditions']}"

    def _check_room(self):
        """Only a pod that has just come to a node can have overfilled it."""
        if self._weighed_at == self._store.version:
            return
        self._weighed_at = self._store.version
        placed = running(self._store.objects)
        for pod in placed:
            if uid_of(pod) not in self._weighed and (node := self._store.current("Node", ("", node_of(pod)))):
                self._weighed.add(uid_of(pod))
                others = [other for other in placed if other is not pod]
                lacking = shortages(pod, node, others) or PlainRules(self._store.objects, others).port_clash(pod, node)
                assert not lacking, f"{node_of(pod)} is overfull in {lacking} with {uid_of(pod)}"

    def _check_binding(self, pod, request):
        uid, node = uid_of(pod), self._told["Node"].get(("", request.node))
        assert uid == request.pod.uid, f"{request.pod.uid} is gone"
        assert uid not in self._service.bindings, f"{uid} has two Bindings"
        assert pod in pending(self._told, "ballast"), f"{uid} is not Ballast's to bind"
        assert "schedulingGates" not in pod["spec"], f"{uid} is gated"
        assert node is not None, f"{uid} goes to {request.node}, which is gone"
        placed = self._placed() + self._let_in()
        # As in kube-scheduler, a pod that only waits for its volumes counts as there.
        preparing = [other for other in self._preparing() if uid_of(other) != uid]
        broken = self._broken(pod, node, placed) and self._broken(pod, node, placed + preparing)
        assert not broken, f"{uid} on {request.node} breaks a rule: {broken}"
        if uid not in self._were_preparing:  # Or it was there before any nomination that it would now be in the way of.
            ahead = [other for other in self._nominated() if _priority(other) >= _priority(pod)]
            assert not shortages(pod, node, placed + ahead), f"{uid} takes room on {request.node} that is nominated"
        if GANG_LABEL in labels_of(pod):
            self._check_gang(pod, node)

    def _check_gang(self, pod, node):
        name, group = labels_of(pod)[GANG_LABEL], self._group_of(pod)
        assert group is not None, f"a member of {name} is bound before its PodGroup is seen"
        members = [each for each in self._fellows(pod) if _phase(each) == "Succeeded" or self._stands(each)]
        assert len(members) >= group["spec"]["minMember"], f"{name} starts with only {len(members)} members"
        if key := _required_topology(group):
            bound = (each for each in self._placed() if _gang_of(each) == _gang_of(pod) and not terminating(each))
            nodes = (self._told["Node"].get(("", node_of(each))) for each in bound if not self._is_victim(each))
            domains = {labels_of(each).get(key) for each in nodes if each is not None} - {None}
            assert key in labels_of(node), f"{uid_of(pod)} goes to a node with no {key}"
            assert not domains or labels_of(node)[key] in domains, f"{uid_of(pod)} leaves its gang's {key}"

    def _needs_no_other(self, pod):
        """Whether a node that the pod fits on is all that it waits for."""
        if GANG_LABEL not in labels_of(pod):
            return True
        if (group := self._group_of(pod)) is None or _required_topology(group):
            return False
        return sum(map(self._stands, self._fellows(pod))) + 1 >= group["spec"]["minMember"]

    def _group_of(self, pod):
        return self._told["PodGroup"].get(_gang_of(pod))

    def _fellows(self, pod):
        return [each for each in self._told["Pod"].values() if _gang_of(each) == _gang_of(pod)]

    def _is_victim(self, pod):
        return self._view.pods[uid_of(pod)].preempted

    def _stands(self, pod):
        return uid_of(pod) in self._view.pods and uid_of(pod) not in self._view.soft_holds and not terminating(pod)

    def _check_eviction(self, victim):
        uid = uid_of(victim)
        preemptors = [pod for pod in self._view.soft_holds.values() if pod.scheduler_name == "ballast"]
        assert any(pod.priority > _priority(victim) for pod in preemptors), f"{uid} is evicted for no higher priority"
        for budget in self._told["PodDisruptionBudget"].values():
            if key_of(budget)[0] == key_of(victim)[0] and selects(budget["spec"]["selector"], labels_of(victim)):
                victims = self._victims_by_budget[uid_of(budget)]
                victims.add(uid)
                counted = self._counted.get(budget["metadata"]["resourceVersion"], set())
                spent = [each for each in victims & counted if each in self._view.victims]
                allowed = budget.get("status", {}).get("disruptionsAllowed", 0)
                assert len(spent) <= allowed, f"evicting {sorted(spent)} overdraws {uid_of(budget)}"

    def _broken(self, pod, node, placed):
        return PlainRules(self._told, placed).broken(pod, node) or PlainVolumes(self._told, placed).broken(pod, node)

    def _placed(self):
        """The pods that the engine knows to be bound, or must assume are."""
        bindings = self._service.bindings
        return [
            pod if node_of(pod) else on_node(pod, bindings[uid_of(pod)])
            for pod in self._told["Pod"].values()
            if not finished(pod) and (node_of(pod) or (uid_of(pod) in bindings and not terminating(pod)))
        ]

    def _let_in(self):
        """The pods that the guard has admitted and knows, and that are not yet seen bound."""
        known = ((key, self._known(uid)) for key, uid in self._guard_holds.items())
        return [on_node(pod, self._view.pods[key].node_name) for key, pod in known if pod is not None]

    def _known(self, uid):
        return next((pod for pod in self._told["Pod"].values() if uid_of(pod) == uid), self._service.read.get(uid))

    def _preparing(self):
        """The pods whose attempts are under way, between a soft hold and a Binding."""
        view, entries = self._view, self._service.engine.state.queue.entries
        return [
            on_node(pod, view.pods[uid].node_name)
            for pod in pending(self._told, "ballast")
            if (uid := uid_of(pod)) in view.pods and uid not in view.soft_holds and uid not in self._service.bindings
            if uid in entries and entries[uid].task is not None
        ]

    def _nominated(self):
        return [
            on_node(pod, node)
            for pod in pending(self._told, "other")
            if (node := pod.get("status", {}).get("nominatedNodeName")) and "schedulingGates" not in pod["spec"]
            if uid_of(pod) not in self._guard_holds
        ]


def _priority(pod):
    return pod["spec"].get("priority", 0)


def _phase(pod):
    return pod.get("status", {}).get("phase")


def _gang_of(pod):
    return key_of(pod)[0], labels_of(pod).get(GANG_LABEL)


def _required_topology(group):
    return group["metadata"].get("annotations", {}).get(REQUIRED_TOPOLOGY)
