"""Fills the cluster of Alibaba's GPU trace on a real API server, with each scheduler in turn.

The trace is `cluster-trace-gpu-v2023` in github.com/alibaba/clusterdata. It was published with Weng, Yang, Yu, Wang,
Tang, Yang and Zhang, "Beware of Fragmentation", USENIX ATC 2023.
"""

import argparse
import sys
import time
from collections.abc import Sequence
from pathlib import Path

from benchmarks.backlog import NODES_ONLY
from benchmarks.contestants import BALLAST, KUBE_SCHEDULER, Contestant
from scheduler.analysis.evaluate import trace
from scheduler.analysis.evaluate.configurations import PACKING_ARGUMENTS
from scheduler.analysis.evaluate.shapes import Task
from scheduler.cli.inputs import read_file
from scheduler.objects.errors import UserError
from scheduler.sandbox.control_plane import Sandbox
from scheduler.sandbox.outcome import overfull_nodes
from scheduler.sandbox.waiting import wait_for

NODE_LIST = "openb_node_list_all_node.csv"
# Longer than any backoff, so that a pod which is going to be tried again has been.
QUIET_SECONDS = 12
PATIENCE_SECONDS = 1800

_PACKING = {
    "percentageOfNodesToScore": 100,
    "profiles": [
        {"schedulerName": "ballast", "pluginConfig": [{"name": "NodeResourcesFit", "args": PACKING_ARGUMENTS}]}
    ],
}
PACKING = Contestant("kube-scheduler-packing", lambda on: on.kube_scheduler(_PACKING))
CONTESTANTS = {each.name: each for each in (KUBE_SCHEDULER, PACKING, BALLAST)}


def place(sandbox: Sandbox, tasks: Sequence[Task], contestant: Contestant) -> list[Task]:
    """Create the pods while the scheduler runs, and return those left waiting."""
    sandbox.restore(NODES_ONLY)
    named = {f"task-{number}": task for number, task in enumerate(tasks)}
    with contestant.process(sandbox) as process:
        process.start()
        sandbox.create_many(task.manifest(name) for name, task in named.items())
        wait_for(lambda: _at_rest(sandbox), f"{contestant.name} to decide every pod", timeout=PATIENCE_SECONDS)
    pods = sandbox.list("Pod")
    if overfull := overfull_nodes(sandbox.list("Node"), pods):
        raise UserError(f"{contestant.name} left {len(overfull)} nodes overfull")
    return [named[pod["metadata"]["name"]] for pod in pods if not pod["spec"].get("nodeName")]


def _at_rest(sandbox: Sandbox) -> bool:
    def refused() -> dict[str, bool]:
        pending = sandbox.list("Pod", fields="spec.nodeName=")
        return {pod["metadata"]["name"]: bool(pod["status"].get("conditions")) for pod in pending}

    before = refused()
    time.sleep(QUIET_SECONDS)
    return all(before.values()) and refused() == before


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks.gpu_trace", description=__doc__)
    parser.add_argument("folder", type=Path, help=f"holds {NODE_LIST} and the pod lists")
    parser.add_argument("--lists", nargs="+", default=["default", "multigpu20"], help="openb_pod_list_NAME.csv")
    parser.add_argument("--only", nargs="+", choices=CONTESTANTS, default=list(CONTESTANTS))
    parser.add_argument("--seed", type=int, default=1, help="draws the same tasks as in `ballast evaluate`")
    arguments = parser.parse_args()
    machines = read_file(arguments.folder / NODE_LIST, trace.read_machines)
    lists = {n: read_file(arguments.folder / f"openb_pod_list_{n}.csv", trace.read_tasks) for n in arguments.lists}
    gpus = sum(machine.gpus for machine in machines)
    with Sandbox() as sandbox:
        sandbox.create_many(trace.node_manifests(machines))
        sandbox.save(NODES_ONLY)
        for name, recorded in lists.items():
            tasks = trace.sample(recorded, machines, 1.0, arguments.seed)
            print(f"{name}: {len(tasks):,} pods, {len(machines):,} nodes, {gpus:,} GPUs", flush=True)
            for contestant in arguments.only:
                waiting = place(sandbox, tasks, CONTESTANTS[contestant])
                idle = gpus - sum(task.gpus for task in tasks) + sum(task.gpus for task in waiting)
                print(f"  {contestant:<24}{idle:>6} idle GPUs{len(waiting):>6} pods waiting", flush=True)


if __name__ == "__main__":
    try:
        main()
    except UserError as error:
        sys.exit(f"benchmarks: {error}")
