"""Extenders: all of a configuration's extenders as one plugin, so that they share what is read for them."""

import logging
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from http import HTTPStatus
from typing import Any, TypeVar

from msgspec import Raw

from plugins.extenders import replies
from plugins.extenders.arguments import Extender, ExtendersArgs
from plugins.extenders.whole_objects import WholeNodes, whole_pod
from scheduler.framework import (
    MAX_SCORE,
    Bind,
    BindResult,
    CallError,
    ConfirmBinding,
    CreateBinding,
    HttpCall,
    Measure,
    Measured,
    Opinion,
    Reason,
    Response,
    Review,
    Steps,
    View,
)
from scheduler.objects.pod import Pod

T = TypeVar("T")
Victims = Mapping[str, tuple[Pod, ...]]

_DEFAULT_TIMEOUT_SECONDS = 5.0
_MAX_PRIORITY = 10

log = logging.getLogger(__name__)


class ExtenderError(CallError):
    """The extender's own failure, which `ignorable` can excuse."""


class Extenders(Review, Bind, Measured):
    Args = ExtendersArgs
    args: ExtendersArgs

    def __init__(self, args: ExtendersArgs | None = None) -> None:
        super().__init__(args)
        self._in_order = sorted(self.args.extenders, key=lambda extender: extender.ignorable)
        self._nodes = WholeNodes()
        self._errors = {extender.name: 0 for extender in self._in_order if extender.name}
        self._failing: set[str] = set()

    def _managing(self, pod: Pod) -> list[Extender]:
        return [extender for extender in self._in_order if extender.manages(pod)]

    def reviews(self, pod: Pod) -> bool:
        return any(each.filter_verb or each.prioritize_verb or each.preempt_verb for each in self._managing(pod))

    def review(self, pod: Pod, nodes: Sequence[str], view: View) -> Steps[Opinion]:
        filters = [extender for extender in self._managing(pod) if extender.filter_verb]
        scorers = [extender for extender in self._managing(pod) if extender.prioritize_verb]
        if not filters and not scorers:
            return Opinion()
        whole = yield from _whole(pod)
        rejected: dict[str, Reason] = {}
        for extender in filters:
            question = yield from self._question(extender, whole, nodes, view)
            read = partial(replies.rejections, asked=nodes, by_name=extender.node_cache_capable)
            rejected |= yield from _or_else({}, self._ask(extender, extender.filter_verb, question, read), extender)
            if not (nodes := [name for name in nodes if name not in rejected]):
                break
        scores: dict[str, float] = {}
        for extender in scorers if len(nodes) > 1 else ():
            question = yield from self._question(extender, whole, nodes, view)
            try:
                answer = yield from self._ask(extender, extender.prioritize_verb, question, replies.priorities)
            except ExtenderError:
                continue  # Any of these nodes will do, so a pod never waits for a score.
            for name, score in answer:
                scores[name] = scores.get(name, 0.0) + score * extender.weight * MAX_SCORE / _MAX_PRIORITY
        return Opinion(rejected, scores)

    def review_victims(self, pod: Pod, victims: Victims, view: View) -> Steps[Victims]:
        for extender in self._managing(pod):
            if extender.preempt_verb and victims:
                question = yield from _preemption_question(extender, pod, victims)
                read = partial(_chosen_victims, offered=victims, view=view, lenient=extender.ignorable)
                asking = self._ask(extender, extender.preempt_verb, question, read)
                victims = yield from _or_else(victims, asking, extender)
        return victims

    def bind(self, pod: Pod, view: View) -> Steps[BindResult | None]:
        """Whatever the extender says, its Binding may have landed or may yet. Only the API server's word is taken."""
        extender = next((each for each in self._managing(pod) if each.bind_verb), None)
        if extender is None:
            return None
        question = {"PodName": pod.name, "PodNamespace": pod.namespace, "PodUID": pod.uid, "Node": pod.node_name}
        try:
            yield from self._ask(extender, extender.bind_verb, question, replies.binding)
        except ExtenderError:
            # Bound here and not by the next plugin, whose refusal would end the hold while this try may still land.
            if extender.ignorable and (yield CreateBinding(pod, pod.node_name)).bound:
                return BindResult(True)
            raise
        result: BindResult = yield ConfirmBinding(pod)
        return (
            result if result.bound else BindResult(False, f"extender {extender.name} accepted it and did not bind it")
        )

    def measures(self, view: View) -> Iterable[Measure]:
        for name, count in self._errors.items():
            about = "Calls to an extender that failed, whether or not it is ignorable."
            yield Measure("ballast_extender_errors_total", about, count, {"extender": name})

    def _question(self, extender: Extender, pod: Raw, names: Sequence[str], view: View) -> Steps[dict[str, Any]]:
        if extender.node_cache_capable:
            return {"Pod": pod, "Nodes": None, "NodeNames": list(names)}
        nodes = yield from self._nodes.read(names, view)
        return {"Pod": pod, "Nodes": {"metadata": {}, "items": nodes}, "NodeNames": None}

    def _ask(self, extender: Extender, verb: str, question: Any, read: Callable[[bytes], T]) -> Steps[T]:
        url = f"{extender.url_prefix.rstrip('/')}/{verb}"
        timeout = float(extender.http_timeout) or _DEFAULT_TIMEOUT_SECONDS
        try:
            response: Response = yield HttpCall("POST", url, question, timeout, extender.tls)
            if response.status != HTTPStatus.OK:
                raise CallError(f"it answered with status {response.status}")
            answer = read(response.body)
        except (CallError, ValueError, RecursionError) as error:
            message = f"extender {extender.name} failed at {verb}: {error}"
            self._errors[extender.name] += 1
            if url not in self._failing:
                self._failing.add(url)
                log.warning("The %s", message)
            raise ExtenderError(message) from None
        self._failing.discard(url)
        return answer


def _or_else(if_excused: T, asking: Steps[T], extender: Extender) -> Steps[T]:
    try:
        return (yield from asking)
    except ExtenderError:
        if extender.ignorable:
            return if_excused
        raise


def _whole(pod: Pod) -> Steps[Raw]:
    if (whole := (yield from whole_pod(pod))) is None:
        raise CallError("the pod was deleted")
    return whole


def _preemption_question(extender: Extender, pod: Pod, victims: Victims) -> Steps[dict[str, Any]]:
    by_node = {}
    for node, pods in victims.items():
        described = []
        for victim in pods:
            described.append({"UID": victim.uid} if extender.node_cache_capable else (yield from whole_pod(victim)))
        by_node[node] = {"Pods": [each for each in described if each is not None], "NumPDBViolations": 0}
    field = "NodeNameToMetaVictims" if extender.node_cache_capable else "NodeNameToVictims"
    return {"Pod": (yield from _whole(pod)), "NodeNameToVictims": None, "NodeNameToMetaVictims": None, field: by_node}


def _chosen_victims(body: bytes, offered: Victims, view: View, lenient: bool) -> Victims:
    chosen = {}
    for node, uids in replies.victim_uids(body).items():
        if node not in offered:
            raise ValueError("it chose a node that it was not offered")
        known = {pod.uid: pod for pod in offered[node]}
        pods = [known.get(uid) or view.pods.get(uid) for uid in dict.fromkeys(uids)]
        there = tuple(pod for pod in pods if pod is not None and pod.node_name == node)
        if len(there) < len(pods):
            raise ValueError(f"it chose a victim that is not on {node}")
        if there or not offered[node]:
            chosen[node] = there
        elif not lenient:
            raise ValueError(f"it kept {node} and chose no victim there")
    return chosen
