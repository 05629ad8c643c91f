"""The real engine on a simulated clock, with the API server's and the controllers' parts played out."""

import dataclasses
import math
from collections import deque
from collections.abc import Callable, Iterable
from random import Random
from typing import Any, NamedTuple, TypeVar

from msgspec.structs import replace

from plugins.extenders import Extenders
from plugins.load_aware.scorer import LoadScorer
from scheduler.analysis import provisioning
from scheduler.analysis.snapshot import Snapshot
from scheduler.engine.config import Configuration
from scheduler.engine.engine import Engine
from scheduler.engine.messages import Announce, Call, Deleted, Instruction, Listed, MarkWaiting, Replied, Updated, Warn
from scheduler.framework import (
    ApiCall,
    BindResult,
    CallError,
    ConfirmBinding,
    CreateBinding,
    Cycle,
    Pause,
    Profile,
    Request,
    Response,
    Steps,
)
from scheduler.framework.requests import Evict
from scheduler.objects.decoding import Labels
from scheduler.objects.kinds import NAMESPACE, POD, Kind
from scheduler.objects.metadata import Identified, Metadata
from scheduler.objects.pod import Pod, Waiting
from scheduler.objects.volumes import CLAIM, PERSISTENT_VOLUME, SELECTED_NODE
from scheduler.objects.workloads import Namespace

T = TypeVar("T")

_DONE = Response(200, b"{}")
_OFFLINE = "it cannot be asked offline"


class Preemption(NamedTuple):
    victim: Pod
    preemptor: Pod


