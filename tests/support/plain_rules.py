"""The placement rules, written as plain loops over manifests. It shares no code with the scheduler that it judges."""

import math
import re
from collections import Counter
from functools import cache

from kubernetes.utils.quantity import parse_quantity

from tests.support.random_rules import REQUIRED

_exact = cache(parse_quantity)


def labels_of(manifest):
    return manifest["metadata"].get("labels", {})


def node_of(pod):
    return pod["spec"].get("nodeName")


def terminating(manifest):
    return "deletionTimestamp" in manifest["metadata"]


def finished(pod):
    return pod.get("status", {}).get("phase") in ("Succeeded", "Failed")


def selects(selector, labels):
    if selector is None:
        return False
    expressions = selector.get("matchExpressions", ())
    return selector.get("matchLabels", {}).items() <= labels.items() and all(_meets(labels, e) for e in expressions)


def term_admits(term, node):
    expressions, fields = term.get("matchExpressions", ()), term.get("matchFields", ())
    named = all(_meets({"metadata.name": node["metadata"]["name"]}, each) for each in fields)
    return bool(expressions or fields) and named and all(_meets(labels_of(node), each) for each in expressions)


def requests(pod):
    """In millicores for CPU and whole units for the rest, with one of the node's pod slots."""
    spec, status = pod["spec"], pod.get("status", {})
    reports = {r["name"]: r for key in ("containerStatuses", "initContainerStatuses") for r in status.get(key, ())}
    infeasible = any(condition.get("reason") == "Infeasible" for condition in status.get("conditions", ()))

    def running(container):
        wanted, report = _requested(container), reports.get(container["name"], {})
        if "resources" not in report:
            return wanted
        held = _requested(report) | _amounts(report.get("allocatedResources", {}))
        return held if infeasible else held | wanted

    sidecars, starting = Counter(), Counter()
    for container in spec.get("initContainers", ()):
        if container.get("restartPolicy") == "Always":
            sidecars += running(container)
        else:
            starting |= sidecars + _requested(container)
    total = sum(map(running, spec["containers"]), sidecars) | starting
    total = Counter({**total, **_requested(spec)}) + _amounts(spec.get("overhead", {}))
    return Counter({name: math.ceil(amount) for name, amount in total.items()}, pods=1)


def shortages(pod, node, placed):
    """The resources that the pod asks for, and that the node lacks beside the placed pods."""
    wanted, room = requests(pod), _amounts(node["status"]["allocatable"])
    used = sum((requests(other) for other in placed if node_of(other) == node["metadata"]["name"]), wanted)
    return [name for name in wanted if used[name] > room[name]]


