"""Builders of storage objects as plain dicts. Any further keyword is merged in, as in `scheduler.sandbox.manifests`."""

from scheduler.framework import ApiCall, Response
from scheduler.sandbox.manifests import HOSTNAME_LABEL, ZONE_LABEL, manifest, merged, pod

CLAIM, VOLUME = "PersistentVolumeClaim", "PersistentVolume"
DRIVER = "disks.example.com"
NO_PROVISIONER = "kubernetes.io/no-provisioner"
SELECTED_NODE = "volume.kubernetes.io/selected-node"
BIND_COMPLETED = "pv.kubernetes.io/bind-completed"
STORAGE = "storage.k8s.io/v1"


def storage_class(name, provisioner=DRIVER, *, waits=True, zones=None, **fields):
    allowed = zones and [{"matchLabelExpressions": [{"key": ZONE_LABEL, "values": zones}]}]
    mode = "WaitForFirstConsumer" if waits else "Immediate"
    built = manifest(STORAGE, "StorageClass", name, provisioner=provisioner, volumeBindingMode=mode)
    return merged(built, {"allowedTopologies": allowed, **fields})


def claim(name, size="1Gi", *, of_class="", modes=("ReadWriteOnce",), bound_to=None, namespace="default", **fields):
    spec = {"accessModes": list(modes), "resources": {"requests": {"storage": size}}, "storageClassName": of_class}
    built = manifest("v1", "PersistentVolumeClaim", name, namespace, spec=spec)
    return merged(merged(built, binding_to(bound_to) if bound_to else {}), fields)


def binding_to(volume_name):
    """What the PV controller writes on a claim."""
    return {"metadata": {"annotations": {BIND_COMPLETED: "yes"}}, "spec": {"volumeName": volume_name}}


def volume(name, size="1Gi", *, of_class="", modes=("ReadWriteOnce",), node=None, zone=None, terms=None, **fields):
    """An Available CSI volume. `terms` is its node affinity, as lists of (key, operator, values)."""
    pinned = [(key, "In", [value]) for key, value in ((HOSTNAME_LABEL, node), (ZONE_LABEL, zone)) if value]
    selector_terms = [
        {"matchExpressions": [{"key": key, "operator": operator, "values": values} for key, operator, values in term]}
        for term in terms or filter(None, [pinned])
    ]
    spec = {
        "accessModes": list(modes),
        "capacity": {"storage": size},
        "storageClassName": of_class,
        "csi": {"driver": DRIVER, "volumeHandle": name},
        "nodeAffinity": {"required": {"nodeSelectorTerms": selector_terms}} if selector_terms else None,
    }
    return merged(manifest("v1", "PersistentVolume", name, spec=spec, status={"phase": "Available"}), fields)


def bound_pair(name, *, modes=("ReadWriteOnce",), namespace="default", **volume_fields):
    """A volume and a claim of one name, bound to each other."""
    bound = {"spec": {"claimRef": {"namespace": namespace, "name": name}}, "status": {"phase": "Bound"}}
    return (
        merged(volume(name, modes=modes, **volume_fields), bound),
        claim(name, modes=modes, bound_to=name, namespace=namespace),
    )


def csi_node(name, limit=None, *, driver=DRIVER, migrated=None):
    entry = merged({"name": driver, "nodeID": name}, {"allocatable": None if limit is None else {"count": limit}})
    annotations = migrated and {"storage.alpha.kubernetes.io/migrated-plugins": migrated}
    return manifest(STORAGE, "CSINode", name, metadata={"annotations": annotations}, spec={"drivers": [entry]})


def csi_driver(name=DRIVER, *, reports_capacity=True):
    return manifest(STORAGE, "CSIDriver", name, spec={"storageCapacity": reports_capacity})


def capacity(name, of_class, size, labels, **fields):
    """What a class has left for the nodes with those labels."""
    built = manifest(STORAGE, "CSIStorageCapacity", name, "default", storageClassName=of_class, capacity=size)
    return merged(merged(built, {"nodeTopology": {"matchLabels": labels}}), fields)


def attachment(volume_name, node, driver=DRIVER):
    spec = {"attacher": driver, "nodeName": node, "source": {"persistentVolumeName": volume_name}}
    return manifest(STORAGE, "VolumeAttachment", f"{volume_name}-on-{node}", spec=spec)


def pod_using(name, *sources, **fields):
    """A pod whose volumes, v0 and up, are each a claim's name or an inline source such as {"iscsi": {...}}."""
    inline = [{"persistentVolumeClaim": {"claimName": each}} if isinstance(each, str) else each for each in sources]
    volumes = [{"name": f"v{number}", **source} for number, source in enumerate(inline)]
    return merged(pod(name, **fields), {"spec": {"volumes": volumes}})


def apply_writes(world):
    """Answer the engine's writes to claims and volumes, with the API server's check of the version."""
    while calls := [call for call in world.open_calls(ApiCall) if "/persistentvolume" in call.request.path]:
        *_, plural, name = calls[0].request.path.split("/")
        kind, patch = VOLUME if plural == "persistentvolumes" else CLAIM, calls[0].request.body
        stored = world.manifests.get((kind, name))
        current = stored and stored["metadata"]["resourceVersion"] == patch["metadata"]["resourceVersion"]
        world.reply(calls[0], Response(200 if current else 409, b""))
        if current:
            world.change(kind, name, **patch)
        world.run(0.1)
    return world
