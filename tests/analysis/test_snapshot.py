import json
import stat
from pathlib import Path
from random import Random

import pytest

from scheduler.analysis.snapshot import Snapshot
from scheduler.objects.kinds import POD
from scheduler.sandbox.manifests import deployment, manifest, merged, node, pod, scheduler_config
from tests.analysis.asking import running, service
from tests.support.random_cluster import random_cluster

VERSION_1 = Path(__file__).with_name("snapshot-v1.json")
SECRET = "hunter2"


@pytest.fixture
def snapshot_of(command, file_of, tmp_path):
    def save(objects, *options):
        reply = command("snapshot", "--cluster", file_of(objects), "-o", tmp_path / "saved.json", *options)
        assert reply.status == 0, reply.err
        return tmp_path / "saved.json"

    return save


def test_it_holds_nothing_that_scheduling_does_not_need(snapshot_of, tmp_path):
    notes = {"metadata": {"annotations": {"kubectl.kubernetes.io/last-applied-configuration": SECRET, "a": SECRET}}}
    container = {
        "command": [SECRET],
        "args": [SECRET],
        "env": [{"name": "PASSWORD", "value": SECRET}],
        "livenessProbe": {"exec": {"command": [SECRET]}},
    }
    volumes = [
        {"name": "a", "secret": {"secretName": SECRET}},
        {"name": "b", "csi": {"driver": "d", "volumeAttributes": {"password": SECRET}}},
        {"name": "c", "iscsi": {"iqn": "disk", "secretRef": {"name": SECRET}}},
    ]
    spec = {"volumes": volumes, "initContainers": [container], "ephemeralContainers": [container]}
    status = {
        "conditions": [{"type": "Ready", "status": "False", "message": SECRET}],
        "containerStatuses": [{"name": "main", "lastState": {"terminated": {"message": SECRET}}}],
    }
    others = [
        *service("web", "n", container=container, annotations={"a": SECRET}, spec=spec),
        pod("pending", container=container, status=status),
        manifest("v1", "Secret", "s", "default", stringData={"password": SECRET}),
        manifest("v1", "ConfigMap", "c", "default", data={"password": SECRET}),
        manifest("storage.k8s.io/v1", "StorageClass", "fast", provisioner="d", parameters={"password": SECRET}),
    ]
    objects = [merged(each, notes) for each in (*random_cluster(Random(0), pending=10), *others)]
    extender = {
        "urlPrefix": f"https://user:{SECRET}@extender",
        "filterVerb": "filter",
        "tlsConfig": {"serverName": SECRET},
    }
    (config := tmp_path / "config.json").write_text(json.dumps(scheduler_config(extenders=[extender])))

    saved = snapshot_of(objects, "--config", config)
    assert SECRET not in saved.read_text()
    assert json.loads(saved.read_text())["configuration"]["extenders"][0]["urlPrefix"] == "https://extender"
    assert stat.S_IMODE(saved.stat().st_mode) == 0o600


@pytest.mark.parametrize("seed", range(3))
def test_it_gives_the_answers_of_the_objects_that_it_was_made_from(command, file_of, snapshot_of, seed):
    objects = random_cluster(Random(seed), pending=8)
    saved, whole, new = snapshot_of(objects), file_of(objects), file_of([deployment("new", 9)], "new.json")
    pods = [each["metadata"] for each in objects if each["kind"] == "Pod"][-10:]
    questions = [["audit"], ["rebalance"], ["plan", "-f", new, "--without-node=node-1", "--more=20"]]
    for question in (*questions, *(["explain", f"{each['namespace']}/{each['name']}"] for each in pods)):
        first, second = (command(*question, "--cluster", path, "-o", "json") for path in (saved, whole))
        assert first.status in (0, 1), first.err
        assert first.out.replace(str(saved), str(whole)) == second.out


@pytest.mark.parametrize("seed", range(3))
def test_replicas_that_are_built_once_equal_those_that_are_built_one_by_one(seed):
    def replica(original, number):
        when, node_name = f"2027-01-0{number}T00:00:00Z", original["spec"].get("nodeName") and f"node-{number}"
        own = {key: f"{original['metadata']['name']}-{key}-{number}" for key in ("name", "uid", "resourceVersion")}
        status = {"startTime": when} | ({"conditions": []} if number == 3 else {})
        return merged(
            original, {"metadata": own | {"creationTimestamp": when}, "spec": {"nodeName": node_name}, "status": status}
        )

    originals = [each for each in random_cluster(Random(seed), pending=5) if each["kind"] == "Pod"]
    pods = [replica(each, number) for each in originals for number in (1, 2, 3)]
    assert Snapshot.of(pods).objects(POD) == list(map(POD.convert, pods))


def test_it_keeps_the_marks_that_protect_a_pod_from_eviction(command, snapshot_of):
    kept = service("kept", "aa", annotations={"karpenter.sh/do-not-disrupt": "true"})
    scratch = service("scratch", "aa", spec={"volumes": [{"name": "tmp", "emptyDir": {"medium": "Memory"}}]})
    saved = snapshot_of([node("a", host="a"), node("b", host="b"), *kept, *scratch])
    answer = command("rebalance", "--cluster", saved, "-o", "json").json
    assert (answer["moves"], len(answer["unrepaired"])) == ([], 2)


def test_a_failure_leaves_the_last_snapshot_as_it_was(command, file_of, snapshot_of, tmp_path):
    before = (saved := snapshot_of([node("n"), running("p", "n")])).read_bytes()
    assert "cannot be read" in command("snapshot", "--cluster", file_of([node("n", "many")]), "-o", saved).refusal
    assert saved.read_bytes() == before
    assert "cannot be written" in command("snapshot", "--cluster", saved, "-o", tmp_path / "no/folder").refusal
    assert "takes a file's name" in command("snapshot", "--cluster", saved, "-o", "yaml").refusal
    assert command("snapshot", "--cluster", saved, "-o", "-").out.encode() == before


def test_a_snapshot_of_version_1_still_opens(command):
    """`ballast snapshot` made the file from a sandbox. Never remake it: a new version gets a file of its own."""

    def answer(*question):
        return command(*question, "--cluster", VERSION_1, "-o", "json").json

    explanation = answer("explain", "report")
    assert (explanation["notes"], explanation["configuration"]) == ([], f"the one saved in {VERSION_1}")
    assert ["lower cpu to 3.5"] in [fix["changes"] for fix in explanation["fixes"]]
    assert [(each["host"], each["service"], each["risk"]) for each in answer("audit")["findings"]] == [
        ("host-1", "Deployment api", "down"),
        ("host-1", "PodDisruptionBudget api", "budget"),
        ("host-1", "StatefulSet db", "down"),
    ]
    assert not answer("plan", "--without-node=host-1-vm-1")["fits"]
    assert not answer("explain", "training-0")["gang"]["starts"]


def test_a_later_version_is_refused_by_name(command):
    later = VERSION_1.read_bytes().replace(b"ballast/v1", b"ballast/v2", 1)
    assert (
        "a ballast/v2 snapshot, and this Ballast reads ballast/v1"
        in command("audit", "--cluster=-", stdin=later).refusal
    )
