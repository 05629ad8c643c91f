"""The commands on a real API server."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
import yaml

from scheduler.api import load_cluster
from scheduler.sandbox.manifests import HOST_LABEL, deployment, manifest, namespace, node, nodes_on_hosts, pod
from scheduler.sandbox.programs import program
from scheduler.sandbox.waiting import wait_for
from tests.analysis.asking import ROOT, service, vms
from tests.deploy.access import may
from tests.deploy.helm import one
from tests.support.random_cluster import install
from tests.support.rules import budget

RBAC = "rbac.authorization.k8s.io"
BY_RACK = {"profiles": [{"pluginConfig": [{"name": "PhysicalHostSpread", "args": {"hostLabel": "rack"}}]}]}


def kubectl(cluster, *arguments):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with TemporaryDirectory() as cache:
        environment = os.environ | {"KUBECONFIG": str(cluster.kubeconfig), "PATH": path, "KUBECACHEDIR": cache}
        return subprocess.run([program("kubectl"), *arguments], capture_output=True, env=environment)


def reader_of(cluster, *resources):
    rule = {"apiGroups": [""], "resources": resources, "verbs": ["list"]}
    cluster.create(manifest(f"{RBAC}/v1", "ClusterRole", "reader", rules=[rule]))
    role, user = {"apiGroup": RBAC, "kind": "ClusterRole", "name": "reader"}, {"kind": "User", "name": "reader"}
    cluster.create(manifest(f"{RBAC}/v1", "ClusterRoleBinding", "reader", roleRef=role, subjects=[user]))
    client = cluster.as_user("reader")
    wait_for(lambda: may(client, "list", resources[0]))
    return cluster.user_kubeconfig("reader")


@pytest.fixture
def lopsided(cluster):
    secret = {"env": [{"name": "PASSWORD", "value": "hunter2"}], "command": ["hunter2"]}
    web = service("web", vms(11, 12, 21), container=secret, annotations={"note": "hunter2"})
    nodes = nodes_on_hosts([2, 1, 1], labels={"rack": "r1"})
    install(cluster, [*nodes, *web, budget("web", {"app": "web"}, 1), pod("big", 9)])
    return cluster


def test_the_cluster_its_snapshot_and_kubectls_dumps_give_the_same_answers(lopsided, command, file_of, tmp_path):
    live, saved = ["--kubeconfig", lopsided.kubeconfig], tmp_path / "saved.json"
    assert "Saved 4 nodes and 4 pods" in command("snapshot", *live, "-o", saved).err
    assert "hunter2" not in saved.read_text()
    kinds = re.findall(r"^kubectl get (\S+) -A", (ROOT / "docs/commands.md").read_text(), re.MULTILINE)[0]
    for form in ("yaml", "json"):
        (tmp_path / f"dump.{form}").write_bytes(kubectl(lopsided, "get", kinds, "-A", "-o", form).stdout)
    sources = [live, *(["--cluster", path] for path in (saved, *tmp_path.glob("dump.*")))]
    new = file_of([deployment("new", 5, pod("new", 3))])
    written = lopsided.list("Pod")

    for question in (
        ["explain", "big"],
        ["explain", "web-0"],
        ["audit"],
        ["rebalance"],
        ["plan", "-f", new, "--without-host=host-1"],
    ):
        answers = [command(*question, *source, "-o", "json").json for source in sources]
        assert answers[0]["notes"] == answers[1]["notes"] == []
        first, *others = (each | {"notes": None, "configuration": None} for each in answers)
        assert others == [first] * 3
    assert lopsided.list("Pod") == written
    assert load_cluster(kubeconfig=lopsided.kubeconfig).nodes() == vms(11, 12, 21, 31)


def test_it_runs_as_a_kubectl_plugin(lopsided):
    done = kubectl(lopsided, "ballast", "explain", "big")
    assert (done.returncode, done.stderr) == (1, b"")
    assert b"lower cpu to 8" in done.stdout


def test_the_deployed_configuration_is_used_if_it_may_be_read(lopsided, ballast_token, command, tmp_path):
    lopsided.create(one("ConfigMap", config=BY_RACK))
    deployed = command("audit", "--kubeconfig", lopsided.kubeconfig, "-o", "json").json
    assert (deployed["configuration"], deployed["findings"][0]["host"]) == ("ConfigMap ballast-system/ballast", "r1")
    command("snapshot", "--kubeconfig", lopsided.kubeconfig, "-o", saved := tmp_path / "saved.json")
    assert command("audit", "--cluster", saved, "-o", "json").json["findings"] == deployed["findings"]

    limited = command("audit", "--kubeconfig", reader := reader_of(lopsided, "pods", "nodes"), "-o", "json")
    assert limited.json["configuration"] == "the defaults, as you may not read the deployed one"
    assert [each["host"] for each in limited.json["findings"]] == ["host-1"]
    assert "no budget is checked" in limited.notes
    assert command("explain", "big", "--kubeconfig", reader, "-o", "json").json["fixes"]
    assert (
        "needs the right to list poddisruptionbudgets"
        in command("rebalance", "--apply", "--kubeconfig", reader).refusal
    )


def test_a_context_gives_the_namespace_and_a_wrong_one_a_clear_error(cluster, command, tmp_path):
    install(cluster, [node("n"), namespace("shop"), pod("p", namespace="shop")])
    config = yaml.safe_load(cluster.kubeconfig.read_text())
    config["contexts"].append(
        {"name": "shop", "context": {"cluster": "sandbox", "user": "sandbox", "namespace": "shop"}}
    )
    (path := tmp_path / "kubeconfig").write_text(json.dumps(config))
    assert command("explain", "p", "--kubeconfig", path, "--context", "shop", "-o", "json").json["pod"] == "shop/p"
    assert "shpo" in command("explain", "p", "--kubeconfig", path, "--context", "shpo").refusal
    assert "forbidden" in command("audit", "--kubeconfig", cluster.user_kubeconfig("nobody")).refusal


def test_a_running_ballast_reports_a_migration_that_undoes_good_placement(cluster, ballast):
    theirs = service("theirs", vms(11, 11), scheduler="default-scheduler")
    install(cluster, [*nodes_on_hosts([1, 1, 1]), node("stray"), *service("web", vms(11, 21)), *theirs])
    wait_for(lambda: ballast.metric("ballast_audit_unknown_nodes") == 1, "the first audit")
    wait_for(lambda: ballast.metric("ballast_audit_findings") == 0, "an audit of all the pods")

    cluster.patch("Node", "host-2-vm-1", {"metadata": {"labels": {HOST_LABEL: "host-1"}}})
    wait_for(lambda: ballast.metric("ballast_audit_findings", risk="down", avoidable="true") == 1, "the finding")
    assert ballast.metric("ballast_audit_host_findings", host="host-1") == 1

    cluster.patch("Node", "host-2-vm-1", {"metadata": {"labels": {HOST_LABEL: None}}})
    wait_for(lambda: ballast.metric("ballast_audit_unverified_services") == 1, "the doubt")
    assert ballast.metric("ballast_audit_host_findings") == 0
