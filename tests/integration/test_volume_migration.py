"""In-tree volumes on nodes that have migrated to CSI and nodes that have not. The real kube-scheduler judges."""

from random import Random

from plugins.volumes.migration import MIGRATIONS
from plugins.volumes.topology import BETA_REGION_LABEL, BETA_ZONE_LABEL, REGION_LABEL
from scheduler.engine.messages import Listed
from scheduler.sandbox.manifests import ZONE_LABEL, merged, node
from scheduler.sandbox.world import World
from tests.differential.upstream import ask_kube_scheduler
from tests.support.storage import bound_pair, claim, csi_node, pod_using, storage_class

NODES = [f"n{number}" for number in range(12)]
PLACES = dict.fromkeys((ZONE_LABEL, BETA_ZONE_LABEL), ("eu-west1-a", "eu-west1-b"))
PLACES |= dict.fromkeys((REGION_LABEL, BETA_REGION_LABEL), ("eu-west1", "eu-west2"))
DRIVER_ZONES = {each.zone_label: PLACES[ZONE_LABEL] for each in MIGRATIONS.values() if each.zone_label}


def any_labels(draw, choices, share):
    return {key: draw.choice(values) for key, values in choices.items() if draw.random() < share}


def any_source(draw):
    disk = f"vol-{draw.randint(1, 2)}"
    sources = {
        "awsElasticBlockStore": {"volumeID": draw.choice([disk, f"aws://eu-west1-a/{disk}", f"aws:///{disk}"])},
        "gcePersistentDisk": {"pdName": disk, "readOnly": True},
        "azureDisk": {"diskName": disk, "diskURI": f"/subscriptions/s/disks/{disk}", "kind": "Managed"},
        "cinder": {"volumeID": disk},
        "portworxVolume": {"volumeID": disk},
        "vsphereVolume": {"volumePath": disk},
    }
    return dict([draw.choice(list(sources.items()))])


def any_storage(draw):
    for name in NODES:
        yield node(name, labels=any_labels(draw, PLACES | DRIVER_ZONES, 0.7))
    for name in NODES[2:]:
        counts = {each.driver: draw.randint(0, 2) for each in MIGRATIONS.values()}
        drivers = [{"name": each, "nodeID": name, "allocatable": {"count": count}} for each, count in counts.items()]
        yield merged(
            csi_node(name, migrated=",".join(draw.sample(list(MIGRATIONS), 3))), {"spec": {"drivers": drivers}}
        )
    for number, plugin in enumerate([*MIGRATIONS, "kubernetes.io/vsphere-volume"]):
        yield from (storage_class(f"class-{number}", plugin), claim(f"c{number}", of_class=f"class-{number}"))
    for number in range(6, 60):
        labels = any_labels(draw, PLACES | {ZONE_LABEL: ("eu-west1-a", "eu-west1-a__eu-west1-b")}, 0.2)
        terms = [[(key, "In", [value]) for key, value in any_labels(draw, PLACES, 0.25).items()] for _ in range(2)]
        fields = {"terms": [*filter(None, terms)], "metadata": {"labels": labels}}
        disk, its_claim = bound_pair(f"c{number}", **fields)
        yield from (merged(disk, {"spec": {"csi": None, **any_source(draw)}}), its_claim)


def any_pod(draw, name, **fields):
    claims = [f"c{number}" for number in draw.sample(range(60), draw.randint(0, 2))]
    return pod_using(name, *claims, *[any_source(draw)] * (not claims or draw.random() < 0.3), **fields)


def test_in_tree_volumes_fit_the_nodes_that_kube_scheduler_finds(cluster):
    draw = Random(0)
    cluster.create_many(list(any_storage(draw)))
    cluster.create_many([any_pod(draw, f"running-{number}", node=draw.choice(NODES)) for number in range(24)])
    cluster.create_many([any_pod(draw, f"new-{number}", scheduler="default-scheduler") for number in range(150)])
    expected = {name: answer.feasible for name, answer in ask_kube_scheduler(cluster, []).items()}

    world = World()
    for kind in world.engine.kinds:
        world.handle(Listed(kind, [] if kind.optional else [kind.convert(each) for each in cluster.list(kind.name)]))
    assert {name: world.feasible(cluster.get("Pod", name)) for name in expected} == expected
    assert sum(0 < len(nodes) < len(NODES) for nodes in expected.values()) > 75
