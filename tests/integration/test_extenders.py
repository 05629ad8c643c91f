"""One extender, called by the real kube-scheduler and by Ballast."""

import base64
import json
import ssl
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from scheduler.sandbox.manifests import node, pod, priority_class
from scheduler.sandbox.waiting import wait_for
from tests.support.pods import wait_until_bound, wait_until_unschedulable

SCHEDULERS = ("default-scheduler", "ballast")
FPGA = "example.com/fpga"


class Handler(BaseHTTPRequestHandler):
    def do_POST(self):
        verb = self.path.removeprefix("/extend/")
        question = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        self.server.asked.append((verb, question))
        answer = json.dumps(getattr(self.server, verb)(question)).encode()
        self.send_response(200)
        self.send_header("Content-Length", str(len(answer)))
        self.end_headers()
        self.wfile.write(answer)


class Extender(ThreadingHTTPServer):
    """Refuses node a, likes c best, and answers in lower case, as older extenders do."""

    def __init__(self, cluster):
        super().__init__(("127.0.0.1", 0), Handler)
        self.cluster = cluster
        self.asked = []
        self.ended = threading.Event()

    def config(self, scheme="http", **fields):
        return {"extenders": [{"urlPrefix": f"{scheme}://127.0.0.1:{self.server_port}/extend/", **fields}]}

    def start(self):
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def filter(self, question):
        answer = {"failedNodes": {"a": "no licence"}}
        if question["NodeNames"] is not None:
            return answer | {"nodenames": [name for name in question["NodeNames"] if name != "a"]}
        return answer | {"nodes": {"items": [n for n in question["Nodes"]["items"] if n["metadata"]["name"] != "a"]}}

    def prioritize(self, question):
        return [{"host": "b", "score": 2}, {"host": "c", "score": 10}]

    def bind(self, question):
        self.cluster.bind(question["PodName"], question["Node"])
        return {"error": ""}

    def bind_and_deny_it(self, question):
        return self.bind(question) | {"error": "lost track of it"}

    def preempt(self, question):
        offered = (question["NodeNameToMetaVictims"] or question["NodeNameToVictims"])["b"]["Pods"]
        uids = [each.get("UID") or each["metadata"]["uid"] for each in offered]
        return {"nodeNameToMetaVictims": {"b": {"pods": [{"uid": uid} for uid in uids]}}}

    def handle_error(self, *_):
        """A caller that timed out has hung up."""

    def stall(self, question):
        self.ended.wait(60)


@pytest.fixture
def extender(cluster):
    cluster.create_many([node(name, cpu=2) for name in "abc"])
    with Extender(cluster) as server:
        server.start()
        yield server
        server.ended.set()
        server.shutdown()


def comparable(value):
    """Without what must differ between two pods, what Go drops in passing objects on, and the order of nodes."""
    if isinstance(value, list):
        return sorted(map(comparable, value), key=lambda each: json.dumps(each, sort_keys=True))
    if not isinstance(value, dict):
        return value
    own = {"uid", "PodUID", "resourceVersion", "creationTimestamp", "schedulerName", "kind", "apiVersion"}
    return {key: comparable(part) for key, part in value.items() if key not in own | {"managedFields"}}


def questions_of_each_scheduler(cluster, extender, start_ballast, config, place):
    questions = []
    for scheduler, start in zip(SCHEDULERS, (cluster.start_kube_scheduler, start_ballast), strict=True):
        process = start(config)
        place(scheduler)
        process.stop()
        questions.append([(verb, comparable(question)) for verb, question in extender.asked])
        extender.asked.clear()
        cluster.delete("Pod", "p", grace=0)
    return questions


@pytest.mark.parametrize("has_cache", [True, False])
def test_an_extender_is_asked_what_kube_scheduler_asks_and_obeyed_alike(cluster, extender, start_ballast, has_cache):
    def place(scheduler):
        cluster.create(pod("p", scheduler=scheduler, resources={FPGA: 1}, container={"args": ["only", "here"]}))
        assert wait_until_bound(cluster, "p") == "c"
        assert extender.asked[-1][1]["PodUID"] == cluster.get("Pod", "p")["metadata"]["uid"]

    verbs = {"filterVerb": "filter", "prioritizeVerb": "prioritize", "bindVerb": "bind"}
    managed = [{"name": FPGA, "ignoredByScheduler": True}]
    config = extender.config(**verbs, weight=5, nodeCacheCapable=has_cache, managedResources=managed)
    theirs, ours = questions_of_each_scheduler(cluster, extender, start_ballast, config, place)
    assert [verb for verb, _ in ours] == list(verbs.values())
    assert ours == theirs


