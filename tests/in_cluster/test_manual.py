"""The commands in docs/operations.md, as they are written there."""

from scheduler.sandbox.manifests import deployment
from scheduler.sandbox.waiting import wait_for
from tests.in_cluster.images import ROOT
from tests.in_cluster.workloads import WEB, sleeper


def documented_command(heading):
    """The first block of code under a heading of the manual."""
    return (ROOT / "docs/operations.md").read_text().split(f"# {heading}\n")[1].split("```")[1].removeprefix("sh")


def test_the_way_back_to_the_default_scheduler_works_and_leaves_nothing(cluster, release):
    release.install()
    release.kubectl("apply", "--filename", WEB)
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


def test_the_plain_manifest_serves_a_namespace_that_opts_in(cluster, release):
    release.uninstall()
    ours = ("--filename", ROOT / "deploy/ballast.yaml", "--selector", "app.kubernetes.io/name=ballast")
    cluster.create_many(deployment(name, 1, sleeper(name, "default-scheduler")) for name in ("a", "b"))

    release.kubectl("apply", *ours)
    try:
        release.shell(documented_command("Opt in"))
        for name in ("a", "b"):
            release.kubectl("rollout", "status", "deployment", name, "--timeout", "3m")
            assert release.running(name, 1)[0]["spec"]["schedulerName"] == "ballast"
    finally:
        release.kubectl("delete", *ours, "--cascade=foreground")
