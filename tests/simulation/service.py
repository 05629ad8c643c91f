"""Stands where `ballast run` does, between one engine and the store, and makes every delay and fault explicit."""

import itertools
from collections import defaultdict
from random import Random

import msgspec

from scheduler.engine.engine import Engine
from scheduler.engine.messages import (
    Call,
    Deleted,
    Listed,
    MarkWaiting,
    Proposed,
    ReadPod,
    Replied,
    Updated,
    Verdict,
    Warn,
)
from scheduler.framework import ApiCall, BindResult, CallError, ConfirmBinding, CreateBinding, Response
from scheduler.framework.requests import Evict
from scheduler.objects.kinds import POD
from tests.simulation.store import key_of, on_node, uid_of
from tests.support.plain_rules import node_of


class Service:
    def __init__(self, store, profile, clock, random, on_call, on_verdict):
        self._store = store
        self._random = random
        self._on_call = on_call
        self._on_verdict = on_verdict
        self._review_ids = itertools.count()
        self._reviews = {}
        self.engine = Engine([profile], clock, Random(random.getrandbits(32)))
        self.told = defaultdict(dict)
        """The objects as the engine last heard of them."""
        self.read = {}
        """By UID, the pods that the guard has read."""
        self.bindings = {}
        """By pod UID, the node of each Binding that was asked for and is not known to have failed."""
        self.writes = []
        """Calls and status patches that have not reached the store."""
        self.replies = []
        self._unlisted = set(self.engine.kinds)

    def relist(self, kind):
        self._store.unsent[kind.name].clear()
        self._unlisted.discard(kind)
        self.told[kind.name] = dict(self._store.objects[kind.name])
        self._take(self.engine.handle(Listed(kind, [kind.convert(each) for each in self._store.all(kind.name)])))

    def lagging(self):
        return [kind for kind in self.engine.kinds if kind in self._unlisted or self._store.unsent[kind.name]]

    def deliver(self, kind):
        """The next event of one kind."""
        if kind in self._unlisted:
            return self.relist(kind)
        manifest, deleted = self._store.unsent[kind.name].popleft()
        if deleted:
            del self.told[kind.name][key_of(manifest)]
        else:
            self.told[kind.name][key_of(manifest)] = manifest
        return self._take(self.engine.handle((Deleted if deleted else Updated)(kind, kind.convert(manifest))))

    def catch_up(self, kind):
        while kind in self._unlisted or self._store.unsent[kind.name]:
            self.deliver(kind)

    def step(self):
        self._take(self.engine.step())

    def propose(self, binding):
        """The API server asks the guard about another scheduler's Binding."""
        review_id, pod = next(self._review_ids), binding.pod
        self._reviews[review_id] = binding
        uid = uid_of(pod) if binding.names_uid else ""
        self._take(self.engine.handle(Proposed(review_id, *key_of(pod), uid, node_of(pod))))

    def write(self, fault=None):
        """Any one of the writes under way reaches the store. Its reply follows later."""
        write = self.writes.pop(self._random.randrange(len(self.writes)))
        if isinstance(write, MarkWaiting):
            return self._mark_waiting(write)
        request = write.request
        if fault in ("refused", "request lost"):
            result = self._refusal(request) if fault == "refused" else CallError("the request was lost")
        else:
            result = self._carry_out(request)
            if fault == "doubled":
                result = self._carry_out(request)
            elif fault == "reply lost":
                result = CallError("the reply was lost")
        return self.replies.append((write, result))

    def reply(self):
        call, result = self.replies.pop(self._random.randrange(len(self.replies)))
        if isinstance(result, BindResult) and not result.bound:
            del self.bindings[call.request.pod.uid]
        reply = Replied(call.id, result)
        self._take(self.engine.handle(reply), reply)

    def bindings_under_way(self):
        """Their pods, each on the node that it may yet be bound to."""
        requests = [write.request for write in self.writes if isinstance(write, Call)]
        wanted = [(self._stored(each.pod), each.node) for each in requests if isinstance(each, CreateBinding)]
        return [on_node(pod, node) for pod, node in wanted if pod is not None and not node_of(pod)]

    def _take(self, instructions, reply=None):
        for instruction in instructions:
            if isinstance(instruction, Warn) and not isinstance(instruction.error, CallError):
                raise instruction.error
            if isinstance(instruction, Call):
                self._on_call(instruction.request)
                if isinstance(instruction.request, CreateBinding):
                    self.bindings[instruction.request.pod.uid] = instruction.request.node
                self.writes.append(instruction)
            elif isinstance(instruction, Verdict):
                self._on_verdict(self._reviews.pop(instruction.id), instruction.refusal, reply)
            elif isinstance(instruction, MarkWaiting):
                uid = instruction.pod.uid
                self.writes = [each for each in self.writes if isinstance(each, Call) or each.pod.uid != uid]
                self.writes.append(instruction)

    def _stored(self, pod):
        return self._store.current("Pod", (pod.namespace, pod.name), pod.uid)

    def _mark_waiting(self, mark):
        pod = self._stored(mark.pod)
        if pod is not None and pod["metadata"]["resourceVersion"] == mark.pod.resource_version:
            condition = {"type": "PodScheduled", "status": "False", **msgspec.structs.asdict(mark.waiting)}
            self._store.set_condition(pod, condition, nominatedNodeName=mark.nominated_node or None)

    def _refusal(self, request):
        if isinstance(request, CreateBinding):
            return BindResult(False, "denied by a webhook")
        return Response(403, b"{}") if isinstance(request, ApiCall) else CallError("forbidden")

    def _carry_out(self, request):
        match request:
            case CreateBinding():
                if (pod := self._stored(request.pod)) is not None:
                    self._store.bind(pod, request.node)
                return self._carry_out(ConfirmBinding(request.pod))
            case ConfirmBinding():
                pod = self._stored(request.pod)
                return BindResult(pod is not None and bool(node_of(pod)))
            case ReadPod():
                pod = self._store.current("Pod", (request.namespace, request.name))
                if pod is None:
                    return None
                self.read[uid_of(pod)] = pod
                return POD.convert(pod)
            case Evict():
                if (pod := self._stored(request.victim)) is not None:
                    condition = {"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler"}
                    self._store.terminate(self._store.set_condition(pod, condition))
                return None
            case ApiCall(method="PATCH"):
                return self._patch(request.path.removesuffix("/status"), request.body)
        raise AssertionError(f"the simulation cannot carry out {request}")

    def _patch(self, path, patch):
        *scope, plural, name = path.split("/")
        kind = next(kind for kind in self.engine.kinds if kind.plural == plural)
        target = self._store.current(kind.name, (scope[-1] if kind.namespaced else "", name))
        if target is None:
            return Response(404, b"{}")
        guards = {key: value for key, value in patch.get("metadata", {}).items() if key in ("uid", "resourceVersion")}
        if not guards.items() <= target["metadata"].items():
            return Response(409, b"{}")
        return Response(200, msgspec.json.encode(self._store.patch(target, patch)))
