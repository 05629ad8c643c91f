"""What the API server adds to a new pod or claim, where that bears on placement."""

from collections.abc import Iterator
from typing import Any, TypeVar

import msgspec

from scheduler.analysis.kinds import LIMIT_RANGE, MARKED_STORAGE_CLASS, PRIORITY_CLASS, RUNTIME_CLASS, Limit
from scheduler.analysis.snapshot import Manifest, Snapshot, convert
from scheduler.objects.errors import UserError
from scheduler.objects.kinds import POD, Kind
from scheduler.objects.metadata import Identified
from scheduler.objects.pod import Pod
from scheduler.objects.quantity import amount
from scheduler.objects.resources import CPU, MEMORY
from scheduler.objects.volumes import CLAIM, Claim

T = TypeVar("T", bound=Identified)

_SYSTEM_PRIORITIES = {"system-cluster-critical": 2_000_000_000, "system-node-critical": 2_000_001_000}
_TOLERATED_FOR_A_WHILE = ("node.kubernetes.io/not-ready", "node.kubernetes.io/unreachable")
_REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
_PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"


class Admission:
    """Defaulting, and the admission plugins that are on by default. Webhooks, policies and quotas are not run."""

    def __init__(self, cluster: Snapshot, new: Snapshot | None = None) -> None:
        self._cluster = cluster
        self._new = new or Snapshot("the manifests")

    def pod(self, manifest: Manifest, source: str) -> Pod:
        """`source` names it in errors."""
        manifest = copied(manifest)
        convert(POD, manifest, source)
        try:
            self._default(manifest["spec"], manifest["metadata"], source)
            for _, breach in self.breaches(manifest):
                raise UserError(f"{source}: the API server would refuse the pod, as {breach}")
        except (TypeError, AttributeError, LookupError, ValueError) as error:
            raise UserError(f"{source}: a field of the pod is missing or has the wrong type ({error})") from None
        return convert(POD, manifest, source)

    def claim(self, manifest: Manifest, source: str) -> Claim:
        claim = convert(CLAIM, manifest, source)
        if claim.storage_class or "storageClassName" in manifest.get("spec", {}):
            return claim
        defaults = [each for each in self._all(MARKED_STORAGE_CLASS) if each.is_default]
        newest = max(defaults, key=lambda each: each.metadata.creation_timestamp or "9", default=None)
        return msgspec.structs.replace(claim, storage_class=newest.name) if newest else claim

    def breaches(self, manifest: Manifest) -> Iterator[tuple[str, str]]:
        """Each resource for which the API server would refuse a pod that has its defaults, and why."""
        spec = manifest["spec"]
        containers = [*spec.get("initContainers", ()), *spec["containers"]]
        for container in containers:
            for resource, written in container.get("resources", {}).get("limits", {}).items():
                request, limit = _asked([container], resource)
                if request > limit:
                    yield resource, f"a container asks for more {resource} than its limit, {written}"
        for rule in self._limits(manifest["metadata"]["namespace"]):
            for resource in rule.min | rule.max | rule.max_limit_request_ratio:
                alone = [_asked([each], resource) for each in containers]
                whole = tuple(map(max, _asked([spec], resource), _asked(spec["containers"], resource), *alone))
                if not all(
                    _within(rule, resource, *each) for each in {"Container": alone, "Pod": [whole]}.get(rule.type, ())
                ):
                    yield resource, f"its {resource} is outside what a LimitRange allows for a {rule.type}"

    def _limits(self, namespace: str) -> list[Limit]:
        return [limit for each in self._all(LIMIT_RANGE) if each.namespace == namespace for limit in each.spec.limits]

    def _default(self, spec: Manifest, metadata: Manifest, source: str) -> None:
        if not spec.get("containers"):
            raise UserError(f"{source}: the pod has no containers. Is the file cut short?")
        containers = [*spec.get("initContainers", ()), *spec["containers"]]
        for container in containers:
            resources = container.setdefault("resources", {})
            resources["requests"] = resources.get("limits", {}) | resources.get("requests", {})
            for port in container.get("ports", ()) if spec.get("hostNetwork") else ():
                port["hostPort"] = port.get("hostPort") or port["containerPort"]
        _default_pod_level_requests(spec.get("resources", {}), containers)
        self._apply_limit_ranges(containers, metadata["namespace"])
        self._apply_priority(spec, source)
        self._apply_runtime_class(spec, source)
        grace = [{"key": key, "operator": "Exists", "effect": "NoExecute"} for key in _TOLERATED_FOR_A_WHILE]
        spec["tolerations"] = [*spec.get("tolerations", ()), *grace]
        for rule in _rules_with_selectors(spec):
            _merge_label_keys(rule, metadata.get("labels", {}))

    def _apply_limit_ranges(self, containers: list[Manifest], namespace: str) -> None:
        for limit in (limit for limit in self._limits(namespace) if limit.type == "Container"):
            for resources in (container["resources"] for container in containers):
                defaults = limit.min | limit.max | limit.default | limit.default_request
                resources["requests"] = defaults | resources["requests"]
                resources["limits"] = limit.max | limit.default | resources.get("limits", {})

    def _apply_priority(self, spec: Manifest, source: str) -> None:
        name = spec.get("priorityClassName")
        if name in _SYSTEM_PRIORITIES:
            spec["priority"] = _SYSTEM_PRIORITIES[name]
            return
        if "priority" in spec and not self._cluster.has(PRIORITY_CLASS):
            return
        defaults = (each for each in self._all(PRIORITY_CLASS) if each.global_default)
        if name:
            chosen = self._named(PRIORITY_CLASS, name, source)
        elif (lowest := min(defaults, key=lambda each: each.value, default=None)) is not None:
            chosen = lowest
        else:
            return
        spec |= {"priority": chosen.value, "preemptionPolicy": chosen.preemption_policy}

    def _apply_runtime_class(self, spec: Manifest, source: str) -> None:
        if name := spec.get("runtimeClassName"):
            runtime = self._named(RUNTIME_CLASS, name, source)
            spec["nodeSelector"] = spec.get("nodeSelector", {}) | runtime.scheduling.node_selector
            spec["tolerations"] = [*spec.get("tolerations", ()), *runtime.scheduling.tolerations]
            if runtime.overhead is not None:
                spec["overhead"] = runtime.overhead.pod_fixed

    def _all(self, kind: Kind[T]) -> list[T]:
        objects = (*self._cluster.objects(kind), *self._new.objects(kind))
        return list({(each.namespace, each.name): each for each in objects}.values())

    def _named(self, kind: Kind[T], name: str, source: str) -> T:
        found = self._new.get(kind, name) or self._cluster.get(kind, name)
        if found is None:
            self._cluster.require(kind)
            raise UserError(f"{source}: the API server would refuse the pod, as there is no {kind.name} {name}")
        return found


