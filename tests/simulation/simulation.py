"""One seeded run of the engine in a changing cluster, with every event and write delayed at random."""

import math
from collections import Counter
from random import Random
from unittest.mock import patch

from scheduler.framework import CallError, CreateBinding
from scheduler.framework.requests import Evict
from scheduler.sandbox.world import profile_with
from tests.simulation.controllers import Controllers
from tests.simulation.invariants import Invariants
from tests.simulation.rival import Rival
from tests.simulation.service import Service
from tests.simulation.slow_plugins import SlowPermit, SlowReview
from tests.simulation.store import Store, uid_of
from tests.simulation.users import Users
from tests.support.plain_rules import node_of
from tests.support.random_rules import chance

STEPS = 2000
_FAULTS = ("refused", "request lost", "reply lost", "doubled")
# Longer than any backoff, and than the time for which a victim counts against its budgets.
_QUIET_SECONDS = 150


class Simulation:
    def __init__(self, seed, trace=lambda *words: None):
        self.counts = Counter()
        self._seed = seed
        self._trace = trace
        self._random = random = Random(seed)
        self._time = 1000.0
        self._store = Store()
        self._users = Users(self._store, random)
        self._controllers = Controllers(self._store, random)
        self._rival = Rival(self._store, random, lambda: self._time)
        self._fault_rate = random.choice((0, 0.1, 0.4))
        self._slow_plugins = [plugin for plugin in (SlowReview, SlowPermit) if chance(random, 0.3)]
        self._start()

    def run(self):
        """The queue's net under missed wakes is taken away, so that it cannot hide one."""
        try:
            with patch("scheduler.engine.queue.MAX_PARKED_SECONDS", math.inf):
                self._run()
        except Exception as error:
            error.add_note(f"At step {self.counts['steps']}. Replay: python -m tests.simulation --replay {self._seed}")
            raise
        return self.counts

    def _run(self):
        random, users, controllers = self._random, self._users, self._controllers
        usual_weights = {
            self._deliver: 30,
            self._step: 25,
            self._write: 12,
            self._reply: 8,
            self._pass_time: 4,
            self._relist: 0.4,
            self._restart: 0.1,
            self._rest: 0.5,
            self._rival.catch_up: 1,
            self._choose_elsewhere: 4,
            self._propose: 4,
            self._rival.land: 3,
            self._resize: 0.4,
            self._rival.nominate: 0.7,
            users.create_pods: 5,
            users.delete_pod: 1.5,
            users.edit_pod: 1,
            users.change_node: 1.2,
            users.relabel_namespace: 0.3,
            users.replace_object: 1.2,
            controllers.run_kubelet: 4,
            controllers.finish_pod: 0.3,
            controllers.update_budget: 1,
            controllers.bind_claim: 2,
        }
        # Each run has a temper of its own: in one the watches lag, in another the writes.
        weights = [weight * random.choice((0.3, 1, 1, 3)) for weight in usual_weights.values()]
        for action in random.choices(list(usual_weights), weights, k=STEPS):
            self.counts["steps"] += 1
            self._trace(self.counts["steps"], action.__name__.strip("_"))
            action()
            self._invariants.check_step()
        self._rest()
        self._check_that_nothing_is_left()

    def _start(self):
        profile = profile_with(*(plugin() for plugin in self._slow_plugins))
        self._service = Service(self._store, profile, lambda: self._time, self._random, self._on_call, self._on_verdict)
        self._invariants = Invariants(self._store, self._service, self._controllers.counted)

    def _on_call(self, request):
        self.counts[type(request).__name__] += 1
        if isinstance(request, CreateBinding):
            self._trace("  bind", request.pod.uid, request.node)
        elif isinstance(request, Evict):
            self._trace("  evict", request.victim.uid)
        self._invariants.check_call(request)

    def _on_verdict(self, binding, refusal, read):
        """`read` is the reply that the guard waited for, if it did not know the pod."""
        self.counts["refused by the guard" if refusal else "admitted by the guard"] += 1
        self._trace("  verdict", uid_of(binding.pod), node_of(binding.pod), refusal)
        if read is None:
            self._invariants.check_verdict(binding, refusal)
        unjudged = read is not None and isinstance(read.result, CallError)
        self._rival.hear(binding, refusal is None, unjudged)

    def _deliver(self):
        if lagging := self._service.lagging():
            # Pods come first among the kinds, and have most of the events.
            self._service.deliver(lagging[0] if chance(self._random, 0.5) else self._random.choice(lagging))

    def _relist(self):
        self._service.relist(self._random.choice(self._service.engine.kinds[: self._random.choice((2, None))]))

    def _step(self):
        self._service.step()

    def _write(self):
        if self._service.writes:
            self._service.write(self._random.choice(_FAULTS) if chance(self._random, self._fault_rate) else None)

    def _reply(self):
        if self._service.replies:
            self._service.reply()

    def _pass_time(self):
        self._time += self._random.choice((0.005, 0.1, 1, 3) if chance(self._random, 0.98) else (20, 70))
        self._rival.time_out()

    def _choose_elsewhere(self):
        self._rival.choose(self._service)

    def _propose(self):
        self._rival.propose(self._service)

    def _resize(self):
        self._rival.resize(self._service)

    def _restart(self):
        """Each write under way lands or is lost before the next leader lists, as its lease ensures."""
        self.counts["restarts"] += 1
        while self._service.writes:
            self._service.write(self._random.choice((None, "request lost")))
        self._rival.finish()
        self._rival.lose_reviews()
        self._start()

    def _rest(self):
        """With no more changes or faults, nothing placeable may wait, and a new engine must find nothing to do."""
        self.counts["rests"] += 1
        self._settle()
        self._invariants.check_rest()
        # A new engine would hand out the room that a gang keeps.
        keeping = any(pod.scheduler_name == "ballast" for pod in self._service.engine.view.soft_holds.values())
        if chance(self._random, 0.3) and not keeping:
            decisions = self._decisions()
            self._restart()
            self._settle(quiet_seconds=15)
            assert self._decisions() == decisions, "a new engine did what the old one had left undone"

    def _decisions(self):
        return self.counts["CreateBinding"], self.counts["Evict"]

    def _settle(self, quiet_seconds=_QUIET_SECONDS):
        service, quiet_since, version = self._service, self._time, None
        for _ in range(5000):
            self._controllers.catch_up()
            for kind in service.lagging():
                service.catch_up(kind)
            while service.writes:
                service.write()
            while service.replies:
                service.reply()
            self._rival.finish()
            self._invariants.check_step()
            if version != self._store.version or service.writes:
                quiet_since, version = self._time, self._store.version
                continue
            due = service.engine.due_in()
            if due is None or self._time + due > quiet_since + quiet_seconds:
                return
            self._time += due
            service.step()
        raise AssertionError("the engine never comes to rest")

    def _check_that_nothing_is_left(self):
        for kind in ("Pod", "Node"):
            for each in self._store.all(kind):
                self._store.delete(each)
        self._settle()
        engine, view = self._service.engine, self._service.engine.view
        left = [*view.pods, *view.pending, *view.victims, *view.finished, *filter(None, view.nodes.names)]
        assert not left, f"the view of an empty cluster still has {left}"
        assert not view.nodes.requested.names()
        assert not any(engine.backlog().by_queue.values()), engine.backlog()
