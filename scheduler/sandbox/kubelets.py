"""A stand-in for kubelets: bound pods become Running and Ready, and terminating pods go away. Nothing is run."""

import datetime
import threading
from http import HTTPStatus
from typing import Self

import urllib3

from scheduler.sandbox.client import ApiError, Client
from scheduler.sandbox.manifests import Manifest

_READY = ("PodScheduled", "Initialized", "ContainersReady", "Ready")
_WATCH_SECONDS = 1  # How long a stop may take.


def running_status(pod: Manifest) -> Manifest:
    now = datetime.datetime.now(datetime.UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return {
        "phase": "Running",
        "startTime": now,
        "conditions": [{"type": kind, "status": "True", "lastTransitionTime": now} for kind in _READY],
        "containerStatuses": [
            {"name": each["name"], "image": each["image"], "ready": True, "state": {"running": {"startedAt": now}}}
            for each in pod["spec"]["containers"]
        ],
    }


class Kubelets:
    """Acts for every node, on a thread, for the length of a `with` block."""

    def __init__(self, client: Client) -> None:
        self._client = client
        self._stopping = threading.Event()
        self._thread = threading.Thread(target=self._run, name="kubelets", daemon=True)

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._stopping.set()
        self._thread.join()

    def _run(self) -> None:
        version = None
        while not self._stopping.is_set():
            try:
                version = self._follow(version)
            except (ApiError, urllib3.exceptions.HTTPError):
                version = None
                self._stopping.wait(0.5)

    def _follow(self, version: str | None) -> str | None:
        """Watch for a while, and return the version to go on from. None means from the start."""
        query = {"fieldSelector": "spec.nodeName!=", "timeoutSeconds": _WATCH_SECONDS}
        if version is None:
            listed = self._client.request("GET", "/api/v1/pods", None, None, **query)
            version = listed["metadata"]["resourceVersion"]
            for pod in listed["items"]:
                self._attend(pod)
        for change, pod in self._client.watch("Pod", None, resourceVersion=version, **query):
            if change == "ERROR" or self._stopping.is_set():
                return None
            version = pod["metadata"]["resourceVersion"]
            if change != "DELETED":
                self._attend(pod)
        return version

    def _attend(self, pod: Manifest) -> None:
        metadata = pod["metadata"]
        name, namespace, same_pod = metadata["name"], metadata["namespace"], {"uid": metadata["uid"]}
        try:
            if "deletionTimestamp" in metadata:
                options = {"gracePeriodSeconds": 0, "preconditions": same_pod}
                self._client.request("DELETE", self._client.resource("Pod").path(namespace, name), options)
            elif pod["status"]["phase"] == "Pending":
                patch = {"metadata": {"resourceVersion": metadata["resourceVersion"]}, "status": running_status(pod)}
                self._client.patch("Pod", name, patch, namespace, "status")
        except ApiError as error:
            # The pod has gone or changed, and the watch will say so.
            if error.status not in (HTTPStatus.NOT_FOUND, HTTPStatus.CONFLICT):
                raise
