"""Makes the webhook's certificate at run time, and keeps the API server trusting it."""

import asyncio
import base64
import logging
import re
from pathlib import Path
from typing import Any
from urllib.parse import quote, urlsplit

import msgspec

from scheduler.hosts.metrics import Metrics
from scheduler.kube.certificate import self_signed
from scheduler.kube.client import MERGE_PATCH, ApiClient
from scheduler.kube.errors import RequestError

CONFIGURATIONS = "/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations"
SECONDS_BETWEEN_CHECKS = 5

log = logging.getLogger(__name__)


class OwnCertificate:
    """Writes tls.crt and tls.key into `directory`, for the addresses that the named configuration calls."""

    def __init__(self, client: ApiClient, configuration: str, directory: Path, metrics: Metrics) -> None:
        self.written = asyncio.Event()
        self._client = client
        self._path = f"{CONFIGURATIONS}/{quote(configuration, safe='')}"
        self._directory = directory
        self._errors = metrics.errors.labels("certificate")
        self._certificate = b""

    async def run(self) -> None:
        """It keeps looking: Helm creates the configuration after the pod, and an upgrade may blank its caBundle."""
        logged = ""
        while True:
            try:
                await self._publish()
                logged = ""
            except RequestError as error:
                self._errors.inc()
                if str(error) != logged:
                    log.warning("Cannot publish the webhook's certificate: %s", error)
                logged = str(error)
            await asyncio.sleep(SECONDS_BETWEEN_CHECKS)

    async def _publish(self) -> None:
        configuration = msgspec.json.decode(await self._client.request("GET", self._path))
        targets = [webhook["clientConfig"] for webhook in configuration.get("webhooks", ())]
        if not targets:
            raise RequestError("the configuration has no webhook")
        if not self._certificate:
            self._certificate, key = self_signed(set(map(_host, targets)))
            (self._directory / "tls.crt").write_bytes(self._certificate)
            (self._directory / "tls.key").write_bytes(key)
        if any([self._add_to(target) for target in targets]):  # noqa: C419 (each must be visited)
            version = {"resourceVersion": configuration["metadata"]["resourceVersion"]}
            patch = {"metadata": version, "webhooks": configuration["webhooks"]}
            await self._client.request("PATCH", self._path, patch, content_type=MERGE_PATCH)
        self.written.set()

    def _add_to(self, target: dict[str, Any]) -> bool:
        bundle = base64.b64decode(target.get("caBundle", ""))
        if self._certificate in bundle:
            return False
        # The newest other certificate stays, so that two pods in a rolling update do not undo each other.
        others = re.findall(rb"-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----", bundle)
        target["caBundle"] = base64.b64encode(b"\n".join([*others[-1:], self._certificate])).decode()
        return True


def _host(target: dict[str, Any]) -> str:
    if service := target.get("service"):
        return f"{service['name']}.{service['namespace']}.svc"
    return str(urlsplit(target["url"]).hostname)
