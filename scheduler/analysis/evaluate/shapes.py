"""Nodes and pods described by a few numbers, as generators and traces describe them."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from random import Random
from typing import NamedTuple

from scheduler.analysis.snapshot import Manifest
from scheduler.objects.errors import UserError
from scheduler.objects.kinds import POD
from scheduler.objects.node import HOSTNAME_LABEL
from scheduler.objects.pod import Pod

GPU = "nvidia.com/gpu"
GPU_MODEL_LABEL = "nvidia.com/gpu.product"
TOKENS = "devices.example/tun"
MAX_PODS = 500_000
_PODS_PER_NODE = 110


class Machine(NamedTuple):
    cpu_milli: int
    memory_mib: int
    gpus: int = 0
    model: str = ""
    tainted: bool = False
    """Only pods that ask for a GPU may run on it."""
    tokens: int = 0

    def manifest(self, name: str, labels: Mapping[str, str] | None = None) -> Manifest:
        room = _quantities(self) | {"pods": str(_PODS_PER_NODE)}
        own = {HOSTNAME_LABEL: name} | ({GPU_MODEL_LABEL: self.model} if self.model else {})
        return {
            "apiVersion": "v1",
            "kind": "Node",
            "metadata": {"name": name, "uid": name, "labels": {**own, **(labels or {})}},
            "spec": {"taints": [{"key": GPU, "effect": "NoSchedule"}] if self.tainted else []},
            "status": {"capacity": room, "allocatable": room},
        }


class Task(NamedTuple):
    cpu_milli: int
    memory_mib: int
    gpus: int = 0
    models: tuple[str, ...] = ()
    """The GPU models that it accepts. With none, any."""
    tokens: int = 0

    def manifest(self, name: str, service: str = "") -> Manifest:
        """With a service's name, a replica of that ReplicaSet."""
        requests = _quantities(self)
        limits = {resource: amount for resource, amount in requests.items() if resource in (GPU, TOKENS)}
        container = {"name": "main", "image": "task", "resources": {"requests": requests, "limits": limits}}
        metadata: Manifest = {"name": name, "namespace": "default", "uid": name}
        spec: Manifest = {"schedulerName": "ballast", "containers": [container]}
        if service:
            owner = {"apiVersion": "apps/v1", "kind": "ReplicaSet", "name": service, "uid": service, "controller": True}
            metadata |= {"labels": {"app": service}, "ownerReferences": [owner]}
        if self.gpus:
            spec["tolerations"] = [{"key": GPU, "operator": "Exists"}]
        if self.models:
            term = {"matchExpressions": [{"key": GPU_MODEL_LABEL, "operator": "In", "values": self.models}]}
            required = {"requiredDuringSchedulingIgnoredDuringExecution": {"nodeSelectorTerms": [term]}}
            spec["affinity"] = {"nodeAffinity": required}
        return {"apiVersion": "v1", "kind": "Pod", "metadata": metadata, "spec": spec}

    def pod(self, name: str, service: str = "") -> Pod:
        return POD.convert(self.manifest(name, service))


Mix = Mapping[Task, float]
"""How often each task comes, in any unit."""


def replica_set(name: str, replicas: int) -> Manifest:
    return {
        "apiVersion": "apps/v1",
        "kind": "ReplicaSet",
        "metadata": {"name": name, "namespace": "default", "uid": name},
        "spec": {"replicas": replicas, "selector": {"matchLabels": {"app": name}}},
    }


def draws(mix: Mix, random: Random) -> Iterator[Task]:
    tasks, cumulative = list(mix), list(accumulate(mix.values()))
    while True:
        yield random.choices(tasks, cum_weights=cumulative)[0]


def fill(mix: Mix, machines: Sequence[Machine], demand: float, random: Random) -> list[Task]:
    """Draw tasks until they ask for that share of the GPUs, or with no GPUs, of the CPU. None may overshoot."""
    by_gpus = any(task.gpus for task in mix) and any(machine.gpus for machine in machines)

    def size(shape: Task | Machine) -> int:
        return shape.gpus if by_gpus else shape.cpu_milli

    left = round(demand * sum(map(size, machines)))
    smallest = min(filter(None, map(size, mix)), default=left + 1)
    drawn: list[Task] = []
    stream = draws(mix, random)
    topping_up = False  # The last gap may take many draws to close, and must not bring in more tasks of no size.
    while left >= smallest:
        topping_up |= size(task := next(stream)) > left
        if size(task) <= left and (size(task) or not topping_up):
            drawn.append(task)
            left -= size(task)
        if len(drawn) > MAX_PODS:
            raise UserError(f"filling these nodes would take more than the limit of {MAX_PODS:,} pods")
    return drawn


def _quantities(shape: Machine | Task) -> dict[str, str]:
    extended = {name: str(amount) for name, amount in ((GPU, shape.gpus), (TOKENS, shape.tokens)) if amount}
    return {"cpu": f"{shape.cpu_milli}m", "memory": f"{shape.memory_mib}Mi", **extended}
