"""A file that lists each host's nodes: `esx-1: [node-a, node-b]`."""

import re
from pathlib import Path

from scheduler.hosts import Machine, Machines, Provider, Settings
from scheduler.objects.documents import read_documents
from scheduler.objects.errors import UserError

FORM = "write each host with a list of its nodes, as in `esx-1: [node-a, node-b]`"
NODE_NAME = re.compile(r"[a-z0-9][-.a-z0-9]{0,252}")


class HostsFile(Provider):
    interval = 2  # A round costs one stat call.

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        if settings.hosts_file is None:
            raise UserError("the static provider needs --hosts-file FILE")
        self._path = settings.hosts_file
        self._version: object = None
        self.inventory()

    def inventory(self) -> Machines:
        try:
            status = self._path.stat()
            # A pipe can be read only once.
            version = (status.st_ino, status.st_ctime_ns, status.st_size) if self._path.is_file() else "stream"
            if version != self._version:
                self._machines = _read(self._path)
                self._version = version
        except OSError as error:
            raise UserError(f"cannot read {self._path}: {error.strerror}") from None
        return self._machines


def _read(path: Path) -> Machines:
    with path.open("rb") as stream:
        documents = read_documents(stream, str(path))
    hosts: dict[str, str] = {}
    for document in documents:
        if not isinstance(document, dict):
            raise UserError(f"{path}: {FORM}")
        for key, names in document.items():
            if not (host := key.strip()) or not isinstance(names, list):
                raise UserError(f"{path}: under {key!r:.80}: {FORM}")
            for name in (_node_name(name, f"{path}: under {host}") for name in names if name is not None):
                if hosts.setdefault(name, host) != host:
                    raise UserError(f"{path}: the node {name} is under both {hosts[name]} and {host}")
    machines = [Machine(host=host, names=(name,)) for name, host in hosts.items()]
    return Machines(machines, problems=[] if machines else [f"{path} lists no nodes"])


def _node_name(written: object, where: str) -> str:
    if isinstance(written, int | float):
        raise UserError(f"{where}: a name was read as the value {written}; put it in quotes")
    if isinstance(written, str) and NODE_NAME.fullmatch(name := written.strip().lower()):
        return name
    raise UserError(f"{where}: {written!r:.80} is not a node's name")
