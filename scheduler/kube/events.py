"""Kubernetes Events about pods. One that happens again becomes a series, not a second Event."""

import socket
import time
from dataclasses import dataclass, field
from http import HTTPStatus

from scheduler.kube.client import MERGE_PATCH, TRUSTED_BODY, ApiClient
from scheduler.kube.errors import StatusError
from scheduler.kube.times import micro_time
from scheduler.objects.pod import Pod
from scheduler.objects.text import MAX_NOTE_BYTES, clipped, printable

MAX_NAME_STEM = 230
_HOSTNAME = socket.gethostname()


@dataclass(slots=True)
class PodEvent:
    pod: Pod
    warning: bool
    reason: str
    note: str
    action: str
    reporter: str
    related: Pod | None = None
    count: int = 1
    first_seen: int = field(default_factory=time.time_ns)
    last_seen: int = 0
    """Like `first_seen`, in nanoseconds since the epoch. Set once it has happened again."""
    exists: bool = False


async def write_event(client: ApiClient, event: PodEvent) -> None:
    """Create the Event, or bring its series up to date. Safe to repeat, since its name never changes."""
    collection = f"/apis/events.k8s.io/v1/namespaces/{event.pod.namespace}/events"
    name = f"{event.pod.name[:MAX_NAME_STEM].rstrip('.-')}.{event.first_seen:x}"
    series = {"count": event.count, "lastObservedTime": micro_time(event.last_seen / 1e9)} if event.count > 1 else None
    if event.exists and series:
        try:
            await client.request("PATCH", f"{collection}/{name}", {"series": series}, content_type=MERGE_PATCH)
            return
        except StatusError as error:
            if error.status != HTTPStatus.NOT_FOUND:  # Events expire
                raise
    body = {
        "metadata": {"name": name},
        "eventTime": micro_time(event.first_seen / 1e9),
        "type": "Warning" if event.warning else "Normal",
        "reason": event.reason,
        "action": event.action,
        "note": clipped(printable(event.note), MAX_NOTE_BYTES),
        "regarding": _reference(event.pod),
        "related": event.related and _reference(event.related),
        "reportingController": event.reporter,
        "reportingInstance": f"{event.reporter}-{_HOSTNAME}"[:128],
        "series": series,
    }
    try:
        await client.request("POST", collection, body, query=TRUSTED_BODY)
    except StatusError as error:
        if error.status != HTTPStatus.CONFLICT:  # our own, from a try whose reply was lost
            raise
    event.exists = True


def _reference(pod: Pod) -> dict[str, str]:
    return {"apiVersion": "v1", "kind": "Pod", "namespace": pod.namespace, "name": pod.name, "uid": pod.uid}
