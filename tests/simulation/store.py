"""The simulated cluster's true state, and the changes that the engine has not yet been told of."""

from collections import defaultdict, deque

from scheduler.sandbox.manifests import merged
from tests.support.plain_rules import finished, node_of, terminating


def key_of(manifest):
    return manifest["metadata"].get("namespace", ""), manifest["metadata"]["name"]


def uid_of(manifest):
    return manifest["metadata"]["uid"]


def on_node(pod, node_name):
    return {**pod, "spec": {**pod["spec"], "nodeName": node_name}}


def running(objects):
    """The pods that take up room."""
    return [pod for pod in objects["Pod"].values() if node_of(pod) and not finished(pod)]


def pending(objects, scheduler):
    return [pod for pod in objects["Pod"].values() if not node_of(pod) and pod["spec"]["schedulerName"] == scheduler]


class Store:
    """Manifests are never changed in place, so an old one is still what it was."""

    def __init__(self):
        self.objects = defaultdict(dict)
        """By kind, then by namespace and name."""
        self.unsent = defaultdict(deque)
        """By kind, each change in order: a manifest, and whether it was deleted."""
        self.version = 0

    def all(self, kind):
        return list(self.objects[kind].values())

    def current(self, kind, key, uid=None):
        found = self.objects[kind].get(key)
        return found if found is not None and uid in (None, uid_of(found)) else None

    def create(self, manifest):
        """Under a new UID, in place of any object of that name."""
        if (old := self.current(manifest["kind"], key_of(manifest))) is not None:
            self.delete(old)
        return self.patch(manifest, {"metadata": {"uid": f"{uid_of(manifest)}-{self.version}"}})

    def patch(self, manifest, changes):
        self.version += 1
        new = merged(merged(manifest, changes), {"metadata": {"resourceVersion": str(self.version)}})
        self.objects[new["kind"]][key_of(new)] = new
        self.unsent[new["kind"]].append((new, False))
        return new

    def set_condition(self, pod, condition, **status):
        others = [each for each in pod.get("status", {}).get("conditions", ()) if each["type"] != condition["type"]]
        return self.patch(pod, {"status": {"conditions": [*others, condition], **status}})

    def bind(self, pod, node_name):
        if node_of(pod) or terminating(pod):
            return None
        return self.set_condition(on_node(pod, node_name), {"type": "PodScheduled", "status": "True"})

    def terminate(self, manifest):
        return self.patch(manifest, {"metadata": {"deletionTimestamp": "2024-01-01T00:00:00Z"}})

    def delete(self, manifest):
        self.version += 1
        self.unsent[manifest["kind"]].append((self.objects[manifest["kind"]].pop(key_of(manifest)), True))