class PlainRules:
    def __init__(self, objects, placed):
        """`objects` are by kind, then by namespace and name. `placed` are the pods that take up room."""
        self._nodes = {name: node for (_, name), node in objects["Node"].items()}
        self._namespaces = {name: labels_of(namespace) for (_, name), namespace in objects["Namespace"].items()}
        self._placed = [pod for pod in placed if node_of(pod) in self._nodes]

    def broken(self, pod, node):
        """The name of a rule that keeps the pod off the node, if there is one."""
        rules = {
            "cordon": self._cordon,
            "taints": _taints,
            "node affinity": _node_affinity,
            "ports": self._ports,
            "room": lambda pod, node: not shortages(pod, node, self._placed),
            "spread": self._spread,
            "affinity": self._affinity,
            "anti-affinity": self._anti_affinity,
            "host spread": self._host_spread,
        }
        return next((name for name, holds in rules.items() if not holds(pod, node)), None)

    def clash(self, pod, node):
        """The same, among the rules by which the pods of two schedulers can get in each other's way."""
        if shortages(pod, node, self._placed):
            return "room"
        return self.port_clash(pod, node) or (None if self._anti_affinity(pod, node) else "anti-affinity")

    def port_clash(self, pod, node):
        return None if self._ports(pod, node) else "ports"

    def _cordon(self, pod, node):
        cordon = {"key": "node.kubernetes.io/unschedulable", "effect": "NoSchedule"}
        return not node["spec"].get("unschedulable") or _tolerates(pod, cordon)

    def _ports(self, pod, node):
        taken = [port for other in self._placed if node_of(other) == node["metadata"]["name"] for port in _ports(other)]
        return not any(
            port == other_port and (address == other_address or "0.0.0.0" in (address, other_address))
            for port, address in _ports(pod)
            for other_port, other_address in taken
        )

    def _spread(self, pod, node):
        written = pod["spec"].get("topologySpreadConstraints", ())
        hard = [each for each in written if each["whenUnsatisfiable"] == "DoNotSchedule"]
        keyed = [each for each in self._nodes.values() if all(c["topologyKey"] in labels_of(each) for c in hard)]
        return node in keyed and all(self._within_skew(pod, node, constraint, keyed) for constraint in hard)

    def _within_skew(self, pod, node, constraint, nodes):
        key, selector, own = constraint["topologyKey"], constraint.get("labelSelector"), labels_of(pod)
        if shared := {name: own[name] for name in constraint.get("matchLabelKeys", ()) if name in own}:
            selector = selector | {"matchLabels": selector.get("matchLabels", {}) | shared}
        if constraint.get("nodeAffinityPolicy") != "Ignore":
            nodes = [each for each in nodes if _node_affinity(pod, each)]
        if constraint.get("nodeTaintsPolicy") == "Honor":
            nodes = [each for each in nodes if _taints(pod, each)]
        per_node = Counter(node_of(peer) for peer in self._peers(pod, selector or None))
        counts = Counter()
        for each in nodes:
            counts[labels_of(each)[key]] += per_node[each["metadata"]["name"]]
        fewest = min(counts.values()) if len(counts) >= constraint.get("minDomains", 1) else 0
        return counts[labels_of(node)[key]] + selects(selector, own) - fewest <= constraint["maxSkew"]

    def _affinity(self, pod, node):
        terms = _required_terms(pod, "podAffinity")
        keys = [term["topologyKey"] for term in terms]
        companions = [other for other in self._placed if all(self._about(term, pod, other) for term in terms)]
        if all(any(self._together(other, node, key) for other in companions) for key in keys):
            return True
        is_first = not any(key in labels_of(self._nodes[node_of(other)]) for other in companions for key in keys)
        return is_first and all(
            self._about(term, pod, pod) and term["topologyKey"] in labels_of(node) for term in terms
        )

    def _anti_affinity(self, pod, node):
        return not any(
            self._together(other, node, term["topologyKey"]) and self._about(term, owner, subject)
            for other in self._placed
            for owner, subject in ((pod, other), (other, pod))
            for term in _required_terms(owner, "podAntiAffinity")
        )

    def _host_spread(self, pod, node):
        """For pods that name their spread group."""
        if pod["metadata"].get("annotations", {}).get("ballast/host-spread") != "required":
            return True
        host, group = "ballast/physical-host", "ballast/spread-group"
        siblings = self._peers(pod, {"matchLabels": {group: labels_of(pod)[group]}})
        return host in labels_of(node) and not any(self._together(other, node, host) for other in siblings)

    def _peers(self, pod, selector):
        neighbours = (other for other in self._placed if other["metadata"]["namespace"] == pod["metadata"]["namespace"])
        return [other for other in neighbours if not terminating(other) and selects(selector, labels_of(other))]

    def _together(self, placed_pod, node, key):
        return key in labels_of(node) and labels_of(node)[key] == labels_of(self._nodes[node_of(placed_pod)]).get(key)

    def _about(self, term, owner, subject):
        namespace, selector = subject["metadata"]["namespace"], term.get("namespaceSelector")
        listed = term.get("namespaces") or ([owner["metadata"]["namespace"]] if selector is None else [])
        in_scope = namespace in listed or selects(selector, self._namespaces[namespace])
        return in_scope and selects(term.get("labelSelector"), labels_of(subject))


def _meets(labels, requirement):
    value, values, operator = labels.get(requirement["key"]), requirement.get("values", ()), requirement["operator"]
    if operator in ("Gt", "Lt"):
        if not all(re.fullmatch("[0-9]+", text or "") for text in (value, *values)):
            return False
        return int(value) > int(values[0]) if operator == "Gt" else int(value) < int(values[0])
    outcomes = {"In": value in values, "NotIn": value not in values, "Exists": value is not None}
    return outcomes.get(operator, value is None)


def _amounts(quantities):
    return Counter({name: _exact(text) * (1000 if name == "cpu" else 1) for name, text in quantities.items()})


def _requested(holder):
    return _amounts(holder.get("resources", {}).get("requests", {}))


def _tolerates(pod, taint):
    return any(
        each.get("key", taint["key"]) == taint["key"]
        and each.get("effect", taint["effect"]) == taint["effect"]
        and (each.get("operator") == "Exists" or each.get("value", "") == taint.get("value", ""))
        for each in pod["spec"].get("tolerations", ())
    )


def _taints(pod, node):
    return all(
        taint["effect"] == "PreferNoSchedule" or _tolerates(pod, taint) for taint in node["spec"].get("taints", ())
    )


def _node_affinity(pod, node):
    required = pod["spec"].get("affinity", {}).get("nodeAffinity", {}).get(REQUIRED)
    selected = pod["spec"].get("nodeSelector", {}).items() <= labels_of(node).items()
    return selected and (required is None or any(term_admits(term, node) for term in required["nodeSelectorTerms"]))


def _ports(pod):
    sidecars = [each for each in pod["spec"].get("initContainers", ()) if each.get("restartPolicy") == "Always"]
    ports = (port for container in (*sidecars, *pod["spec"]["containers"]) for port in container.get("ports", ()))
    return [((port["hostPort"], port["protocol"]), port.get("hostIP", "0.0.0.0")) for port in ports]


def _required_terms(pod, side):
    return pod["spec"].get("affinity", {}).get(side, {}).get(REQUIRED, ())
