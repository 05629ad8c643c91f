"""Random storage, and pod volumes that draw on it."""

from scheduler.sandbox.manifests import HOSTNAME_LABEL, ZONE_LABEL, manifest
from tests.support.random_rules import NAMESPACES, ZONES, chance, several, some, sometimes

STORAGE = "storage.k8s.io/v1"
DRIVERS = ("disks.example.com", "pools.example.com")
"""The second one reports its capacity."""
BIND_COMPLETED = "pv.kubernetes.io/bind-completed"
SELECTED_NODE = "volume.kubernetes.io/selected-node"
_CLAIMS = {"team-a": 16, "team-b": 4, "team-c": 4}
_SIZES = ("1Gi", "2Gi", "5Gi")
_WAITING_CLASSES = ("local", "local", "zonal", "pooled")


def random_storage(random, node_names):
    """Classes, drivers and their limits, volumes both bound and free, claims, and leftover attachments."""
    objects = [*_classes(random), *(random_csi_node(random, name) for name in node_names if chance(random, 0.8))]
    objects += [random_capacity(random, f"pool-{number}") for number in range(3)]
    objects += [random_volume(random, f"free-{number}", node_names) for number in range(8)]
    for namespace in NAMESPACES:
        for number in range(_CLAIMS[namespace]):
            objects += _claim_and_volume(random, f"claim-{number}", namespace, node_names)
    volumes = [each["metadata"]["name"] for each in objects if each["kind"] == "PersistentVolume"]
    return objects + [random_attachment(random, f"attachment-{n}", volumes, node_names) for n in range(4)]


def random_pod_volumes(random, namespace):
    def source():
        if chance(random, 0.7):
            # The last number is of a claim that does not exist.
            return {"persistentVolumeClaim": {"claimName": f"claim-{random.randint(0, _CLAIMS[namespace])}"}}
        disk, read_only = random.choice(("one", "two")), chance(random, 0.5)
        iqn, monitors = f"iqn.2001-04.com.example:{disk}", some(random, ("192.0.2.1:6789", "192.0.2.2:6789"))
        return random.choice(
            (
                {"iscsi": {"targetPortal": "192.0.2.1", "iqn": iqn, "lun": 0, "readOnly": read_only}},
                {"rbd": {"monitors": monitors, "pool": "rbd", "image": disk, "readOnly": read_only}},
                {"gcePersistentDisk": {"pdName": disk, "readOnly": read_only}},
                {"awsElasticBlockStore": {"volumeID": disk, "readOnly": read_only}},
                {"ephemeral": {"volumeClaimTemplate": {"spec": _claim_spec(random, random.choice(_WAITING_CLASSES))}}},
                {"emptyDir": {}},
            )
        )

    sources = several(random, source, 3)
    distinct = [each for number, each in enumerate(sources) if each not in sources[:number]]
    return [{"name": f"volume-{number}", **each} for number, each in enumerate(distinct)]


def ephemeral_claims(pod):
    """What the ephemeral volume controller would create for a pod."""
    name, namespace, uid = (pod["metadata"][field] for field in ("name", "namespace", "uid"))
    owner = {"apiVersion": "v1", "kind": "Pod", "name": name, "uid": uid, "controller": True}
    return [
        manifest(
            "v1",
            "PersistentVolumeClaim",
            f"{name}-{volume['name']}",
            namespace,
            metadata={"ownerReferences": [owner]},
            spec=volume["ephemeral"]["volumeClaimTemplate"]["spec"],
        )
        for volume in pod["spec"].get("volumes", ())
        if "ephemeral" in volume
    ]


def random_volume(random, name, node_names, **spec):
    zones = some(random, ZONES)
    near = random.choice(((ZONE_LABEL, zones), (HOSTNAME_LABEL, some(random, node_names, most=4))))
    term = {"matchExpressions": [{"key": near[0], "operator": "In", "values": near[1]}]}
    zone_label = random.choice((ZONE_LABEL, "failure-domain.beta.kubernetes.io/zone"))
    labels = sometimes(random, speed=(0.5, lambda: "fast"), **{zone_label: (0.2, lambda: "__".join(zones))})
    defaults = {
        "capacity": {"storage": random.choice(_SIZES)},
        "accessModes": random.choice((["ReadWriteOnce"], ["ReadWriteOnce", "ReadWriteMany"])),
        "storageClassName": random.choice(_WAITING_CLASSES),
        "volumeMode": "Block" if chance(random, 0.1) else "Filesystem",
        "csi": {"driver": random.choice(DRIVERS), "volumeHandle": name},
        "nodeAffinity": {"required": {"nodeSelectorTerms": [term]}} if chance(random, 0.6) else None,
    }
    status = {"phase": "Bound" if "claimRef" in spec else "Released" if chance(random, 0.1) else "Available"}
    return manifest("v1", "PersistentVolume", name, metadata={"labels": labels}, spec=defaults | spec, status=status)


