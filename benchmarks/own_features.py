"""Workloads that kube-scheduler has no rules for. Each is compared with another run of Ballast."""

import itertools
import json
import subprocess
from functools import partial
from pathlib import Path

import yaml

from benchmarks.workloads import SERVICES, Size, Stage, Workload
from scheduler.objects.affinity import REQUIRED
from scheduler.objects.affinity_annotation import ANNOTATION
from scheduler.objects.pod_group import POD_GROUP, POD_GROUP_LABEL
from scheduler.sandbox.client import Client
from scheduler.sandbox.manifests import HOSTNAME_LABEL, Manifest, manifest, pod
from scheduler.sandbox.programs import program
from scheduler.sandbox.waiting import wait_for

CHART = Path(__file__).parents[1] / "deploy/helm/ballast"
GANG_SIZES = (1000, 10, 30, 100, 10, 300, 50, 10, 500, 20)


def install_pod_groups(cluster: Client) -> None:
    only = "--show-only=templates/scheduler/pod-group-crd.yaml"
    command = [str(program("helm")), "template", str(CHART), "--set=gangs.installCRD=true", only]
    cluster.create(yaml.safe_load(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout))
    wait_for(lambda: any(each.kind == POD_GROUP.name for each in cluster.discover()), "PodGroups to be served")


def gangs(cluster: Stage, size: Size) -> list[Manifest]:
    if isinstance(cluster, Client):
        install_pod_groups(cluster)
    backlog: list[Manifest] = []
    for number, wanted in enumerate(itertools.cycle(GANG_SIZES)):
        if not (members := min(wanted, size.pods - len(backlog))):
            break
        name = f"gang-{number}"
        cluster.create(manifest(POD_GROUP.api_version, POD_GROUP.name, name, "default", spec={"minMember": members}))
        backlog += [pod("member", labels={POD_GROUP_LABEL: name})] * members
    return backlog


def tiers(cluster: Stage, size: Size, *, by_range: bool) -> list[Manifest]:
    """Pods of 40 tiers, each keeping off the nodes of every tier more than 20 below its own."""
    templates = []
    for tier in range(SERVICES):
        bound = max(tier - SERVICES // 2, 0)
        below = ("Lt", [str(bound)]) if by_range else ("In", [*map(str, range(bound))] or ["none"])
        selector = {"matchExpressions": [{"key": "tier", "operator": below[0], "values": below[1]}]}
        rules = {"podAntiAffinity": {REQUIRED: [{"topologyKey": HOSTNAME_LABEL, "labelSelector": selector}]}}
        annotations, spec = ({ANNOTATION: json.dumps(rules)}, {}) if by_range else (None, {"affinity": rules})
        templates.append(pod("tiered", labels={"tier": str(tier)}, annotations=annotations, spec=spec))
    return list(itertools.islice(itertools.cycle(templates), size.pods))


OWN_FEATURES = {
    "gangs": Workload("Gangs of 10 to 1,000", gangs),
    "tiers-in": Workload("Anti-affinity between tiers, with In", partial(tiers, by_range=False)),
    "tiers-lt": Workload("Anti-affinity between tiers, with Lt", partial(tiers, by_range=True)),
}
