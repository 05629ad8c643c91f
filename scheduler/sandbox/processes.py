"""Child processes and scratch files that never outlive this process."""

import contextlib
import errno
import itertools
import os
import random
import shutil
import signal
import socket
import subprocess
import tempfile
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Self

from scheduler.objects.errors import UserError
from scheduler.sandbox.waiting import wait_for

LOOPBACK = "127.0.0.1"
_TMPFS = Path("/dev/shm")
_TMPFS_BYTES_NEEDED = 2 << 30  # A container's tmpfs is often too small for etcd's first log file.
# The read ends when the owner closes the pipe or dies, in whatever way. `kill 0` is the janitor's own process group,
# so it must come last, and the removal is tried again in case a program wrote a file under the first.
_JANITOR = 'trap "" HUP INT TERM; read -r _; rm -rf -- "$1" || rm -rf -- "$1"; kill -s KILL 0'


def free_port() -> int:
    """A port below the kernel's ephemeral range, so that no outgoing connection takes it during a restart."""
    while True:
        port = random.SystemRandom().randrange(12000, 32000)
        with socket.socket() as probe:
            try:
                probe.bind((LOOPBACK, port))
            except OSError as error:
                if error.errno != errno.EADDRINUSE:
                    raise
            else:
                return port


class Workspace:
    """A private directory and a process group, both of which a janitor removes when their owner has gone."""

    def __init__(self) -> None:
        on_tmpfs = _TMPFS.is_dir() and shutil.disk_usage(_TMPFS).free > _TMPFS_BYTES_NEEDED
        self.directory = Path(tempfile.mkdtemp(prefix="ballast-", dir=_TMPFS if on_tmpfs else None))
        self.processes: list[Process] = []
        self._janitor = subprocess.Popen(
            ["/bin/sh", "-c", _JANITOR, "janitor", self.directory], stdin=subprocess.PIPE, process_group=0
        )
        self.process_group = self._janitor.pid
        self._serial = itertools.count(1)

    def new_file(self, name: str, content: str | bytes = b"") -> Path:
        """Write a file that only this user can read. The name gets a number, so it never replaces another."""
        path = self.directory / f"{next(self._serial)}-{name}"
        path.touch(mode=0o600)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return path

    def close(self) -> None:
        for process in reversed(self.processes):
            process.kill()
        if self._janitor.returncode is None:
            self._janitor.communicate()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


class Process:
    """A program that can be started again with the same arguments. Its log spans all its runs."""

    def __init__(
        self,
        workspace: Workspace,
        name: str,
        command: Sequence[str | Path],
        ready: Callable[[], bool] = lambda: True,
        environment: Mapping[str, str] | None = None,
    ) -> None:
        self.name = name
        self.command = list(command)
        self.ready = ready
        self.log_file = workspace.new_file(f"{name}.log")
        self._workspace = workspace
        self._environment = environment or {}
        self._child: subprocess.Popen[bytes] | None = None
        workspace.processes.append(self)

    @property
    def pid(self) -> int:
        assert self._child, f"{self.name} was never started"
        return self._child.pid

    @property
    def running(self) -> bool:
        return self._child is not None and self._child.poll() is None

    def log(self) -> str:
        return self.log_file.read_text(errors="replace")

    def last_words(self) -> str:
        return " | ".join(self.log().splitlines()[-5:])[-2000:]

    def start(self, wait: bool = True) -> Self:
        assert not self.running, f"{self.name} is already running"
        with self.log_file.open("ab") as log:
            self._child = subprocess.Popen(
                self.command,
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                cwd=self._workspace.directory,
                env={**os.environ, **self._environment},
                process_group=self._workspace.process_group,
                umask=0o077,
            )
        if wait:
            self.wait_until_ready()
        return self

    def wait_until_ready(self, timeout: float = 180) -> None:
        with contextlib.suppress(TimeoutError):
            wait_for(lambda: not self.running or self.ready(), timeout=timeout)
            if self.running:
                return
        state = f"was not ready after {timeout:g} s" if self.running else "ended while starting"
        raise UserError(f"{self.name} {state}; its log ends: {self.last_words()}")

    def wait(self, timeout: float = 60) -> int:
        """Wait for it to end, and return its exit status."""
        assert self._child, f"{self.name} was never started"
        return self._child.wait(timeout)

    def send(self, number: signal.Signals) -> None:
        if self._child:
            self._child.send_signal(number)

    def stop(self, timeout: float = 60) -> int:
        """Send SIGTERM, and return the exit status."""
        self.send(signal.SIGTERM)
        return self.wait(timeout)

    def kill(self) -> None:
        if self.running:
            self.send(signal.SIGKILL)
            self.wait()

    def restart(self, wait: bool = True) -> None:
        self.kill()
        self.start(wait)

    def freeze(self) -> None:
        self.send(signal.SIGSTOP)

    def resume(self) -> None:
        self.send(signal.SIGCONT)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.kill()
