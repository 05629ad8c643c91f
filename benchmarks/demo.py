"""`make demo`: the same Deployments placed by kube-scheduler and by Ballast, on hosts with unequal numbers of VMs."""

import sys
from collections import Counter

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from benchmarks.contestants import BALLAST, KUBE_SCHEDULER, Contestant
from scheduler.objects.errors import UserError
from scheduler.sandbox.control_plane import Sandbox
from scheduler.sandbox.manifests import HOST_LABEL, deployment, nodes_on_hosts
from scheduler.sandbox.outcome import is_even, replicas_per_domain
from scheduler.sandbox.waiting import wait_for

VMS_PER_HOST = {"host-1": 14, "host-2": 10, "host-3": 6}
REPLICAS = {
    "auth": 2,
    "billing": 2,
    "dns": 2,
    "gateway": 2,
    "mail": 2,
    "cache": 3,
    "database": 3,
    "queue": 3,
    "search": 3,
    "storage": 3,
    "api": 6,
    "web": 9,
}
Placement = dict[str, Counter[str]]
"""For each service, its replicas per host."""


def place(sandbox: Sandbox, contestant: Contestant) -> Placement:
    def all_bound() -> bool:
        return len(sandbox.list("Pod", fields="spec.nodeName!=")) == sum(REPLICAS.values())

    with contestant.process(sandbox).start(), sandbox.start_controller_manager():
        sandbox.create_many(deployment(name, replicas) for name, replicas in REPLICAS.items())
        wait_for(all_bound, f"{contestant.name} to bind every pod")
    return replicas_per_domain(sandbox.list("Node"), sandbox.list("Pod"), HOST_LABEL)


def _table(first: str, title: str) -> Table:
    table = Table(title=Text(title, "bold"), title_justify="left", box=box.SIMPLE_HEAD, width=78)
    table.add_column(first)
    for name in ("kube-scheduler", "Ballast"):
        table.add_column(name, ratio=1)
    table.expand = True
    return table


def _spread(replicas: Counter[str]) -> Text:
    counts = "  ".join(str(replicas[host]) for host in VMS_PER_HOST)
    if len(replicas) == 1:
        return Text(f"{counts}  all on one host", "bold red")
    return Text(counts, "green") if is_even(replicas, len(VMS_PER_HOST)) else Text(f"{counts}  uneven", "yellow")


def _cost(placement: Placement, host: str) -> Text:
    down = [name for name, replicas in placement.items() if replicas[host] == replicas.total()]
    weak = [name for name, replicas in placement.items() if replicas.total() / 2 < replicas[host] < replicas.total()]
    costs = (("down", down, "bold red"), ("loses most replicas", weak, "yellow"))
    lines = [Text(f"{cost}: {', '.join(sorted(names))}", style) for cost, names, style in costs if names]
    return Text("\n").join(lines) or Text("all keep half or more", "green")


def show(placements: list[Placement]) -> None:
    spread = _table(
        "Deployment", f"Replicas on {', '.join(f'{host} ({vms} VMs)' for host, vms in VMS_PER_HOST.items())}"
    )
    for name in REPLICAS:
        spread.add_row(name, *(_spread(placement[name]) for placement in placements))
    loss = _table("Host lost", "What losing a host would cost")
    for host in VMS_PER_HOST:
        loss.add_row(host, *(_cost(placement, host) for placement in placements))
    Console().print("", spread, loss)


def main() -> None:
    print("Starting etcd and kube-apiserver", file=sys.stderr)
    with Sandbox() as sandbox:
        sandbox.create_many(nodes_on_hosts([*VMS_PER_HOST.values()]))
        sandbox.save("empty")
        placements = []
        for contestant in (KUBE_SCHEDULER, BALLAST):
            print(f"Placing {len(REPLICAS)} Deployments with {contestant.name}", file=sys.stderr)
            sandbox.restore("empty")
            placements.append(place(sandbox, contestant))
    show(placements)


if __name__ == "__main__":
    try:
        main()
    except (UserError, TimeoutError) as error:
        sys.exit(f"demo: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
