"""KubeVirt and Harvester: the infrastructure cluster's node that runs each VirtualMachineInstance."""

import asyncio
from pathlib import Path
from typing import Any
from urllib.parse import quote

from scheduler.hosts import Machine, Machines, Provider, Settings
from scheduler.hosts.lists import list_all
from scheduler.kube.client import connect
from scheduler.objects.errors import UserError


class KubeVirt(Provider):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        if settings.ca_bundle:
            raise UserError("kubevirt takes its CA from KUBEVIRT_KUBECONFIG, not from --ca-bundle")
        self._kubeconfig = Path(settings.require("KUBEVIRT_KUBECONFIG"))
        namespace = quote(settings.require("KUBEVIRT_NAMESPACE"), safe="")
        self._path = f"/apis/kubevirt.io/v1/namespaces/{namespace}/virtualmachineinstances"

    def inventory(self) -> Machines:
        return Machines(asyncio.run(self._read()), provider_id=r"(?:kubevirt|harvester)://(.+)")

    async def _read(self) -> list[Machine]:
        async with connect(self._kubeconfig) as client:
            return [
                _machine(instance)
                async for instance in list_all(client, self._path)
                if instance.get("status", {}).get("phase") not in ("Succeeded", "Failed")
            ]


def _machine(instance: dict[str, Any]) -> Machine:
    metadata, spec = instance["metadata"], instance.get("spec", {})
    return Machine(
        host=instance.get("status", {}).get("nodeName"),
        names=(metadata["name"], spec.get("hostname", "")),
        uuid=spec.get("domain", {}).get("firmware", {}).get("uuid", ""),
        # Harvester's providerID is the UID of the VirtualMachine that owns the instance.
        ids=(metadata["name"], *(owner["uid"] for owner in metadata.get("ownerReferences", ()))),
    )
