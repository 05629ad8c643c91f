"""Google Compute Engine: the physical host, or else a spread policy's availability domain. Most reveal neither."""

import os
from typing import Any
from urllib.parse import quote

import google.auth
import requests
from google.auth.transport.requests import AuthorizedSession, Request

from scheduler.hosts import Machine, Machines, Provider, Settings
from scheduler.hosts.provider import REQUEST_TIMEOUT_SECONDS

SCOPE = "https://www.googleapis.com/auth/compute.readonly"
# Whole instances are large, and their metadata may hold secrets.
FIELDS = "items/*/instances(name,zone,resourceStatus,resourcePolicies),nextPageToken,unreachables"


class Gcp(Provider):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._project = settings.require("GCP_PROJECT")
        endpoint = settings.servers("GCP_SERVER")[0] if "GCP_SERVER" in os.environ else "compute.googleapis.com"
        self._url = f"https://{endpoint}/compute/v1/projects/{quote(self._project, safe=':')}/aggregated/instances"
        self._session: Any = None

    def inventory(self) -> Machines:
        self._session = self._session or self._connect()
        query = {"fields": FIELDS, "maxResults": "500", "returnPartialSuccess": "true"}
        machines: list[Machine] = []
        unreachable: set[str] = set()
        while True:
            response = self._session.get(
                self._url, params=query, timeout=REQUEST_TIMEOUT_SECONDS, verify=self.settings.verify
            )
            response.raise_for_status()
            page = response.json()
            unreachable.update(page.get("unreachables", ()))
            for zone in page.get("items", {}).values():
                machines += map(self._machine, zone.get("instances", ()))
            if not page.get("nextPageToken"):
                break
            query["pageToken"] = page["nextPageToken"]
        problems = [f"{zone} is unreachable" for zone in sorted(unreachable)]
        return Machines(machines, provider_id=r"gce://(.+)", problems=problems)

    def _connect(self) -> Any:
        tokens = requests.Session()
        tokens.verify = self.settings.verify
        credentials, _ = google.auth.default(scopes=[SCOPE])
        return AuthorizedSession(credentials, auth_request=Request(tokens))  # type: ignore[no-untyped-call]

    def _machine(self, instance: dict[str, Any]) -> Machine:
        name, zone = instance["name"], _last_part(instance["zone"])
        return Machine(host=_host(instance, zone), names=(name,), ids=(f"{self._project}/{zone}/{name}",))


def _host(instance: dict[str, Any], zone: str) -> str | None:
    status = instance.get("resourceStatus", {})
    topology = status.get("physicalHostTopology", {})
    # The host comes first, because a label value keeps only the start of a long name.
    if topology.get("host"):
        return ".".join([topology["host"], topology.get("subblock", ""), topology.get("block", ""), zone])
    if location := status.get("physicalHost"):  # block/subblock/host
        return ".".join([*reversed(location.strip("/").split("/")), zone])
    domain = status.get("scheduling", {}).get("availabilityDomain")
    if domain and (policies := instance.get("resourcePolicies")):
        return ".".join([*sorted(map(_last_part, policies)), zone, str(domain)])
    return None


def _last_part(url: str) -> str:
    return url.rpartition("/")[2]
