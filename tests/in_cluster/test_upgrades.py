import base64
import json
from pathlib import Path

import yaml
from hatchling.builders.wheel import WheelBuilder

from scheduler.sandbox.manifests import manifest, merged
from scheduler.sandbox.waiting import wait_for
from tests.in_cluster.images import ROOT
from tests.in_cluster.workloads import sleeper
from tests.support.chart import CHART, NAMESPACE
from tests.support.pods import wait_until_all_bound, wait_until_unschedulable


def uids(pods):
    return {each["metadata"]["uid"] for each in pods}


def test_a_new_profile_restarts_the_pods_and_is_served(cluster, release):
    release.install()
    before = uids(release.pods())
    cluster.create(sleeper("report", "batch"))

    release.install(config={"profiles": [{"schedulerName": "ballast"}, {"schedulerName": "batch"}]})

    release.running("report", 1)
    assert uids(release.pods()).isdisjoint(before)


def test_a_wrong_configuration_stops_the_rollout_and_the_old_pod_keeps_scheduling(cluster, release):
    release.install()
    wrong = '[{"schedulerName": "ballast", "plugins": {"score": {"enabled": [{"name": "Misspelt"}]}}}]'

    release.helm("upgrade", "ballast", CHART, "--set-json", f"config.profiles={wrong}")
    try:
        wait_for(lambda: "Misspelt" in json.dumps([each["status"] for each in release.pods()]), "the new pod's reason")
        cluster.create(sleeper("meanwhile", "ballast"))
        release.running("meanwhile", 1)
    finally:
        release.helm("rollback", "ballast", "--wait")


def test_the_example_plugin_is_installed_from_a_package_and_decides(cluster, release, tmp_path):
    example = ROOT / "examples/plugin"
    [wheel] = map(Path, WheelBuilder(str(example)).build(directory=str(tmp_path), versions=["standard"]))
    wheels = {wheel.name: base64.b64encode(wheel.read_bytes()).decode()}
    cluster.create(manifest("v1", "ConfigMap", "wheels", NAMESPACE, binaryData=wheels))
    index = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": "/wheels"}
    cluster.create(manifest("v1", "Secret", "index", NAMESPACE, stringData=index))

    release.install(
        config=yaml.safe_load((example / "config.yaml").read_text()),
        plugins={"packages": ["ballast-tenants==1.0"], "pipSecret": "index"},
        extraVolumes=[{"name": "wheels", "configMap": {"name": "wheels"}}],
        extraVolumeMounts=[{"name": "wheels", "mountPath": "/wheels"}],
    )
    release.leader()  # One of the new pods, since an old one has no plugin.

    a, b, c = (merged(sleeper(n, "ballast"), {"metadata": {"labels": {"example.com/tenant": n}}}) for n in "abc")
    cluster.create_many([a, b])
    assert sorted(wait_until_all_bound(cluster, "default").values()) == ["node-1", "node-2"]
    cluster.create(c)
    assert "another tenant's pods" in wait_until_unschedulable(cluster, "c")["message"]
