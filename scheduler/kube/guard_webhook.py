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
from scheduler.kube.client import ApiClient
from scheduler.kube.errors import StatusError
from scheduler.kube.rights import Right

STANDALONE_NAME = "ballast-guard-standalone"
"""Not the chart's name, so that trying Ballast from a laptop cannot overwrite an installed one."""

_GROUP = "admissionregistration.k8s.io"
_CONFIGURATIONS = f"/apis/{_GROUP}/v1/validatingwebhookconfigurations"
_WHO_AM_I = "/apis/authentication.k8s.io/v1/selfsubjectreviews"
_FAMILIES = ("ipv4", "ipv6")
_TAKEN_OVER = (HTTPStatus.CONFLICT, HTTPStatus.NOT_FOUND)

Manifest = dict[str, Any]


class Door(NamedTuple):
    """Where and how this process is to be called."""

    host: str
    port: int
    path: str
    certificate: bytes


class _Address(NamedTuple):
    """What one field of an object behind the Service should hold."""

    path: str
    field: str
    value: list[Manifest]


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
    """The chart makes a configuration and a Service of this name, with an empty EndpointSlice for each IP family.

    Standbys are Ready too, so the Service has no selector, and the leader enters its own address.
    """

    def __init__(self, name: str, namespace: str) -> None:
        self._name, self._namespace = name, namespace
        self._entered: list[_Address] = []

    def server_name(self, host: str) -> str:
        return f"{self._name}.{self._namespace}.svc"

    def rights(self) -> list[Right]:
        slices = Right("", "endpointslices", "discovery.k8s.io", namespace=self._namespace)
        targets = [
            Right("", "validatingwebhookconfigurations", _GROUP, name=self._name),
            Right("", "endpoints", namespace=self._namespace, name=self._name),
            *(slices._replace(name=f"{self._name}-{family}") for family in _FAMILIES),
        ]
        return [target._replace(verb=verb) for target in targets for verb in ("get", "update")]

    async def publish(self, client: ApiClient, door: Door, bypass: str) -> None:
        # The address goes first: a new certificate makes the API server drop its connections and look it up again.
        self._entered = self._addresses(door)
        for path, field, wanted in self._entered:
            # The chart makes an Endpoints object only for the API servers that read it.
            with _ignoring(*([HTTPStatus.NOT_FOUND] if field == "subsets" else [])):
                found = await _send(client, "GET", path)
                if (found.get(field) or []) != wanted:
                    await _send(client, "PUT", path, found | {field: wanted})
        path = f"{_CONFIGURATIONS}/{quote(self._name, safe='')}"
        found = await _send(client, "GET", path)
        webhooks = [self._pointed_here(webhook, door, bypass) for webhook in found.get("webhooks", ())]
        if webhooks != found.get("webhooks", []):
            await _send(client, "PUT", path, found | {"webhooks": webhooks})

    async def withdraw(self, client: ApiClient) -> None:
        """With no address, the API server gives up at once. With a dead one, each Binding would wait for a second."""
        for path, field, ours in self._entered:
            with _ignoring(*_TAKEN_OVER):
                if ours and (found := await _send(client, "GET", path)).get(field) == ours:
                    await _send(client, "PUT", path, found | {field: []})

    def _addresses(self, door: Door) -> list[_Address]:
        scope, name = f"namespaces/{quote(self._namespace, safe='')}", quote(self._name, safe="")
        endpoint = {"addresses": [door.host], "conditions": {"ready": True}}
        subset = {"addresses": [{"ip": door.host}], "ports": [{"name": "guard", "port": door.port, "protocol": "TCP"}]}
        ours = "ipv6" if ":" in door.host else "ipv4"
        slices = f"/apis/discovery.k8s.io/v1/{scope}/endpointslices/{name}"
        return [
            *(_Address(f"{slices}-{each}", "endpoints", [endpoint] if each == ours else []) for each in _FAMILIES),
            _Address(f"/api/v1/{scope}/endpoints/{name}", "subsets", [subset]),
        ]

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