@pytest.mark.parametrize("has_cache", [True, False])
def test_an_extender_steers_preemption_as_for_kube_scheduler(cluster, kubelets, extender, start_ballast, has_cache):
    def place(scheduler):
        cluster.create(pod("on-b", cpu=2, node="b"))
        wait_for(lambda: cluster.get("Pod", "on-b")["status"]["phase"] == "Running", "the victim to run")
        cluster.create(pod("p", cpu=2, scheduler=scheduler, spec={"priorityClassName": "high"}))
        assert wait_until_bound(cluster, "p") == "b"

    def outline(question):
        offered = question["NodeNameToMetaVictims" if has_cache else "NodeNameToVictims"]
        victims = {name: (set(each), [set(victim) for victim in each["Pods"]]) for name, each in offered.items()}
        return {key: value is None for key, value in question.items()}, victims

    cluster.create_many([priority_class("high", 100), pod("on-a", cpu=2, node="a"), pod("on-c", cpu=2, node="c")])
    config = extender.config(preemptVerb="preempt", nodeCacheCapable=has_cache)
    theirs, ours = questions_of_each_scheduler(cluster, extender, start_ballast, config, place)
    assert outline(ours[0][1]) == outline(theirs[0][1])


def test_a_pod_that_an_extender_bound_and_denied_binding_keeps_its_room(cluster, extender, start_ballast):
    start_ballast(extender.config(bindVerb="bind_and_deny_it"))
    for name in "pqr":
        cluster.create(pod(name, cpu=2))
    assert sorted(wait_until_bound(cluster, name) for name in "pqr") == list("abc")
    cluster.create(pod("extra", cpu=2))
    assert "3 Insufficient cpu" in wait_until_unschedulable(cluster, "extra")["message"]
    assert len(extender.asked) == 3


def test_an_extender_that_times_out_holds_up_only_the_pods_that_need_it(cluster, extender, start_ballast):
    def stalling(**fields):
        return extender.config(filterVerb="stall", httpTimeout="200ms", **fields)["extenders"]

    needed = stalling(managedResources=[{"name": FPGA, "ignoredByScheduler": True}])
    ballast = start_ballast({"extenders": needed + stalling(ignorable=True)})
    cluster.create_many([pod("special", resources={FPGA: 1}), pod("plain")])
    assert "failed at stall: no answer in time" in wait_until_unschedulable(cluster, "special")["message"]
    wait_until_bound(cluster, "plain")
    assert ballast.metric("ballast_extender_errors_total") >= 2


def test_tls_checks_the_extender_and_proves_who_calls(cluster, start_ballast):
    def encoded(pem):
        return base64.b64encode(pem).decode()

    own, client = cluster.authority.issue("extender"), cluster.authority.issue("caller")
    context = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH, cafile=cluster.ca_file)
    context.load_cert_chain(cluster.workspace.new_file("extender.pem", (own.certificate + own.key).decode()))
    context.verify_mode = ssl.CERT_REQUIRED
    tls = {"caFile": str(cluster.ca_file), "certData": encoded(client.certificate), "keyData": encoded(client.key)}
    cluster.create_many([node("a"), node("b"), pod("p")])
    with Extender(cluster) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        server.start()
        # The certificate is for localhost, and not for the address.
        misled = start_ballast(server.config("https", filterVerb="filter", enableHTTPS=True, tlsConfig=tls))
        assert "certificate verify failed" in wait_until_unschedulable(cluster, "p")["message"]
        misled.stop()
        start_ballast(server.config("https", filterVerb="filter", tlsConfig=tls | {"serverName": "localhost"}))
        assert wait_until_bound(cluster, "p") == "b"
        server.shutdown()
