"""The built-in workloads. Their nodes and mixes are invented."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import count
from random import Random
from typing import NamedTuple

from scheduler.analysis.evaluate.shapes import Machine, Mix, Task, draws, fill, replica_set
from scheduler.analysis.evaluate.workload import Arrival, Scenario, Use, Workload
from scheduler.analysis.snapshot import Manifest, Snapshot
from scheduler.objects.node import HOST_LABEL, ZONE_LABEL

_HOUR = 3600.0
_ZONES = 3
_TURNOVERS = 4


def _machine(cores: int, gib: int, gpus: int = 0) -> Machine:
    """Less what the system keeps for itself."""
    return Machine(cores * 1000 - 500, (gib - 2) * 1024, gpus)


def _task(cores: float, gib: float, gpus: int = 0) -> Task:
    return Task(round(cores * 1000), round(gib * 1024), gpus)


_VM = _machine(16, 64)
_SERVICES: Mix = {
    _task(0.25, 0.5): 4, _task(0.5, 2): 6, _task(1, 2): 4, _task(1, 8): 2, _task(2, 8): 3, _task(4, 8): 1,
}  # fmt: skip
_REPLICAS = (2, 2, 3, 3, 3, 4, 5, 8, 12)
_GPU_FLEET = {_machine(112, 1024, 8): 4, _machine(48, 192, 4): 3, _machine(16, 64, 1): 1, _machine(64, 256): 2}
_TRAINING: Mix = {
    _task(4, 16, 1): 20, _task(8, 40, 1): 25, _task(14, 48, 1): 10, _task(6, 90, 1): 5, _task(20, 80, 2): 12,
    _task(40, 160, 4): 8, _task(96, 768, 8): 5, _task(8, 32): 10, _task(24, 64): 5,
}  # fmt: skip
_INFERENCE: Mix = {_task(4, 24, 1): 3, _task(8, 48, 1): 2, _task(12, 96, 2): 1}


class _Service(NamedTuple):
    name: str
    task: Task
    replicas: int

    def arrivals(self) -> list[Arrival]:
        return [Arrival(self.task.pod(f"{self.name}-{number}", self.name)) for number in range(self.replicas)]


def _cluster(machines: Sequence[Machine], per_host: Sequence[int], services: Sequence[_Service] = ()) -> Snapshot:
    """Hosts take those numbers of nodes in turn."""
    hosts = (host for host in count() for _ in range(per_host[host % len(per_host)]))
    nodes: list[Manifest] = [
        machine.manifest(f"node-{number}", {HOST_LABEL: f"host-{host}", ZONE_LABEL: f"zone-{host % _ZONES}"})
        for number, (machine, host) in enumerate(zip(machines, hosts, strict=False))
    ]
    return Snapshot.of([*nodes, *(replica_set(each.name, each.replicas) for each in services)])


def _fleet(shares: dict[Machine, int], nodes: int) -> list[Machine]:
    pattern = [machine for machine, share in shares.items() for _ in range(share)]
    return [pattern[number % len(pattern)] for number in range(nodes)]


def _services(mix: Mix, size: Callable[[Task], int], total: float, random: Random) -> Iterator[_Service]:
    for number, task in enumerate(draws(mix, random)):
        if not (replicas := min(random.choice(_REPLICAS), int(total // size(task)))):
            return
        total -= replicas * size(task)
        yield _Service(f"service-{number}", task, replicas)


def _jobs(tasks: Sequence[Task]) -> list[Arrival]:
    return [Arrival(task.pod(f"job-{number}")) for number, task in enumerate(tasks)]


def _over_time(jobs: Sequence[Arrival], random: Random) -> list[Arrival]:
    """Jobs last an hour on average, and come at random over `_TURNOVERS` hours."""
    times = sorted(random.uniform(0, _TURNOVERS * _HOUR) for _ in jobs)
    return [job._replace(at=at, lasts=random.expovariate(1 / _HOUR)) for job, at in zip(jobs, times, strict=True)]


def services(nodes: int, demand: float, random: Random, tokens: int = 0) -> Workload:
    mix = {task._replace(tokens=min(tokens, 1)): share for task, share in _SERVICES.items()}
    drawn = list(_services(mix, lambda task: task.cpu_milli, demand * nodes * _VM.cpu_milli, random))
    cluster = _cluster([_VM._replace(tokens=tokens)] * nodes, (14, 10, 6, 12, 4), drawn)
    return Workload(cluster, [arrival for service in drawn for arrival in service.arrivals()])


def gpu_jobs(nodes: int, demand: float, random: Random, tainted: bool = False) -> Workload:
    machines = [each._replace(tainted=tainted and each.gpus > 0) for each in _fleet(_GPU_FLEET, nodes)]
    return Workload(_cluster(machines, (1,)), _jobs(fill(_TRAINING, machines, demand, random)))


def gpu_churn(nodes: int, demand: float, random: Random) -> Workload:
    filled = gpu_jobs(nodes, demand * _TURNOVERS, random)
    return replace(filled, arrivals=_over_time(filled.arrivals, random), warm_up=0.5)


def gpu_inference(nodes: int, demand: float, random: Random) -> Workload:
    machines = _fleet(_GPU_FLEET, nodes)
    gpus = sum(machine.gpus for machine in machines)
    drawn = list(_services(_INFERENCE, lambda task: task.gpus, 0.4 * demand * gpus, random))
    left = demand - sum(each.task.gpus * each.replicas for each in drawn) / gpus
    batches = [each.arrivals() for each in drawn] + [[job] for job in _jobs(fill(_TRAINING, machines, left, random))]
    random.shuffle(batches)
    return Workload(_cluster(machines, (2,), drawn), [arrival for batch in batches for arrival in batch])


def gpu_random(nodes: int, demand: float, random: Random) -> Workload:
    """Tasks ask for 60 to 90% of the CPU and memory that come with their GPUs, on average."""
    kinds = {}
    for _ in range(random.randint(1, 4)):
        gpus, cores = random.choice((1, 2, 4, 4, 6, 8, 8, 8, 16)), random.choice((6, 8, 12, 16, 24))
        kinds[_machine(gpus * cores, gpus * cores * random.choice((4, 6, 8)), gpus)] = random.randint(1, 4)
    machines = _fleet(kinds | {_machine(64, 256): random.randint(0, 2)}, nodes)
    mix: dict[Task, float] = {}
    fullness, rarity = random.uniform(0.6, 0.9), random.uniform(0, 2)
    for model in random.choices(list(kinds), [each.gpus * n for each, n in kinds.items()], k=random.randint(4, 40)):
        gpus = random.choice([size for size in (1, 1, 1, 2, 2, 3, 4, 8, 16) if size <= model.gpus])
        cpu, memory = (min(1, fullness * random.uniform(0.5, 1.5) * gpus / model.gpus) for _ in range(2))
        task = Task(int(cpu * model.cpu_milli), int(memory * model.memory_mib), gpus)
        mix[task] = random.expovariate(1) / gpus**rarity
    mix[_task(random.choice((2, 4, 8)), 16)] = random.uniform(0, 0.3) * sum(mix.values())
    return Workload(_cluster(machines, (1,)), _jobs(fill(mix, machines, demand, random)))


def uneven_load(nodes: int, demand: float, random: Random) -> Workload:
    """The median pod uses 60% of its CPU request, and one in nine over twice its request."""
    machines = [_VM] * nodes
    arrivals = []
    for job in _over_time(_jobs(fill(_SERVICES, machines, demand * _TURNOVERS, random)), random):
        cpu, memory = min(random.lognormvariate(math.log(0.6), 1), 4), random.uniform(0.4, 1)
        arrivals.append(job._replace(use=Use(cpu, memory, random.uniform(0, 0.5), random.uniform(0, math.tau))))
    return Workload(_cluster(machines, (1,)), arrivals, warm_up=0.5)


class Generator(NamedTuple):
    about: str
    build: Callable[[int, float, Random], Workload]
    nodes: int = 200
    demand: float = 1.0

    def scenario(self, name: str, nodes: int | None, demand: float | None) -> Scenario:
        nodes, demand = nodes or self.nodes, demand or self.demand
        about = f"{self.about}, asking for {demand:.0%} of the cluster."
        return Scenario(
            name, about, lambda seed: self.build(nodes, demand, Random(seed)), (), self.build is uneven_load
        )


GENERATORS = {
    "services": Generator("Replicated services on virtual machines that share hosts", services, 46, 0.9),
    "tokens": Generator(
        "Services that each take one of a node's 1,000 tokens", partial(services, tokens=1000), 46, 0.9
    ),
    "load": Generator("Pods that come and go, and use more or less than they request", uneven_load, 40, 0.65),
    "gpu-jobs": Generator("Jobs of 0 to 8 GPUs on four kinds of node", gpu_jobs),
    "gpu-tainted": Generator("Jobs of 0 to 8 GPUs on tainted GPU nodes", partial(gpu_jobs, tainted=True)),
    "gpu-churn": Generator("Jobs of 0 to 8 GPUs that come and go", gpu_churn),
    "gpu-inference": Generator("Inference Deployments beside training jobs", gpu_inference),
    "gpu-random": Generator("Kinds of node and of job that each seed draws anew", gpu_random),
}
