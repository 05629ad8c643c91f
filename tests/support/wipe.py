"""Returns a shared control plane to the state in which it started."""

import contextlib

from scheduler.sandbox.client import METADATA_ONLY, ApiError, concurrently
from scheduler.sandbox.waiting import wait_for

# The API server keeps these itself, some of them only a while after it is ready.
SERVERS_OWN = {"IPAddress", "ServiceCIDR", "APIService"}
SERVERS_OWN_NAMES = ("apiserver-", "extension-apiserver-", "kube-apiserver-", "system-")


class Wiper:
    def __init__(self, sandbox):
        self._sandbox = sandbox
        self._kept = set()
        wait_for(lambda: len(sandbox.list("Namespace")) == 4 and sandbox.list("Service"), "the built-in objects")
        self._kept = {metadata["uid"] for _, metadata in self._leftovers()}

    def keep(self, objects):
        self._kept.update(each["metadata"]["uid"] for each in objects)

    def wipe(self):
        wait_for(lambda: not self._remove_some(), "the cluster to be empty", interval=0)

    def _remove_some(self):
        leftovers = self._leftovers()
        # Namespaces go last: an object whose namespace has gone can no longer have its finalizers lifted.
        others = [(resource, metadata) for resource, metadata in leftovers if resource.kind != "Namespace"]
        return concurrently(self._remove, others or leftovers)

    def _leftovers(self):
        resources = [
            each
            for each in self._sandbox.discover()
            if {"list", "delete"} <= set(each.verbs)
            and each.kind not in SERVERS_OWN
            and each.api_version != "events.k8s.io/v1"
        ]
        return [found for of_one_kind in concurrently(self._leftovers_of, resources) for found in of_one_kind]

    def _leftovers_of(self, resource):
        try:
            items = self._sandbox.request("GET", resource.path(), headers={"Accept": METADATA_ONLY})["items"]
        except ApiError:  # A custom resource whose definition is going.
            return []
        return [
            (resource, metadata)
            for metadata in (item["metadata"] for item in items or ())
            if metadata["uid"] not in self._kept and not metadata["name"].startswith(SERVERS_OWN_NAMES)
        ]

    def _remove(self, leftover):
        resource, metadata = leftover
        path = resource.path(metadata.get("namespace"), metadata["name"])
        with contextlib.suppress(ApiError):  # What stays is found again in the next round.
            if metadata.get("finalizers") and resource.kind != "CustomResourceDefinition":
                patch = {"metadata": {"finalizers": None}}
                self._sandbox.request("PATCH", path, patch, {"Content-Type": "application/merge-patch+json"})
            self._sandbox.request("DELETE", path, gracePeriodSeconds=0, propagationPolicy="Background")
        if resource.kind == "Namespace":
            with contextlib.suppress(ApiError):
                self._sandbox.request("PUT", f"{path}/finalize", {**self._sandbox.request("GET", path), "spec": {}})
