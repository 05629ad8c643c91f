import asyncio

import pytest

from scheduler.engine.messages import Announce, MarkWaiting
from scheduler.framework import Notice
from scheduler.kube.client import connect
from scheduler.objects.kinds import POD
from scheduler.objects.pod import Waiting
from scheduler.sandbox.manifests import pod
from scheduler.service import reports as reports_module
from scheduler.service.reports import Reports
from tests.support.pods import pod_events

NO_ROOM = Notice("FailedScheduling", "no room", warning=True)


@pytest.fixture
async def report(cluster):
    """Gives instructions to one Reports in a burst of Bindings, waits for its writes, and returns the drops so far."""
    dropped = []
    async with connect(cluster.kubeconfig) as client:
        tasks = set()

        class Starter:
            def create_task(self, work):
                tasks.add(asyncio.create_task(work))

        reports = Reports(client, client, Starter(), lambda: True, lambda: dropped.append(1))

        async def give(*instructions):
            for each in instructions:
                (reports.mark if isinstance(each, MarkWaiting) else reports.announce)(each)
            await asyncio.gather(*tasks)
            assert reports.idle
            return len(dropped)

        give.reports = reports
        yield give


def announcement(about, notice=NO_ROOM):
    return Announce(about, notice, "Scheduling", "ballast")


async def test_only_a_pods_latest_condition_is_written(cluster, report):
    pending = POD.convert(cluster.create(pod("p")))
    await report(*(MarkWaiting(pending, Waiting("Unschedulable", f"try {n}"), f"n{n}") for n in range(3)))
    written = POD.convert(cluster.get("Pod", "p"))
    assert (written.waiting.message, written.nominated_node) == ("try 2", "n2")
    await report(MarkWaiting(written, written.waiting, ""))
    assert "nominatedNodeName" not in cluster.get("Pod", "p")["status"]


async def test_a_repeated_warning_is_one_event_with_a_count_even_after_it_expired(cluster, report, monkeypatch):
    monkeypatch.setattr(reports_module, "SERIES_UPDATE_SECONDS", 0)
    again = announcement(POD.convert(cluster.create(pod("p"))))
    await report(again)
    await report(again, again)
    [event] = pod_events(cluster)
    assert (event["type"], event["series"]["count"]) == ("Warning", 3)
    cluster.delete("Event", event["metadata"]["name"])
    await report(again)
    assert [each["series"]["count"] for each in pod_events(cluster)] == [4]


async def test_the_warnings_of_a_pod_that_is_gone_are_not_remembered(cluster, report):
    warned = announcement(POD.convert(pod("p")))
    await report(warned)
    report.reports.forget_pod(warned.pod.uid)
    await report(warned)
    assert [each.get("series") for each in pod_events(cluster)] == [None, None]


async def test_the_longest_name_and_an_unruly_note_still_make_an_event(cluster, report):
    longest = POD.convert(cluster.create(pod("a" * 229 + "--" + "b" * 22)))
    assert await report(announcement(longest, Notice("Odd", "\x1b[2J" + "é" * 5000))) == 0
    [event] = pod_events(cluster)
    assert event["message"].startswith("\\x1b[2Jé")


async def test_events_beyond_the_queues_bound_are_dropped_and_counted(cluster, report, monkeypatch):
    monkeypatch.setattr(reports_module, "MAX_QUEUED_EVENTS", 3)
    assert await report(*(announcement(POD.convert(pod(f"p{n}"))) for n in range(5))) == 2
    assert len(pod_events(cluster)) == 3
