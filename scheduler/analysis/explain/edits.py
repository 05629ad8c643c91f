"""The changes to a pod that might let it onto one node. Whether they do is for the filters to say."""

from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from plugins.host_spread.plugin import MODE_ANNOTATION
from scheduler.analysis.admission import Admission, copied
from scheduler.analysis.explain.causes import free_room, is_bytes, spelled, spoken, untolerated, whole_mebibytes
from scheduler.analysis.snapshot import Manifest
from scheduler.framework import Cycle
from scheduler.objects.kinds import POD
from scheduler.objects.quantity import amount, format_amount
from scheduler.objects.resources import CPU, MEMORY, STORAGE

Operation = dict[str, Any]
"""One step of a JSON patch."""

_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_NODE_TROUBLE = ("node.kubernetes.io/", "node.cloudprovider.kubernetes.io/", "ToBeDeletedByClusterAutoscaler")
# An edit's cost ranks the fixes. Lowering a request costs the share that is given up, so less than 1.
_LOOSENS, _DROPS = 0.5, 0.9


class Edit(NamedTuple):
    text: str
    patch: list[Operation]
    cost: float
    subject: str = ""
    """What it changes, where its text differs from node to node."""
    uncordon: str = ""


def edits_for(cycle: Cycle, manifest: Manifest, row: int, admission: Admission) -> list[Edit]:
    node = cycle.view.nodes[row]
    rooms = {resource: free_room(cycle, resource, row) for resource in cycle.pod.requests.amounts}
    lower = (edit for resource, room in rooms.items() for edit in lowering(cycle, manifest, resource, room, admission))
    edits = [*lower, *_tolerate(cycle, row), *_loosen_rules(cycle, manifest, row)]
    return [*edits, Edit(f"uncordon {node.name}", [], _DROPS, "cordon", node.name)] if node.cordoned else edits


def ungating(manifest: Manifest) -> list[Edit]:
    gates = ", ".join(gate.get("name", "") for gate in manifest["spec"].get("schedulingGates", ()))
    return [Edit(f"remove the scheduling gates ({gates})", [_remove("spec", "schedulingGates")], 0)] if gates else []


def patch_of(edits: Iterable[Edit], manifest: Manifest) -> list[Operation]:
    """Removals from a list go from its end, so that each index still holds."""
    operations = [operation for edit in edits for operation in edit.patch]
    adds_toleration = any(operation["path"] == "/spec/tolerations/-" for operation in operations)
    start = [_set([], "spec", "tolerations")] if adds_toleration and "tolerations" not in manifest["spec"] else []
    removals = [operation for operation in operations if operation["op"] == "remove"]
    return [*start, *(operation for operation in operations if operation["op"] != "remove"), *reversed(removals)]


def patched(manifest: Manifest, patch: Iterable[Operation]) -> Manifest:
    """Raises LookupError if the manifest lacks a part that the patch names."""
    result = copied(manifest)
    for operation in copied({"patch": list(patch)})["patch"]:
        *steps, last = [step.replace("~1", "/").replace("~0", "~") for step in operation["path"].split("/")[1:]]
        parent: Any = result
        for step in steps:
            parent = parent[int(step) if isinstance(parent, list) else step]
        if operation["op"] == "remove":
            del parent[int(last) if isinstance(parent, list) else last]
        elif isinstance(parent, list):
            parent.append(operation["value"])
        else:
            parent[last] = operation["value"]
    return result


def lowering(cycle: Cycle, manifest: Manifest, resource: str, room: int, admission: Admission) -> list[Edit]:
    """The edit, if there is one, that brings a request within the room."""
    wanted = cycle.pod.requests.amounts.get(resource, 0)
    # Huge pages go only in whole pages, and a program is built for its number of them.
    if not 0 < room < wanted or resource.startswith("hugepages-"):
        return []
    for patch in _reductions(manifest, resource, wanted, room):
        smaller = patched(manifest, patch)
        lowered = POD.convert(smaller).requests.amounts.get(resource, 0)
        if 0 < lowered <= room and resource not in dict(admission.breaches(smaller)):
            return [Edit(f"lower {resource} to {spoken(resource, lowered)}", patch, 1 - lowered / wanted, resource)]
    return []


