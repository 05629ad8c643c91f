import json
from collections import Counter
from random import Random
from urllib.parse import parse_qs, urlsplit

import pytest

from scheduler.framework import ApiCall, CallError, HttpCall, Response
from scheduler.sandbox.manifests import node, pod
from scheduler.sandbox.world import World
from tests.config.builders import listing, profile, refusal, with_plugins

PACKING, RISK = "TargetLoadPacking", "LoadVariationRiskBalancing"
PROMETHEUS = {"metricProvider": {"type": "Prometheus", "address": "http://127.0.0.1:1"}}
ONE_CORE = pod("probe", 1, "1Gi")


class Loaded(World):
    """Nodes a, b and c, of 10 cores and 100Gi, scored by one plugin alone."""

    def __init__(self, name, *manifests, source=PROMETHEUS, **args):
        built = profile({name: source | args}, score=listing([name], ["*"]))
        super().__init__(*(node(each, 10, "100Gi", pods=500) for each in "abc"), *manifests, profile=built)
        (self.plugin,) = built.weights
        self.run(0)

    def poll(self, cpu, memory=None, deviation=None):
        """Answer the open poll, and wait until the next is open."""
        while calls := self.open_calls(HttpCall):
            (query,) = parse_qs(urlsplit(calls[0].request.url).query)["query"]
            spread = query.startswith("stddev")
            figures = (deviation if spread else cpu) if "cpu" in query else (None if spread else memory)
            result = [{"metric": {"instance": name}, "value": [0, str(v)]} for name, v in (figures or {}).items()]
            self.reply(calls[0], Response(200, json.dumps({"data": {"result": result}}).encode()))
        return self.run(30)

    def report(self, timestamp, **cores):
        usage = {name: {"cpu": f"{used * 10**9}n", "memory": "1048576Ki"} for name, used in cores.items()}
        items = [{"metadata": {"name": name}, "timestamp": timestamp, "usage": each} for name, each in usage.items()]
        self.reply(self.open_calls(ApiCall)[0], Response(200, json.dumps({"items": items}).encode()))
        return self.run(30)

    def rates(self, manifest=ONE_CORE):
        return self.scores(manifest, self.plugin.name)

    def measured(self):
        return {each.labels.get("basis", "errors"): each.value for each in self.plugin.measures(self.view)}


def test_packing_scores_rise_to_the_target_and_drop_past_it():
    world = Loaded(PACKING).poll({"a": 0.05, "b:9100": 0.25, "c": 0.55})
    assert world.rates() == {"a": 70, "b": 100, "c": 20}


def test_packing_takes_a_pod_with_no_request_to_use_the_default():
    world = Loaded(PACKING, defaultRequests={"cpu": "2"}).poll({"a": 0.2, "b": 0.5, "c": 0.9})
    assert world.rates(pod("bare", None, None)) == {"a": 100, "b": 20, "c": 0}


def test_risk_is_the_mean_plus_the_variation_of_the_worse_resource():
    figures = {"cpu": dict.fromkeys("abc", 0.3), "memory": {"a": 0, "b": 0, "c": 0.89}, "deviation": {"b": 0.16}}
    assert Loaded(RISK).poll(**figures).rates() == {"a": 80, "b": 72, "c": 55}
    assert Loaded(RISK, safeVarianceMargin=0.5, safeVarianceSensitivity=2).poll(**figures).rates()["b"] == 70


@pytest.mark.parametrize("name", [PACKING, RISK])
def test_a_burst_between_two_polls_does_not_pile_onto_the_idle_node(name):
    world = Loaded(name, **({"defaultRequestsMultiplier": "1"} if name == PACKING else {}))
    world.poll({"a": 0.1, "b": 0.5, "c": 0.5}, dict.fromkeys("abc", 0))
    placed = Counter(world.put(*(pod(f"p{n}", "100m", "1Mi") for n in range(100))).run().bound.values())
    assert placed == pytest.approx({"a": 60, "b": 20, "c": 20}, abs=2)


def test_going_by_load_leaves_no_node_as_hot_as_going_by_requests():
    random = Random(1)
    load = {f"n{n}": random.uniform(0.05, 0.8) for n in range(50)}
    cluster = [each for name in load for each in (node(name, 16, "64Gi"), pod(f"on-{name}", 4, "8Gi", node=name))]

    def peak_after_a_burst(world):
        placed = Counter(world.put(*(pod(f"p{n}", "250m") for n in range(500))).run().bound.values())
        assert placed.total() == 500
        return round(max(share + placed[name] * 0.25 / 16 for name, share in load.items()), 2)

    assert peak_after_a_burst(World(*cluster)) == 0.95
    for name, args in ((PACKING, {"targetUtilization": 60}), (RISK, {})):
        world = Loaded(name, *cluster, **args).delete("Node", *"abc").poll(load, dict.fromkeys(load, 0.1))
        assert peak_after_a_burst(world) == round(max(load.values()), 2) == 0.79