def random_csi_node(random, name):
    drivers = [
        {
            "name": driver,
            "nodeID": name,
            **sometimes(random, allocatable=(0.8, lambda: {"count": random.randint(0, 3)})),
        }
        for driver in some(random, DRIVERS)
    ]
    return manifest(STORAGE, "CSINode", name, spec={"drivers": drivers})


def random_capacity(random, name):
    fields = sometimes(
        random,
        nodeTopology=(0.9, lambda: {"matchLabels": {ZONE_LABEL: random.choice(ZONES)}}),
        capacity=(0.9, lambda: random.choice(_SIZES)),
        maximumVolumeSize=(0.3, lambda: random.choice(_SIZES)),
    )
    return manifest(STORAGE, "CSIStorageCapacity", name, "default", storageClassName="pooled", **fields)


def random_attachment(random, name, volume_names, node_names):
    source = {"persistentVolumeName": random.choice(volume_names)}
    spec = {"attacher": random.choice(DRIVERS), "nodeName": random.choice(node_names), "source": source}
    return manifest(STORAGE, "VolumeAttachment", name, spec=spec)


def _classes(random):
    waits = {"volumeBindingMode": "WaitForFirstConsumer"}
    allowed = [{"matchLabelExpressions": [{"key": ZONE_LABEL, "values": some(random, ZONES)}]}]
    return [
        manifest(STORAGE, "CSIDriver", DRIVERS[0], spec={"storageCapacity": False}),
        manifest(STORAGE, "CSIDriver", DRIVERS[1], spec={"storageCapacity": True}),
        manifest(STORAGE, "StorageClass", "local", provisioner="kubernetes.io/no-provisioner", **waits),
        manifest(STORAGE, "StorageClass", "zonal", provisioner=DRIVERS[0], allowedTopologies=allowed, **waits),
        manifest(STORAGE, "StorageClass", "pooled", provisioner=DRIVERS[1], **waits),
        manifest(STORAGE, "StorageClass", "immediate", provisioner=DRIVERS[0], volumeBindingMode="Immediate"),
    ]


def _claim_spec(random, storage_class):
    return {
        "accessModes": [random.choices(("ReadWriteOnce", "ReadWriteMany", "ReadWriteOncePod"), (6, 1, 2))[0]],
        "resources": {"requests": {"storage": random.choice(_SIZES)}},
        "storageClassName": storage_class,
        "volumeMode": "Filesystem",
        **sometimes(random, selector=(0.1, lambda: {"matchLabels": {"speed": "fast"}})),
    }


def _claim_and_volume(random, name, namespace, node_names):
    spec = _claim_spec(random, "immediate" if chance(random, 0.08) else random.choice(_WAITING_CLASSES))
    state = random.choices(("bound", "unbound", "promised a volume", "promised a node"), (10, 7, 1, 1))[0]
    fields, volumes = {"spec": spec, "status": {"phase": "Pending"}}, []
    volume_name = f"{namespace}-{name}"
    if state in ("bound", "promised a volume"):
        owner = {"claimRef": {"name": name, "namespace": namespace}, "storageClassName": spec["storageClassName"]}
        volumes = [random_volume(random, volume_name, node_names, **owner)]
    if state == "bound":
        fields = {
            "metadata": {"annotations": {BIND_COMPLETED: "yes"}},
            "spec": spec | {"volumeName": volume_name},
            "status": {"phase": "Bound"},
        }
    elif state == "promised a node":
        fields["metadata"] = {"annotations": {SELECTED_NODE: random.choice(node_names)}}
    return [*volumes, manifest("v1", "PersistentVolumeClaim", name, namespace, **fields)]
