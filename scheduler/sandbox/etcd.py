"""The sandbox's etcd. It has no authentication, so it listens only on sockets in the private directory."""

import socket
from typing import Self

from scheduler.sandbox.processes import Process, Workspace
from scheduler.sandbox.programs import program

# etcd wants even a socket named like host:port. Both are relative to the workspace.
CLIENT_SOCKET, PEER_SOCKET = "etcd:1", "etcd:2"


class Etcd(Process):
    def __init__(self, workspace: Workspace) -> None:
        self.data_directory = workspace.directory / "etcd"
        flags = [
            f"--data-dir={self.data_directory}",
            f"--listen-client-urls=unix://{CLIENT_SOCKET}",
            f"--advertise-client-urls=unix://{CLIENT_SOCKET}",
            f"--listen-peer-urls=unix://{PEER_SOCKET}",
            f"--initial-advertise-peer-urls=unix://{PEER_SOCKET}",
            f"--initial-cluster=default=unix://{PEER_SOCKET}",
            "--enable-grpc-gateway=false",
            "--unsafe-no-fsync",
            f"--quota-backend-bytes={8 << 30}",
            # Without it, a watch with no resourceVersion fails with "Too large resource version".
            "--experimental-watch-progress-notify-interval=1s",
        ]
        super().__init__(workspace, "etcd", [program("etcd"), *flags], self._listens)

    def start(self, wait: bool = True) -> Self:
        if not self.running:
            for left_by_a_kill in (CLIENT_SOCKET, PEER_SOCKET):
                (self._workspace.directory / left_by_a_kill).unlink(missing_ok=True)
        return super().start(wait)

    def _listens(self) -> bool:
        with socket.socket(socket.AF_UNIX) as probe:
            return probe.connect_ex(str(self._workspace.directory / CLIENT_SOCKET)) == 0
