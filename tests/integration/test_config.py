"""Configurations, as kube-scheduler and `ballast run` take them."""

import json
import subprocess
import sys

import pytest

from scheduler.engine.config import load_configuration
from scheduler.objects.errors import UserError
from scheduler.sandbox.manifests import node, pod, scheduler_config
from scheduler.sandbox.programs import program
from tests.config.builders import listing, with_plugins
from tests.support.pods import placements, wait_until_bound

PACKING = {"NodeResourcesFit": {"scoringStrategy": {"type": "MostAllocated"}}}
SHAPE = [{"utilization": 0, "score": 0}, {"utilization": 100, "score": 10}]
RATIO = {"type": "RequestedToCapacityRatio", "requestedToCapacityRatio": {"shape": SHAPE}}
ZONES = {"maxSkew": 1, "topologyKey": "topology.kubernetes.io/zone", "whenUnsatisfiable": "ScheduleAnyway"}
POOL = {"nodeSelectorTerms": [{"matchExpressions": [{"key": "pool", "operator": "In", "values": ["batch"]}]}]}
EXTENDER = {"urlPrefix": "https://127.0.0.1:1", "filterVerb": "f", "enableHTTPS": True, "httpTimeout": "30s"}

ACCEPTED = {
    "no scores": with_plugins(preScore=listing(disabled=["*"]), score=listing(disabled=["*"])),
    "from nothing": with_plugins(multiPoint=listing(["PrioritySort", "DefaultBinder", "NodeName"], ["*"])),
    "volumes at each point": with_plugins(
        {"VolumeBinding": {"bindTimeoutSeconds": 60}},
        **{point: listing(["VolumeBinding"]) for point in ("preFilter", "filter", "score", "reserve", "preBind")},
    ),
    "claims at each point": with_plugins(
        **{point: listing(["DynamicResources"]) for point in ("preEnqueue", "filter", "postFilter", "reserve")}
    ),
    "retired names, disabled": with_plugins(multiPoint=listing(disabled=["EBSLimits", "SelectorSpread"])),
    "every plugin's arguments": with_plugins(
        {
            "DefaultPreemption": {"minCandidateNodesPercentage": 20, "minCandidateNodesAbsolute": 50},
            "InterPodAffinity": {"hardPodAffinityWeight": 0, "ignorePreferredTermsOfExistingPods": True},
            "NodeAffinity": {"addedAffinity": {"requiredDuringSchedulingIgnoredDuringExecution": POOL}},
            "NodeResourcesBalancedAllocation": {"resources": [{"name": "cpu"}, {"name": "a.io/b", "weight": 1}]},
            "NodeResourcesFit": {"ignoredResourceGroups": ["a.io"], "scoringStrategy": RATIO},
            "PodTopologySpread": {"defaultingType": "List", "defaultConstraints": [ZONES]},
        }
    ),
    "extenders": {"extenders": [EXTENDER, {"urlPrefix": "", "managedResources": [{"name": "a.io/b"}]}]},
}
REFUSED = {
    "a field in another case": {"Parallelism": 4},
    "a plugin at a point that it lacks": with_plugins(score=listing(["NodeName"])),
    "an unknown plugin": with_plugins(multiPoint=listing(["Nobody"])),
    "an unknown argument": with_plugins({"NodeResourcesFit": {"scoring": {}}}),
    "constraints with system defaults": with_plugins({"PodTopologySpread": {"defaultConstraints": [ZONES]}}),
    "no binder": with_plugins(bind=listing(disabled=["*"])),
}


def written_back(cluster, tmp_path, fields):
    """The file that was given to kube-scheduler, and the complete one that it wrote, if it did."""
    given, written = tmp_path / "given.json", tmp_path / "written.yaml"
    given.write_text(json.dumps(scheduler_config(clientConnection={"kubeconfig": str(cluster.kubeconfig)}, **fields)))
    command = [program("kube-scheduler"), f"--config={given}", f"--write-config-to={written}", "--secure-port=0"]
    subprocess.run(command, capture_output=True, timeout=120, check=False)
    return given, written


@pytest.mark.parametrize("case", ACCEPTED)
def test_what_kube_scheduler_accepts_and_writes_back_ballast_reads_alike(control_plane, tmp_path, case):
    given, written = (load_configuration(p).profiles[0] for p in written_back(control_plane, tmp_path, ACCEPTED[case]))
    assert {each.name for each in given.plugins} == {each.name for each in written.plugins}
    assert {each.name: w for each, w in given.weights.items()} == {each.name: w for each, w in written.weights.items()}


@pytest.mark.parametrize("case", REFUSED)
def test_what_kube_scheduler_refuses_ballast_refuses(control_plane, tmp_path, case):
    given, written = written_back(control_plane, tmp_path, REFUSED[case])
    assert not written.exists()
    with pytest.raises(UserError):
        load_configuration(given)


def test_ballast_runs_on_kube_schedulers_own_file_and_leaves_it_its_pods_and_lease(cluster, start_ballast, tmp_path):
    _, written = written_back(cluster, tmp_path, {"leaderElection": {"leaderElect": True}})
    ballast = start_ballast(written, kubeconfig=cluster.kubeconfig)
    cluster.create(node("a"))
    cluster.create(pod("theirs", scheduler="default-scheduler"))
    cluster.create(pod("ours"))
    wait_until_bound(cluster, "ours")
    assert placements(cluster)["theirs"] is None
    leases = {lease["metadata"]["name"] for lease in cluster.list("Lease")}
    assert leases & {"ballast", "kube-scheduler"} == {"ballast"}
    assert ballast.log().count("percentageOfNodesToScore is ignored") == 1


def test_each_profile_places_its_own_pods_by_its_own_rules(cluster, start_ballast):
    packing = {"schedulerName": "packing", **with_plugins(PACKING)["profiles"][0]}
    cluster.create_many([node("busy"), node("idle"), pod("running", 4, "16Gi", node="busy")])
    start_ballast({"profiles": [{"schedulerName": "ballast"}, packing]})
    cluster.create(pod("spread"))
    assert wait_until_bound(cluster, "spread") == "idle"
    cluster.create(pod("packed", scheduler="packing"))
    assert wait_until_bound(cluster, "packed") == "busy"


def test_a_bad_file_stops_the_command_with_one_line(tmp_path):
    (tmp_path / "bad.json").write_text(json.dumps(scheduler_config(profiles=[{"plugin": {}}])))
    command = [sys.executable, "-m", "scheduler", "run", "--config", tmp_path / "bad.json"]
    ran = subprocess.run([*command, "--kubeconfig", tmp_path / "none"], capture_output=True, text=True, check=False)
    assert ran.returncode
    (line,) = ran.stderr.splitlines()
    assert line.endswith("bad.json: profiles[0].plugin: unknown field (did you mean plugins?)")