class Simulation:
    """Bindings and evictions succeed at once, and a bound pod is Ready. A configuration serves one simulation only."""

    def __init__(
        self,
        snapshot: Snapshot,
        configuration: Configuration,
        seed: int = 0,
        load_source: Callable[[ApiCall], Response] | None = None,
    ) -> None:
        """`load_source` answers the polls of the load-aware plugins, which otherwise have no figures."""
        self._load_source = load_source
        self.snapshot = snapshot
        self.configuration = configuration
        self.time = 0.0
        self.random = Random(seed)
        self.notes: dict[str, None] = {}
        """What could not be known offline, a sentence each. Show them with any answer."""
        self.placed: dict[str, str] = {}
        """By UID, the node of each pod that was bound here and has not been deleted."""
        self.waiting: dict[str, Waiting] = {}
        """By UID, why each pod that was tried here is still pending."""
        self.preemptions: list[Preemption] = []
        profiles = [self._offline(profile) for profile in configuration.profiles]
        self.engine = Engine(profiles, lambda: self.time, self.random, configuration.backoff)
        self.view = self.engine.view
        self._inbox: deque[Instruction] = deque()
        self._last_change = 0.0
        for kind in self.engine.kinds:
            self.engine.handle(Listed(kind, snapshot.objects(kind)))
        for name in {pod.namespace for pod in snapshot.objects(POD)}:
            self._ensure_namespace(name)

    def put(self, kind: Kind[Any], new: Identified) -> None:
        """Add or change an object. A pending pod is queued if a profile has its scheduler's name."""
        if kind is POD:
            self._ensure_namespace(new.namespace)
        self._last_change = self.time
        self._inbox += self.engine.handle(Updated(kind, new))

    def delete(self, kind: Kind[Any], old: Identified) -> None:
        if kind is POD:
            self.placed.pop(old.uid, None)
            self.waiting.pop(old.uid, None)
        self._last_change = self.time
        self._inbox += self.engine.handle(Deleted(kind, old))

    def settle(self) -> None:
        """Run until nothing has changed for longer than any backoff."""
        while self._step(self._last_change + self.configuration.backoff.max_seconds + 1):
            pass

    def run(self, seconds: float = 0.0) -> None:
        """Let just that much time pass. With none, do only what is due now."""
        end = self.time + seconds
        while self._step(end):
            pass
        self.time = end

    def profile_for(self, pod: Pod) -> Profile:
        """The pod's own, or for another scheduler's pod, the first."""
        profiles = self.engine.profiles
        if (profile := profiles.get(pod.scheduler_name)) is None:
            profile = next(iter(profiles.values()))
            self.note(f"Pods that ask for {pod.scheduler_name} are judged by the rules of the profile {profile.name}.")
        return profile

    def submit(self, pod: Pod) -> None:
        """Queue a pod, whichever scheduler it asks for."""
        self.put(POD, replace(pod, scheduler_name=self.profile_for(pod).name))

    def cycle(self, pod: Pod) -> Cycle:
        self._ensure_namespace(pod.namespace)
        return Cycle(self.profile_for(pod), pod, self.view, self.random)

    def finish(self, steps: Steps[T]) -> T:
        """Run a plugin's steps outside the engine, where nothing that they ask for is done."""
        try:
            wait = next(steps)
            while True:
                wait = steps.send(None) if isinstance(wait, Pause) else steps.throw(self._unanswered(wait))
        except StopIteration as end:
            result: T = end.value
            return result

    def note(self, *sentences: str) -> None:
        self.notes |= dict.fromkeys(sentences)

    def _offline(self, profile: Profile) -> Profile:
        """Without the extenders, and without the polling of the scorers that have an outside source."""
        for plugin in profile.plugins:
            if isinstance(plugin, Extenders):
                names = ", ".join(extender.name for extender in plugin.args.extenders)
                self.note(f"Extenders cannot be asked offline, and may rule out or prefer other nodes: {names}.")
            elif isinstance(plugin, LoadScorer) and not self._load_source:
                self.note(f"{plugin.name} cannot read load offline, so it scores as it does with no figures.")

        def kept(plugins: Iterable[T]) -> tuple[T, ...]:
            return tuple(plugin for plugin in plugins if not isinstance(plugin, Extenders))

        backgrounds = tuple(
            plugin for plugin in profile.backgrounds if self._load_source or not isinstance(plugin, LoadScorer)
        )
        return dataclasses.replace(
            profile, reviews=kept(profile.reviews), binds=kept(profile.binds), backgrounds=backgrounds
        )

    def _ensure_namespace(self, name: str) -> None:
        """The engine waits for a pod's namespace, which a dump may lack."""
        if self.view.objects(NAMESPACE).get(name) is None:
            self.put(NAMESPACE, Namespace(Metadata(name, labels=Labels({"kubernetes.io/metadata.name": name}))))

    def _step(self, end: float) -> bool:
        while self._inbox:
            self._follow(self._inbox.popleft())
        due = self.engine.due_in()
        if due is None or (due and self.time + due > end):
            return False
        if due:
            self.time = max(self.time + due, math.nextafter(self.time, math.inf))
        self._inbox += self.engine.step()
        return True

    def _follow(self, instruction: Instruction) -> None:
        match instruction:
            case Call():
                result = self._carry_out(instruction.request)
                self._inbox += self.engine.handle(Replied(instruction.id, result))
            case MarkWaiting() if instruction.pod.uid in self.view.pending:
                self._mark_waiting(instruction)
            case Announce() if instruction.related is not None:
                self.preemptions.append(Preemption(instruction.pod, instruction.related))
            case Warn():
                self.note(f"The answer may be wrong, as {instruction.message}.")

    def _mark_waiting(self, mark: MarkWaiting) -> None:
        self.waiting[mark.pod.uid] = mark.waiting
        for row in self.view.nodes.rows_named(mark.nominated_node).tolist():
            for leaving in [pod for pod in self.view.pods_on(row) if pod.terminating]:
                self.delete(POD, leaving)

    def _carry_out(self, request: Request) -> object:
        match request:
            case CreateBinding(pod, node):
                self.placed[pod.uid] = node
                self.waiting.pop(pod.uid, None)
                status: dict[str, Any] = {"phase": "Running", "ready": True, "waiting": None, "nominated_node": ""}
                self.put(POD, replace(pod, node_name=node, reserved=(), **status))
                return BindResult(True)
            case ConfirmBinding(pod):
                return BindResult(pod.uid in self.placed)
            case Evict(victim):
                self.delete(POD, victim)
                return None
            case ApiCall("GET") if self._load_source:
                return self._load_source(request)
            case ApiCall("PATCH", path, body):
                for kind, changed in self._effects_of_patch(path, body):
                    self.put(kind, changed)
                return _DONE
        return self._unanswered(request)

    def _effects_of_patch(self, path: str, body: Any) -> Iterable[tuple[Kind[Any], Identified]]:
        """Those on volumes. Any other write, such as of a status, succeeds and changes nothing."""
        *_, namespace, plural, name = ["", "", *path.split("/")]
        claims, volumes = self.view.objects(CLAIM), self.view.objects(PERSISTENT_VOLUME)
        if plural == CLAIM.plural and (claim := claims.get(name, namespace)):
            self.note(provisioning.PROVISIONING_NOTE)
            return provisioning.provision_for_node(claim, body["metadata"]["annotations"][SELECTED_NODE], self.view)
        if plural == PERSISTENT_VOLUME.plural and (volume := volumes.get(name)):
            ref = body["spec"]["claimRef"]
            if claim := claims.get(ref["name"], ref["namespace"]):
                return provisioning.bind(claim, volume)
        return ()

    def _unanswered(self, wait: object) -> CallError:
        self.note(f"A plugin waited for an answer ({type(wait).__name__}), and {_OFFLINE}.")
        return CallError(_OFFLINE)
