"""The pods and claims that the controllers would create for a manifest."""

from collections.abc import Iterator
from functools import cached_property
from typing import Annotated, Any, NamedTuple

import msgspec
from msgspec.structs import replace

from scheduler.analysis.admission import Admission
from scheduler.analysis.snapshot import Manifest, convert
from scheduler.framework import View
from scheduler.objects.affinity import NodeAffinity
from scheduler.objects.decoding import Value
from scheduler.objects.errors import UserError
from scheduler.objects.kinds import REPLICA_SET, REPLICATION_CONTROLLER, STATEFUL_SET, Kind
from scheduler.objects.metadata import Object
from scheduler.objects.pod import Pod
from scheduler.objects.selectors import NodeSelector, NodeSelectorTerm, Requirement
from scheduler.objects.taints import Toleration
from scheduler.objects.volumes import CLAIM, Claim

MAX_REPLICAS = 150_000
"""The most pods that Kubernetes supports in a cluster."""

_Count = Annotated[int, msgspec.Meta(ge=0, le=MAX_REPLICAS)]
_REVISION = "planned"
_CONTROLLERS: dict[str, Kind[Any]] = {
    "Deployment": REPLICA_SET,
    "ReplicaSet": REPLICA_SET,
    "StatefulSet": STATEFUL_SET,
    "ReplicationController": REPLICATION_CONTROLLER,
}
_DAEMON_TOLERATES = ("disk-pressure", "memory-pressure", "pid-pressure", "unschedulable")
_PAST_THE_SCHEDULER = Toleration(operator="Exists", effect="NoSchedule")


class _Metadata(Value, frozen=True):
    name: str = ""
    generate_name: str = ""
    namespace: str = ""
    labels: dict[str, str] = msgspec.field(default_factory=dict)
    annotations: dict[str, str] = msgspec.field(default_factory=dict)


class _Template(Value, frozen=True):
    spec: Manifest
    metadata: _Metadata = _Metadata()


class _Ordinals(Value, frozen=True):
    start: int = 0


class _Spec(Value, frozen=True):
    template: _Template
    selector: Manifest = msgspec.field(default_factory=dict)
    replicas: _Count | None = None
    parallelism: _Count = 1
    completions: Annotated[int, msgspec.Meta(ge=0)] | None = None
    suspend: bool = False
    ordinals: _Ordinals = _Ordinals()
    volume_claim_templates: tuple[_Template, ...] = ()


class _Written(Value, frozen=True):
    metadata: _Metadata
    spec: _Spec


class _Ephemeral(Value, frozen=True):
    volume_claim_template: _Template


class _Volume(Value, frozen=True):
    name: str = ""
    ephemeral: _Ephemeral | None = None


class Replica(NamedTuple):
    pod: Pod
    claims: list[Claim]
    """Those made for it that do not exist yet."""


