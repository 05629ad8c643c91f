"""A workload from a cluster as it is: its own pods, placed anew on its empty nodes."""

from random import Random

from msgspec.structs import replace

from scheduler.analysis.evaluate.workload import Arrival, Scenario, Workload
from scheduler.analysis.kinds import key_of
from scheduler.analysis.snapshot import Snapshot
from scheduler.objects.kinds import NODE, POD, REPLICA_SET
from scheduler.objects.pod import Pod

_TIED_TO_A_NODE = ("DaemonSet", "Node")


def placed_anew(snapshot: Snapshot, namespace: str | None = None) -> Scenario:
    """With a namespace, the pods of the others stay where they are."""
    snapshot.require(NODE, POD)
    empty = Snapshot(snapshot.source, {key: items for key, items in snapshot.items.items() if key != key_of(POD)})
    live = [pod for pod in snapshot.objects(POD) if not pod.finished and not pod.terminating]
    moving = {pod.uid: pod for pod in live if namespace in (None, pod.namespace) and not _stays(pod)}
    residents = [pod for pod in live if pod.node_name and pod.uid not in moving]
    arrivals = [Arrival(recreated(pod, pod.full_name)) for pod in moving.values()]

    def build(seed: int) -> Workload:
        return Workload(empty, Random(seed).sample(arrivals, len(arrivals)), residents)

    notes = snapshot.lacking([REPLICA_SET], "the sizes of Deployments are unknown")
    which = f"The pods of {namespace}" if namespace else "Its pods"
    return Scenario(snapshot.source, f"{which} are placed anew, in a random order.", build, notes)


def recreated(pod: Pod, uid: str) -> Pod:
    """As its controller would make it again."""
    blank = {"node_name": "", "nominated_node": "", "waiting": None, "started": None, "reserved": ()}
    return replace(pod, uid=uid, phase="Pending", ready=False, terminating=False, preempted=False, **blank)


def _stays(pod: Pod) -> bool:
    return bool(pod.node_name) and pod.owner is not None and pod.owner.kind in _TIED_TO_A_NODE
