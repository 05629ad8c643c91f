"""Keeps each PodGroup's status, as the controller of scheduler-plugins would."""

import math
from collections import Counter
from collections.abc import Sequence
from functools import partial

from msgspec.structs import asdict

from plugins.coscheduling.gang import Gang, gang_of
from scheduler.framework import ApiCall, CallError, Pause, Response, Steps, Until, View
from scheduler.objects.kinds import POD
from scheduler.objects.pod import Pod
from scheduler.objects.pod_group import POD_GROUP, PodGroup, PodGroupStatus

_SECONDS_BETWEEN_ROUNDS = 2.0
_GONE_OR_REPLACED = (404, 409)


def keep_statuses(view: View, scheduler_name: str) -> Steps[None]:
    groups = view.objects(POD_GROUP)

    def version() -> tuple[int, ...]:
        return groups.version, view.nodes.row_changes.position, view.finished.version, len(view.pending)

    def differs_from(seen: tuple[int, ...]) -> bool:
        return version() != seen

    while True:
        yield Until(lambda: bool(len(groups)), (POD_GROUP,), math.inf)
        seen = version()
        yield from _write_statuses(view, scheduler_name)
        yield Pause(_SECONDS_BETWEEN_ROUNDS)
        yield Until(partial(differs_from, seen), (POD, POD_GROUP), math.inf)


def _write_statuses(view: View, scheduler_name: str) -> Steps[None]:
    groups = list(view.objects(POD_GROUP))
    pending: dict[Gang | None, list[Pod]] = {}
    for pod in view.pending.values():
        pending.setdefault(gang_of(pod), []).append(pod)
    refusal = None
    for group in groups:
        gang = Gang(group.namespace, group.name)
        members = {pod.uid: pod for pod in (*pending.get(gang, ()), *gang.placed(view), *gang.finished(view))}
        ours = any(pod.scheduler_name == scheduler_name for pod in members.values())
        if ours and (status := status_of(group, list(members.values()))) != group.status:
            path = f"{POD_GROUP.path(group.namespace, group.name)}/status"
            patch = {"metadata": {"resourceVersion": group.resource_version}, "status": asdict(status)}
            response: Response = yield ApiCall("PATCH", path, patch)
            if not response.ok and response.status not in _GONE_OR_REPLACED:
                refusal = f"cannot write the status of PodGroup {gang}: HTTP {response.status}"
    if refusal is not None:
        raise CallError(refusal)


def status_of(group: PodGroup, members: Sequence[Pod]) -> PodGroupStatus:
    phases = Counter(pod.phase for pod in members)
    running, succeeded, failed = phases["Running"], phases["Succeeded"], phases["Failed"]
    active, minimum = len(members) - succeeded - failed, group.spec.min_member
    if not active and (succeeded >= minimum or failed):
        phase = "Finished" if succeeded >= minimum else "Failed"
    elif running + succeeded >= minimum:
        phase = "Running"
    else:
        phase = "Scheduling" if active + succeeded >= minimum else "Pending"
    return PodGroupStatus(phase, running, succeeded, failed)
