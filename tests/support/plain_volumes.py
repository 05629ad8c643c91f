"""The volume rules as they stand at the moment of binding, when every claim must be bound. See plain_rules.py."""

from tests.support.plain_rules import labels_of, node_of, term_admits, terminating
from tests.support.random_volumes import BIND_COMPLETED

UNBOUND = "unbound claim"
_ZONE = "topology.kubernetes.io/zone"


def claim_keys(pod):
    """The namespace and name of each of a pod's claims."""
    namespace, name = pod["metadata"]["namespace"], pod["metadata"]["name"]
    return [
        (namespace, f"{name}-{each['name']}" if "ephemeral" in each else each["persistentVolumeClaim"]["claimName"])
        for each in pod["spec"].get("volumes", ())
        if "ephemeral" in each or "persistentVolumeClaim" in each
    ]


def is_bound(claim):
    return "volumeName" in claim["spec"] and BIND_COMPLETED in claim["metadata"].get("annotations", {})


class PlainVolumes:
    def __init__(self, objects, placed):
        self._objects = objects
        self._placed = [pod for pod in placed if ("", node_of(pod)) in objects["Node"]]

    def broken(self, pod, node):
        """The name of a rule that keeps the pod off the node, if there is one."""
        claims = [self._objects["PersistentVolumeClaim"].get(key) for key in claim_keys(pod)]
        if not all(claim and not terminating(claim) and _may_use(pod, claim) for claim in claims):
            return "missing claim"
        if not all(is_bound(claim) and self._volume(claim["spec"]["volumeName"]) for claim in claims):
            return UNBOUND
        neighbours = [other for other in self._placed if node_of(other) == node["metadata"]["name"]]
        rules = {
            "volume topology": all(self._reaches(claim, node) for claim in claims),
            "ReadWriteOncePod": not any(map(self._taken, claims)),
            "disk conflict": not any(_clash(pod, other) for other in neighbours),
            "attach limit": self._within_limits(pod, node, neighbours),
        }
        return next((name for name, holds in rules.items() if not holds), None)

    def _volume(self, name):
        return self._objects["PersistentVolume"].get(("", name))

    def _reaches(self, claim, node):
        volume = self._volume(claim["spec"]["volumeName"])
        terms = volume["spec"].get("nodeAffinity", {}).get("required", {}).get("nodeSelectorTerms")
        if terms and not any(term_admits(term, node) for term in terms):
            return False
        zone = labels_of(node).get(_ZONE)
        zones = [value.split("__") for key, value in labels_of(volume).items() if key.endswith("/zone")]
        return zone is None or "ownerReferences" in claim["metadata"] or all(zone in listed for listed in zones)

    def _taken(self, claim):
        key = claim["metadata"]["namespace"], claim["metadata"]["name"]
        exclusive = "ReadWriteOncePod" in claim["spec"]["accessModes"] and "ownerReferences" not in claim["metadata"]
        return exclusive and any(key in claim_keys(other) for other in self._placed)

    def _within_limits(self, pod, node, neighbours):
        name = node["metadata"]["name"]
        used = {each for other in neighbours for each in self._attachables(other)}
        new = self._attachables(pod) - used
        for attachment in self._objects["VolumeAttachment"].values():
            spec = attachment["spec"]
            if spec["nodeName"] == name and (volume := self._volume(spec["source"]["persistentVolumeName"])):
                used.add((spec["attacher"], volume["spec"]["csi"]["volumeHandle"]))
        drivers = self._objects["CSINode"].get(("", name), {}).get("spec", {}).get("drivers", ())
        return all(
            sum(driver == each["name"] for driver, _ in (*used, *new)) <= each["allocatable"]["count"]
            for each in drivers
            if "allocatable" in each and any(driver == each["name"] for driver, _ in new)
        )

    def _attachables(self, pod):
        found = set()
        for key in claim_keys(pod):
            spec = self._objects["PersistentVolumeClaim"].get(key, {}).get("spec", {})
            if volume := self._volume(spec.get("volumeName")):
                found.add((volume["spec"]["csi"]["driver"], volume["spec"]["csi"]["volumeHandle"]))
            elif storage_class := self._objects["StorageClass"].get(("", spec.get("storageClassName"))):
                found.add((storage_class["provisioner"], key))
        return found


def _may_use(pod, claim):
    return all(owner["uid"] == pod["metadata"]["uid"] for owner in claim["metadata"].get("ownerReferences", ()))


def _clash(pod, other):
    identities = {"awsElasticBlockStore": "volumeID", "gcePersistentDisk": "pdName", "iscsi": "iqn", "rbd": "image"}
    return any(
        ours[kind][identity] == theirs[kind][identity]
        and (kind == "awsElasticBlockStore" or not (ours[kind]["readOnly"] and theirs[kind]["readOnly"]))
        and (kind != "rbd" or set(ours[kind]["monitors"]) & set(theirs[kind]["monitors"]))
        for ours in pod["spec"].get("volumes", ())
        for theirs in other["spec"].get("volumes", ())
        for kind, identity in identities.items()
        if kind in ours and kind in theirs
    )
