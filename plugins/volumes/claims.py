"""The claims that a pod names."""

from typing import NamedTuple

from scheduler.framework import Change, Ref, Trigger, View
from scheduler.objects.pod import Pod
from scheduler.objects.storage import STORAGE_CLASS
from scheduler.objects.volumes import CLAIM, PERSISTENT_VOLUME, Claim


class ClaimUse(NamedTuple):
    name: str
    namespace: str
    owner_uid: str = ""
    """For an ephemeral volume, the pod, which must control the claim."""


Uses = tuple[ClaimUse, ...]


def named_claims(pod: Pod) -> Uses:
    """Those that other pods could name too."""
    if not pod.volumes:
        return ()
    names = {source.claim_name: None for volume in pod.volumes if (source := volume.persistent_volume_claim)}
    return tuple([ClaimUse(name, pod.namespace) for name in names])


def all_claims(pod: Pod) -> Uses:
    if not pod.volumes:
        return ()
    own = [ClaimUse(f"{pod.name}-{volume.name}", pod.namespace, pod.uid) for volume in pod.volumes if volume.ephemeral]
    return (*named_claims(pod), *own)


def existing(uses: Uses, view: View) -> list[Claim]:
    claims = view.objects(CLAIM)
    return [claim for use in uses if (claim := claims.get(use.name, use.namespace)) is not None]


def absence(uses: Uses, view: View) -> str | None:
    """Which of the claims is not there for the pod, if any."""
    for name, namespace, owner_uid in uses:
        claim = view.objects(CLAIM).get(name, namespace)
        if claim is None and owner_uid:
            return f'waiting for ephemeral volume controller to create the persistentvolumeclaim "{name}"'
        if claim is None:
            return f'persistentvolumeclaim "{name}" not found'
        if owner_uid and (claim.controller is None or claim.controller.uid != owner_uid):
            return f'persistentvolumeclaim "{name}" was not created for this pod, which does not own it'
    return None


def waits_for_pod(claim: Claim, view: View) -> bool:
    """Whether the claim gets a volume only once its pod has a node."""
    storage_class = view.objects(STORAGE_CLASS).get(claim.storage_class)
    return not claim.volume_name and storage_class is not None and storage_class.waits_for_pod


def own_objects(uses: Uses, view: View) -> frozenset[Trigger]:
    """The claims, their volumes and their classes, whether or not they exist."""
    refs = [Ref(CLAIM, use.name, use.namespace) for use in uses]
    for claim in existing(uses, view):
        refs += Ref(PERSISTENT_VOLUME, claim.volume_name), Ref(STORAGE_CLASS, claim.storage_class)
    return frozenset(refs)


def concerns(uses: Uses, change: Change, view: View) -> bool:
    """Whether the change is to one of `own_objects`. It builds nothing, as it is asked for every waiting pod."""
    changed = change.new or change.old
    if change.kind is CLAIM:
        name, namespace = changed.name, changed.namespace
        return any(use.name == name and use.namespace == namespace for use in uses)
    if change.kind is PERSISTENT_VOLUME:
        return any(claim.volume_name == changed.name for claim in existing(uses, view))
    return change.kind is STORAGE_CLASS and any(claim.storage_class == changed.name for claim in existing(uses, view))
