import json

import msgspec
import pytest

from scheduler.framework import ApiCall, BindResult, CallError, ConfirmBinding, CreateBinding, HttpCall, Response
from scheduler.objects.kinds import POD
from scheduler.sandbox.manifests import node, pod
from scheduler.sandbox.world import World
from tests.config.builders import configured

FPGA = "example.com/fpga"
DOWN = CallError("no answer in time")


def extender(**fields):
    return {"urlPrefix": "http://user:secret@127.0.0.1:1/x/", "nodeCacheCapable": True, **fields}


def response(answer):
    return answer if isinstance(answer, Response | Exception) else Response(200, json.dumps(answer).encode())


class Extended(World):
    """Answers each verb with a fixed reply, and each read with the manifests that it holds."""

    def __init__(self, extenders, *manifests, **answers):
        super().__init__(*map(node, "abc"), *manifests, profiles=configured(extenders=extenders).profiles)
        self.answers = answers

    def answer_to(self, request):
        last = (request.url if isinstance(request, HttpCall) else request.path).rpartition("/")[2]
        if isinstance(request, HttpCall):
            return response(self.answers[last])
        if last.startswith("nodes?"):
            return response({"metadata": {}, "items": [m for (kind, _), m in self.manifests.items() if kind == "Node"]})
        return response(self.manifests["Pod" if "/pods/" in request.path else "Node", last])

    def serve(self):
        while calls := self.run(0.1).open_calls(ApiCall | HttpCall):
            self.reply(calls[0], self.answer_to(calls[0].request))
        return self

    def asked(self, verb):
        calls = [call for call in self.requests(HttpCall) if call.url.endswith(f"/x/{verb}")]
        return [json.loads(msgspec.json.encode(call.body)) for call in calls]

    def holds(self, name):
        return any(held.name == name for held in self.view.pods.values())


@pytest.mark.parametrize(
    "answer",
    [
        {"NodeNames": ["b"], "Nodes": None, "FailedNodes": None, "Error": ""},
        {"nodenames": ["b"]},
        {"nodes": {"Items": [{"Metadata": {"NAME": "b"}}]}, "unknown": 1},
    ],
)
def test_only_the_nodes_that_an_extender_passes_are_used_whatever_the_case_of_its_fields(answer):
    assert Extended([extender(filterVerb="f")], pod("p"), f=answer).serve().bound == {"p": "b"}


def test_an_extenders_reasons_reach_the_pod_as_plain_text():
    answer = {"FailedNodes": {"a": "no\nlicence", "b": "busy"}, "FailedAndUnresolvableNodes": {"b": "wrong model"}}
    message = Extended([extender(filterVerb="f")], pod("p"), f=answer).serve().message("p")
    for part in ("1 no\\nlicence", "1 wrong model", "1 node(s) were rejected by an extender"):
        assert part in message


FAILURES = [DOWN, Response(500, b"{}"), Response(200, b"<html>"), Response(200, b""), {"Error": "no"}]


@pytest.mark.parametrize("answer", [*FAILURES, {"NodeNames": ["stranger"]}, {"NodeNames": "a"}])
def test_a_failed_filter_keeps_the_pod_pending_unless_it_is_ignorable(answer, caplog):
    world = Extended([extender(filterVerb="f")], pod("p"), f=answer).serve()
    assert world.bound == {}
    assert world.message("p").startswith("extender 127.0.0.1:1 failed at f: ")
    assert "secret" not in world.message("p") + caplog.text
    assert "p" in Extended([extender(filterVerb="f", ignorable=True)], pod("p"), f=answer).serve().bound


def test_all_filters_run_before_any_scores_and_ignorable_ones_run_last():
    extenders = [extender(filterVerb="late", ignorable=True), extender(filterVerb="f", prioritizeVerb="s", weight=1)]
    world = Extended(extenders, pod("p"), f={"NodeNames": ["a", "b"]}, late={"NodeNames": ["b", "a"]}, s=[]).serve()
    assert [call.url.rpartition("/")[2] for call in world.requests(HttpCall)] == ["f", "late", "s"]
    assert world.asked("late")[0]["NodeNames"] == ["a", "b"]
    assert len(world.requests(ApiCall)) == 1


@pytest.mark.parametrize(("weight", "chosen"), [(1, "a"), (3, "b")])
def test_a_point_from_an_extender_is_worth_ten_times_its_weight(weight, chosen):
    wish = {"weight": 1, "preference": {"matchFields": [{"key": "metadata.name", "operator": "In", "values": ["a"]}]}}
    wishing = pod("p", spec={"affinity": {"nodeAffinity": {"preferredDuringSchedulingIgnoredDuringExecution": [wish]}}})
    world = Extended([extender(prioritizeVerb="s", weight=weight)], wishing, s=[{"host": "b", "score": 7}])
    assert world.serve().bound == {"p": chosen}


