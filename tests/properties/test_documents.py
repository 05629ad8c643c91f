"""Fuzzes the readers of whole documents. Each gives something that works, or one printable line on what is wrong."""

import asyncio
import io
import json

from hypothesis import given
from hypothesis import strategies as st

from scheduler.analysis.evaluate.rows import read_rows
from scheduler.engine.config.loading import configuration_from
from scheduler.framework import ApiCall, CallError, HttpCall
from scheduler.kube.exec_plugin import ExecPlugin
from scheduler.kube.kubeconfig import read_kubeconfig
from scheduler.objects.errors import UserError
from scheduler.sandbox.manifests import node, pod
from scheduler.sandbox.world import World
from tests.properties.fuzzing import damaged, seeded, soup
from tests.support.rules import PREFERRED, REQUIRED, term

_TIER = {"matchExpressions": [{"key": "tier", "operator": "Gt", "values": [3]}]}
_TERM = term({}, labelSelector=_TIER | {"matchLabels": {"app": "db"}}, matchLabelKeys=["app"])
AFFINITY = {
    "nodeAffinity": {REQUIRED: {"nodeSelectorTerms": [_TIER]}, PREFERRED: [{"weight": 1, "preference": _TIER}]},
    "podAffinity": {PREFERRED: [{"weight": 5, "podAffinityTerm": _TERM}]},
    "podAntiAffinity": {REQUIRED: [_TERM]},
}
_STRATEGY = {
    "type": "RequestedToCapacityRatio",
    "resources": [{"name": "cpu", "weight": 2}],
    "requestedToCapacityRatio": {"shape": [{"utilization": 0, "score": 0}, {"utilization": 100, "score": 10}]},
}
_SPREAD = {"maxSkew": 1, "topologyKey": "zone", "whenUnsatisfiable": "ScheduleAnyway"}
CONFIGURATION = {
    "apiVersion": "kubescheduler.config.k8s.io/v1",
    "kind": "KubeSchedulerConfiguration",
    "podInitialBackoffSeconds": 1,
    "leaderElection": {"leaderElect": True, "leaseDuration": "15s"},
    "extenders": [{"urlPrefix": "http://127.0.0.1", "filterVerb": "f", "managedResources": [{"name": "a.io/b"}]}],
    "profiles": [
        {
            "schedulerName": "ballast",
            "plugins": {"score": {"enabled": [{"name": "ImageLocality", "weight": 2}], "disabled": [{"name": "*"}]}},
            "pluginConfig": [
                {"name": "NodeResourcesFit", "args": {"scoringStrategy": _STRATEGY}},
                {"name": "PodTopologySpread", "args": {"defaultingType": "List", "defaultConstraints": [_SPREAD]}},
                {"name": "Coscheduling", "args": {"keepRoomForSeconds": 60}},
            ],
        }
    ],
}
KUBECONFIG = {
    "current-context": "a",
    "contexts": [{"name": "a", "context": {"cluster": "b", "user": "c", "namespace": "d"}}],
    "clusters": [{"name": "b", "cluster": {"server": "https://127.0.0.1", "insecure-skip-tls-verify": True}}],
    "users": [{"name": "c", "user": {"token": "s3cret", "as": "e", "as-groups": ["f"]}}],
}


def _or_its_error(read):
    try:
        return read()
    except UserError as error:
        message = str(error)
    assert message.isprintable()
    return message


@seeded
@given(st.just(AFFINITY) | damaged(AFFINITY))
def test_any_affinity_annotation_places_its_pod_or_says_why_not(affinity):
    annotated = pod("p", labels={"app": "db"}, metadata={"annotations": {"ballast/affinity": json.dumps(affinity)}})
    neighbour = pod("other", labels={"app": "db", "tier": "1"})
    world = World(node("n", labels={"tier": "4"}), neighbour, annotated).run()
    assert "other" in world.bound
    assert "p" in world.bound or (affinity is not AFFINITY and world.message("p").isprintable())


@seeded
@given(st.just(CONFIGURATION) | damaged(CONFIGURATION))
def test_any_configuration_schedules_or_is_refused(document):
    outcome = _or_its_error(lambda: configuration_from(document, "file"))
    if isinstance(outcome, str):
        assert document is not CONFIGURATION
        assert outcome.startswith("file: ")
    else:
        pending = pod("p", scheduler=outcome.profiles[0].name)
        world = World(node("a"), node("b"), pending, profiles=outcome.profiles).run()
        # An extender that lists no resources is asked about every pod.
        for call in world.open_calls(ApiCall | HttpCall):
            world.reply(call, CallError("no answer in time"))
        assert world.run().attempts("p")


def test_any_kubeconfig_is_read_or_refused_without_showing_its_token(tmp_path):
    @seeded
    @given(st.just(KUBECONFIG) | damaged(KUBECONFIG))
    def check(document):
        (path := tmp_path / "config").write_text(json.dumps(document))
        outcome = _or_its_error(lambda: asyncio.run(read_kubeconfig([path], None, ExecPlugin())))
        if isinstance(outcome, str):
            assert document is not KUBECONFIG
            assert str(path) in outcome
            assert "s3cret" not in outcome

    check()


@seeded
@given(st.sampled_from(("", "a,b\n", "a;b\r\n")), soup(*'ab1,;"# .\t\n\r\x00\x1b\ufeff', "1.00", "a,b", "9" * 20))
def test_any_csv_gives_whole_numbers_or_an_error_that_names_the_file(header, text):
    stream = io.BytesIO((header + text).encode())
    outcome = _or_its_error(lambda: [row.whole("a") for row in read_rows(stream, "file", ("a", "b"), 5)])
    assert outcome.startswith("file:") if isinstance(outcome, str) else min(outcome) >= 0
