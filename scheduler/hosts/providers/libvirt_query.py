"""Asks KVM hosts for their domains, in a process of its own: a libvirt call has no timeout, and cannot be cancelled."""

import contextlib
import os
import signal
import subprocess
import sys
from concurrent.futures import Future, wait
from functools import partial
from typing import NoReturn

import libvirt
import msgspec

from scheduler.hosts.redaction import describe
from scheduler.hosts.threads import in_background
from scheduler.objects.errors import UserError

TIMEOUT_SECONDS = 15

Domains = list[tuple[str, str]]
"""The name and UUID of each."""


def ask(uris: dict[str, str]) -> dict[str, Domains | str]:
    """Each host's active domains, or what went wrong with it."""
    child = subprocess.run(
        [sys.executable, "-P", "-m", __name__, str(TIMEOUT_SECONDS)],
        input=msgspec.json.encode(uris),
        capture_output=True,
        start_new_session=True,
        timeout=TIMEOUT_SECONDS + 60,
        check=False,
    )
    if child.returncode:
        raise UserError(f"asking libvirt ended with status {child.returncode}: {child.stderr.decode(errors='replace')}")
    return msgspec.json.decode(child.stdout, type=dict[str, Domains | str])


def _answer(timeout: float) -> NoReturn:
    uris = msgspec.json.decode(sys.stdin.buffer.read())
    calls = {host: in_background(partial(_domains, uri)) for host, uri in uris.items()}
    wait(calls.values(), timeout)
    answers = {host: _outcome(call) if call.done() else f"no answer in {timeout:g} s" for host, call in calls.items()}
    _end_tunnels()
    sys.stdout.buffer.write(msgspec.json.encode(answers))
    sys.stdout.flush()
    os._exit(0)  # Without libvirt's own clean-up, which a hung call could block.


def _domains(uri: str) -> Domains:
    with contextlib.closing(libvirt.openReadOnly(uri)) as connection:
        # A domain stays defined, and inactive, on a host that it has left.
        domains = connection.listAllDomains(libvirt.VIR_CONNECT_LIST_DOMAINS_ACTIVE)
        return [(domain.name(), domain.UUIDString()) for domain in domains]


def _outcome(call: Future[Domains]) -> Domains | str:
    return describe(error) if (error := call.exception()) else call.result()


def _end_tunnels() -> None:
    """The ssh to a hung host would outlive this process, and a container has no init to reap it."""
    signal.signal(signal.SIGTERM, lambda *_: None)
    os.killpg(os.getpid(), signal.SIGTERM)
    with contextlib.suppress(ChildProcessError):
        while True:
            os.waitpid(-os.getpid(), 0)


if __name__ == "__main__":
    _answer(float(sys.argv[1]))
