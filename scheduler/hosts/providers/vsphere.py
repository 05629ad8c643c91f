"""VMware vSphere: the ESXi host of each virtual machine, from one or more vCenters."""

import time
from collections.abc import Iterator
from typing import Any

from pyVim.connect import Disconnect, SmartConnect
from pyVmomi import vim, vmodl

from scheduler.hosts import Machine, Machines, Provider, Settings
from scheduler.hosts.provider import REQUEST_TIMEOUT_SECONDS
from scheduler.hosts.threads import Servers
from scheduler.objects.errors import UserError

# By default vCenter locks an account after five failed logins in three minutes.
REST_AFTER_REFUSED_LOGIN_SECONDS = 240
REFUSED = "incorrect user name or password (tried every four minutes, to keep the account from being locked)"

Collector = vmodl.query.PropertyCollector
PROPERTIES = {
    vim.VirtualMachine: ["name", "config.uuid", "runtime.host", "runtime.powerState"],
    vim.HostSystem: ["name"],
}


class VSphere(Provider):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self._addresses = set(settings.servers("VSPHERE_SERVER"))
        self._username = settings.require("VSPHERE_USERNAME")
        self._password = settings.require("VSPHERE_PASSWORD")
        self._vcenters = Servers(sorted(self._addresses), self._read)
        self._sessions: dict[str, Any] = {}
        self._next_login: dict[str, float] = {}

    def inventory(self) -> Machines:
        machines, problems = self._vcenters.read()
        return Machines(machines, provider_id=r"vsphere://(.+)", problems=problems)

    def close(self) -> None:
        for session in list(self._sessions.values()):
            Disconnect(session)

    def _read(self, address: str) -> list[Machine]:
        try:
            objects = self._objects(address)
        except vmodl.MethodFault as fault:
            raise UserError(fault.msg or type(fault).__name__) from fault
        # Two vCenters may each have an "esx-1".
        suffix = f"@{address}" if len(self._addresses) > 1 else ""
        hosts: dict[Any, str] = {
            ref: found["name"] + suffix for ref, found in objects if isinstance(ref, vim.HostSystem) and found
        }
        return [
            Machine(
                host=hosts.get(found.get("runtime.host")),
                names=(found.get("name", ""),),
                uuid=found.get("config.uuid", ""),
                ids=(found.get("config.uuid", ""),),
            )
            for ref, found in objects
            # A template or a standby replica is powered off, and may share the UUID of the machine that runs.
            if isinstance(ref, vim.VirtualMachine) and found.get("runtime.powerState") != "poweredOff"
        ]

    def _objects(self, address: str) -> list[tuple[Any, dict[str, Any]]]:
        if session := self._sessions.get(address):
            try:
                return list(_retrieve(session))
            except (vim.fault.NotAuthenticated, ConnectionError):
                Disconnect(self._sessions.pop(address))
        self._sessions[address] = self._log_in(address)
        return list(_retrieve(self._sessions[address]))

    def _log_in(self, address: str) -> Any:
        if time.monotonic() < self._next_login.get(address, 0.0):
            raise UserError(REFUSED)
        try:
            return SmartConnect(
                host=address,
                user=self._username,
                pwd=self._password,
                sslContext=self.settings.tls_context(),
                httpConnectionTimeout=REQUEST_TIMEOUT_SECONDS,
            )
        except vim.fault.InvalidLogin:
            self._next_login[address] = time.monotonic() + REST_AFTER_REFUSED_LOGIN_SECONDS
            raise UserError(REFUSED) from None


def _retrieve(session: Any) -> Iterator[tuple[Any, dict[str, Any]]]:
    content = session.RetrieveContent()
    # An expired session can read properties and find nothing, but it cannot make a view.
    view = content.viewManager.CreateContainerView(content.rootFolder, list(PROPERTIES), True)
    try:
        members = Collector.TraversalSpec(type=vim.view.ContainerView, path="view")
        query = Collector.FilterSpec(
            objectSet=[Collector.ObjectSpec(obj=view, skip=True, selectSet=[members])],
            propSet=[Collector.PropertySpec(type=kind, pathSet=paths) for kind, paths in PROPERTIES.items()],
        )
        page = content.propertyCollector.RetrievePropertiesEx([query], Collector.RetrieveOptions(maxObjects=1000))
        while page:
            for found in page.objects:
                yield found.obj, {entry.name: entry.val for entry in found.propSet}
            page = page.token and content.propertyCollector.ContinueRetrievePropertiesEx(page.token)
    finally:
        view.Destroy()
