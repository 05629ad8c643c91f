"""A small synchronous API client on plain dicts, for setting up and inspecting a sandbox."""

import ssl
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any, NamedTuple, TypeVar
from urllib.parse import urlencode

import msgspec
import urllib3

from scheduler.sandbox.manifests import Manifest
from scheduler.sandbox.waiting import wait_for

T = TypeVar("T")
R = TypeVar("R")

CONCURRENCY = 16
METADATA_ONLY = "application/json;as=PartialObjectMetadataList;g=meta.k8s.io;v=v1"
_DISCOVERY = "application/json;g=apidiscovery.k8s.io;v=v2;as=APIGroupDiscoveryList"


class ApiError(Exception):
    def __init__(self, status: int, message: str) -> None:
        super().__init__(f"{status}: {message}")
        self.status = status


class Resource(NamedTuple):
    api_version: str
    kind: str
    plural: str
    namespaced: bool
    verbs: Sequence[str]

    def path(self, namespace: str | None = None, name: str | None = None) -> str:
        root = "apis" if "/" in self.api_version else "api"
        scope = f"/namespaces/{namespace}" if self.namespaced and namespace else ""
        return f"/{root}/{self.api_version}{scope}/{self.plural}" + (f"/{name}" if name else "")


def concurrently(function: Callable[[T], R], items: Iterable[T]) -> list[R]:
    threads = ThreadPoolExecutor(CONCURRENCY)
    try:
        return list(threads.map(function, items))
    finally:
        threads.shutdown(cancel_futures=True)


class Client:
    """A kind is named as in a manifest ("Pod") or by its plural ("pods")."""

    def __init__(self, url: str, ca_file: Path, token: str | None = None, identity_file: Path | None = None) -> None:
        self.url = url
        self._headers = {"Content-Type": "application/json"} | ({"Authorization": f"Bearer {token}"} if token else {})
        tls = ssl.create_default_context(cafile=ca_file)
        if identity_file:
            tls.load_cert_chain(identity_file)
        self._http = urllib3.PoolManager(maxsize=2 * CONCURRENCY, ssl_context=tls, retries=False)
        self._resources: dict[str, Resource] = {}

    def send(
        self, method: str, path: str, body: object = None, headers: dict[str, str] | None = None, **query: Any
    ) -> urllib3.BaseHTTPResponse:
        """Make any request, and return the response with its body unread."""
        response = self._http.urlopen(
            method,
            f"{self.url}{path}?{urlencode({key: value for key, value in query.items() if value is not None})}",
            body=None if body is None else msgspec.json.encode(body),
            headers=self._headers | (headers or {}),
            preload_content=False,
            timeout=None if query.get("watch") else 120,
        )
        if response.status >= 400:
            is_status = response.headers.get("Content-Type") == "application/json"
            message = response.json().get("message") if is_status else response.data.decode(errors="replace")
            raise ApiError(response.status, f"{message} ({method} {path})")
        return response

    def request(
        self, method: str, path: str, body: object = None, headers: dict[str, str] | None = None, **query: Any
    ) -> Manifest:
        answer: Manifest = msgspec.json.decode(self.send(method, path, body, headers, **query).data)
        return answer

    def answers(self, url: str) -> bool:
        """Whether a probe of one of the sandbox's programs succeeds."""
        try:
            return self._http.request("GET", url, timeout=5).status == 200
        except urllib3.exceptions.HTTPError:
            return False

    def discover(self) -> list[Resource]:
        """Every kind that the server has, at its preferred version."""
        found = []
        for root in ("/api", "/apis"):
            for group in self.request("GET", root, headers={"Accept": _DISCOVERY})["items"]:
                version = group["versions"][0]
                api_version = f"{group['metadata'].get('name', '')}/{version['version']}".lstrip("/")
                for each in version.get("resources", ()):
                    kind, namespaced = each["responseKind"]["kind"], each["scope"] == "Namespaced"
                    found.append(Resource(api_version, kind, each["resource"], namespaced, each["verbs"]))
        self._resources = {name: each for each in reversed(found) for name in (each.kind, each.plural)}
        return found

    def resource(self, kind: str) -> Resource:
        if kind not in self._resources:
            # A new CustomResourceDefinition takes a moment to be served.
            wait_for(lambda: self.discover() and kind in self._resources, f"the server to know {kind}", timeout=15)
        return self._resources[kind]

    def create(self, manifest: Manifest) -> Manifest:
        resource = self.resource(manifest["kind"])._replace(api_version=manifest["apiVersion"])
        path = resource.path(manifest["metadata"].get("namespace", "default"))
        return self.request("POST", path, manifest, fieldValidation="Strict")

    def create_many(self, manifests: Iterable[Manifest]) -> list[Manifest]:
        return concurrently(self.create, manifests)

    def get(self, kind: str, name: str, namespace: str = "default") -> Manifest:
        return self.request("GET", self.resource(kind).path(namespace, name))

    def patch(self, kind: str, name: str, patch: Manifest, namespace: str = "default", part: str = "") -> Manifest:
        """A JSON merge patch, of the object or of one of its subresources."""
        path = self.resource(kind).path(namespace, f"{name}/{part}" if part else name)
        return self.request("PATCH", path, patch, {"Content-Type": "application/merge-patch+json"})

    def patch_status(self, kind: str, name: str, status: Manifest, namespace: str = "default") -> Manifest:
        return self.patch(kind, name, {"status": status}, namespace, "status")

    def delete(self, kind: str, name: str, namespace: str = "default", grace: int | None = 0) -> None:
        """Delete at once. With `grace=None` a bound pod stays, terminating, as it would for kubectl."""
        self.request("DELETE", self.resource(kind).path(namespace, name), gracePeriodSeconds=grace)

    def bind(self, pod: str, node: str, namespace: str = "default") -> None:
        binding = {"metadata": {"name": pod}, "target": {"name": node}}
        self.request("POST", f"/api/v1/namespaces/{namespace}/pods/{pod}/binding", binding)

    def watch(self, kind: str, namespace: str | None = None, **query: Any) -> Iterator[tuple[str, Manifest]]:
        """(type, object) for each change, after an ADDED for each object that exists unless given a resourceVersion."""
        with self.send("GET", self.resource(kind).path(namespace), watch=1, **query) as response:
            for line in response:
                event = msgspec.json.decode(line)
                yield event["type"], event["object"]

    def list(
        self, kind: str, namespace: str | None = None, labels: str | None = None, fields: str | None = None
    ) -> list[Any]:
        """The objects of all namespaces, unless one is named."""
        resource = self.resource(kind)
        items = self.request("GET", resource.path(namespace), labelSelector=labels, fieldSelector=fields)["items"]
        return [{"apiVersion": resource.api_version, "kind": resource.kind, **item} for item in items]