def _reductions(manifest: Manifest, resource: str, wanted: int, free: int) -> Iterator[list[Operation]]:
    """First all from the largest request, and then from every request in proportion."""
    spec = manifest["spec"]
    parts = {
        ("spec", key, index): each
        for key in ("initContainers", "containers")
        for index, each in enumerate(spec.get(key, ()))
    }
    holders: dict[tuple[Any, ...], Manifest] = {path: each.get("resources", {}) for path, each in parts.items()}
    holders["spec",] = spec.get("resources", {})
    asked = {
        path: amount(resource, each["requests"][resource])
        for path, each in holders.items()
        if resource in each.get("requests", {})
    }

    def setting(path: tuple[Any, ...], value: int) -> list[Operation]:
        quantity = format_amount(resource, whole_mebibytes(value) if is_bytes(resource) else value)
        # A device's limit must equal its request.
        tied = resource not in (CPU, MEMORY, STORAGE) and resource in holders[path].get("limits", {})
        return [_set(quantity, *path, "resources", side, resource) for side in ("requests", "limits")[: 1 + tied]]

    largest = max(asked, key=asked.__getitem__, default=None)
    if largest is not None and ("spec",) not in asked and asked[largest] > wanted - free:
        yield setting(largest, asked[largest] - (wanted - free))
    overhead = amount(resource, spec.get("overhead", {}).get(resource, 0))
    if free > overhead:
        scaled = {path: value * (free - overhead) // (wanted - overhead) for path, value in asked.items()}
        yield [operation for path, value in scaled.items() for operation in setting(path, value)]


def _tolerate(cycle: Cycle, row: int) -> Iterator[Edit]:
    """Never a taint that says the node is unwell or going away."""
    for taint in untolerated(cycle, row):
        if not taint.key.startswith(_NODE_TROUBLE):
            toleration = {"key": taint.key, "operator": "Equal", "value": taint.value, "effect": taint.effect}
            yield Edit(f"tolerate taint {spelled(taint)}", [_set(toleration, "spec", "tolerations", "-")], _LOOSENS)


def _loosen_rules(cycle: Cycle, manifest: Manifest, row: int) -> Iterator[Edit]:
    pod, spec, labels = cycle.pod, manifest["spec"], cycle.view.nodes[row].labels
    if pod.owner is not None and pod.owner.kind == "DaemonSet":
        return  # It is of no use on any node but its own.
    for key, value in pod.node_selector.items():
        if labels.get(key) != value:
            yield Edit(f"drop {key}={value} from the node selector", [_remove("spec", "nodeSelector", key)], _DROPS)
    if pod.node_affinity.required is not None:
        yield Edit("drop the required node affinity", [_remove("spec", "affinity", "nodeAffinity", _REQUIRED)], _DROPS)
    for side, words in (("podAffinity", "pod affinity"), ("podAntiAffinity", "pod anti-affinity")):
        for index, term in enumerate(spec.get("affinity", {}).get(side, {}).get(_REQUIRED, ())):
            text = f"drop the required {words} on {term['topologyKey']}"
            yield Edit(text, [_remove("spec", "affinity", side, _REQUIRED, index)], _DROPS)
    yield from _loosen_spreading(cycle)
    for key in ("initContainers", "containers"):
        for index, container in enumerate(spec.get(key, ())):
            for number, port in enumerate(container.get("ports", ())):
                if port.get("hostPort") and not spec.get("hostNetwork"):
                    patch = [_remove("spec", key, index, "ports", number, "hostPort")]
                    yield Edit(f"give up host port {port['hostPort']}", patch, _DROPS)


def _loosen_spreading(cycle: Cycle) -> Iterator[Edit]:
    constraints = cycle.pod.spread_constraints
    soft = {each.topology_key for each in constraints if each.when_unsatisfiable == "ScheduleAnyway"}
    for index, each in enumerate(constraints):
        path = ("spec", "topologySpreadConstraints", index)
        if each.when_unsatisfiable != "DoNotSchedule":
            continue
        # The API server takes one soft constraint for each key, and no minDomains on it.
        if each.topology_key in soft:
            yield Edit(f"drop the hard spread constraint on {each.topology_key}", [_remove(*path)], _DROPS)
        else:
            patch = [_set("ScheduleAnyway", *path, "whenUnsatisfiable")]
            patch += [_remove(*path, "minDomains")] * (each.min_domains is not None)
            yield Edit(f"make the spread over {each.topology_key} ScheduleAnyway", patch, _LOOSENS)
    if cycle.pod.annotations.get(MODE_ANNOTATION, "off") not in ("off", "preferred"):
        patch = [_set("preferred", "metadata", "annotations", MODE_ANNOTATION)]
        yield Edit(f"set {MODE_ANNOTATION} to preferred", patch, _LOOSENS)


def _set(value: object, *path: object) -> Operation:
    return {"op": "add", "path": _pointer(path), "value": value}


def _remove(*path: object) -> Operation:
    return {"op": "remove", "path": _pointer(path)}


def _pointer(path: Iterable[object]) -> str:
    return "".join(f"/{str(step).replace('~', '~0').replace('/', '~1')}" for step in path)
