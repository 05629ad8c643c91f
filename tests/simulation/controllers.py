"""The kubelets, the disruption controller and the volume controllers. Each method makes one change, if any is due."""

from scheduler.sandbox.manifests import ZONE_LABEL, manifest
from tests.simulation.store import key_of, running, uid_of
from tests.support.plain_rules import labels_of, selects, terminating
from tests.support.plain_volumes import is_bound
from tests.support.random_rules import chance
from tests.support.random_volumes import BIND_COMPLETED, SELECTED_NODE

_READY = {"type": "Ready", "status": "True"}


class Controllers:
    def __init__(self, store, random):
        self._store = store
        self._random = random
        self.counted = {}
        """By the resource version of a budget, the UIDs of the pods that its status counts as healthy."""

    def catch_up(self):
        while self.run_kubelet() or self.update_budget() or self.bind_claim():
            pass

    def run_kubelet(self):
        due = [pod for pod in self._store.all("Pod") if terminating(pod)]
        due += [pod for pod in running(self._store.objects) if "startTime" not in pod.get("status", {})]
        if due and terminating(pod := self._random.choice(due)):
            self._store.delete(pod)
        elif due:
            started = f"2024-01-01T00:00:{self._random.randrange(60):02}Z"
            self._store.set_condition(pod, _READY, phase="Running", startTime=started)
        return bool(due)

    def finish_pod(self):
        if pods := running(self._store.objects):
            status = {"phase": self._random.choice(("Succeeded", "Failed")), "conditions": []}
            self._store.patch(self._random.choice(pods), {"status": status})

    def update_budget(self):
        ready = [pod for pod in running(self._store.objects) if _healthy(pod)]
        for budget in self._store.all("PodDisruptionBudget"):
            spec, namespace = budget["spec"], key_of(budget)[0]
            covered = [
                pod for pod in ready if key_of(pod)[0] == namespace and selects(spec["selector"], labels_of(pod))
            ]
            status = {
                "currentHealthy": len(covered),
                "desiredHealthy": spec["minAvailable"],
                "disruptionsAllowed": max(0, len(covered) - spec["minAvailable"]),
            }
            if status != budget.get("status"):
                version = self._store.patch(budget, {"status": status})["metadata"]["resourceVersion"]
                self.counted[version] = set(map(uid_of, covered))
                return True
        return False

    def bind_claim(self):
        volumes = self._store.all("PersistentVolume")
        refs = [(each["spec"].get("claimRef"), each) for each in volumes]
        promised = {(ref["namespace"], ref["name"], ref.get("uid")): each for ref, each in refs if ref}
        for claim in self._store.all("PersistentVolumeClaim"):
            if is_bound(claim):
                continue
            if volume := promised.get((*key_of(claim), uid_of(claim))) or promised.get((*key_of(claim), None)):
                self._bind(claim, volume)
                return True
            if node_name := claim["metadata"].get("annotations", {}).get(SELECTED_NODE):
                self._provision(claim, node_name)
                return True
        return False

    def _provision(self, claim, node_name):
        node = self._store.current("Node", ("", node_name))
        storage_class = self._store.current("StorageClass", ("", claim["spec"]["storageClassName"]))
        if node is None or storage_class is None or chance(self._random, 0.2):
            self._store.patch(claim, {"metadata": {"annotations": {SELECTED_NODE: None}}})
            return
        name = f"provisioned-{uid_of(claim)}"
        spec = {
            "capacity": claim["spec"]["resources"]["requests"],
            "accessModes": claim["spec"]["accessModes"],
            "storageClassName": claim["spec"]["storageClassName"],
            "csi": {"driver": storage_class["provisioner"], "volumeHandle": name},
        }
        if zone := labels_of(node).get(ZONE_LABEL):
            term = {"matchExpressions": [{"key": ZONE_LABEL, "operator": "In", "values": [zone]}]}
            spec["nodeAffinity"] = {"required": {"nodeSelectorTerms": [term]}}
        self._bind(claim, manifest("v1", "PersistentVolume", name, spec=spec))

    def _bind(self, claim, volume):
        namespace, name = key_of(claim)
        owner = {"claimRef": {"namespace": namespace, "name": name, "uid": uid_of(claim)}}
        self._store.patch(volume, {"spec": owner, "status": {"phase": "Bound"}})
        bound = {"spec": {"volumeName": key_of(volume)[1]}, "status": {"phase": "Bound"}}
        self._store.patch(claim, {"metadata": {"annotations": {BIND_COMPLETED: "yes"}}, **bound})


def _healthy(pod):
    return not terminating(pod) and _READY in pod.get("status", {}).get("conditions", ())
