"""The two calls of the Proxmox VE API that the provider makes. Neither is paged, and a token has no session."""

import re
from uuid import UUID

from tests.hosts.stub import Reply, Stub

SECRET = "0f1e2d3c-token-secret"


def uuid_of(vmid):
    return str(UUID(int=vmid))


class ProxmoxStub(Stub):
    def __init__(self):
        self.guests = {}
        self.unreadable = set()
        self.secret = SECRET

    def add(self, vmid, name, node, **fields):
        guest = {"id": f"qemu/{vmid}", "type": "qemu", "status": "running", "template": 0, "uptime": 60}
        self.guests[vmid] = {**guest, "vmid": vmid, "name": name, "node": node, **fields}

    @property
    def environment(self):
        token = {"PROXMOX_TOKEN_ID": "ballast@pve!labeller", "PROXMOX_TOKEN_SECRET": SECRET + "\n"}
        return {"PROXMOX_SERVER": self.address, **token}

    def answer(self, request):
        presented = request.headers["Authorization"]
        if presented != f"PVEAPIToken=ballast@pve!labeller={self.secret}":
            # Proxmox does not echo the header, but a proxy in front of it may.
            return Reply({"data": None, "errors": {"authorization": presented}}, 401)
        if (request.path, request.query) == ("/api2/json/cluster/resources", {"type": "vm"}):
            return Reply({"data": list(self.guests.values())})
        node, vmid = re.fullmatch(r"/api2/json/nodes/(.+)/qemu/(\d+)/config", request.path).groups()
        if int(vmid) in self.unreadable or self.guests[int(vmid)]["node"] != node:
            return Reply({"data": None}, 500)
        return Reply({"data": {"smbios1": f"base64=1,uuid={uuid_of(int(vmid))},serial=eA=="}})
