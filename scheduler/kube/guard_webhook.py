"""The objects by which the API server finds the binding guard, and trusts it."""

import base64
import contextlib
import json
from collections.abc import Iterator
from http import HTTPStatus
from typing import Any, NamedTuple
from urllib.parse import quote

import msgspec
from yarl import URL

from scheduler.kube.binding import EPOCH
from scheduler.kube.client import MERGE_PATCH, ApiClient
from scheduler.kube.errors import StatusError
from scheduler.kube.rights import Right

STANDALONE_NAME = "ballast-guard-standalone"
"""Not the chart's name, so that trying Ballast from a laptop cannot overwrite an installed one."""

_GROUP = "admissionregistration.k8s.io"
_CONFIGURATIONS = f"/apis/{_GROUP}/v1/validatingwebhookconfigurations"
_WHO_AM_I = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
_FAMILIES = ("IPv4", "IPv6")
_NEEDS_ENDPOINTS = "ballast/needs-endpoints"
"""The chart's annotation on the Service, for the API servers that may read no EndpointSlice."""
_APPLY_PATCH = "application/apply-patch+yaml"
_TAKEN_OVER = (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND)

Manifest = dict[str, Any]


class Door(NamedTuple):
    """Where and how this process is to be called."""

    host: str
    port: int
    path: str
    certificate: bytes


class _Address(NamedTuple):
    """An object behind the Service, and which of its fields holds the address."""

    path: str
    field: str
    manifest: Manifest


class StandaloneWebhook:
    """Outside a cluster, the whole configuration is Ballast's, and names its address."""

    def __init__(self) -> None:
        self._written: Manifest = {}

    @staticmethod
    def server_name(host: str) -> str:
        return host

    @staticmethod
    def rights() -> list[Right]:
        named = Right("get", "validatingwebhookconfigurations", _GROUP, name=STANDALONE_NAME)
        return [named._replace(verb="create", name=""), named, *(named._replace(verb=v) for v in ("update", "delete"))]

    async def publish(self, client: ApiClient, door: Door, bypass: str) -> None:
        url = URL.build(scheme="https", host=door.host, port=door.port, path=door.path)
        webhook = {
            "name": "bindings.guard.ballast",
            "admissionReviewVersions": ["v1"],
            "sideEffects": "NoneOnDryRun",
            "failurePolicy": "Ignore",
            "timeoutSeconds": 1,
            "rules": [
                {
                    "operations": ["CREATE"],
                    "apiGroups": [""],
                    "apiVersions": ["v1"],
                    "resources": ["pods/binding", "bindings"],
                }
            ],
            "namespaceSelector": {
                "matchExpressions": [
                    {"key": "kubernetes.io/metadata.name", "operator": "NotIn", "values": ["kube-system"]}
                ]
            },
            "clientConfig": {"url": str(url), "caBundle": _base64(door.certificate)},
            "matchConditions": _unless(bypass),
        }
        path = f"{_CONFIGURATIONS}/{STANDALONE_NAME}"
        try:
            found = await _send(client, "GET", path)
        except StatusError as error:
            if error.status != HTTPStatus.NOT_FOUND:
                raise
            new = {"metadata": {"name": STANDALONE_NAME}, "webhooks": [webhook]}
            found = self._written = await _send(client, "POST", _CONFIGURATIONS, new)
        # The server adds defaults, so what it gave back last time is what to compare with.
        if not self._written or found.get("webhooks") != self._written["webhooks"]:
            found = await _send(client, "PUT", path, found | {"webhooks": [webhook]})
        self._written = found

    async def withdraw(self, client: ApiClient) -> None:
        if self._written:
            unchanged = {key: self._written["metadata"][key] for key in ("uid", "resourceVersion")}
            with _ignoring(*_TAKEN_OVER):
                await _send(client, "DELETE", f"{_CONFIGURATIONS}/{STANDALONE_NAME}", {"preconditions": unchanged})


