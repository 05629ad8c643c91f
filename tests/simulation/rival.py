"""Others who hand out room: a second scheduler, and kubelets that resize pods.

Only the binding guard can stop a race for the same room. So they act as they would behind it: they take no room that
a Binding under way needs, and Ballast hears of what they take at once.
"""

from scheduler.objects.kinds import POD
from scheduler.sandbox.manifests import merged
from tests.simulation.store import key_of, on_node, pending, running
from tests.support.plain_rules import node_of, shortages
from tests.support.random_pods import random_resize
from tests.support.random_rules import chance


class Rival:
    def __init__(self, store, random):
        self._store = store
        self._random = random

    def bind(self, service):
        """Now and then it takes one of Ballast's own pods, as a person with kubectl might."""
        pods = pending(self._store.objects, "ballast" if chance(self._random, 0.05) else "other")
        if pods and (nodes := self._store.all("Node")):
            self._admit(on_node(self._random.choice(pods), key_of(self._random.choice(nodes))[1]), service)

    def nominate(self):
        if pods := pending(self._store.objects, "other"):
            node = self._random.choice([None, *(name for _, name in self._store.objects["Node"])])
            self._store.patch(self._random.choice(pods), {"status": {"nominatedNodeName": node}})

    def resize(self, service):
        if pods := running(self._store.objects):
            pod = self._random.choice(pods)
            conditions = [each for each in pod.get("status", {}).get("conditions", ()) if "Resize" not in each["type"]]
            self._admit(merged(pod, {"status": random_resize(self._random, pod, conditions)}), service)

    def _admit(self, pod, service):
        node = self._store.current("Node", ("", node_of(pod)))
        others = [
            each for each in running(self._store.objects) + service.bindings_under_way() if key_of(each) != key_of(pod)
        ]
        if node is not None and not shortages(pod, node, others):
            self._store.patch(pod, {})
            service.catch_up(POD)
