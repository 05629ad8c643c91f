import subprocess
from collections import Counter

import psutil
import pytest

from scheduler.sandbox.client import ApiError
from scheduler.sandbox.manifests import deployment, manifest, namespace, node, nodes_on_hosts, pod
from scheduler.sandbox.programs import program
from scheduler.sandbox.waiting import wait_for


def test_a_deployment_becomes_ready_and_scales_down(cluster, kubelets):
    cluster.create_many(nodes_on_hosts([2, 1]))
    cluster.start_controller_manager()
    cluster.start_kube_scheduler()
    cluster.create(deployment("web", 3, pod("web", scheduler="default-scheduler")))
    wait_for(lambda: cluster.get("Deployment", "web")["status"].get("readyReplicas") == 3)
    cluster.patch("Deployment", "web", {"spec": {"replicas": 1}})
    wait_for(lambda: Counter(each["status"]["phase"] for each in cluster.list("Pod")) == {"Running": 1})

    sockets = [each for one in cluster.workspace.processes for each in psutil.Process(one.pid).net_connections()]
    assert {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    directory = cluster.workspace.directory
    assert [path for path in (directory, *directory.rglob("*")) if path.stat().st_mode & 0o077] == []


def test_a_wipe_removes_namespaces_and_objects_with_finalizers(cluster, wiper):
    cluster.create(namespace("team"))
    cluster.create(node("a"))
    cluster.create(pod("held", namespace="team", node="a", metadata={"finalizers": ["example.com/hold"]}))
    wiper.wipe()
    assert cluster.list("Pod") == cluster.list("Node") == cluster.list("Namespace", fields="metadata.name=team") == []


def test_users_and_service_accounts_have_only_their_own_rights(cluster):
    kubelet = cluster.as_user("system:node:a", ["system:nodes"])
    kubelet.create(node("a"))
    with pytest.raises(ApiError, match="403"):
        kubelet.create(node("b"))

    cluster.create(manifest("v1", "ServiceAccount", "nobody", "default"))
    for kubeconfig in (cluster.service_account_kubeconfig("nobody", "default"), cluster.user_kubeconfig("ann")):
        answer = subprocess.run([program("kubectl"), "--kubeconfig", kubeconfig, "get", "pods"], capture_output=True)
        assert b"Forbidden" in answer.stderr


def test_objects_survive_a_restart_of_etcd_and_the_api_server(cluster):
    uid = cluster.create(node("a"))["metadata"]["uid"]
    cluster.etcd.restart()
    cluster.apiserver.restart()
    assert cluster.get("Node", "a")["metadata"]["uid"] == uid


def test_restoring_returns_to_what_was_saved(cluster):
    cluster.create(node("before"))
    cluster.save("one-node")
    cluster.restore("one-node")
    cluster.create(node("after"))
    cluster.restore("one-node")
    assert [each["metadata"]["name"] for each in cluster.list("Node")] == ["before"]
