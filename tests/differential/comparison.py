"""Puts one random cluster before kube-scheduler and Ballast, and lists where they disagree."""

from collections import Counter
from copy import deepcopy
from dataclasses import dataclass, field

from scheduler.engine.config import configuration_from
from scheduler.engine.messages import Listed
from scheduler.framework.workloads import WORKLOAD_KINDS
from scheduler.sandbox.manifests import GPU, HOSTNAME_LABEL, ZONE_LABEL, merged, scheduler_config
from scheduler.sandbox.world import World
from tests.differential.upstream import ask_kube_scheduler
from tests.support.random_cluster import install, node_names, random_cluster
from tests.support.random_pods import HUGE_PAGES
from tests.support.random_rules import PREFERRED, REQUIRED, chance, random_node_affinity, some

UPSTREAM_WEIGHTS = {
    "TaintToleration": 3,
    "NodeAffinity": 2,
    "PodTopologySpread": 2,
    "InterPodAffinity": 2,
    "NodeResourcesFit": 1,
    "NodeResourcesBalancedAllocation": 1,
    "ImageLocality": 1,
}
NODES = 14


@dataclass
class Findings:
    counts: Counter = field(default_factory=Counter)
    feasibility: list = field(default_factory=list)
    scores: list = field(default_factory=list)


class Comparison:
    def __init__(self, cluster, random, pods):
        self._cluster = cluster
        self._plugin_config = _random_plugin_config(random)
        install(cluster, random_cluster(random, NODES, 40, pods, scheduler="default-scheduler"))
        self._pods = cluster.list("Pod", fields="spec.nodeName=")
        self._answers = ask_kube_scheduler(cluster, self._plugin_config)

    def findings(self):
        """From an engine that reads the very objects that the API server holds."""
        config = scheduler_config(profiles=[{"schedulerName": "ballast", "pluginConfig": self._plugin_config}])
        world = World(profiles=configuration_from(config).profiles)
        for kind in world.engine.kinds:
            held = [] if kind.optional else self._cluster.list(kind.name)
            world.handle(Listed(kind, [kind.convert(each) for each in held]))
        controllers = {each.uid for kind in WORKLOAD_KINDS for each in world.view.objects(kind)}
        findings = Findings()
        for pod in self._pods:
            _compare(world, pod, self._answers[pod["metadata"]["name"]], controllers, findings)
        return findings


def _compare(world, written, answer, controllers, findings):
    name, counts = written["metadata"]["name"], findings.counts
    pod = _as_upstream_reads_it(written)
    counts["pods"] += 1
    counts["pods that fit" if answer.feasible else "pods that fit nowhere"] += 1
    counts["pods with a negative namespace selector"] += pod != written
    diagnosis = world.cycle(pod).diagnose()
    counts.update(f"pods with a node rejected by {plugin.name}" for plugin in diagnosis.plugins)
    feasible = world.feasible(pod)
    if (
        "controller has not been seen" in diagnosis.refusal
        and pod["metadata"]["ownerReferences"][0]["uid"] not in controllers
    ):
        counts["pods set aside: hard default spreading with no controller"] += 1
    elif feasible != answer.feasible:
        findings.feasibility.append(
            f"{name}: only Ballast {sorted(feasible - answer.feasible)}, only upstream "
            f"{sorted(answer.feasible - feasible)}\n  Ballast: {diagnosis.message()}\n  upstream: {answer.message}"
        )
    elif len(feasible) > 1 and "the value must be an integer" in answer.message:
        counts["pods that upstream cannot score"] += 1  # For a malformed preference, which Ballast just never meets.
    elif len(feasible) > 1:
        assert answer.scores, f"{name} was not scored: {answer.message}"
        counts["pods scored"] += 1
        for plugin, weight in UPSTREAM_WEIGHTS.items():
            theirs = answer.scores.get(plugin, dict.fromkeys(feasible, 0))
            ours = _scores(world, _as_upstream_scores_it(pod, plugin), plugin, feasible)
            counts[f"pods whose nodes differ in {plugin} score"] += len(set(theirs.values())) > 1
            # Either may leave out a plugin to which all nodes are the same.
            agree = len(set(theirs.values())) == 1 if ours is None else {n: weight * ours[n] for n in ours} == theirs
            if not agree:
                findings.scores.append(f"{name}: {plugin} x{weight}\n  Ballast: {ours}\n  upstream: {theirs}")