def test_a_new_pod_counts_less_as_the_mean_takes_it_in_and_an_old_one_never_counts():
    idle = dict.fromkeys("abc", 0)
    world = Loaded(RISK, pod("old", 4, node="a"), reportingDelay="1m").poll(idle, idle).put(pod("new", 4, node="b"))
    scores = []
    for turn in range(14):
        world.poll(idle, idle)
        for name in ("old", "new"):
            world.change("Pod", name, metadata={"labels": {"turn": str(turn)}})
        with world.view.trial() as trial:
            trial.remove_pod("pod-default-old")
            trial.remove_pod("pod-default-new")
        assert world.rates()["a"] == 95
        scores.append(world.rates()["b"])
    assert scores == [75, 75, 75, 77, 79, 81, 83, 85, 87, 89, 91, 93, 95, 95]


def test_a_new_pod_that_leaves_stops_counting_at_once():
    world = Loaded(PACKING).poll(dict.fromkeys("abc", 0)).put(pod("brief", 4, node="b")).delete("Pod", "brief")
    assert len(set(world.rates().values())) == 1


@pytest.mark.parametrize("figure", [{}, {"a": "NaN"}, {"a": "+Inf"}])
def test_a_node_with_no_usable_figure_is_scored_by_its_requests(figure):
    world = Loaded(PACKING, pod("running", 2.5, node="a")).poll({"b": 0, "c": 0} | figure)
    assert world.rates()["a"] == 100
    assert world.measured() == {"load": 2, "requests": 1, "errors": 0}


def test_a_new_node_does_not_inherit_the_figure_of_the_row_that_it_takes():
    world = Loaded(PACKING).poll(dict.fromkeys("abc", 0.9)).delete("Node", "a")
    world.put(*(node(f"new-{n}", 10) for n in range(30)))
    assert {score for name, score in world.rates().items() if name.startswith("new")} == {63}


def test_a_silent_source_delays_no_pod_and_its_figures_go_stale():
    world = Loaded(PACKING, pod("early")).run(0)
    assert "early" in world.bound
    world.poll(dict.fromkeys("abc", 0.9)).run(60)
    assert world.measured()["requests"] == 0
    assert world.run(60).measured()["requests"] == 3


@pytest.mark.parametrize("failure", [CallError("refused"), Response(503, b"down"), Response(200, b"<html>")])
def test_a_failing_source_is_counted_logged_once_and_asked_again(failure, caplog):
    world = Loaded(PACKING)
    for _ in range(3):
        world.reply(world.open_calls(HttpCall)[0], failure)
        world.run(30)
    assert len(caplog.records) == 1
    assert world.poll(dict.fromkeys("abc", 0)).measured() == {"load": 3, "requests": 0, "errors": 3}


def test_each_new_cause_of_failure_is_logged_with_its_cure(caplog):
    world = Loaded(PACKING, source={})
    for status in (403, 403, 404, 503, 503):
        world.reply(world.open_calls(ApiCall)[0], Response(status, b""))
        world.run(30)
    forbidden, absent, down = caplog.messages
    assert "extraRules" in forbidden
    assert "install metrics-server" in absent
    assert "metrics-server is running" in down


def test_the_metrics_api_is_the_default_source_and_its_samples_give_the_variation():
    world = Loaded(RISK, source={}).report("t1", a=3, b=1).report("t2", a=3, b=5, c=7)
    assert world.requests(ApiCall)[0].path == "/apis/metrics.k8s.io/v1beta1/nodes"
    assert world.rates() == {"a": 80, "b": 70, "c": 60}


def test_a_figure_whose_timestamp_stops_moving_goes_stale():
    world = Loaded(PACKING, source={})
    assert [world.report("t1", a=1, b=1, c=1).measured()["load"] for _ in range(6)] == [3, 3, 3, 3, 0, 0]


@pytest.mark.parametrize(
    ("args", "message"),
    [
        ({"metricProvider": {"type": "Prometheus"}}, "address must be Prometheus's URL"),
        ({"metricProvider": {"address": "http://127.0.0.1:1"}}, "address needs type: Prometheus"),
        ({"metricProvider": {"token": "secret"}}, "use tokenFile"),
        ({"watcherAddress": "http://127.0.0.1:1"}, "watcherAddress is not supported"),
        ({"targetUtilization": 100}, "targetUtilization: Expected `int` <= 99"),
        ({"defaultRequests": {"cpu": "lots"}}, "defaultRequests: 'lots' is not a quantity"),
        ({"defaultRequestsMultiplier": "1,5"}, "must be a number above 0"),
        ({"pollInterval": "3m"}, "staleAfter must be longer than pollInterval"),
    ],
)
def test_arguments_that_cannot_work_are_refused(args, message):
    assert message in refusal(**with_plugins({PACKING: args}, score=listing([PACKING])))
