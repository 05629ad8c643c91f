"""After any changes, in any order between kinds, what is kept equals what is built from scratch."""

from collections import defaultdict
from pkgutil import resolve_name
from random import Random

import numpy as np
import pytest

from scheduler.engine.messages import Deleted, Listed, Updated
from scheduler.objects.kinds import NODE, POD
from scheduler.objects.selectors import PodQuery
from scheduler.sandbox.manifests import merged
from scheduler.sandbox.world import World
from tests.support.random_cluster import node_names, random_cluster
from tests.support.random_pods import random_pod
from tests.support.random_rules import chance, some

NODES = 24
"""Enough for the table to grow three times."""
SQUEEZES = {
    "as shipped": {},
    "caches evict": {
        "scheduler.cluster.array_cache._MIN_BYTES": 40_000,
        "scheduler.cluster.array_cache._BYTES_PER_ROW": 0,
        "scheduler.cluster.nodes._MAX_COLUMNS": 5,
    },
    "journals overflow": {"scheduler.cluster.journal._MAX_LENGTH": 4},
    "running terms are counted in arrays": {"plugins.inter_pod_affinity.running_terms._FEW_ROWS": 0},
}


class History:
    """An engine that hears of objects coming, changing and going, with no regard for what depends on what."""

    def __init__(self, random):
        self._random = random
        self.world = World()
        self._kinds = {kind.name: kind for kind in self.world.engine.kinds}
        self._versions = defaultdict(list)
        for _ in range(2):
            for each in random_cluster(random, NODES, running=40):
                if each["kind"] in self._kinds:
                    # A pod has one identity in both clusters, so that each version is an update of the other.
                    identity = {"uid": each["metadata"]["name"], "namespace": "team-a"} if each["kind"] == "Pod" else {}
                    decoded = self._kinds[each["kind"]].convert(merged(each, {"metadata": identity}))
                    self._versions[self._kinds[each["kind"]]].append(decoded)
        self._present = defaultdict(dict)
        for kind, versions in self._versions.items():
            self._relist(kind, versions[: 4 if kind is NODE or kind is POD else len(versions) // 2])

    def change(self):
        random = self._random
        kind = random.choice((POD, NODE, random.choice(list(self._versions))))
        present, picked = self._present[kind], random.choice(self._versions[kind])
        key = picked.namespace, picked.name
        if chance(random, 0.02):
            self._relist(kind, some(random, self._versions[kind], 0, 60))
        elif key in present and chance(random, 0.4):
            self.world.handle(Deleted(kind, present.pop(key)))
        else:
            present[key] = picked
            self.world.handle(Updated(kind, picked))

    def try_out(self, trial):
        random = self._random
        for _ in range(random.randint(1, 4)):
            kind = random.choice((POD, POD, NODE, random.choice(list(self._versions))))
            picked = random.choice(self._versions[kind])
            if kind is not POD:
                trial.put(kind, picked) if chance(random, 0.5) else trial.remove(kind, picked.name, picked.namespace)
            elif picked.uid in self.world.view.pods:
                trial.evict(self.world.view.pods[picked.uid]) if chance(random, 0.5) else trial.remove_pod(picked.uid)
            else:
                trial.add_pod(picked, random.choice([*node_names(NODES), "elsewhere"]))

    def from_scratch(self):
        return _built_from({kind: objects.values() for kind, objects in self._present.items()})

    def _relist(self, kind, objects):
        self._present[kind] = {(each.namespace, each.name): each for each in objects}
        self.world.handle(Listed(kind, list(self._present[kind].values())))


def _built_from(objects):
    world = World()
    for kind, listed in objects.items():
        world.handle(Listed(kind, list(listed)))
    return world


def _copy_of(world):
    """Of the view as it stands, with open trials applied."""
    objects = {kind: world.view.objects(kind) for kind in world.engine.kinds if kind is not POD}
    copy = _built_from(objects)
    for pod in world.view.pods.values():
        copy.view.set_pod(pod.uid, pod)
    return copy


def _answers(world, pod):
    """By node name, as rows differ between two views."""
    view, cycle = world.view, world.cycle(pod)
    rows = view.nodes.rows_named(*sorted(node.name for node in view.objects(NODE)))
    names = np.array(view.nodes.names)
    answers = {
        "feasible": set(names[cycle.feasible()]),
        "feasible among some": set(names[cycle.feasible(rows[::2])]),
        "objections": {
            (finding.plugin.name, finding.reason.text, name)
            for finding in cycle.diagnose(rows).findings
            for name in names[rows[finding.mask]]
        },
        "requested": {name: view.nodes.requested[name][rows].tolist() for name in view.nodes.requested.names()},
    }
    for plugin in cycle.profile.weights if len(rows) else ():
        # Fragmentation learns from the pods that it has seen, gone or not.
        if plugin.name != "Fragmentation":
            shape = plugin.pre_score(cycle.pod, view)
            scores = [0] if shape is None else plugin.normalize(cycle._raw(plugin, shape, rows)).tolist()
            answers[plugin.name] = scores if len(set(scores)) > 1 else "all equal"
    return answers


def _check_counts(view, pod):
    queries = [term.pods for term in pod.terms]
    queries += [
        PodQuery(frozenset([pod.namespace]), c.label_selector, terminating=False) for c in pod.spread_constraints
    ]
    for query in queries:
        counted = np.zeros(len(view.nodes), dtype=int)
        for other in view.pods.values():
            counted[view.nodes.row_of(other.node_name)] += view.matches(query, other)
        assert view.count(query).tolist() == counted.tolist()


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("squeeze", SQUEEZES)
def test_kept_counts_and_cached_answers_equal_fresh_ones(monkeypatch, squeeze, seed):
    random = Random(f"{squeeze} {seed}")
    history = History(random)
    world = history.world
    probes = [random_pod(random, f"probe-{n}", node_names(NODES), density=1.5) for n in range(10)]

    def compare(make_fresh):
        asked = some(random, probes, 2, 4)
        kept = [_answers(world, probe) for probe in asked]
        for probe in asked:
            _check_counts(world.view, POD.convert(probe))
        with monkeypatch.context() as unsqueezed:
            for name, value in shipped.items():
                unsqueezed.setattr(name, value)
            fresh = make_fresh()
            assert kept == [_answers(fresh, probe) for probe in asked]

    shipped = {name: resolve_name(name) for name in SQUEEZES[squeeze]}
    for name, value in SQUEEZES[squeeze].items():
        monkeypatch.setattr(name, value)
    for _ in range(40):
        for _ in range(random.choice((1, 1, 3, 30))):
            history.change()
        if chance(random, 0.4):
            with world.view.trial() as outer:
                history.try_out(outer)
                with world.view.trial() as inner:
                    history.try_out(inner)
                    compare(lambda: _copy_of(world))
        compare(history.from_scratch)
        assert not world.view.victims
