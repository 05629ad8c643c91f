"""The rights without which the scheduler would start, look healthy, and fail every pod."""

from collections.abc import Iterable
from typing import Any

from scheduler.kube.lease import LeaseSettings
from scheduler.kube.rights import Right
from scheduler.objects.kinds import Kind


def needed_rights(kinds: Iterable[Kind[Any]], lease: LeaseSettings | None) -> list[Right]:
    rights = [
        Right(verb, kind.plural, kind.api_version.rpartition("/")[0])
        for kind in kinds
        if not kind.optional
        for verb in ("list", "watch")
    ]
    rights += [
        Right("get", "pods"),
        Right("create", "pods", subresource="binding"),
        Right("patch", "pods", subresource="status"),
        Right("create", "events", "events.k8s.io"),
        Right("patch", "events", "events.k8s.io"),
    ]
    if lease:
        leases = Right("get", "leases", "coordination.k8s.io", namespace=lease.namespace, name=lease.name)
        rights += [leases, leases._replace(verb="update")]
    return rights
