import base64
import io
import json
import zipfile

from scheduler.sandbox.manifests import manifest
from scheduler.sandbox.waiting import wait_for
from tests.in_cluster.workloads import sleeper
from tests.support.chart import CHART, NAMESPACE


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


def wheel():
    files = {
        "extra.py": "print('imported extra')",
        "extra-1.dist-info/METADATA": "Metadata-Version: 2.1\nName: extra\nVersion: 1\nRequires-Dist: absent\n",
        "extra-1.dist-info/WHEEL": "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n",
        "extra-1.dist-info/RECORD": "",
    }
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return {"extra-1-py3-none-any.whl": base64.b64encode(content.getvalue()).decode()}


def test_a_listed_package_is_installed_where_the_scheduler_can_import_it(cluster, release):
    cluster.create(manifest("v1", "ConfigMap", "wheels", NAMESPACE, binaryData=wheel()))
    index = {"PIP_NO_INDEX": "1", "PIP_FIND_LINKS": "/wheels"}
    cluster.create(manifest("v1", "Secret", "index", NAMESPACE, stringData=index))

    release.install(
        plugins={"packages": ["extra==1"], "pipSecret": "index"},
        extraVolumes=[{"name": "wheels", "configMap": {"name": "wheels"}}],
        extraVolumeMounts=[{"name": "wheels", "mountPath": "/wheels"}],
    )

    assert release.run_in(release.pods()[0], "python3", "-c", "import extra") == "imported extra\n"
