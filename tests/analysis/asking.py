"""Small clusters to ask about, and a command's reply."""

import json
from pathlib import Path
from typing import NamedTuple

from scheduler.sandbox.manifests import merged, pod, replicas_of, workload
from tests.support.rules import READY

ROOT = Path(__file__).parents[2]


class Reply(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        assert self.status in (0, 1), self.err
        return json.loads(self.out)

    @property
    def words(self):
        """The output with its wrapping and alignment taken out."""
        return " ".join(self.out.split())

    @property
    def notes(self):
        return " ".join(self.json["notes"])

    @property
    def refusal(self):
        assert (self.status, self.out, self.err.count("\n")) == (2, "", 1), self
        return self.err


def as_list(objects):
    return {"apiVersion": "v1", "items": list(objects), "kind": "List"}


def running(name, node, cpu="100m", **fields):
    return pod(name, cpu, node=node, status=READY, **fields)


def service(name, nodes, kind="ReplicaSet", wanted=None, **pod_fields):
    """A controller, and a Ready replica on each of the nodes. Its pods have the label `app: NAME`."""
    pod_fields["labels"] = {"app": name} | pod_fields.get("labels", {})
    owner = workload(kind, name, wanted or len(nodes), pod(name, **pod_fields))
    placed = zip(replicas_of(owner), nodes, strict=False)
    return [owner, *(merged(replica, {"spec": {"nodeName": node}, "status": READY}) for replica, node in placed)]


def vms(*numbers):
    """Names from `nodes_on_hosts`: 21 is the first VM of the second host."""
    return [f"host-{number // 10}-vm-{number % 10}" for number in numbers]
