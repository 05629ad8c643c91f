"""Others who hand out room: a second scheduler, whose Bindings go through the guard, and kubelets that resize pods."""

from dataclasses import dataclass

from scheduler.objects.kinds import POD
from scheduler.sandbox.manifests import merged
from tests.simulation.store import key_of, on_node, pending, running, uid_of
from tests.support.plain_rules import PlainRules, node_of, shortages
from tests.support.random_pods import random_resize
from tests.support.random_rules import chance

REQUEST_TIMEOUT_SECONDS = 60


@dataclass(eq=False)
class RivalBinding:
    pod: dict
    """As its scheduler saw it, on the chosen node."""
    names_uid: bool
    admitted_at: float | None = None
    doomed: bool = False


class Rival:
    """Like kube-scheduler, it is right about its own pods, and sees Ballast's only when its watch catches up."""

    def __init__(self, store, random, clock):
        self._store = store
        self._random = random
        self._now = clock
        self._seen = {}
        """Pods, by UID."""
        self._chosen = []
        self._in_review = []
        self._admitted = []

    def catch_up(self):
        self._seen = {uid_of(pod): pod for pod in self._store.all("Pod")}

    def choose(self, service):
        """Now and then it takes one of Ballast's own pods, as a person with kubectl might."""
        random = self._random
        pods = pending({"Pod": self._seen}, "ballast" if chance(random, 0.05) else "other")
        # It may choose again for a pod whose Binding it has given up on, and which may yet land.
        busy = {uid_of(each.pod) for each in self._chosen + self._in_review}
        if pods := [pod for pod in pods if uid_of(pod) not in busy and "schedulingGates" not in pod["spec"]]:
            pod = random.choice(pods)
            rules = PlainRules(self._store.objects, self._others(pod, running({"Pod": self._seen})))
            nodes = [node for node in self._store.all("Node") if not rules.clash(pod, node)]
            # Races are what is being tested, so it leans to the nodes on which it is mistaken.
            truth = PlainRules(self._store.objects, running(self._store.objects) + service.bindings_under_way())
            nodes += [node for node in nodes if truth.clash(pod, node)] * 5
            if nodes:
                self._chosen.append(RivalBinding(on_node(pod, key_of(random.choice(nodes))[1]), chance(random, 0.9)))

    def propose(self, service):
        if self._chosen and service.engine.synced:
            self._in_review.append(binding := self._take_any(self._chosen))
            service.propose(binding)

    def hear(self, binding, admitted, unjudged):
        """The guard fails open, so what it could not judge may clash. Such a Binding is made to be lost."""
        self._in_review.remove(binding)
        if admitted:
            binding.admitted_at, binding.doomed = self._now(), unjudged
            self._admitted.append(binding)

    def land(self):
        """An admitted Binding reaches the store, unless a later webhook refuses it."""
        if self._admitted:
            self._end(self._take_any(self._admitted))

    def time_out(self):
        self._admitted = [each for each in self._admitted if self._now() < each.admitted_at + REQUEST_TIMEOUT_SECONDS]

    def finish(self):
        """Whatever is admitted lands or is lost, and the rest is given up."""
        while self._admitted:
            self.land()
        self._chosen.clear()

    def lose_reviews(self):
        self._in_review.clear()

    def nominate(self):
        if pods := pending(self._store.objects, "other"):
            node = self._random.choice([None, *(name for _, name in self._store.objects["Node"])])
            self._store.patch(self._random.choice(pods), {"status": {"nominatedNodeName": node}})

    def resize(self, service):
        """No guard sees a resize. So it takes no room that a Binding needs, and both schedulers hear of it at once."""
        if pods := running(self._store.objects):
            pod = self._random.choice(pods)
            conditions = [each for each in pod.get("status", {}).get("conditions", ()) if "Resize" not in each["type"]]
            pod = merged(pod, {"status": random_resize(self._random, pod, conditions)})
            node = self._store.current("Node", ("", node_of(pod)))
            if node is not None and not shortages(pod, node, self._others(pod, pods + service.bindings_under_way())):
                self._store.patch(pod, {})
                service.catch_up(POD)
                self.catch_up()

    def _others(self, pod, placed):
        under_way = [each.pod for each in self._chosen + self._in_review + self._admitted]
        return [each for each in placed + under_way if uid_of(each) != uid_of(pod)]

    def _end(self, binding):
        pod = self._store.current("Pod", key_of(binding.pod), uid_of(binding.pod))
        if pod is None or binding.doomed or not chance(self._random, 0.8):
            return
        if (bound := self._store.bind(pod, node_of(binding.pod))) is not None:
            self._seen[uid_of(pod)] = bound

    def _take_any(self, bindings):
        return bindings.pop(self._random.randrange(len(bindings)))
