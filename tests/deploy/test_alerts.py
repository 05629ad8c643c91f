from tests.deploy.alert_stories import STORIES
from tests.deploy.helm import ROOT, alert_rules, by_name


def test_every_alert_has_a_story_and_a_runbook():
    assert by_name(alert_rules()).keys() == STORIES.keys()
    manual = (ROOT / "docs/operations.md").read_text()
    assert [alert for alert in STORIES if f"### {alert}\n" not in manual] == []


def test_alerts_can_be_left_out_and_the_labellers_come_only_with_it():
    kept = by_name(alert_rules(provider="", disabled=["BallastPodsWaiting"]))
    assert kept.keys() == {"BallastNoLeader", "BallastCacheStale", "BallastBindingsFailing"}
