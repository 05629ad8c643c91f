"""Plain KVM hosts: each is asked, through libvirt, which domains it runs."""

import re
import socket
from urllib.parse import urlsplit

from scheduler.hosts import Machine, Machines, Provider, Settings
from scheduler.hosts.providers.libvirt_query import ask
from scheduler.objects.errors import UserError


class Libvirt(Provider):
    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        if settings.ca_bundle:
            raise UserError("libvirt takes its CA from the folder that a URI names with pkipath=, not from --ca-bundle")
        self._uris: dict[str, str] = {}
        for entry in settings.require_list("LIBVIRT_URIS"):
            host, uri = _name_and_uri(entry)
            if self._uris.setdefault(host, uri) != uri:
                raise UserError(f"two of LIBVIRT_URIS would both be the host {host}: write them as NAME=URI")

    def inventory(self) -> Machines:
        machines, problems = [], []
        for host, answer in ask(self._uris).items():
            if isinstance(answer, str):
                problems.append(f"{host}: {answer}")
            else:
                machines += [Machine(host=host, names=(name,), uuid=uuid) for name, uuid in answer]
        if len(problems) == len(self._uris):
            raise UserError("; ".join(problems))
        return Machines(machines, problems=problems)


def _name_and_uri(entry: str) -> tuple[str, str]:
    """A host is named by its URI, not by itself: many call themselves localhost."""
    if named := re.fullmatch(r"([^=:]+)=(.+)", entry):
        return named[1], named[2]
    try:
        address = urlsplit(entry)
    except ValueError as error:
        raise UserError(f"LIBVIRT_URIS holds a malformed URI: {error}") from error
    if not address.scheme:
        raise UserError(f"{entry} in LIBVIRT_URIS is not a URI, such as qemu+tls://kvm-1/system")
    return address.hostname or socket.gethostname(), entry