def _scores(world, pod, plugin_name, nodes):
    cycle = world.cycle(pod)
    plugin = next(plugin for plugin in cycle.profile.weights if plugin.name == plugin_name)
    if (shape := plugin.pre_score(cycle.pod, world.view)) is None:
        return None
    scores = plugin.normalize(plugin.score(shape, world.view, world.view.nodes.rows_named(*nodes)))
    return dict(zip(nodes, scores.tolist(), strict=True))


def _as_upstream_scores_it(pod, plugin_name):
    """In 1.34, the score of NodeResourcesFit overlooks the incoming pod's pod-level requests."""
    return merged(pod, {"spec": {"resources": None}}) if plugin_name == "NodeResourcesFit" else pod


def _as_upstream_reads_it(pod):
    """In 1.34, an incoming pod's namespaceSelector takes in every namespace if an empty set of labels meets it."""
    pod = deepcopy(pod)
    for side in ("podAffinity", "podAntiAffinity"):
        rules = pod["spec"].get("affinity", {}).get(side, {})
        for term in [*rules.get(REQUIRED, ()), *(wish["podAffinityTerm"] for wish in rules.get(PREFERRED, ()))]:
            selector = term.get("namespaceSelector", {})
            operators = {each["operator"] for each in selector.get("matchExpressions", ())}
            if operators and operators <= {"NotIn", "DoesNotExist"} and "matchLabels" not in selector:
                term["namespaceSelector"] = {}
    return pod


def _random_plugin_config(random):
    def resources(weights):
        names = ["cpu", "memory", *some(random, (GPU, HUGE_PAGES, "ephemeral-storage"), 0, 3)]
        return [{"name": name, "weight": random.choice(weights)} for name in names]

    strategy = {
        "type": random.choice(("LeastAllocated", "MostAllocated", "RequestedToCapacityRatio")),
        "resources": resources((1, 2, 5)),
    }
    if strategy["type"] == "RequestedToCapacityRatio":
        points = sorted(some(random, range(101), 1, 4))
        shape = [{"utilization": point, "score": random.randint(0, 10)} for point in points]
        strategy["requestedToCapacityRatio"] = {"shape": shape}
    ignored = random.choice(({}, {}, {}, {"ignoredResources": [GPU]}, {"ignoredResourceGroups": ["nvidia.com"]}))
    arguments = {
        "NodeResourcesFit": {"scoringStrategy": strategy, **ignored},
        "NodeResourcesBalancedAllocation": {"resources": resources((1,))},
        "InterPodAffinity": {
            "hardPodAffinityWeight": random.choice((0, 1, 1, 50)),
            "ignorePreferredTermsOfExistingPods": chance(random, 0.3),
        },
    }
    if chance(random, 0.4):
        defaults = [
            {"topologyKey": key, "maxSkew": 2, "whenUnsatisfiable": random.choice(("DoNotSchedule", "ScheduleAnyway"))}
            for key in (ZONE_LABEL, HOSTNAME_LABEL)
        ]
        arguments["PodTopologySpread"] = {"defaultingType": "List", "defaultConstraints": defaults}
    added = random_node_affinity(random, node_names(NODES))
    if chance(random, 0.2) and "1_0" not in str(added):
        arguments["NodeAffinity"] = {"addedAffinity": added}
    return [{"name": name, "args": args} for name, args in arguments.items()]
