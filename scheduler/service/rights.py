"""The rights without which the scheduler would start, look healthy, and then fail its pods."""

from scheduler.engine.engine import Engine
from scheduler.kube.lease import LeaseSettings
from scheduler.kube.rights import Right
from scheduler.objects.volumes import CLAIM, PERSISTENT_VOLUME


def needed_rights(engine: Engine, lease: LeaseSettings | None) -> list[Right]:
    rights = [
        Right(verb, kind.plural, kind.api_version.rpartition("/")[0])
        for kind in engine.kinds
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
    post_filters = [plugin for profile in engine.profiles.values() for plugin in profile.post_filters]
    if post_filters:
        rights.append(Right("delete", "pods"))
    if any(plugin.keeps_budgets for plugin in post_filters):
        rights.append(Right("create", "pods", subresource="eviction"))
    if any(plugin.name == "VolumeBinding" for profile in engine.profiles.values() for plugin in profile.pre_binds):
        rights += [Right("patch", kind.plural) for kind in (CLAIM, PERSISTENT_VOLUME)]
    if lease:
        leases = Right("get", "leases", "coordination.k8s.io", namespace=lease.namespace, name=lease.name)
        rights += [leases, leases._replace(verb="update")]
    return rights
