"""Proxmox VE: the cluster member that runs each guest."""

import re
from concurrent.futures import ThreadPoolExecutor
from typing import Any, NamedTuple

from proxmoxer import ProxmoxAPI, ResourceException
from requests import RequestException, Timeout

from scheduler.hosts import Machine, Machines, Provider, Settings
from scheduler.hosts.redaction import describe
from scheduler.objects.errors import UserError

# Short, so that a member that is down leaves time to ask the next.
TIMEOUT_SECONDS = 10
READS_IN_FLIGHT = 8


class _Firmware(NamedTuple):
    uuid: str
    name: str
    uptime: int


class Proxmox(Provider):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        user, _, token_name = settings.require("PROXMOX_TOKEN_ID").partition("!")
        if not token_name:
            raise UserError("PROXMOX_TOKEN_ID must have the form user@realm!name")
        self._members = [
            ProxmoxAPI(
                server,
                user=user,
                token_name=token_name,
                token_value=settings.require("PROXMOX_TOKEN_SECRET"),
                verify_ssl=settings.verify,
                timeout=TIMEOUT_SECONDS,
            )
            for server in settings.servers("PROXMOX_SERVER")
        ]
        self._firmware: dict[int, _Firmware] = {}

    def inventory(self) -> Machines:
        # A guest's status is "unknown" while its host is out of reach.
        guests = [guest for guest in self._list() if guest.get("status") not in ("stopped", "unknown")]
        silent: set[str] = set()
        with ThreadPoolExecutor(max_workers=READS_IN_FLIGHT) as pool:
            reads = [(guest, pool.submit(self._read_firmware, guest, silent)) for guest in guests]
        self._firmware = {}
        machines, problems = [], []
        for guest, read in reads:
            try:
                firmware = self._firmware[guest["vmid"]] = read.result()
            except (ResourceException, RequestException) as error:
                problems.append(f"guest {guest['vmid']}: {describe(error)}")
                continue
            ids = (str(guest["vmid"]), firmware.uuid)
            machines.append(Machine(host=guest["node"], names=(firmware.name,), uuid=firmware.uuid, ids=ids))
        return Machines(machines, provider_id=r"proxmox://(?:.*/)?(.+)", ids_recur=True, problems=problems)

    def _list(self) -> list[dict[str, Any]]:
        """Ask each member in turn, and leave the one that answered first in line."""
        errors = []
        for _ in range(len(self._members)):
            try:
                return list(self._members[0].cluster.resources.get(type="vm"))
            except (ResourceException, RequestException) as error:
                errors.append(describe(error))
                self._members.append(self._members.pop(0))
        raise UserError("; ".join(errors))

    def _read_firmware(self, guest: dict[str, Any], silent: set[str]) -> _Firmware:
        """A UUID costs a request per guest, so it is kept until the number may have passed to another guest."""
        name, uptime = guest.get("name", ""), guest.get("uptime", 0)
        known = self._firmware.get(guest["vmid"])
        if known and known.name == name and known.uptime <= uptime:
            return _Firmware(known.uuid, name, uptime)
        if guest["type"] != "qemu":
            return _Firmware("", name, uptime)
        # A member that hangs costs the round one timeout, not one for each of its guests.
        if guest["node"] in silent:
            raise Timeout(f"{guest['node']} does not answer")
        try:
            config = self._members[0].nodes(guest["node"]).qemu(guest["vmid"]).config.get()
        except Timeout:
            silent.add(guest["node"])
            raise
        uuid = re.search(r"(?:^|,)uuid=([^,]+)", config.get("smbios1", ""))
        return _Firmware(uuid[1] if uuid else "", name, uptime)
