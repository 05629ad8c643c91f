"""The writes to a pod other than its Binding. None can land on another pod of the same name."""

from http import HTTPStatus

from scheduler.kube.client import STRATEGIC_PATCH, TRUSTED_BODY, ApiClient
from scheduler.kube.errors import StatusError
from scheduler.kube.times import whole_time
from scheduler.objects.kinds import POD
from scheduler.objects.pod import Pod, Waiting

GONE_OR_CHANGED = (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT)


async def mark_waiting(client: ApiClient, pod: Pod, waiting: Waiting, nominated_node: str) -> None:
    """Write `PodScheduled=False`, unless the pod has changed since this version of it. It may have been bound."""
    condition = {"type": "PodScheduled", "status": "False", "reason": waiting.reason, "message": waiting.message}
    if pod.waiting is None:
        condition["lastTransitionTime"] = whole_time()
    status = {"conditions": [condition], "nominatedNodeName": nominated_node or None}
    await _patch_status(client, pod, {"resourceVersion": pod.resource_version}, status, GONE_OR_CHANGED)


async def delete_victim(client: ApiClient, victim: Pod, message: str) -> None:
    """Mark a pod as preempted, then delete it. One that is already gone is a success."""
    await _mark_preempted(client, victim, message)
    try:
        await client.request("DELETE", POD.path(victim.namespace, victim.name), {"preconditions": {"uid": victim.uid}})
    except StatusError as error:
        if error.status not in GONE_OR_CHANGED:
            raise


async def evict_victim(client: ApiClient, victim: Pod, message: str) -> None:
    """Through the Eviction API, which spends the pod's budget atomically or refuses. One that is gone is a success."""
    try:
        await request_eviction(client, victim)
    except StatusError as error:
        # A conflict may be over the budget, so it does not show that the pod was replaced.
        if error.status != HTTPStatus.NOT_FOUND:
            raise
    else:
        await _mark_preempted(client, victim, message)  # Afterwards, as an eviction writes a reason of its own.


async def request_eviction(client: ApiClient, pod: Pod) -> None:
    """Sent once, since a 429 here is a budget's refusal."""
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": pod.name}}
    body = eviction | {"deleteOptions": {"preconditions": {"uid": pod.uid}}}
    await client.request("POST", f"{POD.path(pod.namespace, pod.name)}/eviction", body, tries=1)


async def _mark_preempted(client: ApiClient, victim: Pod, message: str) -> None:
    condition = {"type": "DisruptionTarget", "status": "True", "reason": "PreemptionByScheduler", "message": message}
    status = {"conditions": [condition | {"lastTransitionTime": whole_time()}]}
    # To a patch, another UID is an attempt to change a field that cannot be changed.
    replaced = HTTPStatus.UNPROCESSABLE_ENTITY
    await _patch_status(client, victim, {"uid": victim.uid}, status, (*GONE_OR_CHANGED, replaced))


async def _patch_status(client: ApiClient, pod: Pod, guard: object, status: object, harmless: tuple[int, ...]) -> None:
    path = f"{POD.path(pod.namespace, pod.name)}/status"
    patch = {"metadata": guard, "status": status}
    try:
        await client.request("PATCH", path, patch, query=TRUSTED_BODY, content_type=STRATEGIC_PATCH)
    except StatusError as error:
        if error.status not in harmless:
            raise
