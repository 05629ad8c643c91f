"""Extreme objects that an API server may hold, as changes to a plain pod or node."""

from scheduler.sandbox.manifests import HOSTNAME_LABEL, IMAGE
from tests.support.random_rules import PREFERRED, REQUIRED

CONTROL = "\x00\x1b[2J\r\n\x7f\u202e"


def _asking(requests, **container):
    return {
        "spec": {"containers": [{"name": "main", "image": IMAGE, "resources": {"requests": requests}, **container}]}
    }


def _terms(count, key="example.com/key-{}"):
    """Each is different, and about every pod but those labelled otherwise."""
    return [
        {
            "topologyKey": key.format(n),
            "labelSelector": {"matchExpressions": [{"key": f"label-{n}", "operator": "DoesNotExist"}]},
        }
        for n in range(count)
    ]


def _affinity(side, strength, terms):
    wishes = [{"weight": 100, "podAffinityTerm": term} for term in terms]
    return {"spec": {"affinity": {side: {strength: terms if strength == REQUIRED else wishes}}}}


def _node_terms(count):
    terms = [{"matchExpressions": [{"key": f"label-{n}", "operator": "DoesNotExist"}]} for n in range(count)]
    return {"spec": {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": terms}}}}}


def _spread(count):
    constraints = [term | {"maxSkew": 2**31 - 1, "whenUnsatisfiable": "ScheduleAnyway"} for term in _terms(count)]
    return {"spec": {"topologySpreadConstraints": constraints}}


def _ports(count):
    return _asking({}, ports=[{"containerPort": n + 1, "hostPort": n + 1} for n in range(count)])


_METADATA = {
    "thousands of labels": {"metadata": {"labels": {f"example.com/label-{n}": "x" for n in range(5000)}}},
    "a 1 MB annotation": {"metadata": {"annotations": {"ballast/note": "x" * 2**20}}},
    "control characters": {"metadata": {"annotations": {"ballast/note": CONTROL}}},
    "fields from a newer Kubernetes": {"novel": [1], "spec": {"novel": {"a": None}}, "status": {"novel": 1.5}},
}
_NEW_TOLERATION = {"key": "tier", "operator": "Gt", "value": "5"}
_HOSTNAMES = {"key": HOSTNAME_LABEL, "operator": "NotIn", "values": [f"other-{n}" for n in range(20_000)]}

PLACEABLE_PODS = _METADATA | {
    "the smallest quantities": _asking({"cpu": "1e-999999", "memory": "1n"}),
    "the lowest priority": {"spec": {"priority": -(2**31)}},
    "a new kind of toleration": {"spec": {"tolerations": [_NEW_TOLERATION]}},
    "an odd image": _asking({}, image=CONTROL),
    "a start in the year 0": {"status": {"startTime": "0000-01-01T00:00:00Z"}},
    "20,000 values": {
        "spec": {"affinity": {"nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [{"matchExpressions": [_HOSTNAMES]}]}}}}
    },
    "the most affinity terms": _affinity("podAntiAffinity", REQUIRED, _terms(100)),
    "the most spread constraints": _spread(20),
    "the most node terms": _node_terms(1000),
    "the most host ports": _ports(2000),
}
UNPLACEABLE_PODS = {
    "the largest int64": _asking({"cpu": str(2**63 - 1), "memory": str(2**63 - 1)}),
    "a vast exponent": _asking({"cpu": "9e2147483647", "example.com/widget": "1e100"}),
    "thousands of digits": _asking({"memory": "9" * 5000}),
    "control characters in a rule": {"metadata": {"annotations": {"ballast/host-spread": CONTROL * 1000}}},
}
PODS_PAST_A_LIMIT = {
    "hundreds of required terms": _affinity("podAntiAffinity", REQUIRED, _terms(600)),
    "hundreds of preferred terms": _affinity("podAffinity", PREFERRED, _terms(600, HOSTNAME_LABEL)),
    "hundreds of spread constraints": _spread(300),
    "thousands of node terms": _node_terms(3000),
    "thousands of host ports": _ports(10_000),
    "thousands of tolerations": {"spec": {"tolerations": [{"key": f"key-{n}"} for n in range(5000)]}},
    "thousands of resources": _asking({f"example.com/widget-{n}": "1" for n in range(3000)}),
    "thousands of containers": {"spec": {"containers": [{"name": f"c-{n}", "image": f"i-{n}"} for n in range(3000)]}},
    "thousands of claims": {
        "spec": {"volumes": [{"name": f"v-{n}", "persistentVolumeClaim": {"claimName": f"c-{n}"}} for n in range(3000)]}
    },
}
ODD_PODS = PLACEABLE_PODS | UNPLACEABLE_PODS | PODS_PAST_A_LIMIT

ODD_NODES = _METADATA | {
    "the largest quantities": {"status": {"allocatable": {"cpu": "9e99", "memory": "8Ei", "pods": str(2**63 - 1)}}},
    "vast accelerators": {"status": {"allocatable": {"nvidia.com/gpu": str(2**63 - 1)}}},
    "no status": {"status": None},
    "thousands of resources": {"status": {"allocatable": {f"example.com/widget-{n}": "1" for n in range(3000)}}},
    "thousands of taints": {"spec": {"taints": [{"key": f"k-{n}", "effect": "PreferNoSchedule"} for n in range(3000)]}},
    "a new kind of taint": {"spec": {"taints": [{"key": "a", "effect": "Novel"}]}},
    "odd images": {"status": {"images": [{"names": None}, {"names": [IMAGE, CONTROL], "sizeBytes": 2**63 - 1}]}},
}

ODD_POD_GROUPS = _METADATA | {
    "the largest minimum": {"spec": {"minMember": 2**31 - 1}},
    "a negative minimum": {"spec": {"minMember": -1}},
    "no spec": {"spec": None},
    "an odd required topology": {"metadata": {"annotations": {"ballast/topology-required": CONTROL * 10_000}}},
    "an odd preferred topology": {"metadata": {"annotations": {"ballast/topology-preferred": CONTROL * 10_000}}},
}