class Workload:
    def __init__(self, kind: str, manifest: Manifest, namespace: str, admission: Admission, source: str) -> None:
        """`namespace` is for a manifest that names none."""
        if kind == "Pod":
            manifest = {"metadata": manifest.get("metadata", {}), "spec": {"template": manifest}}
        try:
            written = msgspec.convert(manifest, _Written)
            self._volumes = msgspec.convert(written.spec.template.spec.get("volumes", ()), tuple[_Volume, ...])
        except msgspec.ValidationError as error:
            problem = str(error).replace("$.spec.template", "$") if kind == "Pod" else error
            name = metadata.get("name", "") if isinstance(metadata := manifest.get("metadata"), dict) else ""
            raise UserError(f"{source}: {f'{kind} {name}'.strip()} cannot be read: {problem}") from None
        self.kind = kind
        self.name = written.metadata.name or written.metadata.generate_name.rstrip("-")
        self.namespace = written.metadata.namespace or namespace
        self.is_helm_test = "test" in written.metadata.annotations.get("helm.sh/hook", "")
        if not self.name:
            raise UserError(f"{source}: a {kind} has no name")
        self._spec = written.spec
        self._admission = admission
        self._source = f"{source}: {kind} {self.name}"
        self._uid = f"{_REVISION}/{kind}/{self.namespace}/{self.name}"
        self._controller_name = f"{self.name}-{_REVISION}" if kind == "Deployment" else self.name

    @property
    def scales(self) -> bool:
        return self.kind != "DaemonSet" and "nodeName" not in self._spec.template.spec

    def count(self, running: int) -> int:
        """A manifest that leaves `replicas` out leaves a running workload's as they are."""
        spec = self._spec
        if self.kind == "Job":
            return (
                0
                if spec.suspend
                else min(spec.parallelism, MAX_REPLICAS if spec.completions is None else spec.completions)
            )
        return (running or 1) if spec.replicas is None else spec.replicas

    def controller(self, count: int) -> tuple[Kind[Any], Object] | None:
        """The object by which the scheduler knows that the pods are replicas."""
        if (kind := _CONTROLLERS.get(self.kind)) is None:
            return None
        selector = self._spec.selector
        if self.kind == "Deployment" and isinstance(labels := selector.get("matchLabels", {}), dict):
            selector = selector | {"matchLabels": labels | {"pod-template-hash": _REVISION}}
        elif kind is REPLICATION_CONTROLLER:
            selector = selector or self._spec.template.metadata.labels
        metadata = {"name": self._controller_name, "namespace": self.namespace, "uid": self._uid}
        spec = {"replicas": count, "selector": selector}
        return kind, convert(kind, {"metadata": metadata, "spec": spec}, self._source)

    def replicas(self, count: int, view: View) -> Iterator[Replica]:
        if self.kind != "DaemonSet":
            yield from (self.replica(index, view) for index in range(count))
            return
        pod, rows = self._pod(0), view.nodes.rows
        problems = (*_DAEMON_TOLERATES, *["network-unavailable"] * bool(self._spec.template.spec.get("hostNetwork")))
        added = (Toleration(f"node.kubernetes.io/{name}", "Exists", effect="NoSchedule") for name in problems)
        tolerations = (*pod.tolerations, *added)
        eligible = view.nodes.allowed_by(pod.node_rules, rows) & view.nodes.tolerated(tolerations, rows)
        for node in (view.nodes.names[row] for row in rows[eligible].tolist()):
            if pod.node_name in ("", node):
                own = replace(pod, name=f"{self.name}-{node}", uid=f"{self._uid}/{node}", tolerations=tolerations)
                yield self._with_claims(_pinned(own, node), view)

    def replica(self, index: int, view: View) -> Replica:
        pod = self._pod(index + self._spec.ordinals.start)
        if pod.node_name:  # No scheduler sees it, but the kubelet still checks that it fits.
            pod = _pinned(replace(pod, tolerations=(*pod.tolerations, _PAST_THE_SCHEDULER)), pod.node_name)
            pod = replace(pod, may_preempt=False)
        return self._with_claims(pod, view)

    def _pod(self, index: int) -> Pod:
        name = self.name if self.kind == "Pod" and not index else f"{self.name}-{index}"
        # Only a StatefulSet's pods differ in more than their names.
        alike = self._admitted(name, index) if self.kind == "StatefulSet" else self._any_pod
        return replace(alike, name=name, uid=f"{self._uid}/{index}")

    @cached_property
    def _any_pod(self) -> Pod:
        return self._admitted(self.name, 0)

    def _admitted(self, name: str, index: int) -> Pod:
        template = self._spec.template
        metadata: Manifest = {"name": name, "namespace": self.namespace}
        metadata["labels"] = template.metadata.labels | self._controller_labels(name, index)
        metadata["annotations"] = template.metadata.annotations
        if self.kind != "Pod":
            kind = _CONTROLLERS.get(self.kind)
            owner = {"apiVersion": kind.api_version, "kind": kind.name} if kind else {"kind": self.kind}
            metadata["ownerReferences"] = [
                owner | {"name": self._controller_name, "uid": self._uid, "controller": True}
            ]
        claimed = {each.metadata.name: None for each in self._spec.volume_claim_templates}
        volumes = [{"name": each, "persistentVolumeClaim": {"claimName": f"{each}-{name}"}} for each in claimed]
        volumes += [each for each in template.spec.get("volumes", ()) if each.get("name") not in claimed]
        return self._admission.pod({"metadata": metadata, "spec": template.spec | {"volumes": volumes}}, self._source)

    def _controller_labels(self, name: str, index: int) -> dict[str, str]:
        match self.kind:
            case "Deployment":
                return {"pod-template-hash": _REVISION}
            case "StatefulSet":
                own = {"statefulset.kubernetes.io/pod-name": name, "apps.kubernetes.io/pod-index": str(index)}
                return own | {"controller-revision-hash": f"{self.name}-{_REVISION}"}
            case "Job":
                return {"batch.kubernetes.io/job-name": self.name, "job-name": self.name}
        return {}

    def _with_claims(self, pod: Pod, view: View) -> Replica:
        kept = [(f"{each.metadata.name}-{pod.name}", each) for each in self._spec.volume_claim_templates]
        claims = [self._claim(name, each) for name, each in kept if not view.objects(CLAIM).get(name, pod.namespace)]
        owner = {"kind": "Pod", "name": pod.name, "uid": pod.uid, "controller": True}
        for volume in self._volumes:
            if volume.ephemeral is not None:
                claims.append(self._claim(f"{pod.name}-{volume.name}", volume.ephemeral.volume_claim_template, owner))
        return Replica(pod, claims)

    def _claim(self, name: str, template: _Template, *owners: Manifest) -> Claim:
        metadata: Manifest = {"name": name, "namespace": self.namespace, "uid": f"{self._uid}/{name}"}
        metadata |= {"annotations": template.metadata.annotations, "ownerReferences": owners}
        return self._admission.claim({"metadata": metadata, "spec": template.spec}, self._source)


def _pinned(pod: Pod, node: str) -> Pod:
    """As the DaemonSet controller ties a pod to its node."""
    name = (Requirement("metadata.name", "In", (node,)),)
    terms = pod.node_affinity.required.node_selector_terms if pod.node_affinity.required else (NodeSelectorTerm(),)
    narrowed = tuple(replace(term, match_fields=(*term.match_fields, *name)) for term in terms)
    return replace(pod, node_name="", node_affinity=NodeAffinity(NodeSelector(narrowed)))