def copied(manifest: Manifest) -> Manifest:
    """Unlike `deepcopy`, this gives each use of a YAML alias a copy of its own."""
    copy: Manifest = msgspec.json.decode(msgspec.json.encode(manifest))
    return copy


def _asked(holders: list[Manifest], resource: str) -> tuple[int, int]:
    """The sum of their requests, and of their limits."""
    request, limit = (
        sum(amount(resource, each.get("resources", {}).get(side, {}).get(resource, 0)) for each in holders)
        for side in ("requests", "limits")
    )
    return request, limit


def _within(rule: Limit, resource: str, request: int, limit: int) -> bool:
    if resource in rule.max and not 0 < limit <= amount(resource, rule.max[resource]):
        return False
    ratio = rule.max_limit_request_ratio.get(resource)
    if ratio is not None and not 0 < 1000 * limit <= amount(CPU, ratio) * request:  # CPU is read in thousandths.
        return False
    return request >= amount(resource, rule.min.get(resource, 0))


def _default_pod_level_requests(resources: Manifest, containers: list[Manifest]) -> None:
    """A limit stands in for a request, unless the containers' own requests for CPU or memory do."""
    summed = {name for container in containers for name in container["resources"]["requests"]} & {CPU, MEMORY}
    limits = {name: value for name, value in resources.get("limits", {}).items() if name not in summed}
    if limits:
        resources["requests"] = limits | resources.get("requests", {})


def _rules_with_selectors(spec: Manifest) -> list[Manifest]:
    rules: list[Manifest] = list(spec.get("topologySpreadConstraints", ()))
    for side in ("podAffinity", "podAntiAffinity"):
        terms = spec.get("affinity", {}).get(side, {})
        rules += [*terms.get(_REQUIRED, ()), *(wish["podAffinityTerm"] for wish in terms.get(_PREFERRED, ()))]
    return [rule for rule in rules if "labelSelector" in rule]


def _merge_label_keys(rule: Manifest, labels: dict[str, Any]) -> None:
    for field, operator in (("matchLabelKeys", "In"), ("mismatchLabelKeys", "NotIn")):
        for key in rule.get(field, ()):
            if key in labels:
                requirement = {"key": key, "operator": operator, "values": [labels[key]]}
                rule["labelSelector"].setdefault("matchExpressions", []).append(requirement)