class InstalledWebhook:
    """The chart makes a configuration and a Service of this name. The leader makes what is behind the Service.

    Standbys are Ready too, so the Service has no selector. The chart cannot hold the EndpointSlices, since Argo CD
    leaves that kind out.
    """

    def __init__(self, name: str, namespace: str) -> None:
        self._name, self._namespace = name, namespace
        self._entered: list[_Address] = []

    def server_name(self, host: str) -> str:
        return f"{self._name}.{self._namespace}.svc"

    def rights(self) -> list[Right]:
        service = Right("get", "services", namespace=self._namespace, name=self._name)
        configuration = Right("get", "validatingwebhookconfigurations", _GROUP, name=self._name)
        slices = service._replace(resource="endpointslices", group="discovery.k8s.io")
        made = [
            service._replace(resource="endpoints"),
            *(slices._replace(name=f"{self._name}-{family.lower()}") for family in _FAMILIES),
        ]
        return [
            service,
            configuration,
            configuration._replace(verb="update"),
            *(target._replace(verb=verb) for target in made for verb in ("get", "create", "patch")),
        ]

    async def publish(self, client: ApiClient, door: Door, bypass: str) -> None:
        # The address goes first: a new certificate makes the API server drop its connections and look it up again.
        service = await _send(client, "GET", self._path("/api/v1", "services"))
        self._entered = list(self._addresses(door, service["metadata"]))
        for address in self._entered:
            await _enter(client, address)
        path = f"{_CONFIGURATIONS}/{quote(self._name, safe='')}"
        found = await _send(client, "GET", path)
        webhooks = [self._pointed_here(webhook, door, bypass) for webhook in found.get("webhooks", ())]
        if webhooks != found.get("webhooks", []):
            await _send(client, "PUT", path, found | {"webhooks": webhooks})

    async def withdraw(self, client: ApiClient) -> None:
        """With no address, the API server gives up at once. With a dead one, each Binding would wait for a second."""
        for path, field, ours in self._entered:
            with _ignoring(*_TAKEN_OVER):
                if ours[field] and (found := await _send(client, "GET", path)).get(field) == ours[field]:
                    emptied = {"metadata": {"resourceVersion": found["metadata"]["resourceVersion"]}, field: []}
                    await client.request("PATCH", path, emptied, content_type=MERGE_PATCH)

    def _addresses(self, door: Door, service: Manifest) -> Iterator[_Address]:
        # With the Service as their owner, they go when it does.
        owned = {
            "ownerReferences": [{"apiVersion": "v1", "kind": "Service", "name": self._name, "uid": service["uid"]}]
        }
        ports = [{"name": "guard", "port": door.port, "protocol": "TCP"}]
        endpoint = {"addresses": [door.host], "conditions": {"ready": True}}
        ours = "IPv6" if ":" in door.host else "IPv4"
        labels = {"kubernetes.io/service-name": self._name, "endpointslice.kubernetes.io/managed-by": "ballast"}
        for family in _FAMILIES:
            suffix = f"-{family.lower()}"
            manifest: Manifest = {
                "apiVersion": "discovery.k8s.io/v1",
                "kind": "EndpointSlice",
                "metadata": {"name": self._name + suffix, "labels": labels, **owned},
                "addressType": family,
                "ports": ports,
                "endpoints": [endpoint] if family == ours else [],
            }
            yield _Address(self._path("/apis/discovery.k8s.io/v1", "endpointslices") + suffix, "endpoints", manifest)
        if _NEEDS_ENDPOINTS in service.get("annotations", ()):
            manifest = {
                "apiVersion": "v1",
                "kind": "Endpoints",
                "metadata": {
                    "name": self._name,
                    "labels": {"endpointslice.kubernetes.io/skip-mirror": "true"},
                    **owned,
                },
                "subsets": [{"addresses": [{"ip": door.host}], "ports": ports}],
            }
            yield _Address(self._path("/api/v1", "endpoints"), "subsets", manifest)

    def _path(self, api: str, resource: str) -> str:
        return f"{api}/namespaces/{quote(self._namespace, safe='')}/{resource}/{quote(self._name, safe='')}"

    @staticmethod
    def _pointed_here(webhook: Manifest, door: Door, bypass: str) -> Manifest:
        service = webhook["clientConfig"].get("service", {}) | {"path": door.path}
        target = {"service": service, "caBundle": _base64(door.certificate)}
        return webhook | {"clientConfig": target, "matchConditions": _unless(bypass)}


Webhook = StandaloneWebhook | InstalledWebhook


async def own_bindings(client: ApiClient, epoch: int) -> str:
    """A CEL expression that is true of this leader's Bindings alone."""
    user = (await _send(client, "POST", _WHO_AM_I, {}))["status"]["userInfo"].get("username", "")
    return (
        f"request.userInfo.username == {json.dumps(user, ensure_ascii=False)}"
        f' && object.metadata.?annotations[?"{EPOCH}"].orValue("") == "{epoch}"'
    )


async def _enter(client: ApiClient, address: _Address) -> None:
    """By server-side apply, since RBAC can hold that to a name when it creates, and cannot hold a POST."""
    with _ignoring(HTTPStatus.NOT_FOUND):
        if _holds(await _send(client, "GET", address.path), address.manifest):
            return
    query = {"fieldManager": "ballast", "force": "true"}
    await client.request("PATCH", address.path, address.manifest, query=query, content_type=_APPLY_PATCH)


def _holds(found: Manifest, wanted: Manifest) -> bool:
    """The server gives an empty list back as null, or not at all."""
    return all(
        _holds(found.get(key, {}), value) if isinstance(value, dict) else (found.get(key) or []) == value
        for key, value in wanted.items()
    )


def _unless(bypass: str) -> list[Manifest]:
    return [{"name": "not-from-the-leader", "expression": f"!({bypass})"}]


@contextlib.contextmanager
def _ignoring(*statuses: int) -> Iterator[None]:
    try:
        yield
    except StatusError as error:
        if error.status not in statuses:
            raise


async def _send(client: ApiClient, method: str, path: str, body: Manifest | None = None) -> Manifest:
    answer: Manifest = msgspec.json.decode(await client.request(method, path, body))
    return answer


def _base64(data: bytes) -> str:
    return base64.b64encode(data).decode()
