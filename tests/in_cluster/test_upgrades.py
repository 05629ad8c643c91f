import base64
import io
import zipfile

from scheduler.sandbox.manifests import manifest, pod
from scheduler.sandbox.waiting import wait_for
from tests.in_cluster.images import BUSYBOX, ROOT
from tests.support.chart import NAMESPACE


def sleeper(name, scheduler):
    fields = {"spec": {"terminationGracePeriodSeconds": 0}, "labels": {"app": name}}
    return pod(name, "1m", "8Mi", scheduler=scheduler, container={"image": BUSYBOX}, **fields)


def uids(pods):
    return {each["metadata"]["uid"] for each in pods}


def test_a_new_profile_restarts_the_pods_and_is_served(cluster, release):
    release.install()
    before = uids(release.pods())
    cluster.create(sleeper("report", "batch"))

    release.install(config={"profiles": [{"schedulerName": "ballast"}, {"schedulerName": "batch"}]})

    release.running("report", 1)
    assert uids(release.pods()).isdisjoint(before)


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


def documented_command(heading):
    """The first block of code under a heading of the manual."""
    return (ROOT / "docs/operations.md").read_text().split(f"# {heading}\n")[1].split("```")[1].removeprefix("sh")


def test_the_manuals_way_back_to_the_default_scheduler_works_and_leaves_nothing(cluster, release):
    release.install()
    release.kubectl("apply", "--filename", ROOT / "examples/workloads/web.yaml")
    cluster.create_many([sleeper("bare", "ballast"), sleeper("other", "default-scheduler")])
    release.running("web", 6)

    listed = release.shell(documented_command("Find what depends on Ballast")).split()
    assert {"Deployment", "web", "Pod", "bare"} <= set(listed)
    assert "other" not in listed

    release.uninstall()
    release.shell(documented_command("Move it to the default scheduler"))

    assert {each["spec"]["schedulerName"] for each in release.running("web", 6)} == {"default-scheduler"}
    listable = [each.kind for each in cluster.discover() if "list" in each.verbs and each.kind != "ComponentStatus"]
    wait_for(lambda: not any(cluster.list(kind, labels="app.kubernetes.io/name=ballast") for kind in listable))
