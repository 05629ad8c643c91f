"""What sort of change an update is, so that only the pods it could help are woken."""

from typing import Any

from msgspec.structs import replace

from scheduler.framework import Change, Ref, Trigger, Wake
from scheduler.objects.kinds import NAMESPACE, NODE
from scheduler.objects.node import Node
from scheduler.objects.pod import Pod


def object_triggers(change: Change) -> list[Trigger]:
    kind, old, new = change
    if kind is NODE:
        return _node_triggers(old, new)
    if old is not None and new is not None and _without_version(old) == _without_version(new):
        return []
    itself = Ref(kind, (new or old).name, (new or old).namespace)
    return [kind, itself, Wake.NAMESPACE_LABELS] if kind is NAMESPACE else [kind, itself]


def ledger_triggers(old: Pod | None, new: Pod | None, became_firm: bool) -> list[Trigger]:
    if old is None or new is None:
        return [Wake.POD_ARRIVED if old is None else Wake.POD_LEFT]
    if old is new:
        return [Wake.POD_ARRIVED] if became_firm else []
    moved = old.node_name != new.node_name
    return _those(
        (Wake.POD_ARRIVED, moved or became_firm),
        (Wake.POD_LEFT, moved or old.requests != new.requests or not set(old.reserved) <= set(new.reserved)),
        (Wake.POD_RELABELLED, (old.labels, old.terms, old.terminating) != (new.labels, new.terms, new.terminating)),
        (Wake.POD_READINESS, old.ready != new.ready),
    )


def same_to_plugins(old: Pod, new: Pod) -> bool:
    """Whether a pending pod changed in nothing but what the scheduler itself writes."""
    written: dict[str, Any] = {"resource_version": "", "waiting": None, "nominated_node": ""}
    return replace(old, **written) == replace(new, **written)


def _node_triggers(old: Node | None, new: Node | None) -> list[Trigger]:
    if old is None or new is None:
        return [Wake.NODE_ADDED if old is None else Wake.NODE_REMOVED]
    return _those(
        (Wake.NODE_LABELS, old.labels != new.labels),
        (Wake.NODE_TAINTS, (old.taints, old.cordoned) != (new.taints, new.cordoned)),
        (Wake.NODE_ALLOCATABLE, old.allocatable != new.allocatable),
        (Wake.NODE_OTHER, (old.annotations, old.images) != (new.annotations, new.images)),
    )


def _those(*tests: tuple[Wake, bool]) -> list[Trigger]:
    return [wake for wake, happened in tests if happened]


def _without_version(kept: Any) -> Any:
    metadata = getattr(kept, "metadata", None)
    return kept if metadata is None else replace(kept, metadata=replace(metadata, resource_version=""))
