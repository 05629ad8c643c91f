"""What people and autoscalers do to the cluster."""

from scheduler.sandbox.manifests import ZONE_LABEL, manifest, merged
from tests.simulation.store import key_of, running
from tests.support.plain_rules import node_of
from tests.support.plain_volumes import claim_keys
from tests.support.random_cluster import node_names, random_cluster, random_node
from tests.support.random_pods import random_pod
from tests.support.random_rules import POD_LABELS, chance, random_labels, sometimes
from tests.support.random_volumes import ephemeral_claims

GANG_LABEL = "scheduling.x-k8s.io/pod-group"
REQUIRED_TOPOLOGY = "ballast/topology-required"
_PREFERRED_TOPOLOGY = "ballast/topology-preferred"
_NAMES = 40
"""Few enough that a new pod often takes the name of an old one."""


class Users:
    def __init__(self, store, random):
        self._store = store
        self._random = random
        self._nodes = node_names(random.randint(2, 6))
        self._most_pods = len(self._nodes) * random.randint(3, 6)
        self._volumes = chance(random, 0.5)
        self._gangs = random.choice((0, 0, 0.2, 0.5))
        self._others = random.choice((0.1, 0.2, 0.5))
        self._density = random.choice((0.1, 0.5, 1))
        first, second = self._random_objects(), self._random_objects()
        cramped = random.choice(({}, {"pods": "2"}, {"pods": "4"}, {"cpu": "2"}))
        for each in first:
            store.create(merged(each, {"status": {"allocatable": cramped}}) if each["kind"] == "Node" else each)
        self._spares = {}
        for each in (*first, *second):
            if each["kind"] not in ("Node", "Namespace", "PriorityClass", "RuntimeClass"):
                self._spares.setdefault(each["kind"], []).append(each)
        self._namespaces = [each for each in (*first, *second) if each["kind"] == "Namespace"]
        self._sizes = {key_of(node): node["status"] for node in store.all("Node")}

    def create_pods(self):
        """One pod, some replicas or a gang."""
        random = self._random
        while len(self._store.objects["Pod"]) >= self._most_pods:
            self._store.delete(random.choice(self._store.all("Pod")))
        scheduler = "other" if chance(random, self._others) else "ballast"
        template = random_pod(random, "", self._nodes, scheduler, self._volumes, self._density)
        extras = sometimes(
            random, preemptionPolicy=(0.1, lambda: "Never"), schedulingGates=(0.05, lambda: [{"name": "a"}])
        )
        template = merged(template, {"spec": extras})
        count = random.choice((1, 1, 1, 2, 4))
        if chance(random, 0.08):
            group = {"labels": {"ballast/spread-group": "g"}, "annotations": {"ballast/host-spread": "required"}}
            template = merged(template, {"metadata": group | {"ownerReferences": None}})
        if scheduler == "ballast" and chance(random, self._gangs):
            count = random.randint(1, 4)
            template = merged(template, {"metadata": {"labels": {GANG_LABEL: self._gang(template, count)}}})
        for number in random.sample(range(_NAMES), count):
            pod = self._store.create(merged(template, {"metadata": {"name": f"pod-{number}", "uid": f"pod-{number}"}}))
            for claim in ephemeral_claims(pod):
                self._store.create(claim)

    def delete_pod(self):
        if pod := self._any("Pod"):
            (self._store.terminate if node_of(pod) and chance(self._random, 0.7) else self._store.delete)(pod)

    def edit_pod(self):
        if pod := self._any("Pod"):
            edits = (
                {"metadata": {"labels": random_labels(self._random, POD_LABELS, 0.6)}},
                {"spec": {"schedulingGates": None}},
                {"spec": {"tolerations": [*pod["spec"].get("tolerations", ()), {"key": "spot", "operator": "Exists"}]}},
            )
            self._store.patch(pod, self._random.choice(edits))

    def change_node(self):
        """A name's size only ever grows, so a node is never overfull but by a scheduler's doing."""
        random, store = self._random, self._store
        fresh = random_node(random, random.choice(self._nodes))
        key = key_of(fresh)
        if chance(random, 0.03):
            grown = {"cpu": "16", "pods": "110"} if chance(random, 0.5) else {"memory": "32Gi"}
            self._sizes[key] = merged(self._sizes[key], {"allocatable": grown})
        old = store.current("Node", key)
        if old is None or chance(random, 0.1):
            store.create(fresh | {"status": self._sizes[key]})
        elif chance(random, 0.15):
            store.delete(old)
        else:
            relabelled = {"metadata": old["metadata"] | {"labels": fresh["metadata"]["labels"]}}
            store.patch(old | random.choice((relabelled, {"spec": fresh["spec"]}, {"status": self._sizes[key]})), {})

    def relabel_namespace(self):
        wanted = self._random.choice(self._namespaces)
        old = self._store.current("Namespace", key_of(wanted))
        self._store.patch(old | {"metadata": old["metadata"] | {"labels": wanted["metadata"]["labels"]}}, {})

    def replace_object(self):
        """A Service, a controller, a budget or a piece of storage."""
        spare = self._random.choice(self._spares[self._random.choice(list(self._spares))])
        in_use = {key for pod in running(self._store.objects) for key in claim_keys(pod)}
        if spare["kind"] == "PersistentVolumeClaim" and key_of(spare) in in_use:
            return
        old = self._store.current(spare["kind"], key_of(spare))
        if old is not None and chance(self._random, 0.3):
            self._store.delete(old)
        else:
            self._store.create(spare)

    def _random_objects(self):
        """A budget's status is for the disruption controller to write."""
        objects = random_cluster(self._random, len(self._nodes), running=0, volumes=self._volumes)
        return [merged(each, {"status": None}) if each["kind"] == "PodDisruptionBudget" else each for each in objects]

    def _gang(self, template, count):
        """Its group may exist already, and may come to lack members or to have some to spare."""
        name, namespace = f"gang-{self._random.randrange(4)}", template["metadata"]["namespace"]
        if self._store.current("PodGroup", (namespace, name)) is None or chance(self._random, 0.3):
            spec = {"minMember": max(1, count + self._random.choice((-1, 0, 0, 0, 1)))}
            group = manifest("scheduling.x-k8s.io/v1alpha1", "PodGroup", name, namespace, spec=spec)
            wish = self._random.choice(({}, {}, {REQUIRED_TOPOLOGY: ZONE_LABEL}, {_PREFERRED_TOPOLOGY: ZONE_LABEL}))
            self._store.create(merged(group, {"metadata": {"annotations": wish}}))
        return name

    def _any(self, kind):
        return self._random.choice(self._store.all(kind) or [None])
