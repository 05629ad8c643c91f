"""Takes nodes away, and sends their pods back to the queue."""

from collections.abc import Sequence
from typing import NamedTuple

from msgspec.structs import replace

from scheduler.analysis import provisioning
from scheduler.analysis.services import host_label_of
from scheduler.analysis.simulation import Simulation
from scheduler.objects.errors import UserError
from scheduler.objects.kinds import NODE, POD
from scheduler.objects.node import ZONE_LABEL, Node
from scheduler.objects.pod import Pod
from scheduler.objects.volumes import CLAIM

_TIED_TO_THEIR_NODE = ("DaemonSet", "Node")


class Outage(NamedTuple):
    hosts: Sequence[str] = ()
    zones: Sequence[str] = ()
    nodes: Sequence[str] = ()


def lost_nodes(simulation: Simulation, outage: Outage) -> list[Node]:
    nodes, host_label = list(simulation.view.objects(NODE)), host_label_of(simulation.engine.profiles.values())
    lost: dict[str, Node] = {}
    for what, label, names in (("host", host_label, outage.hosts), ("zone", ZONE_LABEL, outage.zones)):
        for name in names:
            if not (found := {node.name: node for node in nodes if node.labels.get(label) == name}):
                raise UserError(f"there is no {what} {name}: no node has the label {label}={name}")
            lost |= found
        if names and (unlabelled := sum(not node.labels.get(label) for node in nodes)):
            simulation.note(f"The {what} of {unlabelled} node(s) is unknown. They are taken to survive, and may not.")
    for name in outage.nodes:
        if (node := simulation.view.objects(NODE).get(name)) is None:
            raise UserError(f"there is no node {name}")
        lost[name] = node
    return list(lost.values())


def remove_nodes(simulation: Simulation, nodes: Sequence[Node]) -> list[Pod]:
    """Gives the pods that now need another node, as they were."""
    view = simulation.view
    there = [pod for node in nodes for pod in view.pods_on(view.nodes.row_of(node.name)) if pod.uid not in view.pending]
    for pod in there:
        simulation.delete(POD, pod)
    for node in nodes:
        simulation.delete(NODE, node)
    displaced = list(filter(needs_another_node, there))
    for pod in displaced:
        _renew_ephemeral_claims(simulation, pod)
        simulation.submit(unbound(pod))
    if bare := sum(pod.owner is None for pod in displaced):
        simulation.note(f"No controller would recreate {bare} of the displaced pods.")
    return displaced


def needs_another_node(pod: Pod) -> bool:
    return not (pod.terminating or (pod.owner and pod.owner.kind in _TIED_TO_THEIR_NODE))


def unbound(pod: Pod) -> Pod:
    """The pod as its replacement would be."""
    return replace(pod, node_name="", nominated_node="", phase="Pending", ready=False, started=None, terminating=False)


def _renew_ephemeral_claims(simulation: Simulation, pod: Pod) -> None:
    for volume in pod.volumes:
        if volume.ephemeral and (old := simulation.view.objects(CLAIM).get(f"{pod.name}-{volume.name}", pod.namespace)):
            metadata = replace(old.metadata, uid=f"{old.uid}-renewed")
            new = replace(old, metadata=metadata, volume_name="", bound=False, selected_node=None)
            for kind, changed in provisioning.create_claim(new, simulation.view):
                simulation.put(kind, changed)
