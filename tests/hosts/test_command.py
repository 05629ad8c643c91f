import re

import pytest

from scheduler.sandbox.manifests import node
from tests.hosts.labeller import hosts, run_command

LABEL = ("--provider=label", "--source-label=rack")


def test_a_dry_run_prints_each_nodes_host_and_writes_nothing(cluster, hosts_file):
    before = {"a": None, "b": "old", "c": "esx-1", "d": "old", "e": None}
    cluster.create_many(node(name, host=host) for name, host in before.items())
    hosts_file.write('esx-1: [a, b, c]\n"rack 1\\e": [e]')
    result = run_command(*hosts_file.flags, "--kubeconfig", cluster.kubeconfig, "--dry-run")
    *rows, encoded = (re.split(r"\s{3,}", line) for line in result.stdout.splitlines())
    assert rows == [
        ["NODE", "HOST", "CHANGE", "MATCHED BY"],
        ["a", "esx-1", "add", "name"],
        ["b", "esx-1", "replace old", "name"],
        ["c", "esx-1", "none", "name"],
        ["d", "<unknown>", "keep old", "not in the inventory"],
    ]
    assert re.fullmatch(r"rack-1--[0-9a-f]{16}", encoded[1])
    assert encoded[3] == r"name (the host's own name is rack 1\x1b)"
    assert hosts(cluster) == before


def test_a_missing_right_is_named_at_the_start(cluster):
    result = run_command(*LABEL, "--kubeconfig", cluster.user_kubeconfig("nobody"))
    assert result.returncode == 2
    assert "list, watch, patch nodes" in result.stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--provider=xen"], "choose from aws, gcp, kubevirt"),
        (["--provider=static"], "needs --hosts-file"),
        (["--provider=static", "--hosts-file=absent.yaml"], "cannot read absent.yaml"),
        (["--provider=gcp"], "GCP_PROJECT"),
        ([*LABEL, "--label=rack"], "another tool's label"),
        ([*LABEL, "--label=a b"], "not a valid label key"),
        ([*LABEL, f"--ca-bundle={__file__}"], "PEM certificates"),
        ([*LABEL, "--webhook-port=9443"], "--webhook-cert-dir"),
        ([*LABEL, "--webhook-port=9443", "--webhook-configuration=x", "--label=k8s.io/host"], "NodeRestriction"),
    ],
)
def test_bad_settings_get_one_line(isolated_sdk, flags, cause):
    result = run_command(*flags, "--kubeconfig=absent")
    assert result.returncode == 2
    (line,) = result.stderr.splitlines()
    assert cause in line