@pytest.mark.parametrize("answer", FAILURES)
def test_a_failed_score_never_keeps_a_pod_waiting(answer):
    assert "p" in Extended([extender(prioritizeVerb="s", weight=1)], pod("p"), s=answer).serve().bound


@pytest.mark.parametrize("ignored", [True, False])
def test_an_extender_sees_only_pods_that_ask_for_its_resources_which_nodes_may_then_lack(ignored):
    managing = extender(filterVerb="f", managedResources=[{"name": FPGA, "ignoredByScheduler": ignored}])
    world = Extended([managing], pod("plain"), pod("special", resources={FPGA: 1}), f={"NodeNames": ["c"]}).serve()
    assert "plain" in world.bound
    assert world.bound.get("special") == ("c" if ignored else None)
    assert [each["Pod"]["metadata"]["name"] for each in world.asked("f")] == ["special"] * ignored


def test_whole_nodes_are_read_once_and_again_only_when_they_change():
    world = Extended([extender(filterVerb="f", nodeCacheCapable=False)], pod("p"), f={"Nodes": {"items": [node("a")]}})
    world.serve().put(pod("q")).serve()
    world.change("Node", "b", status={"nodeInfo": {"kernelVersion": "7"}}).put(pod("r")).serve()
    reads = [call.path for call in world.requests(ApiCall) if "/nodes" in call.path]
    assert reads == ["/api/v1/nodes?limit=500", "/api/v1/nodes/b"]
    assert world.asked("f")[-1]["Nodes"]["items"] == [world.manifests["Node", name] for name in "abc"]


@pytest.mark.parametrize("answer", [*FAILURES, {}])
@pytest.mark.parametrize("landed", [True, False])
def test_after_an_extenders_bind_the_hold_stands_until_the_api_server_has_been_asked(answer, landed):
    world = Extended([extender(bindVerb="bind")], pod("p"), bind=answer).serve().run(600)
    assert world.holds("p")
    assert not world.notices("p", "Scheduled")
    (confirmation,) = world.open_calls(ConfirmBinding)
    world.reply(confirmation, BindResult(landed))
    assert world.holds("p") == bool(world.notices("p", "Scheduled")) == landed
    assert not world.requests(CreateBinding)


@pytest.mark.parametrize("accepted", [True, False])
def test_ballast_binds_for_an_ignorable_extender_that_failed_and_a_refusal_does_not_end_the_hold(accepted):
    world = Extended([extender(bindVerb="bind", ignorable=True)], pod("p"), bind=DOWN)
    world.answers_bindings = False
    (own,) = world.serve().open_calls(CreateBinding)
    assert own.request.node == world.asked("bind")[0]["Node"]
    world.reply(own, BindResult(accepted))
    assert world.holds("p")
    assert bool(world.open_calls(ConfirmBinding)) != accepted


def victims_after(answer, **fields):
    running = [pod("a1", node="a"), pod("a2", node="a"), pod("b1", node="b")]
    world = Extended([extender(preemptVerb="evict", **fields)], *running, pod("p", scheduler="other"), evict=answer)
    a1, _, b1 = map(POD.convert, running)
    (plugin,) = world.engine.profiles["ballast"].reviews
    steps = plugin.review_victims(POD.convert(pod("p")), {"a": (a1,), "b": (b1,)}, world.view)
    request = next(steps)
    try:
        while True:
            reply = world.answer_to(request)
            request = steps.throw(reply) if isinstance(reply, Exception) else steps.send(reply)
    except StopIteration as end:
        return {name: [victim.name for victim in victims] for name, victims in end.value.items()}


def choosing(**names):
    by_node = {name: {"pods": [{"uid": f"pod-default-{each}"} for each in pods]} for name, pods in names.items()}
    return {"nodeNameToMetaVictims": by_node}


def test_an_extender_may_drop_nodes_and_change_victims():
    assert victims_after(choosing(a=["a2", "a1"])) == {"a": ["a2", "a1"]}
    assert victims_after({}) == {}


@pytest.mark.parametrize("answer", [DOWN, choosing(a=["b1"]), choosing(a=["gone"]), choosing(c=["a1"])])
def test_a_bad_choice_of_victims_fails_the_attempt_unless_it_is_ignorable(answer):
    with pytest.raises(CallError, match="failed at evict"):
        victims_after(answer)
    assert victims_after(answer, ignorable=True) == {"a": ["a1"], "b": ["b1"]}


def test_trusting_any_certificate_is_reported_unless_it_was_asked_for():
    def notices(**tls):
        return configured(extenders=[extender(urlPrefix="https://127.0.0.1", enableHTTPS=True, tlsConfig=tls)]).notices

    assert "is not checked" in notices()[0]
    assert notices(insecure=True) == notices(caFile="ca.pem") == ()
