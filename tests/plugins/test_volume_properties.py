"""Random storage, changed in any order between kinds."""

from random import Random

import pytest

from plugins.volumes import VolumeBinding
from scheduler.sandbox.manifests import HOSTNAME_LABEL, ZONE_LABEL, merged, node
from scheduler.sandbox.world import World, profile_with
from tests.support import storage
from tests.support.storage import DRIVER, NO_PROVISIONER, SELECTED_NODE, claim, pod_using, storage_class, volume

NODES = [f"n{number}" for number in range(5)]
ZONES = ["east", "west"]
NAMES = list("abcdefgh")
CLASSES = ["one", "two"]
PORTWORX = "kubernetes.io/portworx-volume"


def any_terms(draw):
    def requirement():
        key, values = draw.choice([(HOSTNAME_LABEL, NODES), (ZONE_LABEL, ZONES)])
        return key, draw.choice(["In", "In", "In", "NotIn"]), draw.sample(values, draw.randint(1, 2))

    return [[requirement() for _ in range(draw.randint(1, 2))] for _ in range(draw.randint(0, 2))]


def any_pod(draw, name, **fields):
    sources = [*NAMES, {"portworxVolume": {"volumeID": "p"}}, {"portworxVolume": {"volumeID": "q"}}]
    return pod_using(name, *draw.sample([*sources, {"iscsi": {"iqn": "i"}}], draw.randint(1, 2)), **fields)


def any_object(draw):
    name, at, of_class, size = draw.choice(NAMES), draw.choice(NODES), draw.choice(CLASSES), f"{draw.randint(1, 3)}Gi"
    modes = [draw.choice(["ReadWriteOnce"] * 5 + ["ReadWriteOncePod"])]
    extra = draw.choice([{}] * 4 + [{"claimRef": {"namespace": "default", "name": draw.choice(NAMES)}}])
    driver = draw.choice([DRIVER, DRIVER, "pxd.portworx.com"])
    selected = {"annotations": {SELECTED_NODE: draw.choice([at, *[None] * 5])}}
    return draw.choice(
        [
            node(at, zone=draw.choice(ZONES)),
            storage.csi_node(at, draw.randint(0, 3), driver=driver, migrated=draw.choice([PORTWORX, None])),
            storage_class(of_class, draw.choice([DRIVER, NO_PROVISIONER, PORTWORX]), zones=[draw.choice(ZONES)]),
            storage.csi_driver(reports_capacity=draw.random() < 0.5),
            storage.capacity(name, of_class, size, {HOSTNAME_LABEL: at}),
            storage.attachment(name, at),
            volume(name, size, of_class=of_class, modes=modes, terms=any_terms(draw), spec=extra),
            volume(name, of_class=of_class, spec={"csi": {"volumeHandle": draw.choice(NAMES)}}),
            claim(name, size, of_class=of_class, modes=modes, metadata=selected),
            claim(name, size, of_class=of_class, modes=modes, bound_to=draw.choice(NAMES)),
            any_pod(draw, f"running-{name}", node=at),
        ]
    )


def change_something(world, draw):
    if draw.random() < 0.15:
        world.delete(*draw.choice([key for key in world.manifests if key[0] != "Namespace"]))
        return
    new = any_object(draw)
    if new["kind"] == "Pod" and ("Pod", new["metadata"]["name"]) in world.manifests:
        world.delete("Pod", new["metadata"]["name"])  # A pod's volumes cannot change.
    world.put(new)


def objections(world, probe):
    diagnosis, names = world.cycle(probe).diagnose(), world.view.nodes.names
    return {(each.reason, names[row]) for each in diagnosis.findings for row in diagnosis.rows[each.mask]}


@pytest.mark.parametrize("seed", range(12))
def test_kept_answers_equal_fresh_ones(seed):
    draw = Random(seed)
    world = World(*map(node, NODES))
    probes = [any_pod(draw, "probe") for _ in range(6)]
    for step in range(300):
        change_something(world, draw)
        with world.view.trial() as trial:
            for uid in list(world.view.pods)[:2]:
                trial.remove_pod(uid)
            world.feasible(draw.choice(probes))
        if step % 20 == 19:
            fresh = World(*world.manifests.values())
            assert [objections(world, each) for each in probes] == [objections(fresh, each) for each in probes]


@pytest.mark.parametrize("seed", range(12))
def test_no_pod_sleeps_through_a_change_that_lets_it_fit(seed):
    draw = Random(seed)
    patient = VolumeBinding(VolumeBinding.Args(bind_timeout_seconds=10**6))
    world = World(*map(node, NODES), profile=profile_with(patient))
    for step in range(300):
        change_something(world, draw)
        if step % 5 == 0:
            name = f"new-{draw.choice(NAMES)}"
            world.delete("Pod", *[name] if ("Pod", name) in world.manifests else []).put(any_pod(draw, name))
        storage.apply_writes(world.run(11)).run(11)  # Past any backoff.
        for uid, waiting in world.view.pending.items():
            assert uid in world.view.pods or not world.feasible(world.manifests["Pod", waiting.name])


@pytest.mark.parametrize("seed", range(30))
def test_matching_all_nodes_at_once_agrees_with_trying_each_in_turn(seed):
    draw = Random(seed)
    labels = {name: {HOSTNAME_LABEL: name, ZONE_LABEL: draw.choice(ZONES)} for name in NODES}
    disks = [(size, any_terms(draw), draw.choice("xy")) for size in sorted(draw.sample(range(1, 30), 9))]
    wishes = [(size, draw.choice(["x", "y", "xy"])) for size in sorted(draw.sample(range(1, 20), 3))]

    def choices_on(name):
        def reaches(term):
            return all((labels[name][key] in values) == (operator == "In") for key, operator, values in term)

        left = {size: tier for size, terms, tier in disks if not terms or any(map(reaches, terms))}
        for wanted, tiers in wishes:
            size = next((size for size, tier in left.items() if size >= wanted and tier in tiers), None)
            left.pop(size, None)
            yield size and f"v{size}"

    world = World(storage_class("local", NO_PROVISIONER), *(node(name, labels=labels[name]) for name in NODES))
    for size, terms, tier in draw.sample(disks, len(disks)):
        world.put(volume(f"v{size}", f"{size}Gi", of_class="local", terms=terms, metadata={"labels": {"tier": tier}}))
    for size, tiers in wishes:
        selector = {"matchExpressions": [{"key": "tier", "operator": "In", "values": list(tiers)}]}
        world.put(merged(claim(f"c{size}", f"{size}Gi", of_class="local"), {"spec": {"selector": selector}}))
    cycle = world.cycle(pod_using("app", *(f"c{size}" for size, _ in reversed(wishes))))
    found = {world.view.nodes.names[row]: [each.volume for each in cycle.reserve(row)] for row in cycle.feasible()}
    assert found == {name: list(choices_on(name)) for name in NODES if all(choices_on(name))}


def test_volumes_and_nodes_that_come_and_go_for_a_long_time_are_still_matched():
    world = World(storage_class("local", NO_PROVISIONER), claim("data", of_class="local"))
    for name in map(str, range(600)):
        world.put(volume(name, of_class="local", node=name), node(name))
        assert world.feasible(pod_using("app", "data")) == {name}
        world.delete("PersistentVolume", name).delete("Node", name)
