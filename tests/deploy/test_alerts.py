"""Each alert through `promtool test rules`, for an hour well, an hour ill and an hour well again."""

import json
import shutil
import subprocess
import tempfile

import pytest

from scheduler.sandbox.programs import cache_directory
from tests.deploy.helm import ROOT, alert_rules, by_name

# With package lists of its own, so it needs no root. Newer releases have promtool in a package of that name.
UNPACK_PROMTOOL = """
mkdir -p lists/partial
apt=(apt-get -qq -o "Dir::State::Lists=$PWD/lists" -o "Dir::Cache=$PWD")
"${apt[@]}" update
"${apt[@]}" download promtool || "${apt[@]}" download prometheus
dpkg-deb --extract ./*.deb .
"""
OURS, LABELLER = 'job="ballast",instance="a"', 'job="ballast-labeller",instance="a"'
STANDBY = 'job="ballast",instance="b"'
# An alert's series, a sample a minute, and the labels that it should fire with.
STORIES = {
    "BallastNoLeader": (
        {f"ballast_leader{{{OURS}}}": "1x59 stale _x59 1x59", f"ballast_leader{{{STANDBY}}}": "0x179"},
        {},
    ),
    "BallastCacheStale": (
        {f'ballast_cache_lag_seconds{{{OURS},kind="pods"}}': "60x59 60+60x59 1x59"},
        {"job": "ballast", "instance": "a", "kind": "pods"},
    ),
    "BallastPodsWaiting": (
        {
            f"ballast_leader{{{OURS}}}": "1x179",
            f"ballast_leader{{{STANDBY}}}": "0x179",
            f"ballast_oldest_pending_pod_seconds{{{OURS}}}": "5x59 0+60x59 0x59",
            f"ballast_oldest_pending_pod_seconds{{{STANDBY}}}": "9999x179",
        },
        {"job": "ballast"},
    ),
    "BallastGangWaiting": (
        {
            f"ballast_leader{{{OURS}}}": "1x179",
            f"ballast_oldest_pending_gang_seconds{{{OURS}}}": "1000x59 1000+60x59 0x59",
        },
        {"job": "ballast"},
    ),
    "BallastServicesExposed": (
        {
            f"ballast_leader{{{OURS}}}": "1x179",
            f"ballast_leader{{{STANDBY}}}": "0x179",
            f'ballast_audit_findings{{{OURS},risk="outage",avoidable="true"}}': "0x39 1x19 1x59 0x59",
            f'ballast_audit_findings{{{OURS},risk="outage",avoidable="false"}}': "3x179",
            f'ballast_audit_findings{{{STANDBY},risk="outage",avoidable="true"}}': "1x179",
        },
        {"job": "ballast"},
    ),
    "BallastGuardUnreachable": (
        {
            f"ballast_leader{{{OURS}}}": "1x179",
            f"ballast_leader{{{STANDBY}}}": "0x179",
            f"ballast_guard_enabled{{{OURS}}}": "0x59 1x119",
            f"ballast_guard_enabled{{{STANDBY}}}": "1x179",
            f"ballast_guard_reachable{{{OURS}}}": "0x119 1x59",
            f"ballast_guard_reachable{{{STANDBY}}}": "0x179",
        },
        {"job": "ballast"},
    ),
    "BallastBindingsFailing": (
        {
            f'ballast_bindings_total{{{OURS},result="bound"}}': "0+100x179",
            f'ballast_bindings_total{{{OURS},result="refused"}}': "0+1x59 60+50x59 3010x59",
        },
        {"job": "ballast"},
    ),
    "BallastLabellerDown": (
        {f"ballast_labeller_inventory_age_seconds{{{LABELLER}}}": "9x59 stale _x59 9x59"},
        {"job": "ballast-labeller"},
    ),
    "BallastLabellerInventoryOld": (
        {f"ballast_labeller_inventory_age_seconds{{{LABELLER}}}": "29x59 30+60x59 5x59"},
        {"job": "ballast-labeller"},
    ),
    "BallastLabellerErrors": (
        {f'ballast_labeller_errors_total{{{LABELLER},operation="patch"}}': "0x49 1x9 1+2x59 119x59"},
        {"job": "ballast-labeller", "operation": "patch"},
    ),
    "BallastLabellerNodesUnlabelled": (
        {
            f'ballast_labeller_nodes{{{LABELLER},state="labelled"}}': "10x179",
            f'ballast_labeller_nodes{{{LABELLER},state="unlabelled"}}': "0x59 2x59 0x59",
        },
        {"job": "ballast-labeller", "state": "unlabelled"},
    ),
}


@pytest.fixture(scope="module")
def promtool():
    """The one on the PATH, or Debian's, unpacked into the cache: installing its package would start a server."""
    cached = cache_directory() / "promtool"
    if found := shutil.which("promtool") or shutil.which(cached):
        return found
    assert shutil.which("apt-get"), "put promtool on the PATH"
    with tempfile.TemporaryDirectory() as folder:
        subprocess.run(["bash", "-c", UNPACK_PROMTOOL], cwd=folder, check=True)
        cached.parent.mkdir(parents=True, exist_ok=True)
        return shutil.move(f"{folder}/usr/bin/promtool", cached)


@pytest.mark.debian
@pytest.mark.parametrize("alert", STORIES)
def test_the_alert_fires_and_clears(alert, promtool, tmp_path):
    spec = alert_rules()
    rule = by_name(spec)[alert]
    series, labels = STORIES[alert]
    firing = [{"exp_labels": labels | rule["labels"], "exp_annotations": rule["annotations"]}]
    story = {
        "interval": "1m",
        "input_series": [{"series": name, "values": values} for name, values in series.items()],
        "alert_rule_test": [
            {"alertname": alert, "eval_time": time, "exp_alerts": expected}
            for time, expected in {"59m": [], "115m": firing, "175m": []}.items()
        ],
    }
    (tmp_path / "rules.json").write_text(json.dumps(spec))
    (tmp_path / "test.json").write_text(json.dumps({"rule_files": ["rules.json"], "tests": [story]}))

    done = subprocess.run([promtool, "test", "rules", tmp_path / "test.json"], capture_output=True, text=True)

    assert done.returncode == 0, done.stdout + done.stderr


def test_every_alert_has_a_story_and_a_runbook():
    assert by_name(alert_rules()).keys() == STORIES.keys()
    manual = (ROOT / "docs/operations.md").read_text()
    assert [alert for alert in STORIES if f"### {alert}\n" not in manual] == []


def test_alerts_can_be_left_out_and_the_labellers_come_only_with_it():
    kept = by_name(alert_rules(provider="", disabled=["BallastPodsWaiting"]))
    assert kept.keys() == {alert for alert in STORIES if "Labeller" not in alert} - {"BallastPodsWaiting"}
