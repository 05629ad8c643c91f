"""An engine with a hand-moved clock. Tests put manifests in, and read what it asked for."""

from random import Random

import plugins
from scheduler.engine.engine import Engine
from scheduler.engine.messages import Announce, Attempted, Call, Deleted, Listed, MarkWaiting, Replied, Updated, Warn
from scheduler.framework import BindResult, CreateBinding, Cycle, Profile
from scheduler.framework.requests import Evict
from scheduler.objects.kinds import POD
from scheduler.sandbox.manifests import merged, namespace


def profile_with(*extra, without=()):
    """The default profile. An extra plugin replaces the default one of its name."""
    given = {plugin.name: plugin for plugin in extra}
    defaults = [given.pop(kind.name, None) or kind() for kind in plugins.DEFAULTS if kind.name not in without]
    return Profile.of("ballast", [*given.values(), *defaults])


class World:
    def __init__(self, *manifests, profile=None, profiles=None, seed=0, may_warn=False):
        self.time = 1000.0
        self.engine = Engine(profiles or [profile or profile_with()], lambda: self.time, Random(seed))
        self.view = self.engine.view
        self.may_warn = may_warn
        self.manifests = {}
        self.instructions = []
        self.calls = {}
        """Those not yet answered."""
        self.answers_bindings = True
        self._kinds = {kind.name: kind for kind in self.engine.kinds}
        for kind in self.engine.kinds:
            self.handle(Listed(kind, []))
        self.put(namespace("default", {"kubernetes.io/metadata.name": "default"}), *manifests)

    def handle(self, event):
        self._take(self.engine.handle(event))

    def put(self, *manifests):
        for manifest in manifests:
            kind = self._kinds[manifest["kind"]]
            versioned = merged(manifest, {"metadata": {"resourceVersion": str(len(self.instructions))}})
            self.manifests[manifest["kind"], manifest["metadata"]["name"]] = versioned
            self.handle(Updated(kind, kind.convert(versioned)))
        return self

    def change(self, kind, name, **fields):
        return self.put(merged(self.manifests[kind, name], fields))

    def delete(self, kind, *names):
        for name in names:
            self.handle(Deleted(self._kinds[kind], self._kinds[kind].convert(self.manifests.pop((kind, name)))))
        return self

    def run(self, seconds=0.5):
        """Step until there is nothing to do within that time. Bindings succeed, and the watch shows them."""
        end = self.time + seconds
        for _ in range(200_000):
            if self.answers_bindings:
                self.confirm_bindings()
            due = self.engine.due_in()
            if due is None or self.time + due > end:
                self.time = end
                return self
            self.time += due
            self._take(self.engine.step())
        raise AssertionError("the engine never comes to rest")

    def confirm_bindings(self):
        for call in self.open_calls(CreateBinding):
            self.reply(call, BindResult(True))
            self.change("Pod", call.request.pod.name, spec={"nodeName": call.request.node})

    def finish_evictions(self):
        for call in self.open_calls(Evict):
            self.reply(call, None)
            self.delete("Pod", call.request.victim.name)
        return self

    def open_calls(self, request_type):
        return [call for call in self.calls.values() if isinstance(call.request, request_type)]

    def reply(self, call, result):
        del self.calls[call.id]
        self.handle(Replied(call.id, result))

    def requests(self, request_type):
        return [call.request for call in self.of_type(Call) if isinstance(call.request, request_type)]

    def of_type(self, instruction_type):
        return [each for each in self.instructions if isinstance(each, instruction_type)]

    @property
    def bound(self):
        """The node of each pod that a Binding was asked for."""
        return {request.pod.name: request.node for request in self.requests(CreateBinding)}

    @property
    def evicted(self):
        return sorted(request.victim.name for request in self.requests(Evict))

    def status(self, name):
        """The last MarkWaiting for a pod."""
        return [mark for mark in self.of_type(MarkWaiting) if mark.pod.name == name][-1]

    def message(self, name):
        return self.status(name).waiting.message

    def notices(self, name, reason):
        return [e.notice.note for e in self.of_type(Announce) if (e.pod.name, e.notice.reason) == (name, reason)]

    def attempts(self, name):
        return sum(attempt.pod.name == name for attempt in self.of_type(Attempted))

    def cycle(self, manifest):
        return Cycle(next(iter(self.engine.profiles.values())), POD.convert(manifest), self.view, Random(0))

    def feasible(self, manifest):
        """The names of the nodes that pass the filters for a pod that is not in the cluster."""
        return {self.view.nodes.names[row] for row in self.cycle(manifest).feasible()}

    def scores(self, manifest, plugin_name):
        """One plugin's normalised scores over the feasible nodes, or None if it has no opinion."""
        cycle = self.cycle(manifest)
        plugin = next(plugin for plugin in cycle.profile.weights if plugin.name == plugin_name)
        if (shape := plugin.pre_score(cycle.pod, self.view)) is None:
            return None
        rows = cycle.feasible()
        scores = plugin.normalize(plugin.score(shape, self.view, rows))
        return {self.view.nodes.names[row]: score for row, score in zip(rows, scores.tolist(), strict=True)}

    def _take(self, instructions):
        self.instructions += instructions
        for instruction in instructions:
            if isinstance(instruction, Call):
                self.calls[instruction.id] = instruction
            elif isinstance(instruction, Warn) and not self.may_warn:
                raise instruction.error
