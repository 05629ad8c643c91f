"""For testing plugins: an engine with a hand-moved clock. Put manifests in, and read what it asked for."""

import itertools
from collections.abc import Collection, Iterable
from random import Random
from typing import Any, Self, TypeVar

import plugins
from scheduler.engine.engine import Engine
from scheduler.engine.messages import (
    Announce,
    Attempted,
    Call,
    Deleted,
    Event,
    Instruction,
    Listed,
    MarkWaiting,
    Replied,
    Updated,
    Warn,
)
from scheduler.framework import BindResult, CreateBinding, Cycle, Plugin, Profile, Request
from scheduler.framework.requests import Evict
from scheduler.objects.kinds import POD
from scheduler.sandbox.manifests import Manifest, merged, namespace

T = TypeVar("T")
R = TypeVar("R", bound=Request)

_MAX_STEPS = 200_000


def profile_with(*extra: Plugin, without: Collection[str] = ()) -> Profile:
    """The default profile. An extra plugin replaces the default one of its name."""
    given = {plugin.name: plugin for plugin in extra}
    defaults = [
        given.pop(kind.name) if kind.name in given else kind() for kind in plugins.DEFAULTS if kind.name not in without
    ]
    return Profile.of("ballast", [*given.values(), *defaults])


class World:
    """Objects go by kind and name. What a plugin raises is raised in the test, unless `may_warn`."""

    def __init__(
        self,
        *manifests: Manifest,
        profile: Profile | None = None,
        profiles: Iterable[Profile] | None = None,
        seed: int = 0,
        may_warn: bool = False,
    ) -> None:
        self.time = 1000.0
        self.engine = Engine(profiles or [profile or profile_with()], lambda: self.time, Random(seed))
        self.view = self.engine.view
        self.may_warn = may_warn
        self.manifests: dict[tuple[str, str], Manifest] = {}
        self.instructions: list[Instruction] = []
        self.calls: dict[int, Call] = {}
        """Those not yet answered."""
        self.answers_bindings = True
        self._versions = itertools.count(1)
        self._kinds = {kind.name: kind for kind in self.engine.kinds}
        for kind in self.engine.kinds:
            self.handle(Listed(kind, []))
        self.put(namespace("default", {"kubernetes.io/metadata.name": "default"}), *manifests)

    def handle(self, event: Event) -> None:
        self._take(self.engine.handle(event))

    def put(self, *manifests: Manifest) -> Self:
        for manifest in manifests:
            kind = self._kinds[manifest["kind"]]
            versioned = merged(manifest, {"metadata": {"resourceVersion": str(next(self._versions))}})
            self.manifests[manifest["kind"], manifest["metadata"]["name"]] = versioned
            self.handle(Updated(kind, kind.convert(versioned)))
        return self

    def change(self, kind: str, name: str, **fields: Any) -> Self:
        return self.put(merged(self.manifests[kind, name], fields))

    def delete(self, kind: str, *names: str) -> Self:
        for name in names:
            self.handle(Deleted(self._kinds[kind], self._kinds[kind].convert(self.manifests.pop((kind, name)))))
        return self

    def run(self, seconds: float = 0.5) -> Self:
        """Let that much time pass. While `answers_bindings`, each Binding succeeds and the watch shows it."""
        end = self.time + seconds
        for _ in range(_MAX_STEPS):
            if self.answers_bindings:
                self.confirm_bindings()
            due = self.engine.due_in()
            if due is None or self.time + due > end:
                self.time = end
                return self
            self.time += due
            self._take(self.engine.step())
        raise AssertionError("the engine never comes to rest")

    def confirm_bindings(self) -> None:
        for call in self.open_calls(CreateBinding):
            assert isinstance(call.request, CreateBinding)
            self.reply(call, BindResult(True))
            self.change("Pod", call.request.pod.name, spec={"nodeName": call.request.node})

    def finish_evictions(self) -> Self:
        for call in self.open_calls(Evict):
            assert isinstance(call.request, Evict)
            self.reply(call, None)
            self.delete("Pod", call.request.victim.name)
        return self

    def open_calls(self, request_type: type[Request]) -> list[Call]:
        return [call for call in self.calls.values() if isinstance(call.request, request_type)]

    def reply(self, call: Call, result: object) -> None:
        del self.calls[call.id]
        self.handle(Replied(call.id, result))

    def requests(self, request_type: type[R]) -> list[R]:
        return [call.request for call in self.of_type(Call) if isinstance(call.request, request_type)]

    def of_type(self, instruction_type: type[T]) -> list[T]:
        return [each for each in self.instructions if isinstance(each, instruction_type)]

    @property
    def bound(self) -> dict[str, str]:
        """The node of each pod that a Binding was asked for."""
        return {request.pod.name: request.node for request in self.requests(CreateBinding)}

    @property
    def evicted(self) -> list[str]:
        return sorted(request.victim.name for request in self.requests(Evict))

    def status(self, name: str) -> MarkWaiting:
        """The last that was written on a pod."""
        return [mark for mark in self.of_type(MarkWaiting) if mark.pod.name == name][-1]

    def message(self, name: str) -> str:
        return self.status(name).waiting.message

    def notices(self, name: str, reason: str) -> list[str]:
        return [e.notice.note for e in self.of_type(Announce) if (e.pod.name, e.notice.reason) == (name, reason)]

    def attempts(self, name: str) -> int:
        return sum(attempt.pod.name == name for attempt in self.of_type(Attempted))

    def cycle(self, manifest: Manifest) -> Cycle:
        return Cycle(next(iter(self.engine.profiles.values())), POD.convert(manifest), self.view, Random(0))

    def feasible(self, manifest: Manifest) -> set[str]:
        """The names of the nodes that pass the filters, for a pod that is not in the cluster."""
        return {self.view.nodes.names[row] for row in self.cycle(manifest).feasible()}

    def scores(self, manifest: Manifest, plugin_name: str) -> dict[str, float] | None:
        """One plugin's normalised scores over the feasible nodes, or None if it has no opinion."""
        cycle = self.cycle(manifest)
        plugin = next(plugin for plugin in cycle.profile.weights if plugin.name == plugin_name)
        if (shape := plugin.pre_score(cycle.pod, self.view)) is None:
            return None
        rows = cycle.feasible()
        scores = plugin.normalize(plugin.score(shape, self.view, rows))
        return {self.view.nodes.names[row]: score for row, score in zip(rows, scores.tolist(), strict=True)}

    def _take(self, instructions: list[Instruction]) -> None:
        self.instructions += instructions
        for instruction in instructions:
            if isinstance(instruction, Call):
                self.calls[instruction.id] = instruction
            elif isinstance(instruction, Warn) and not self.may_warn:
                raise instruction.error
