import pytest
import yaml

from scheduler.sandbox.client import ApiError
from scheduler.sandbox.manifests import manifest, merged, pod
from tests.deploy.helm import EVERYTHING, ROOT, HelmError, one, render, template
from tests.support.chart import NAMESPACE

OPERATOR = {"serviceMonitor": {"enabled": True}, "prometheusRule": {"enabled": True}}


def pod_template(name="ballast", **values):
    return one("Deployment", name, **values)["spec"]["template"]


def test_the_same_values_give_the_same_bytes():
    values = merged(EVERYTHING, {"monitoring": OPERATOR})
    assert len({template(**values) for _ in range(3)}) == 1


def test_the_plain_manifest_is_what_the_chart_gives():
    expected = (ROOT / "deploy/namespace.yaml").read_text() + template()
    assert (ROOT / "deploy/ballast.yaml").read_text() == expected, "run `make manifest`"


@pytest.mark.parametrize("release", ["ballast", "a" * 53])
def test_the_api_server_accepts_every_object_and_the_pods_are_restricted(cluster, release):
    restricted = yaml.safe_load((ROOT / "deploy/namespace.yaml").read_text())
    cluster.create(merged(restricted, {"metadata": {"name": "restricted"}}))
    with pytest.raises(ApiError, match="violates PodSecurity"):
        cluster.create(pod("plain", namespace="restricted"))
    objects = render(release=release, **EVERYTHING)
    [priority_class] = [cluster.create(each) for each in objects if each["kind"] == "PriorityClass"]

    for each in objects:
        # Under another name, since the session's own service account may be installed already.
        copy = merged(each, {"metadata": {"name": "x" + each["metadata"]["name"], "namespace": "restricted"}})
        path = cluster.resource(each["kind"]).path("restricted")
        cluster.request("POST", path, copy, dryRun="All", fieldValidation="Strict")
        if each["kind"] == "Deployment":
            spec = each["spec"]["template"]["spec"]
            admitted = cluster.create(manifest("v1", "Pod", each["metadata"]["name"], "restricted", spec=spec))
            assert admitted["spec"]["priority"] == priority_class["value"]
            assert admitted["spec"]["schedulerName"] == "default-scheduler"


def test_the_labeller_monitoring_and_policies_are_off_by_default():
    assert {each["metadata"]["labels"]["app.kubernetes.io/component"] for each in render()} == {"scheduler", "guard"}


def test_a_new_configuration_reaches_the_config_map_and_restarts_the_pods():
    config = {"profiles": [{"schedulerName": "batch"}]}
    assert yaml.safe_load(one("ConfigMap", config=config)["data"]["config.yaml"])["profiles"] == config["profiles"]
    assert pod_template(config=config)["metadata"]["annotations"] != pod_template()["metadata"]["annotations"]


@pytest.mark.parametrize("example", sorted(ROOT.glob("examples/config/*.yaml")), ids=lambda path: path.name)
def test_each_example_configuration_can_be_the_charts_config(example):
    config = yaml.safe_load(example.read_text())
    assert yaml.safe_load(one("ConfigMap", config=config)["data"]["config.yaml"])["profiles"] == config["profiles"]


def test_the_right_to_a_lease_follows_the_configuration():
    role = one("Role", "ballast-lease", config={"leaderElection": {"resourceName": "b", "resourceNamespace": "locks"}})
    assert role["metadata"]["namespace"] == "locks"
    assert [rule.get("resourceNames") for rule in role["rules"]] == [None, ["b"]]


def test_without_a_lease_two_pods_never_run_at_once():
    deployment = one("Deployment", replicas=1, config={"leaderElection": {"leaderElect": False}})
    assert deployment["spec"]["strategy"] == {"type": "Recreate"}


def test_the_registry_and_pull_secrets_serve_both_images():
    digest = "sha256:" + "0" * 64
    values = {
        "image": {"registry": "images.example/team", "tag": "7", "digest": digest},
        "imagePullSecrets": [{"name": "login"}],
        "labeller": {"provider": "aws"},
    }
    scheduler, labeller = (pod_template(name, **values)["spec"] for name in ("ballast", "ballast-labeller"))
    assert scheduler["containers"][0]["image"] == f"images.example/team/ballast@{digest}"
    assert labeller["containers"][0]["image"] == "images.example/team/ballast-labeller:7"
    assert scheduler["imagePullSecrets"] == labeller["imagePullSecrets"] == [{"name": "login"}]


def test_cert_manager_issues_the_certificate_that_the_labeller_mounts():
    values = {"labeller": {"provider": "aws", "webhook": {"enabled": True, "certManager": {"enabled": True}}}}
    objects = {each["kind"]: each for each in render(**values) if each["metadata"]["name"] == "ballast-labeller"}

    certificate = objects["Certificate"]["spec"]
    assert certificate["dnsNames"] == [f"ballast-labeller.{NAMESPACE}.svc"]
    assert certificate["issuerRef"] == {"kind": "Issuer", "name": objects["Issuer"]["metadata"]["name"]}
    volumes = objects["Deployment"]["spec"]["template"]["spec"]["volumes"]
    assert {"name": "webhook", "secret": {"secretName": certificate["secretName"]}} in volumes
    assert [rule["resources"] for rule in objects["ClusterRole"]["rules"]] == [["nodes"]]


def test_each_service_monitor_finds_a_service_with_its_port():
    objects = render("Service", "ServiceMonitor", **merged(EVERYTHING, {"monitoring": OPERATOR}))
    monitors = [each["spec"] for each in objects if each["kind"] == "ServiceMonitor"]

    assert len(monitors) == 2
    for monitor in monitors:
        wanted = monitor["selector"]["matchLabels"].items()
        selected = [each["spec"] for each in objects if wanted <= each["metadata"]["labels"].items()]
        ports = [port["name"] for spec in selected for port in spec.get("ports", ())]
        assert ports.count(monitor["endpoints"][0]["port"]) == 1


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ({"replica": 3}, "'replica' not allowed"),
        ({"replicas": "two"}, "/replicas"),
        ({"config": {"profile": []}}, "'profile' not allowed"),
        ({"config": {"leaderElection": {"leaderElect": False}}}, "every replica would bind pods"),
        ({"config": {"leaderElection": {"resourceName": "kube-scheduler"}}}, "a Lease of Kubernetes itself"),
        ({"labeller": {"provider": "static"}}, "labeller.hosts must"),
        ({"labeller": {"provider": "label"}}, "labeller.sourceLabel must"),
        ({"monitoring": {"prometheusRule": {"enabled": True, "disabled": ["Typo"]}}}, "no alert is named Typo"),
        ({"policies": {"a": {"mode": "deny", "nodeName": False}}}, "namespaceSelector"),
        ({"policies": {"a": {"mode": "block", "namespaceSelector": {}}}}, "/policies/a/mode"),
        ({"policies": {"a": {"mode": "deny", "namespaceSelector": {}}}}, "policies.a limits nothing"),
        ({"policies": {"a": {"mode": "deny", "namespaceSelector": {}, "tolerations": ["it's"]}}}, "/tolerations/0"),
    ],
)
def test_a_mistaken_value_is_refused_by_name(values, message):
    with pytest.raises(HelmError, match=message):
        template(**values)
