"""Hands a pod's unbound claims to the PV controller and the provisioners, and waits until they are bound.

Nothing written is taken back: by then a controller may be acting on it.
"""

from collections.abc import Callable
from http import HTTPStatus
from typing import Any

from plugins.volumes.matching import suits
from plugins.volumes.supply import Promise, promises
from scheduler.framework import ApiCall, CallError, Ref, Response, Steps, Until, View
from scheduler.objects.kinds import NODE, Kind
from scheduler.objects.metadata import Object
from scheduler.objects.pod import Pod
from scheduler.objects.volumes import BOUND_BY_CONTROLLER, CLAIM, PERSISTENT_VOLUME, SELECTED_NODE, Claim

_WRITE_TRIES = 3


class Handover:
    """It fails with CallError, and never as `Unschedulable`, which would have an autoscaler add a node."""

    def __init__(self, pod: Pod, view: View, seconds: float) -> None:
        self._node = pod.node_name
        self._promises = promises(pod)
        self._view = view
        self._seconds = seconds
        self._deadline = view.now() + seconds

    def run(self) -> Steps[None]:
        for promise in self._promises:
            yield from self._announce(promise)
        refs = [Ref(CLAIM, promise.claim.name, promise.claim.namespace) for promise in self._promises]
        refs += [Ref(PERSISTENT_VOLUME, promise.volume) for promise in self._promises if promise.volume]
        yield from self._wait(self._all_bound, *refs)
        # The filters are about to look at the volumes, whose watch may be behind that of the claims.
        for promise in self._promises:
            yield from self._wait_for_volume(self._claim(promise).volume_name)

    def _announce(self, promise: Promise) -> Steps[None]:
        """A conflict is most often with a write that changes nothing here, such as a new finalizer."""
        for _ in range(_WRITE_TRIES):
            if (write := self._write_for(promise)) is None or (yield from self._patch(*write)):
                return
        raise CallError(f'persistentvolumeclaim "{promise.claim.name}" could not be bound: other writes kept winning')

    def _write_for(self, promise: Promise) -> tuple[Kind[Any], Object, dict[str, Any]] | None:
        claim = self._claim(promise)
        if claim.volume_name or claim.selected_node is not None:
            return None
        if not promise.volume:
            return CLAIM, claim, {"metadata": {"annotations": {SELECTED_NODE: self._node}}}
        volume = self._view.objects(PERSISTENT_VOLUME).get(promise.volume)
        if volume is None or not suits(volume, claim) or (volume.claim_ref and not volume.claim_ref.names(claim)):
            raise _lost_volume(promise)
        if volume.claim_ref == promise.claim:
            return None
        ref = {"apiVersion": "v1", "kind": CLAIM.name, "namespace": claim.namespace, "name": claim.name}
        # The annotation lets the PV controller free the volume again, which it must not do to a user's own choice.
        metadata = {} if volume.claim_ref else {"annotations": {BOUND_BY_CONTROLLER: "yes"}}
        return PERSISTENT_VOLUME, volume, {"metadata": metadata, "spec": {"claimRef": {**ref, "uid": claim.uid}}}

    def _patch(self, kind: Kind[Any], target: Object, patch: dict[str, Any]) -> Steps[bool]:
        """Write over the version in the view, and wait for a later one. False if somebody else wrote first."""
        version = patch["metadata"]["resourceVersion"] = target.resource_version
        response: Response = yield ApiCall("PATCH", kind.path(target.namespace, target.name), patch)
        if not response.ok and response.status != HTTPStatus.CONFLICT:
            raise CallError(f'the API server refused a change to {kind.name} "{target.name}": HTTP {response.status}')

        def superseded() -> bool:
            seen = self._view.objects(kind).get(target.name, target.namespace)
            return seen is None or seen.resource_version != version

        yield from self._wait(superseded, Ref(kind, target.name, target.namespace))
        return response.ok

    def _all_bound(self) -> bool:
        claims = [self._claim(promise) for promise in self._promises]
        for promise, claim in zip(self._promises, claims, strict=True):
            if claim.volume_name:
                continue
            if promise.volume:
                volume = self._view.objects(PERSISTENT_VOLUME).get(promise.volume)
                if volume is None or volume.claim_ref != promise.claim:
                    raise _lost_volume(promise)
            elif claim.selected_node != self._node:
                raise CallError(f'provisioning for persistentvolumeclaim "{claim.name}" on {self._node} was given up')
        return all(claim.bound for claim in claims)

    def _wait_for_volume(self, name: str) -> Steps[None]:
        volumes = self._view.objects(PERSISTENT_VOLUME)
        return self._wait(lambda: volumes.get(name) is not None, Ref(PERSISTENT_VOLUME, name))

    def _wait(self, ready: Callable[[], bool], *refs: Ref) -> Steps[None]:
        def ready_on_node() -> bool:
            if self._view.objects(NODE).get(self._node) is None:
                raise CallError(f"node {self._node} was removed while the pod waited for its volumes")
            return ready()

        if not (yield Until(ready_on_node, (*refs, Ref(NODE, self._node)), self._deadline - self._view.now())):
            claims = [self._claim(promise) for promise in self._promises]
            names = ", ".join(f'"{claim.name}"' for claim in [each for each in claims if not each.bound] or claims)
            raise CallError(f"persistentvolumeclaim {names} got no volume on {self._node} in {self._seconds:g} s")

    def _claim(self, promise: Promise) -> Claim:
        claim = self._view.objects(CLAIM).get(promise.claim.name, promise.claim.namespace)
        if claim is None or claim.uid != promise.claim.uid or claim.metadata.deletion_timestamp is not None:
            raise CallError(f'persistentvolumeclaim "{promise.claim.name}" was deleted while the pod waited for it')
        return claim


def _lost_volume(promise: Promise) -> CallError:
    return CallError(f'persistentvolume "{promise.volume}" is no longer there for the claim "{promise.claim.name}"')
