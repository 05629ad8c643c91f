import json
from pathlib import Path

import pytest
import yaml

from scheduler.engine.config import load_configuration, parse_configuration
from scheduler.objects.errors import UserError
from scheduler.sandbox.manifests import scheduler_config
from tests.config.builders import EXAMPLES, configured, names, profile, refusal, with_plugins

REQUIRED = "requiredDuringSchedulingIgnoredDuringExecution"
ARGS = "profiles[0].pluginConfig[0].args"
EXTENDER = {"urlPrefix": "http://127.0.0.1:1"}


def election(**fields):
    return {"leaderElection": {"leaderElect": True, **fields}}


@pytest.mark.parametrize(
    ("fields", "message"),
    [
        ({"profile": []}, "profile: unknown field (did you mean profiles?)"),
        ({"profiles": [{"schedulername": "a"}]}, "profiles[0].schedulername: unknown field (did you mean schedulerN"),
        ({"profiles": [{"schedulerName": ""}]}, "profiles[0].schedulerName: Expected `str` of length >= 1"),
        ({"profiles": [{}, {"schedulerName": "ballast"}]}, "profiles[1].schedulerName: 'ballast' is also profiles[0]"),
        ({"profiles": [{"pluginConfig": [{"name": "NodeName"}] * 2}]}, "profiles[0].pluginConfig[1]: 'NodeName' is"),
        ({"a\x1b[2J\nb": 1}, "a\\x1b[2J\\nb: unknown field"),
        ({"parallelism": 0}, "parallelism: Expected `int` >= 1"),
        ({"percentageOfNodesToScore": 101}, "percentageOfNodesToScore: Expected `int` <= 100"),
        ({"podInitialBackoffSeconds": 11}, "podMaxBackoffSeconds must be at least podInitialBackoffSeconds"),
        (election(leaseDuration=15), "leaderElection.leaseDuration: expected a duration with its unit"),
        (election(leaseDuration="10s"), "leaderElection: leaseDuration must be longer than renewDeadline"),
        (election(retryPeriod="9s"), "leaderElection: renewDeadline must be longer than 1.2 times retryPeriod"),
        (election(resourceLock="endpoints"), "leaderElection: resourceLock must be leases"),
        (
            with_plugins({"NodeAffinity": {"addedAffinity": {REQUIRED: {"nodeSelectorTerms": [{"match": []}]}}}}),
            f"{ARGS}.addedAffinity.{REQUIRED}.nodeSelectorTerms[0].match: unknown field",
        ),
        (
            with_plugins({"NodeResourcesFit": {"scoringStrategy": {"type": "Most"}}}),
            f"{ARGS}.scoringStrategy.type: must be one of LeastAllocated, MostAllocated, ",
        ),
        (with_plugins({"NodeResourcesFit": {"kind": "NodeAffinityArgs"}}), f"{ARGS}.kind: must be NodeResourcesFitA"),
        (with_plugins({"PhysicalHostSpread": {"hostLabel": "a b"}}), f"{ARGS}: hostLabel is not a valid label key"),
        ({"extenders": [{"urlPrefix": "host:80", "filterVerb": "f"}]}, "extenders[0]: urlPrefix must start with http"),
        ({"extenders": [{"filterVerb": "f"}]}, "extenders[0]: urlPrefix must start with http"),
        ({"extenders": [{"urlPrefix": "http://[::1"}]}, "extenders[0]: urlPrefix is not a valid URL"),
        ({"extenders": [{**EXTENDER, "prioritizeVerb": "p"}]}, "extenders[0]: weight must be above 0"),
        ({"extenders": [{**EXTENDER, "bindVerb": "b"}] * 2}, "extenders: only one of the extenders may have a bindV"),
        ({"extenders": [{**EXTENDER, "managedResources": [{"name": "cpu"}]}]}, "extenders[0].managedResources[0]: "),
        ({"extenders": [{**EXTENDER, "managedResources": [{"name": "a.io/b"}]}] * 2}, "extenders: the extenders list"),
        ({"extenders": [{**EXTENDER, "tlsConfig": {"insecure": True, "caFile": "a"}}]}, "extenders[0].tlsConfig: "),
        ({"apiVersion": "kubescheduler.config.k8s.io/v1beta3"}, "apiVersion: must be kubescheduler.config.k8s.io/v1,"),
        ({"kind": "ConfigMap"}, "kind: must be KubeSchedulerConfiguration, and is 'ConfigMap': give the file that"),
        ({"kind": "Policy"}, "the Policy format ended with Kubernetes 1.22. Write a KubeSchedulerConfiguration"),
    ],
)
def test_a_bad_setting_is_refused_with_its_path(fields, message):
    assert refusal(**fields).startswith(f"file: {message}")


