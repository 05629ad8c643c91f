"""Short ways to write scheduling rules in a test."""

from scheduler.objects.pod_group import POD_GROUP_LABEL
from scheduler.sandbox.manifests import HOSTNAME_LABEL, manifest, pod

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
PREFERRED = "preferredDuringSchedulingIgnoredDuringExecution"
READY = {"phase": "Running", "conditions": [{"type": "Ready", "status": "True"}]}
TERMINATING = {"deletionTimestamp": "2027-01-01T00:00:00Z"}


def term(labels, key=HOSTNAME_LABEL, **fields):
    return {"labelSelector": {"matchLabels": labels}, "topologyKey": key, **fields}


def affinity(labels, key=HOSTNAME_LABEL, **fields):
    return {"podAffinity": {REQUIRED: [term(labels, key, **fields)]}}


def anti_affinity(labels, key=HOSTNAME_LABEL, **fields):
    return {"podAntiAffinity": {REQUIRED: [term(labels, key, **fields)]}}


def spread(labels, key=HOSTNAME_LABEL, when="DoNotSchedule", **fields):
    return {"topologySpreadConstraints": [term(labels, key, maxSkew=1, whenUnsatisfiable=when) | fields]}


def taint(key="dedicated", effect="NoSchedule"):
    return {"key": key, "effect": effect}


def budget(name, labels, allowed, **status):
    spec = {"selector": {"matchLabels": labels}, "maxUnavailable": allowed}
    status = {"disruptionsAllowed": allowed, **status}
    return manifest("policy/v1", "PodDisruptionBudget", name, "default", spec=spec, status=status)


def pod_group(name, minimum, annotations=None):
    fields = {"spec": {"minMember": minimum}, "metadata": {"annotations": annotations}}
    return manifest("scheduling.x-k8s.io/v1alpha1", "PodGroup", name, "default", **fields)


def member(gang, number, cpu=1, labels=None, **fields):
    return pod(f"{gang}-{number}", cpu, labels={POD_GROUP_LABEL: gang, **(labels or {})}, **fields)


def gang(name, size, cpu=1, annotations=None, **fields):
    return [pod_group(name, size, annotations), *(member(name, n, cpu, **fields) for n in range(size))]
