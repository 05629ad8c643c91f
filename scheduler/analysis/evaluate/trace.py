"""A workload from two CSV files, in the form of Alibaba's `openb` traces."""

import math
from collections import Counter
from collections.abc import Sequence
from random import Random
from typing import BinaryIO, NamedTuple

from scheduler.analysis.evaluate.rows import Row, read_rows
from scheduler.analysis.evaluate.shapes import Machine, Task, fill
from scheduler.analysis.evaluate.workload import Arrival, Scenario, Workload
from scheduler.analysis.snapshot import Manifest, Snapshot
from scheduler.objects.errors import UserError

_MAX_NODES = 50_000
_MAX_TASKS = 500_000


class Record(NamedTuple):
    task: Task
    at: float
    lasts: float


def read_machines(stream: BinaryIO, source: str) -> list[Machine]:
    return [
        Machine(row.whole("cpu_milli"), row.whole("memory_mib"), row.whole("gpu"), row.text("model"))
        for row in read_rows(stream, source, ("cpu_milli", "memory_mib", "gpu"), _MAX_NODES)
    ]


def read_tasks(stream: BinaryIO, source: str) -> list[Task]:
    return list(map(_task, read_rows(stream, source, _TASK_COLUMNS, _MAX_TASKS)))


def read_records(stream: BinaryIO, source: str) -> list[Record]:
    return list(map(_record, read_rows(stream, source, (*_TASK_COLUMNS, "creation_time"), _MAX_TASKS)))


_TASK_COLUMNS = ("cpu_milli", "memory_mib", "num_gpu")


def _task(row: Row) -> Task:
    models = tuple(sorted({model.strip() for model in row.text("gpu_spec").split("|")} - {""}))
    return Task(row.whole("cpu_milli"), row.whole("memory_mib"), row.whole("num_gpu"), models)


def _record(row: Row) -> Record:
    at = row.whole("creation_time")
    started = row.whole("scheduled_time") if row.text("scheduled_time") else at
    ended = row.whole("deletion_time") if row.text("deletion_time") else math.inf
    if ended < at:
        raise row.error("deletion_time is before creation_time")
    return Record(_task(row), at, max(ended - started, 0))


def node_manifests(machines: Sequence[Machine]) -> list[Manifest]:
    return [machine.manifest(f"node-{number}") for number, machine in enumerate(machines)]


def sample(tasks: Sequence[Task], machines: Sequence[Machine], demand: float, seed: int) -> list[Task]:
    return fill(Counter(tasks), machines, demand, Random(seed))


def sampled(name: str, tasks: Sequence[Task], machines: Sequence[Machine], demand: float) -> Scenario:
    cluster = Snapshot.of(node_manifests(machines))

    def build(seed: int) -> Workload:
        if not (drawn := sample(tasks, machines, demand, seed)):
            raise UserError(f"{name}: no task asks for CPU or GPUs within what the nodes have")
        return Workload(cluster, [Arrival(task.pod(f"task-{number}")) for number, task in enumerate(drawn)])

    return Scenario(name, f"Tasks drawn from the trace until they ask for {demand:.0%} of the cluster.", build)


def as_recorded(name: str, records: Sequence[Record], machines: Sequence[Machine]) -> Scenario:
    ordered = sorted(records, key=lambda record: record.at)
    arrivals = [
        Arrival(task.pod(f"task-{number}"), at - ordered[0].at, lasts)
        for number, (task, at, lasts) in enumerate(ordered)
    ]
    workload = Workload(Snapshot.of(node_manifests(machines)), arrivals, warm_up=0.0)
    return Scenario(name, "The trace's tasks come and go at their recorded times.", lambda seed: workload)