def test_a_password_that_breaks_an_extenders_url_is_not_shown():
    message = refusal(extenders=[{"urlPrefix": "http://me:s3/cret@127.0.0.1:1", "filterVerb": "f"}])
    assert message == "file: extenders[0]: urlPrefix is not a valid URL"


def test_an_extender_that_only_has_a_resource_ignored_needs_no_url():
    managed = [{"name": "example.com/fpga", "ignoredByScheduler": True}]
    plugins = configured(extenders=[{"managedResources": managed}]).profiles[0].plugins
    assert plugins[names(plugins).index("NodeResourcesFit")].args.ignored_resources == {"example.com/fpga"}


def test_settings_reach_the_lease_the_queue_and_the_client():
    configuration = configured(
        **election(leaseDuration="1m0.5s", renewDeadline="0s", retryPeriod="500ms", resourceName="mine"),
        podInitialBackoffSeconds=2,
        podMaxBackoffSeconds=30,
        clientConnection={"kubeconfig": "/etc/ballast/kubeconfig"},
    )
    lease = configuration.leader_election
    assert (lease.lease_duration, lease.renew_deadline, lease.retry_period) == (60.5, 10, 0.5)
    assert (lease.resource_name, configuration.backoff) == ("mine", (2, 30))
    assert configuration.kubeconfig == Path("/etc/ballast/kubeconfig")
    assert configuration.notices == ()


def test_arguments_reach_their_plugin_with_or_without_a_kind():
    header = {"apiVersion": "kubescheduler.config.k8s.io/v1", "kind": "InterPodAffinityArgs"}
    for extra in ({}, header):
        built = profile({"InterPodAffinity": {"hardPodAffinityWeight": 40, **extra}})
        assert built.plugins[names(built.plugins).index("InterPodAffinity")].args.hard_pod_affinity_weight == 40


def test_a_setting_with_no_meaning_is_reported_once():
    profiles = [{"schedulerName": name, "percentageOfNodesToScore": 5} for name in "ab"]
    notices = configured(percentageOfNodesToScore=50, profiles=profiles, parallelism=8).notices
    assert [notice.split()[0] for notice in notices] == ["parallelism", "percentageOfNodesToScore"]


def test_a_copy_of_kube_schedulers_file_takes_none_of_its_pods_its_lease_or_its_credentials():
    lease = election(resourceName="kube-scheduler", resourceNamespace="kube-system")
    client = {"kubeconfig": "/etc/kubernetes/scheduler.conf"}
    copied = configured(**lease, clientConnection=client, profiles=[{"schedulerName": "default-scheduler"}])
    assert names(copied.profiles) == ["ballast"]
    assert (copied.leader_election.resource_name, copied.leader_election.resource_namespace) == ("", "")
    assert copied.kubeconfig is None
    assert len(copied.notices) == 3
    extended = configured(profiles=[{"schedulerName": "default-scheduler"}, {"schedulerName": "ballast"}])
    assert names(extended.profiles) == ["ballast"]


@pytest.mark.parametrize(
    "save",
    [
        lambda text: b"\xef\xbb\xbf" + text.replace("\n", "\r\n").encode(),
        lambda text: text.encode("utf-16"),
        lambda text: f"---\n# nothing\n---\n{text}extenders:\n---\n".encode(),
        lambda text: json.dumps(yaml.safe_load(text), indent="\t").encode(),
    ],
    ids=["windows", "utf-16", "empty-parts", "json"],
)
def test_a_file_reads_the_same_however_it_was_saved(tmp_path, save):
    def described(path):
        return [(each.name, each.args, weight) for each, weight in load_configuration(path).profiles[0].weights.items()]

    clean = EXAMPLES / "config/packed.yaml"
    (tmp_path / "saved").write_bytes(save(clean.read_text()))
    assert described(tmp_path / "saved") == described(clean)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("# nothing", "found no documents"),
        ("\n---\n".join([json.dumps(scheduler_config())] * 2), "found 2 documents"),
        ("- a", "expected a KubeSchedulerConfiguration"),
        ("a: [", "not valid YAML"),
    ],
)
def test_text_that_is_not_one_configuration_is_refused(text, message):
    with pytest.raises(UserError, match=f"^the ConfigMap:.* {message}"):
        parse_configuration(text, "the ConfigMap")


def test_a_missing_or_huge_file_is_refused(tmp_path):
    with pytest.raises(UserError, match="absent: cannot be read: No such file"):
        load_configuration(tmp_path / "absent")
    (tmp_path / "huge").write_text("#" * (2**20 + 1))
    with pytest.raises(UserError, match="larger than the limit of 1 MiB"):
        load_configuration(tmp_path / "huge")
