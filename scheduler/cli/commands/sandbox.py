"""`ballast sandbox`."""

import contextlib
import re
import signal
from typing import Annotated

import typer

from scheduler.objects.errors import UserError

MAX_NODES = 10_000


def command(
    hosts: Annotated[str, typer.Option(metavar="N,N,...", help="The number of VMs on each physical host.")] = "6,4,2",
    zones: Annotated[int, typer.Option(min=1, help="Zones, among which the hosts are dealt out.")] = 1,
    cpu: Annotated[str, typer.Option(metavar="QUANTITY", help="Each node's CPU.")] = "8",
    memory: Annotated[str, typer.Option(metavar="QUANTITY", help="Each node's memory.")] = "32Gi",
    gpus: Annotated[int, typer.Option(min=0, help="Each node's GPUs (nvidia.com/gpu).")] = 0,
) -> None:
    """Keep a real local control plane up, to try Ballast on."""
    from scheduler.sandbox.interactive import serve
    from scheduler.sandbox.manifests import nodes_on_hosts

    vms_per_host = _vms_per_host(hosts)
    _check_quantity("--cpu", cpu, "8 or 500m")
    _check_quantity("--memory", memory, "32Gi")
    if zones > len(vms_per_host):
        raise UserError(f"--zones is {zones}, but each zone needs a host and --hosts lists {len(vms_per_host)}")
    for stop in (signal.SIGINT, signal.SIGTERM):  # A shell starts background jobs with SIGINT ignored.
        signal.signal(stop, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt):
        labels = {"kubernetes.io/os": "linux", "kubernetes.io/arch": "amd64"}  # Many charts select on these.
        serve(nodes_on_hosts(vms_per_host, zones, cpu=cpu, memory=memory, gpus=gpus, labels=labels))


def _vms_per_host(hosts: str) -> list[int]:
    counts = [count.strip() for count in hosts.split(",")]
    if not all(re.fullmatch(r"[1-9][0-9]{0,8}", count) for count in counts):
        raise UserError(f"--hosts takes the number of VMs on each host, such as 14,10,6, not '{hosts}'")
    vms = [int(count) for count in counts]
    if sum(vms) > MAX_NODES:
        raise UserError(f"--hosts asks for {sum(vms):,} nodes, and the most is {MAX_NODES:,}")
    return vms


def _check_quantity(flag: str, quantity: str, example: str) -> None:
    from scheduler.objects.quantity import nanos

    with contextlib.suppress(ValueError):
        if nanos(quantity) > 0:
            return
    raise UserError(f"{flag} takes a positive quantity, such as {example}, not '{quantity}'")
